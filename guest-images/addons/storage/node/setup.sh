# shellcheck shell=bash
kubectl apply --kustomize .
