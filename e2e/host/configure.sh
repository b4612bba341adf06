#!/bin/bash
# configure.sh PUBLIC-KEY: runs inside the test host's root. It sets up the network and the accounts, and leaves
# libvirt, AppArmor, polkit and logind as Debian installs them.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin LC_ALL=C
mount -t proc proc /proc # for systemctl; it ends with build.sh's namespace

echo testhost >/etc/hostname
echo '127.0.0.1 localhost testhost' >/etc/hosts
: >/etc/resolv.conf
echo '/dev/vdb /home ext4 noatime' >/etc/fstab
cat >/etc/systemd/network/wired.network <<END
[Match]
Name=eth0
[Network]
Address=10.0.2.15/24
END
systemctl --root=/ --quiet enable systemd-networkd.service
systemctl --root=/ --quiet mask systemd-networkd-wait-online.service apt-daily.timer apt-daily-upgrade.timer

echo "$1" >/etc/ssh/authorized_keys
echo 'AuthorizedKeysFile /etc/ssh/authorized_keys' >/etc/ssh/sshd_config.d/test.conf

# ada has what the manual asks for, and a sudo that wants her password. bob is in no group.
useradd --uid 1000 --shell /bin/bash --groups kvm,libvirt,sudo ada
useradd --uid 1001 --shell /bin/bash --password '*' bob
chpasswd <<<ada:lovelace
cat >/etc/tmpfiles.d/homes.conf <<END
d /home/ada 0750 ada ada
Z /home/ada - ada ada
d /home/bob 0750 bob bob
END
