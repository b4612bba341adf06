# shellcheck shell=bash
# Prints a line of JSON for each object that a person could have made, without what only controllers write.
set -o pipefail
kinds=$(kubectl api-resources --verbs=list,create -o name 2>/dev/null |
  grep -vE '^(events|leases|endpointslices|ipaddresses|controllerrevisions|csinodes|flowschemas)\b' | paste -sd,)
kubectl get "$kinds" --all-namespaces --show-managed-fields -o json 2>/dev/null | jq -c '.items[]
  | select(any(.metadata.ownerReferences[]?; .controller) or .type == "helm.sh/release.v1" | not)
  | del(.status, .spec.versions, .metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"])
  | .metadata.managedFields |= [.[]? | select(.subresource != "status") | {manager, fieldsV1}]' &&
  echo end
