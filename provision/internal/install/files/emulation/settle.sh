#!/bin/bash
# Lets the timers of the cluster's own daemons fire a little late, and so together: at
# idle, waking up is most of what they cost. Workloads do not inherit it.
set -uo pipefail
for pid in $(pgrep -x 'kubelet|etcd|kube-apiserver|kube-controller|kube-scheduler|kube-proxy|coredns'); do
	for task in /proc/"$pid"/task/*; do
		echo 30000000 >"/proc/${task##*/}/timerslack_ns" || true # the thread may have ended
	done
done
