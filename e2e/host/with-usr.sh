#!/bin/bash
# with-usr.sh DIR COMMAND...: runs COMMAND on this machine's kernel, with the /usr of the test host that build.sh made
# in DIR. Its guests then have Debian 13's libvirt and QEMU, at this machine's own speed.
set -euo pipefail
as_root=()
((EUID == 0)) || as_root=(--map-root-user)
# shellcheck disable=SC2016 # the inner shell's arguments
exec unshare "${as_root[@]}" --mount sh -c 'mount --bind -o ro "$1/root/usr" /usr && shift && exec "$@"' sh "$@"
