#!/bin/bash
# Runs standard input as a Killercoda scenario expects: as root, in /root.
# With --typed it is as if typed at root's one terminal, so its folder, variables, aliases and functions last.
export HOME=/root
cd || exit
_script=$(mktemp)
cat >"$_script"
exec </dev/null
if [ "${1-}" != --typed ]; then
  trap 'rm -f "$_script"' EXIT
  bash "$_script"
  exit
fi

# A person is slower than a script: by the time that they look, new pods have started.
await_pods() {
  local began=$SECONDS starting
  while ((SECONDS < began + 60)) && sleep 1; do
    starting='ContainerCreating|PodInitializing|Init:[0-9]'
    ((SECONDS > began + 10)) || starting+='|Pending' # any longer, and it is meant to be
    kubectl get pods -A 2>&1 | grep -qE "$starting" || break
  done
}

_state() {
  declare -p | grep -vE '^declare -\S+ (_|BASH|EPOCH|FUNCNAME|LINENO|OLDPWD|PIPESTATUS|PWD|S?RANDOM|SECONDS|SHELLOPTS)'
  alias
  printf 'cd %q\n' "$PWD"
}

_keep_changes() {
  set +eux
  _state | grep -vxFf <(echo "$_state_before")
  [ "$(declare -f)" = "$_functions_before" ] || declare -f
  rm -f "$_script"
} >>/root/.scenario-shell

shopt -s expand_aliases
touch /root/.scenario-shell
# shellcheck source=/dev/null
. /root/.scenario-shell
_state_before=$(_state)
_functions_before=$(declare -f)
trap _keep_changes EXIT
BASH_ARGV0=$_script # scenarios remove "$0"
# shellcheck source=/dev/null
. "$_script"
