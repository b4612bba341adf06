#!/bin/bash
# Prints the last words of whatever keeps ending, after an install has failed.
set -uo pipefail

df --output=pcent / | grep -q 100% && echo "The guest's disk is full."
dmesg | grep -m 1 'Out of memory'
for unit in containerd kubelet lab-policies; do
	if [[ $(systemctl show --value --property NRestarts $unit) != 0 ]]; then
		echo "$unit keeps ending:"
		journalctl --unit $unit --output cat | grep -iE 'err=|error|panic' | tail -n 1 | cut -c 1-400
	fi
done
for name in etcd kube-apiserver kube-controller-manager kube-scheduler kube-proxy coredns; do
	ended=$(crictl ps --quiet --state exited --name "^$name\$" 2>/dev/null | head -n 1)
	if [[ -n $ended ]]; then
		echo "$name has ended:"
		crictl logs --tail 2 "$ended" 2>&1 | cut -c 1-400
	fi
done
