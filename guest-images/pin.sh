#!/bin/bash
# Writes the pin files from which guest programs are compiled.
#
#   pin.sh 1.36.3   pins that Kubernetes release as pins/kubernetes-1.36.{mod,sum}
#   pin.sh node     refreshes pins/node.sum after a version in pins/node.mod was edited
#   pin.sh policies does the same for pins/policies.mod, and gives it the libraries of the node and Kubernetes
#   pin.sh tools    does that for pins/tools.mod
#   pin.sh ADDON    does that for addons/ADDON/pin.mod
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export GOFLAGS='' GOWORK=off
tidy=()

pin_kubernetes() {
	local version=$1 upstream module command
	upstream=$(go list -m -f '{{.GoMod}}' "k8s.io/kubernetes@v$version")
	go mod init lab.invalid/kubernetes
	# The same dependency versions as the node's programs let the two share compiled packages.
	if grep -qF "k8s.io/kubernetes v$version" "$here/pins/node.mod"; then
		sed -n '/^go /p; /^require (/,/^)/p' "$here/pins/node.mod" >requires
		go mod edit -go=none
		cat requires >>go.mod
	fi
	go mod edit -require "k8s.io/kubernetes@v$version" -tool go.etcd.io/etcd/server/v3
	# Kubernetes requires its staging modules as v0.0.0, which only resolves in its own checkout.
	awk '/=> \.\/staging/ {print $1}' "$upstream" | while read -r module; do
		go mod edit -replace "$module=$module@v0.${version#1.}"
	done
	for command in kubeadm kubectl kubelet kube-apiserver kube-controller-manager kube-scheduler kube-proxy; do
		go mod edit -tool "k8s.io/kubernetes/cmd/$command"
	done
}

# share_libraries asks for the versions that are compiled already, so that Go's cache does most of a build.
share_libraries() {
	local release
	release=$(awk '$1 == "k8s.io/kubernetes" {print $2}' "$here/pins/node.mod")
	awk -v staging="v0.${release#v1.}" '
		/^\t[^ ]+ v/ && $1 !~ /^(k8s.io\/kubernetes|sigs.k8s.io\/cri-tools)$/ {
			print "-require=" $1 "@" ($2 == "v0.0.0" ? staging : $2)
		}' "$here/pins/node.mod" "$here/pins/kubernetes-$(cut -d. -f1,2 <<<"${release#v}").mod" | xargs go mod edit
}

if [[ ${1-} == node ]]; then
	name=pins/node
	cp "$here/pins/node.mod" go.mod
	mkdir coredns
	cp "$here/programs/coredns.go.in" coredns/main.go
elif [[ ${1-} == tools ]]; then
	name=pins/tools
	cp "$here/pins/tools.mod" go.mod
	share_libraries
elif [[ ${1-} == policies ]]; then
	name=pins/policies
	cp "$here/pins/policies.mod" go.mod
	for source in "$here"/programs/policies/*.in; do cp "$source" "$(basename "$source" .in)"; done
	share_libraries
elif [[ -f $here/addons/${1-}/pin.mod ]]; then
	name=addons/$1/pin
	cp "$here/$name.mod" go.mod
	share_libraries
	tidy=(-e) # upstream's tests may not resolve with those versions, and are not compiled
elif [[ ${1-} =~ ^1\.[0-9]+\.[0-9]+$ ]]; then
	name=pins/kubernetes-${1%.*}
	pin_kubernetes "$1"
else
	echo "usage: $0 1.MINOR.PATCH | node | policies | tools | ADDON" >&2
	exit 2
fi
go mod tidy "${tidy[@]}"
cp go.mod "$here/$name.mod"
cp go.sum "$here/$name.sum"
echo "wrote $name.mod and $name.sum"
