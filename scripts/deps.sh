#!/bin/bash
# deps.sh [--list] GROUP...: installs the Debian or Ubuntu packages that are missing for run,
# test, e2e, race, lint or dist, and says which before it does. With --list it only prints the
# groups' packages, missing or not.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

list=false
if [[ ${1-} == --list ]]; then
	list=true
	shift
fi

missing=()
# unless PACKAGE COMMAND...: the package is missing unless the command succeeds.
unless() { if $list || ! "${@:2}" >/dev/null 2>&1; then missing+=("$1"); fi; }
# need PROGRAM PACKAGE
need() { unless "$2" command -v "$1"; }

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
		need mmdebstrap mmdebstrap
		need gpg gpg
		need mke2fs e2fsprogs
		need mount mount
		if $list || ((EUID != 0)); then need newuidmap uidmap; fi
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
		need chromium chromium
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
((${#missing[@]})) || exit 0
if $list; then
	printf '%s\n' "${missing[@]}"
	exit
fi

if ! command -v apt-get >/dev/null; then
	echo "Install this system's equivalents of these Debian packages: ${missing[*]}" >&2
	exit 3
fi
if ((EUID != 0)) && ! command -v sudo >/dev/null; then
	echo "There is no sudo here, so have root run: apt-get install --no-install-recommends ${missing[*]}" >&2
	exit 3
fi
echo "Installing with apt-get: ${missing[*]}" >&2
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
# One broken source among the machine's own should not stop the install.
"${as_root[@]}" apt-get update -qq >&2 || true
# A machine that has just booted is often still installing its updates.
"${as_root[@]}" apt-get install -o DPkg::Lock::Timeout=300 -qq -y --no-install-recommends "${missing[@]}" >/dev/null
