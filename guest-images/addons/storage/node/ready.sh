# shellcheck shell=bash
kubectl rollout status --namespace local-path-storage deployment/local-path-provisioner --timeout=1m
