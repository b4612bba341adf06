//go:build e2e && linux

package e2e

import (
	"strings"
	"testing"

	"example.com/lab/internal/shell/shelltest"
)

func TestLearnerIsToldWhatIsMissing(t *testing.T) {
	long(t)
	l := newLearner(t, "../grader/testdata/checklist.yaml")
	w := l.start()
	w.Says("lab check", `there is no deployment "web"`)
	w.Run("kubectl create deployment web --image=nginx:1.24 && kubectl rollout status deployment/web")
	w.Run("kubectl annotate deployment web kubernetes.io/change-cause='first version'")
	w.Says("lab next </dev/null", "spec.replicas is 1; wanted 2", "lab next --solve")

	t.Log("a rollout that is under way until the test ends it")
	w.Run(`kubectl patch deployment web -p '{"spec":{"replicas":2,"minReadySeconds":500}}'`)
	w.Says("lab check", "; wanted 2", `still happening deployment "web" is rolling out`)
	w.Type("lab next\r")
	w.Await(`Still happening`)
	w.Type("\x03")
	if shown := w.Await(shelltest.Prompt); strings.Contains(shown, "y/N") {
		t.Errorf("lab next offered to give up:\n%s", shown)
	}
	w.Type("lab next\r")
	w.Await(`Still happening`)
	patch := []string{"ssh", "--", "kubectl", "patch", "deployment", "web", "-p", `{"spec":{"minReadySeconds":0}}`}
	if out, status := l.host(patch...); status != 0 {
		t.Fatalf("the patch gave %d: %s", status, out)
	}
	w.Await(`keeps its pods(?s:.*)` + shelltest.Prompt)

	t.Log("one that is stuck")
	w.Run("kubectl set image deployment/web nginx=nginx:1.2.5")
	w.Says("lab next </dev/null", "no row has IMAGES nginx:1.25", "cannot pull its image", "lab next --solve")
	w.Says("lab next --solve", "deployment.apps/web image updated", "The old ReplicaSet stays", "[3/4 serve]")
	w.Says("kubectl expose deployment web --port=8080; lab check", "spec.ports[0].port is 8080; wanted 80")
	w.Says("lab next --skip", "kubectl expose deployment web --port=80 A Service finds", "[4/4 last]")
	w.Says("lab check", `service "web" is still there`)
}
