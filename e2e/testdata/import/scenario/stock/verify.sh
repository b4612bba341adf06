#!/bin/bash
set -e
[ "$(kubectl -n shop get configmap menu -o jsonpath='{.data.tea\.txt}')" = green ]
kubectl get node controlplane --show-labels | grep -q sells=tea
