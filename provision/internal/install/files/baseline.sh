#!/bin/bash
# What kubeadm expects of a node: kernel modules, forwarding, a network plugin and a runtime.
set -euo pipefail
cd "$(dirname "$0")"

modules=(overlay br_netfilter veth nf_tables nf_conntrack)
printf '%s\n' "${modules[@]}" >/etc/modules-load.d/kubernetes.conf
modprobe -a "${modules[@]}"
cp sysctl.conf /etc/sysctl.d/kubernetes.conf
sysctl -q -p sysctl.conf

# With the plugin there first, the node is Ready as soon as it registers.
cp cni.json /etc/cni/net.d/10-bridge.conflist

cat environment.sh /etc/skel/.bashrc >/home/zain/.bashrc
install -D -m 644 containerd.conf /etc/systemd/system/containerd.service.d/10-proxy.conf

if [[ -d emulation ]]; then bash emulation/node.sh; fi

# kubeadm starts the kubelet.
ln -s ../containerd.service ../kubelet.service /etc/systemd/system/multi-user.target.wants/
systemctl start containerd.service
