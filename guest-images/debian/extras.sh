#!/bin/bash
# extras.sh ROOT: the hook of bootstrap.sh. It unpacks, without installing them, the
# packages whose scripts the guest has no use for, and writes the boot files and the
# container layers to $OUT.
set -euo pipefail
root=$1
debs=$root/tmp/debs
export APT_CONFIG=$MMDEBSTRAP_APT_CONFIG
mkdir "$debs"
cd "$debs"

kernel=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends:/ {print $2; exit}')
release=${kernel#linux-image-}
apt-get download -qq "$kernel" busybox busybox-static nginx nginx-common
{
	# shellcheck disable=SC2016 # dpkg's own placeholders
	format='${Package}\t${Version}\n'
	chroot "$root" dpkg-query -W -f "$format"
	for deb in *.deb; do dpkg-deb -W --showformat "$format" "$deb"; done
} | sort >"$OUT/packages.tsv"
# The two builds of busybox have one path, so the dynamic one is moved out of the way.
dpkg-deb -x busybox_*.deb files
rm busybox_*.deb
mv files/usr/bin/busybox files/usr/bin/busybox.dynamic
for deb in *.deb; do dpkg-deb -x "$deb" files; done
cp -a files/usr/share/doc/. "$root/usr/share/doc/"
cp -a files/usr/lib/modules "$root/usr/lib/"
mv files/boot/config-* "$root/boot/"
chroot "$root" depmod "$release"
cat "files/boot/vmlinuz-$release" >"$OUT/vmlinuz"

busybox=files/usr/bin/busybox
mkdir -p initrd/{bin,dev,root}
cp "$busybox" initrd/bin/
install -m 755 "$RECIPES/debian/init.sh" initrd/init
"$busybox" xzcat "files/usr/lib/modules/$release/kernel/drivers/block/virtio_blk.ko.xz" >initrd/virtio_blk.ko
(cd initrd && find . | "../$busybox" cpio -o -H newc) >"$OUT/initrd"

bash "$RECIPES/debian/layers.sh" "$root"
cd /
rm -r "$debs"
