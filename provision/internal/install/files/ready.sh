#!/bin/bash
# Ends well only once a pod has run and resolved a name, and leaves no trace of that pod.
set -euo pipefail
cd "$(dirname "$0")"

# As zain, so that kubectl's cache of the API is there for the first command of a lab.
# Only lab can tell a slow host from a stuck install, so no request or wait has a limit to speak of.
kubectl() {
	setpriv --reuid zain --regid zain --clear-groups env HOME=/home/zain GOGC=400 kubectl --request-timeout=24h "$@"
}

kubectl wait --for=create serviceaccount/default --timeout=24h
kubectl create -f ready-pod.yaml
# The API server builds this description of itself on first request, which a lab would wait for.
kubectl explain pod.kind --output=plaintext-openapiv2 >/dev/null || true # it only saves time
kubectl wait --for=condition=Ready pods --all -n kube-system --timeout=24h &
kubectl wait --for=jsonpath='{.status.phase}'=Succeeded pod/lab-ready --timeout=24h
kubectl delete pod/lab-ready
# The kubelet would collect its sandbox later, and so in every guest restored from this one.
crictl pods --quiet --name lab-ready | xargs -r crictl rmp --force || true # unless it just has
wait $!

# The images of old bundles have no enforcer of NetworkPolicy.
if [[ -x /usr/lib/lab/policies ]]; then
	until nft list table inet kube-network-policies &>/dev/null; do sleep 1; done
fi

# What went wrong while the cluster was starting is no lab's doing.
for namespace in default kube-system; do
	kubectl delete --raw "/api/v1/namespaces/$namespace/events" >/dev/null
done

if [[ -d emulation ]]; then bash emulation/settle.sh; fi
