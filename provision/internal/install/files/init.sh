#!/bin/bash
# Makes the cluster, and makes zain its administrator.
set -euo pipefail
cd "$(dirname "$0")"

# kubeadm would wait for ever for a kubelet that refuses its settings.
watch_kubelet() {
	while (($(systemctl show --value --property NRestarts kubelet) < 2)); do sleep 10; done
	kill "$1"
}
kubeadm init --config kubeadm.yaml --skip-token-print &
kubeadm=$!
watch_kubelet $kubeadm &>/dev/null &
watcher=$!
trap 'kill $watcher 2>/dev/null || true' EXIT
wait $kubeadm

install -d -o zain -g zain -m 700 /home/zain/.kube
install -o zain -g zain -m 600 /etc/kubernetes/admin.conf /home/zain/.kube/config
install -D -m 600 /etc/kubernetes/admin.conf /root/.kube/config
