#!/bin/bash
# with-host.sh DIR HOMES COMMAND...: boots the test host that build.sh made in DIR, with a copy of the folder HOMES as
# its /home, runs COMMAND here, and ends the host. `ssh -F "$LAB_HOST_SSH" USER@testhost` reaches it meanwhile.
set -euo pipefail
dir=$(realpath "$1") homes=$2
shift 2
root=$dir/root
libraries=$root/usr/lib/x86_64-linux-gnu
run=$(mktemp -d "$dir/run.XXXXXX")
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$run"' EXIT
PATH=$PATH:/usr/sbin

mke2fs -q -t ext4 -E root_owner=0:0 -d "$homes" "$run/home.raw" 40G >/dev/null
while port=$((20000 + RANDOM % 10000)) && [[ -n $(ss -Htan "sport = :$port") ]]; do :; done
export LAB_HOST_SSH=$run/ssh_config
echo "testhost $(cat "$root/etc/ssh/ssh_host_ed25519_key.pub")" >"$run/known_hosts"
cat >"$LAB_HOST_SSH" <<END
Host testhost
	HostName 127.0.0.1
	Port $port
	HostKeyAlias testhost
	UserKnownHostsFile "$run/known_hosts"
	IdentityFile "$dir/key"
	IdentitiesOnly yes
	BatchMode yes
	LogLevel error
END

# The emulator has AMD's virtualisation extensions, which gives the host a working /dev/kvm on any machine. It is the
# root's own QEMU 10, with one processor: under QEMU 7.2 with two, the host resets as its guest starts.
QEMU_MODULE_DIR=$libraries/qemu TMPDIR=$run "$libraries/ld-linux-x86-64.so.2" --library-path "$libraries" \
	"$root/usr/bin/qemu-system-x86_64" -L "$root/usr/share/qemu" -L "$root/usr/share/seabios" \
	-nodefaults -display none -no-reboot -serial "file:$dir/console.log" \
	-accel tcg -smp 1 -m 7G -cpu qemu64,+ssse3,+sse4.1,+sse4.2,+popcnt,+svm,+npt \
	-kernel "$root/vmlinuz" -initrd "$root/initrd.img" \
	-append 'root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 mitigations=off tsc=reliable nowatchdog no_timer_check' \
	-drive "file=$dir/disk.raw,format=raw,if=virtio,snapshot=on" \
	-drive "file=$run/home.raw,format=raw,if=virtio,cache=unsafe,discard=unmap" \
	-netdev "user,id=wired,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:$port-10.0.2.15:22" \
	-device virtio-net-pci,netdev=wired,romfile= -device virtio-rng-pci &
qemu=$!

echo "Booting the test host. Its console is $dir/console.log" >&2
deadline=$((SECONDS + 900))
until ssh -F "$LAB_HOST_SSH" -o ConnectTimeout=30 root@testhost true 2>/dev/null; do
	if ! kill -0 "$qemu" 2>/dev/null || ((SECONDS > deadline)); then
		echo 'The test host did not boot.' >&2
		exit 1
	fi
	sleep 2
done
# Its status is not 0 when any unit has failed, even one that no test needs.
ssh -F "$LAB_HOST_SSH" root@testhost systemctl is-system-running --wait >/dev/null || true
"$@"
