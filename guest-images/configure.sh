#!/bin/bash
# Runs inside the guest's root while its disk is made.
set -euo pipefail
export PATH=/usr/local/bin:/usr/sbin:/usr/bin LC_ALL=C

# make_chart NAME IMAGE TAG DESCRIPTION packages helm's own starter chart, in three versions.
make_chart() {
	helm create "$1"
	sed -i "s|^  repository: nginx\$|  repository: $2|; s|^  tag: \"\"\$|  tag: \"$3\"|" "$1/values.yaml"
	sed -i "s|^description: .*|description: $4|" "$1/Chart.yaml"
	for version in 1.0.0 1.1.0 2.0.0; do helm package "$1" --version "$version" --app-version "$3"; done
	rm -r "$1"
}

# lab-noded serves this folder.
make_chart_repository() (
	mkdir -p /usr/share/lab/charts
	cd /usr/share/lab/charts
	make_chart nginx nginx latest 'The nginx web server'
	make_chart apache httpd 2.4 'The Apache web server'
	helm repo index .
)

useradd --create-home --shell /bin/bash --password '*' --groups adm,systemd-journal zain
touch /home/zain/.hushlogin
mkdir -p /var/lib/lab/mirror/blobs /etc/kubernetes/manifests /etc/cni/net.d /etc/bash_completion.d

# A guest lives for hours and has no devices to find: it needs neither upkeep nor a console login.
rm -f /etc/systemd/system/timers.target.wants/* /etc/systemd/system/*.wants/{e2scrub_reap,nftables,sshd-keygen}.service
for unit in getty.target serial-getty@.service systemd-logind.service systemd-tmpfiles-clean.timer \
	systemd-hwdb-update.service systemd-journal-catalog-update.service ldconfig.service \
	systemd-firstboot.service systemd-sysusers.service modprobe@.service dev-hugepages.mount \
	sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount sys-fs-fuse-connections.mount \
	systemd-binfmt.service proc-sys-fs-binfmt_misc.automount tmp.mount; do
	ln -sf /dev/null "/etc/systemd/system/$unit"
done
rm -f /usr/lib/systemd/system-generators/*
systemctl --root=/ --quiet enable lab-boot.service lab-noded.service ssh.service

if [[ -x /usr/local/bin/kubectl ]]; then
	systemctl --root=/ --quiet enable lab-policies.service
	ln -s kubectl /usr/local/bin/k
	completions=/usr/share/bash-completion/completions
	for program in kubectl kubeadm helm kustomize yq; do "$program" completion bash >"$completions/$program"; done
	printf '%s\n' ". $completions/kubectl" 'complete -o default -F __start_kubectl k' >"$completions/k"
	# crictl reads containers' logs from root's files, so containerd's socket alone would not do.
	chgrp zain /usr/local/bin/crictl
	chmod 4750 /usr/local/bin/crictl
	make_chart_repository
fi
