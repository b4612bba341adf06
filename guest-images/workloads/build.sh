#!/bin/bash
# build.sh MIRROR OUT NAME BASE PACKAGE...: makes the layer of the stand-in workloads/NAME as OUT/layer.tar,
# and lists the packages that it is made from in OUT/packages.tsv. BASE is what the layer will lie on:
# busybox, or nothing. The stand-in's setup.sh may add to its environment, with lines in OUT/env.
set -euo pipefail
# shellcheck source=guest-images/debian/root.sh
source debian/root.sh
recipe=$RECIPES/workloads/$3 base=$4
shift 4
packages=("$@")
root=$RECIPES/root
# shellcheck disable=SC2016 # dpkg's own placeholders
format='${Package}\t${Version}\n'
touch "$OUT/env"

# These three are for setup.sh, which is sourced in the layer's folder. That is /layer in $root.

# add_user NAME UID GID HOME
add_user() {
	echo "$1:x:$2:$3::$4:/bin/sh" >>etc/passwd
	echo "$1:x:$3:" >>etc/group
	install -d -o "$2" -g "$3" ".$4"
}

# version_of PACKAGE prints its version as its authors number it.
version_of() { sed -nE "s/^$1\t([0-9]+:)?([0-9.]*[0-9]).*/\2/p" "$OUT/packages.tsv"; }

# trust_certificates does the work of ca-certificates' script.
trust_certificates() {
	cat usr/share/ca-certificates/mozilla/*.crt >etc/ssl/certs/ca-certificates.crt
	rm -r usr/share/ca-certificates
}

# A layer on busybox has the packages' own files, bash, and only the libraries that those load: an
# emulated guest is slow to unpack a whole root. No package's scripts are run.
unpack_packages() {
	# All of /usr/share/doc is unpacked, since a package's folder there may be a link to another's.
	# shellcheck disable=SC2016 # mmdebstrap supplies the hook's $1
	make_root --variant=extract --include="base-files,bash,libc-bin,util-linux ${packages[*]}" \
		--dpkgopt='path-include=/usr/share/doc/*' \
		--extract-hook='mkdir "$1/debs" && cp "$1"/var/cache/apt/archives/*.deb "$1/debs"'
	for deb in "$root"/debs/*.deb; do dpkg-deb -W --showformat "$format" "$deb"; done | sort >"$OUT/packages.tsv"
	mkdir -p "$root"/layer/{bin,etc,run,var,usr/{bin,lib/locale,local/bin,share}}
	cd "$root/layer"
	for package in "${packages[@]}"; do dpkg-deb -x "$root/debs/${package}_"*.deb .; done
	rm -rf usr/share/{doc,info,lintian,locale,man}
	cp -a "$root/usr/share/doc" usr/share/
	find usr/share/doc -type f -not -name copyright -delete
	cp -a "$root/usr/lib/locale/C.utf8" usr/lib/locale/
	cp "$root"/usr/bin/{bash,setpriv} usr/bin/
	# ldd does not show this one, which the C library loads when a thread ends.
	install -D {"$root",.}/usr/lib/x86_64-linux-gnu/libgcc_s.so.1
	cp "$root/usr/lib/os-release" "$RECIPES"/workloads/busybox/{passwd,group} etc/
	ln -s /usr/bin/bash bin/
	ln -s /run var/run
}

# add_libraries puts each where the loader looks first, so that it hides any older one of busybox's.
add_libraries() {
	local file loaded
	# shellcheck disable=SC2016 # the inner shell expands it
	loaded=$(find . -type f \( -perm /111 -o -name '*.so*' \) -printf '/layer/%P\n' |
		chroot "$root" bash -c 'while read -r file; do ldd "$file" 2>&- || true; done')
	if grep 'not found' <<<"$loaded" >&2; then return 1; fi
	grep -oE '/[^ ]*\.so[^ ]*' <<<"$loaded" | grep -v '^/layer/' | sort -u | while read -r file; do
		[[ -e .$file || -e usr$file ]] || install -D "$(realpath "$root$file")" ".$file"
	done
}

if [[ $base == busybox ]]; then
	unpack_packages
	if [[ -d $recipe/files ]]; then
		find "$recipe/files" -type f -path '*/bin/*' -exec chmod +x {} +
		cp -r "$recipe/files/." .
	fi
	# shellcheck source=/dev/null
	source "$recipe/setup.sh"
	add_libraries
else
	make_root --variant=apt --include="${packages[*]}"
	cd "$root"
	chroot . dpkg-query -W -f "$format" >"$OUT/packages.tsv"
fi
tar --sort=name --mtime=@0 --numeric-owner -cf - . >"$OUT/layer.tar"
