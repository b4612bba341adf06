# shellcheck shell=bash
# Sourced by a script whose arguments start with MIRROR and OUT. It runs as root, which may be root of a
# user namespace, in a folder that holds the recipes.
mirror=$1
chmod -R go+rX .

# apt cannot take a path with a space in it, so in this mount namespace the folder that
# holds both the recipes and OUT gets a plain name.
mount --bind .. /tmp
export OUT=/tmp/${2##*/} RECIPES=/tmp/${PWD##*/}
cd "$RECIPES" || exit
trap 'rm -rf --one-file-system "$RECIPES/root"' EXIT

# make_root OPTION... makes Debian 13's root in the folder root/. The options are mmdebstrap's.
make_root() {
	# The keys are the recipe's own: the host's keyring may be too old, or not Debian's.
	mmdebstrap --mode=unshare --architectures=amd64 --format=directory \
		--aptopt='APT::Sandbox::User "root"' \
		--aptopt='Acquire::Retries "3"' \
		--dpkgopt=force-unsafe-io \
		--dpkgopt='path-exclude=/usr/share/man/*' \
		--dpkgopt='path-exclude=/usr/share/locale/*' \
		--dpkgopt='path-exclude=/usr/share/doc/*' \
		--dpkgopt='path-include=/usr/share/doc/*/copyright' \
		"$@" trixie root "deb [signed-by=$PWD/debian/archive-keys.gpg] $mirror trixie main"

	# Nothing of the machine that built it, and no key, stays in the image.
	rm -f root/etc/ssh/ssh_host_* root/etc/apt/apt.conf.d/99mmdebstrap root/etc/resolv.conf root/etc/hostname
	find root/dev -mindepth 1 -delete
	echo 'deb http://deb.debian.org/debian trixie main' >root/etc/apt/sources.list
}
