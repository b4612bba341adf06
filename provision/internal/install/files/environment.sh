# shellcheck shell=bash disable=SC1091
# sshd runs without PAM, which is what would read this file.
set -a
. /etc/environment
set +a
