# shellcheck shell=bash
# A bash inside one of lab's recorded shells, as sudo -i starts, is recorded too.
if [[ ! -v __lab_mark && -t 0 && -t 2 ]]; then
	eval "$(/usr/local/bin/lab shell-hooks 2>/dev/null)"
fi
