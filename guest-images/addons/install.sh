#!/bin/bash
# Sets up the add-on in this folder, and ends well only once it works. Runs as root on the node.
set -euo pipefail
cd "$(dirname "$0")"

# As zain, so that kubectl's cache of the API is there for the first command of a lab.
kubectl() {
	setpriv --reuid zain --regid zain --clear-groups env HOME=/home/zain GOGC=400 kubectl "$@"
}
export -f kubectl

if [[ -f image.tar ]]; then
	ctr --namespace k8s.io images import --local image.tar
	rm image.tar
fi
bash -euo pipefail setup.sh

# If lab stops waiting, the last lines say why.
until said=$(bash -euo pipefail ready.sh 2>&1); do
	[[ $said == "${before-}" ]] || echo "$said"
	before=$said
	sleep 2
done

# What went wrong while it was starting is no lab's doing.
for namespace in $(kubectl get events --all-namespaces -o jsonpath='{.items[*].metadata.namespace}' | xargs -n 1 | sort -u); do
	kubectl delete --raw "/api/v1/namespaces/$namespace/events" >/dev/null
done

# The container image's packed copy is not read again, and would make the saved memory larger.
sync
find /var/lib/containerd/io.containerd.content.v1.content -type f -size +10M \
	-exec dd if={} iflag=nocache count=0 status=none \;
