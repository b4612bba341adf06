#!/bin/bash
# small-disk.sh DIR WHEN LAB ARGUMENT...: runs lab on a disk that holds a copy of its state, and
# that fills up once the shell command WHEN succeeds. It needs a mount namespace of its own.
# The transcripts are left in DIR, and the status is lab's unless teardown leaves a guest.
set -eu
kept=$1 when=$2 lab=$3
mkdir "$kept/disk"
mount -t tmpfs -o size=12g none "$kept/disk"
cp -a "$LAB_STATE_DIR" "$kept/disk/state"
cd "$kept/disk"
export LAB_STATE_DIR=$PWD/state
memories=(state/store/*.memory)
export saved=${#memories[@]}

# A size below what is in use is refused, and filling the little that is left is quick.
fill() {
	until mount -o "remount,size=$(($(df --output=used . | tail -1) + 65536))k" "$PWD" 2>/dev/null; do :; done
	cat /dev/zero >filler 2>/dev/null || true
}
if [[ $when == true ]]; then fill; fi
"${@:3}" &
while kill -0 $! 2>/dev/null && ! eval "$when" >/dev/null 2>&1; do sleep 0.005; done
[[ -e filler ]] || fill
status=0
wait $! || status=$?
find . -maxdepth 1 -name '*.jsonl' -exec cp -t "$kept" {} +
"$lab" teardown --all
[[ -z $(ls state/guests) ]] || exit 99
exit "$status"
