#!/bin/bash
# deps.sh [--list] GROUP...: installs the Debian or Ubuntu packages that are missing for run,
# test, e2e, race, lint or dist, and says which before it does. With --list it only prints the
# groups' packages, missing or not. It does not fail for want of those that only build the
# guest image, since an imported image needs none of them.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

list=false
if [[ ${1-} == --list ]]; then
	list=true
	shift
fi

missing=() for_building=()
# unless PACKAGE COMMAND...: the package is missing unless the command succeeds.
unless() { if $list || ! "${@:2}" >/dev/null 2>&1; then missing+=("$1"); fi; }
# need PROGRAM PACKAGE
need() { unless "$2" command -v "$1"; }
# to_build PROGRAM PACKAGE
to_build() { if $list || ! command -v "$1" >/dev/null; then for_building+=("$2"); fi; }

# give_up MESSAGE ends the script when the packages cannot be installed.
give_up() {
	echo "$1" >&2
	((${#missing[@]} == 0)) || exit 3
	echo "They only build the guest image, so lab can do without them after \`lab image import\`." >&2
	exit 0
}

for group; do
	case $group in
	run)
		if ! $list && [[ $(uname -sm) != 'Linux x86_64' ]]; then
			echo "Guests need an x86-64 Linux host, and this one is $(uname -sm)." >&2
			exit 3
		fi
		need qemu-system-x86_64 qemu-system-x86
		need qemu-img qemu-utils
		unless libvirt-daemon command -v virtqemud libvirtd
		unless libvirt-daemon-driver-qemu test -n "$(find /usr/lib* -maxdepth 4 -name libvirt_driver_qemu.so -print -quit 2>/dev/null)"
		to_build mmdebstrap mmdebstrap
		to_build gpg gpg
		to_build mke2fs e2fsprogs
		to_build mount mount
		if $list || ((EUID != 0)); then to_build newuidmap uidmap; fi
		;;
	test)
		need ssh openssh-client
		need ip iproute2
		need jq jq
		need curl curl
		need pgrep procps
		need sudo sudo
		need virt-xml-validate libvirt-clients
		need xmllint libxml2-utils
		# Ubuntu's is a snap, which the test cannot use.
		grep -qsE '^ID(_LIKE)?=.*ubuntu' /etc/os-release || unless chromium command -v chromium chromium-browser google-chrome
		need unzip unzip
		;;
	e2e)
		need iptables iptables
		need openssl openssl
		;;
	lint)
		need shellcheck shellcheck
		;;
	race)
		need gcc gcc
		unless libc6-dev gcc -E -include stdlib.h -x c /dev/null
		;;
	dist)
		need dpkg-deb dpkg
		;;
	*)
		echo "usage: $0 [--list] [run] [test] [e2e] [race] [lint] [dist]" >&2
		exit 2
		;;
	esac
done
packages=("${missing[@]}" "${for_building[@]}")
((${#packages[@]})) || exit 0
if $list; then
	printf '%s\n' "${packages[@]}"
	exit
fi

if ! command -v apt-get >/dev/null; then
	give_up "There is no apt-get here to install these Debian packages, or their equivalents: ${packages[*]}"
fi
if ((EUID != 0)) && ! command -v sudo >/dev/null; then
	give_up "There is no sudo here, so have root run: apt-get install --no-install-recommends ${packages[*]}"
fi
echo "Installing with apt-get: ${packages[*]}" >&2
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
# One broken source among the machine's own should not stop the install.
"${as_root[@]}" apt-get update -qq >&2 || true
# A machine that has just booted is often still installing its updates.
"${as_root[@]}" apt-get install -o DPkg::Lock::Timeout=300 -qq -y --no-install-recommends "${packages[@]}" >/dev/null ||
	give_up "These could not be installed: ${packages[*]}"
