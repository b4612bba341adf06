# shellcheck shell=bash
# bash -s COMMAND...: the first process of a build step's namespaces. It is read from a pipe
# that lab holds open, and ends the step when that closes. Signals would not do: unshare
# ignores the gentle ones, and under sudo lab may send no others.
{
	umask 022
	"$@" </dev/null &
	step=$!
	{ read -r || kill -KILL "$step"; } <&0 &
	wait "$step"
	exit
}
