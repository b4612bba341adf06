# shellcheck shell=bash disable=SC1090,SC1091
# The start of a recorded shell: a usual login. The agent puts the hooks after it.

export -n __lab_mark
source /etc/profile
for __lab_file in ~/.bash_profile ~/.bash_login ~/.profile; do
	if [[ -r $__lab_file ]]; then
		source "$__lab_file"
		break
	fi
done
PS1='\u@\h:\w\$ '
