#!/bin/bash
# bootstrap.sh MIRROR OUT: makes Debian 13's root as OUT/rootfs.tar, with its kernel, a
# small initrd, and the Debian files of the container images.
set -euo pipefail
# shellcheck source=guest-images/debian/root.sh
source debian/root.sh

# shellcheck disable=SC2016 # mmdebstrap supplies the hook's $1
make_root --variant=apt --include="$(paste -sd, debian/packages.txt)" \
	--dpkgopt='path-exclude=/usr/share/vim/*/lang/*' \
	--dpkgopt='path-exclude=/usr/share/vim/*/spell/*' \
	--customize-hook='bash "$RECIPES/debian/extras.sh" "$1"'
tar -C root --numeric-owner -cf - . >"$OUT/rootfs.tar"
