#!/bin/bash
# Settings of the node that are there only for emulation's sake.
set -euo pipefail
cd "$(dirname "$0")"
units=/etc/systemd/system

cp sealed-runc.service $units/
for unit in containerd kubelet; do
	install -D -m 644 $unit.conf $units/$unit.service.d/50-emulation.conf
done
install -D -m 644 containerd.toml /etc/containerd/conf.d/emulation.toml
cp patches/* ../patches/

# kubectl would otherwise collect garbage several times before it has read its arguments.
echo GOGC=400 >>/etc/environment
