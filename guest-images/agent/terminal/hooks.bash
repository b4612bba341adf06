# shellcheck shell=bash disable=SC1090,SC1091,SC2016,SC2154
# Hooks that mark on the terminal where each command line begins and ends. The
# agent puts before this the values of __lab_agent, __lab_driver, __lab_files,
# __lab_mark, __lab_prompt and __lab_shims.

source "$__lab_driver"
shopt -s histappend

# __lab_note KIND STATUS leaves the newest command line in a file, which is too
# long for a mark, and then writes the mark that names the file.
__lab_note() {
	local name=$BASHPID.$$.$RANDOM$RANDOM
	{
		builtin printf '%s\0' "$PWD"
		HISTTIMEFORMAT='' builtin history 1
	} >|"$__lab_files/$name"
	builtin printf '%s%s;%s;%s\a' "$__lab_mark" "$1" "$2" "$name"
}

# Whatever a person's own settings have changed since the last prompt, every
# line must reach the history, and the recorded programs their shims. Unlike an
# assignment, declare lets the function go on if a variable is read-only.
__lab_ready() {
	local status=$?
	builtin declare -g HISTCONTROL='' HISTIGNORE=''
	[[ ${HISTSIZE-} != *[0-9]* || $HISTSIZE == *[1-9]* ]] || builtin declare -g HISTSIZE=1000
	builtin shopt -s cmdhist lithist promptvars
	__lab_note end "$status" >/dev/tty
	[[ $PATH == "$__lab_shims":* ]] || PATH=$__lab_shims:$PATH
	[[ ${PS0-} == *__lab_note* ]] || PS0+=$__lab_before
	[[ ${PS1-} == *__lab_step* ]] || PS1='[${__lab_step}] '${PS1-}
	builtin read -r __lab_step <"$__lab_prompt"
	builtin history -a
	if [[ ! -o history ]]; then
		builtin set -o history
		# Bash undoes that when a hook returns, but not when one is interrupted. It runs this one again.
		builtin kill -INT $$
	fi
}

# Only a terminal's own shell trades its state with the one that runs the solution.
__lab_outermost() { ((PPID == __lab_agent)); }

# If `lab next` runs the solution, it does so from this shell's directory and variables.
lab() {
	if [[ ${1-} == next ]] && __lab_outermost; then
		__lab_save "$__lab_files/lent"
	fi
	command lab "$@"
}

complete -W 'task check hint answer next rewind stop finish help' lab

# A program reaches its shim even when it is typed with its full path.
for __lab_file in "$__lab_shims"/*; do
	[[ $__lab_file -ef $__lab_shims/lab && $__lab_file != */lab ]] || continue
	for __lab_dir in /usr/local/bin /usr/bin /usr/sbin /bin /sbin; do
		if [[ -x $__lab_dir/${__lab_file##*/} ]]; then
			eval "function $__lab_dir/${__lab_file##*/} { ${__lab_file@Q} \"\$@\"; }"
		fi
	done
done

# The state that the agent hands over is sourced here and not in a function,
# where its variables would be local.
__lab_after='{
	__lab_ready
	if [[ -s $__lab_files/given ]] && __lab_outermost; then
		source "$__lab_files/given"
		: >|"$__lab_files/given"
		__lab_ready
	fi
} 2>/dev/null'

# Each hook puts the other back if it has been unset; the second half of this one
# does so and expands to nothing. A person who assigns to PROMPT_COMMAND replaces
# only its first element.
__lab_before='$({ __lab_note begin $?; } 2>/dev/null)${__lab_after#"${PROMPT_COMMAND[99]:=$__lab_after}"}'
PS0=''
PROMPT_COMMAND[99]=$__lab_after
