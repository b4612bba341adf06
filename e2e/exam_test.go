//go:build e2e && linux

package e2e

import (
	"testing"
)

func TestProbesAreTheLabsOwn(t *testing.T) {
	l := newLearner(t, "testdata/probes.yaml")
	w := l.start()
	w.Says("kubectl create configmap made", "created")
	const elsewhere = " config set-context --current --namespace=kube-public"
	w.Says("kubectl"+elsewhere, "modified")
	w.Says("sudo kubectl"+elsewhere, "modified")
	w.Says("sudo kubectl --kubeconfig /etc/kubernetes/admin.conf"+elsewhere, "modified")
	w.Says("lab next </dev/null", "[2/3 spoilt]")

	w.Run(`printf '%s\n' 'apiVersion: kubectl.config.k8s.io/v1beta1' 'kind: Preference' ` +
		`'defaults: [{command: get, options: [{name: namespace, default: x}]}]' >~/.kube/kuberc`)
	w.Says("kubectl get configmap", "in x namespace")
	w.Run("echo spoilt >~/.kube/config; sudo mv /etc/kubernetes/admin.conf ~")
	w.Says("lab next </dev/null", "[3/3 renewed]")

	w.Says("sudo mv ~/admin.conf /etc/kubernetes; sudo kubeadm certs renew admin.conf", "renewed")
	w.Type("lab finish </dev/null\r")
	w.Await("to hand in")
	w.exits(0)
}
