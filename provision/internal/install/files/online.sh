#!/bin/bash
# Points the guest's programs at the proxy that the host is about to serve on its loopback.
set -euo pipefail
proxy=http://127.0.0.1:3128
own=localhost,127.0.0.1,solo,10.10.10.0/24,10.96.0.0/12,10.244.0.0/16,.svc,.cluster.local

# After a cut connection or a restore, a dead SSH session still holds the port.
while fuser --silent --kill 3128/tcp; do sleep 0.1; done

if ! grep -q "$proxy" /etc/environment; then
	printf '%s\n' http_proxy=$proxy https_proxy=$proxy no_proxy=$own >>/etc/environment
	echo 'Defaults env_keep += "http_proxy https_proxy no_proxy"' >/etc/sudoers.d/proxy
	# With no server of its own named, containerd goes on to the real registry.
	printf '%s\n' '[host."http://127.0.0.1:5709"]' 'capabilities = ["pull", "resolve"]' 'header = {X-Lab-Online = "yes"}' \
		>/etc/containerd/certs.d/_default/hosts.toml
fi
