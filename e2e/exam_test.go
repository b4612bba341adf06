//go:build e2e && linux

package e2e

import (
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"example.com/lab/grader"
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

func TestExamFromHandoutToGrade(t *testing.T) {
	const whole = "testdata/exam/exam.yaml"
	handout := filepath.Join(t.TempDir(), "handout.yaml")
	if out, err := exec.Command(labBinary(t), "handout", whole, "--output", handout).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	l := newLearner(t, handout)
	w := l.start()
	w.Says("lab task 3", "Task 3 of 3", "m left] [3/3 account]")
	w.Says("lab check", "no `lab check` in an exam")
	w.Says("sed s/red/blue/ manifests/settings.yaml | kubectl apply -f -", "configured")
	w.Says("kubectl create cm Bad_Name", "RFC 1123")
	w.Type("lab finish --yes\r")
	w.Await("from your instructor")
	w.exits(0)

	l.lab = whole
	result, failed := l.grade()
	if result.Verdict != grader.Pass || result.LabChanged || !slices.Equal(failed, []int{3}) {
		t.Errorf("the result is %+v", result)
	}
}
