#!/bin/bash
# disk.sh ROOTFS.tar DISK [FOLDER...]: makes the guest's raw ext4 disk from Debian's root,
# the recipes' rootfs/ and each FOLDER, laid over one another in that order. If there is an
# OCI layout in images/, containerd imports it, which an emulated guest would be slow to do. Runs
# as root, which may be root of a user namespace, in a folder that holds the recipes.
set -euo pipefail
rootfs=$1 disk=$2
shift 2
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf --one-file-system root' EXIT

mkdir root
tar -C root --numeric-owner -xpf "$rootfs"
for folder in rootfs "$@"; do
	tar -C "$folder" --owner=0 --group=0 --mode=go+rX,go-w -cf - . | tar -C root --keep-directory-symlink -xf -
done
chmod 440 root/etc/sudoers.d/zain
chroot root bash <configure.sh

if [[ -d images ]]; then
	# A /run of its own keeps this containerd away from any that the host runs.
	mount -t tmpfs none /run
	root/usr/local/bin/containerd --config import.toml --root "$PWD/root/var/lib/containerd" &
	for _ in {1..600}; do [[ -S /run/containerd/containerd.sock ]] || sleep 0.1; done
	tar -C images -cf - . | root/usr/local/bin/ctr -n k8s.io images import --local --platform linux/amd64 -
	kill %%
	wait
	# The mirror and containerd hold the same layers; the disk holds them once.
	for blob in root/var/lib/containerd/io.containerd.content.v1.content/blobs/sha256/*; do
		ln -f "$blob" root/var/lib/lab/mirror/blobs/
	done
fi

mke2fs -q -F -t ext4 -m 0 -N 400000 -J size=32 -E lazy_itable_init=0 -d root "$disk" 25G
