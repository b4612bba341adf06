#!/bin/bash
# Prints the state and the last words of each pod that is not ready, after an add-on has failed.
set -uo pipefail
export KUBECONFIG=/etc/kubernetes/admin.conf

kubectl get pods --all-namespaces --no-headers | while read -r namespace name ready status _; do
	if [[ $ready == 0/* ]]; then
		echo "$namespace/$name is $status:"
		kubectl logs --namespace "$namespace" "$name" --tail 3 2>&1 | cut -c 1-400
	fi
done
