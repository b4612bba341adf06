#!/bin/bash
# enter.sh COMMAND...: the first process of a test's own user, network, mount and PID
# namespaces. It hides the machine's libvirt and name service, and runs the command.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
[[ $$ == 1 ]] || exit 2
here=$(dirname "$0")

mount --make-rprivate /
mount -t proc proc /proc
mount -t sysfs sysfs /sys
ip link set lo up
ip address add 192.0.2.7/32 dev lo

for dir in /run /var/lib/libvirt /var/cache/libvirt /var/log/libvirt /etc/libvirt; do
	[[ -d $dir ]] || dir=$(dirname "$dir")
	[[ $dir == /etc ]] || mount -t tmpfs -o mode=755 netns "$dir"
done
cp "$here/qemu.conf" /etc/libvirt/

# cover FILE: replaces it with standard input. A link into /run is dangling by now.
cover() {
	cat >"/run/${1##*/}"
	[[ ! -e $1 ]] || mount --bind "/run/${1##*/}" "$1"
}
printf '%s\n' '127.0.0.1 localhost inside.test' '192.0.2.7 outside.test gcr.io' | cover /etc/hosts
cover /etc/resolv.conf </dev/null
# libvirt probes QEMU anew at every turn while root can open this and QEMU's user cannot.
cover /dev/kvm </dev/null
chmod 0 /run/kvm
# The system's QEMU runs as a user of its own, where there is more than one id to give.
printf '%s\n' root:x:0:0::/root:/bin/sh user:x:1000:1000::/run/home:/bin/sh \
	"libvirt-qemu:x:$QEMU_ID:$QEMU_ID::/:/bin/false" "qemu:x:$QEMU_ID:$QEMU_ID::/:/bin/false" | cover /etc/passwd
printf '%s\n' root:x:0: user:x:1000: "libvirt-qemu:x:$QEMU_ID:" "qemu:x:$QEMU_ID:" | cover /etc/group

# Not with exec: this shell reaps the daemons, and its end is theirs.
"$@"
exit
