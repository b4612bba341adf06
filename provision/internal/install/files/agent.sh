#!/bin/bash
# Installs the agent that comes on standard input, and starts it.
set -euo pipefail
cd "$(dirname "$0")"
cat >/usr/local/bin/lab.new
chmod 755 /usr/local/bin/lab.new
mv /usr/local/bin/lab.new /usr/local/bin/lab
cp lab-agent.service /etc/systemd/system/
ln -sf ../lab-agent.service /etc/systemd/system/multi-user.target.wants/
# The image masks logind, which reboot, poweroff and shutdown call. D-Bus starts it when one does.
rm -f /etc/systemd/system/systemd-logind.service
# A container that disregards SIGTERM would otherwise hold a shutdown up for 90 seconds.
mkdir -p /etc/systemd/system/cri-containerd-.scope.d
printf '[Scope]\nTimeoutStopSec=5\n' >/etc/systemd/system/cri-containerd-.scope.d/lab.conf
systemctl daemon-reload
systemctl restart lab-agent.service
