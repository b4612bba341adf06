#!/bin/bash
# build.sh DIR: makes the test host, unless DIR has one from these recipes: Debian 13's root as DIR/root, and as the
# disk DIR/disk.raw. It has the packages that lab's own depends on, and not lab.
set -euo pipefail
mkdir -p "$1"
dir=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
checkout=$(realpath "$here/../..")
mirror=${LAB_DEBIAN_MIRROR:-http://deb.debian.org/debian}
packages=$("$checkout/scripts/deps.sh" --list run | cat - "$here/packages.txt" | paste -sd,)
recipe=$(cat "$0" "$here/configure.sh" - <<<"$packages" | sha256sum)
[[ $(cat "$dir/recipe" 2>/dev/null) != "$recipe" ]] || exit 0

# In namespaces of its own, no mount or process outlasts a step.
as_root=(unshare --mount --pid --kill-child --mount-proc)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")

echo "Building the test host in $dir" >&2
"${as_root[@]}" rm -rf --one-file-system "$dir"/{recipe,root,disk.raw,key,key.pub}
"${as_root[@]}" mmdebstrap --quiet --mode=root --variant=apt --architectures=amd64 --format=directory \
	--include="$packages" \
	--aptopt='APT::Sandbox::User "root"' \
	--aptopt='Acquire::Retries "3"' \
	--dpkgopt=force-unsafe-io \
	trixie "$dir/root" "deb [signed-by=$checkout/guest-images/debian/archive-keys.gpg] $mirror trixie main"
ssh-keygen -q -t ed25519 -N '' -C 'test host' -f "$dir/key"
"${as_root[@]}" chroot "$dir/root" bash -s -- "$(cat "$dir/key.pub")" <"$here/configure.sh"
touch "$dir/disk.raw"
"${as_root[@]}" mke2fs -q -F -t ext4 -d "$dir/root" "$dir/disk.raw" 40G
echo "$recipe" >"$dir/recipe"
