//go:build e2e && linux

package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// passes ends a step, which must pass.
func (w *window) passes() {
	w.t.Helper()
	w.Says("lab next </dev/null; echo status $?", "status 0")
}

// saveManifest pastes into a file the nth manifest that the lab shows, from 1.
func (w *window) saveManifest(l *learner, nth int, file string) {
	w.t.Helper()
	text, err := os.ReadFile(l.lab)
	if err != nil {
		w.t.Fatal(err)
	}
	manifest, _, _ := strings.Cut(strings.Split(string(text), "```yaml\n")[nth], "      ```")
	w.Paste("cat > " + file + " <<EOF" + strings.ReplaceAll("\n"+manifest, "\n      ", "\n") + "EOF")
}

// leaves ends the attempt early, and checks which steps have failed or were never reached.
func (w *window) leaves(l *learner, wantFailed ...int) {
	w.t.Helper()
	w.Type("lab finish --yes\r")
	w.Await("Your transcript, to hand in")
	w.exits(1)
	if result, failed := l.grade(); !slices.Equal(failed, wantFailed) {
		w.t.Errorf("steps %v failed, want %v: %+v", failed, wantFailed, result)
	}
}

func TestOtherWaysAndTypedAnswers(t *testing.T) {
	long(t)
	l := newLearner(t, "testdata/other-ways.yaml")
	w := l.start()
	w.Run(`k create deploy web --image=registry.k8s.io/pause:3.10 --dry-run=client -o yaml | k apply -f -`)
	w.passes()
	w.Run(`k patch deploy web -p '{"spec":{"replicas":3}}'; k describe deploy web | grep Replicas`)
	w.Says("lab check; echo status $?", "status 1")
	w.Run(`EDITOR='sed -i s/replicas:.3/replicas:\ 2/' k edit deploy web`)
	w.passes()
	w.Run(`echo must be greater than or equal to 0 >&2; k get deploy nothing`)
	w.Says("lab check; echo status $?", "status 1")
	w.Run(`k get deploy web -o yaml | sed '/resourceVersion/d; s/replicas: 2/replicas: -1/' | k replace -f -`)
	w.passes()
	w.Run(`echo kind: Deployment; k get nodes`)
	w.Says("lab check; echo status $?", "status 1")
	w.Run(`k describe rs | grep Controlled`)
	w.passes()
	w.Says("lab task", "b) ReplicaSet")
	w.Says("lab answer pods 2 or 3", "one number")
	w.Says("lab answer kind no idea", "a) Deployment")
	w.lines(`k set resources deploy web --limits memory=1073741824`, `lab answer pods It wants two pods`,
		`lab answer kind a`, `lab answer kind a replica-set`, `lab answer where on "$(hostname)".`, `lab check`)
	w.leaves(l, 5)
	result, _ := l.grade()
	if parts := result.Step("parts"); parts.Score != 4 || parts.Answers[0].Tries != 1 || parts.Answers[1].Tries != 2 {
		t.Errorf("got %+v", parts)
	}
}

func TestOtherWaysToLook(t *testing.T) {
	long(t)
	l := newLearner(t, "../labs/first/revision-history.yaml")
	w := l.start()
	w.saveManifest(l, 1, "web.yaml")
	w.lines(`k apply -f web.yaml`, `k rollout status deploy/web-server`, `lab answer limit 10`)
	w.passes()
	w.lines(`k describe po -l app=webapp | grep 'Controlled By'; k describe rs | grep 'Controlled By'`,
		`k get rs,po -o jsonpath='{range .items[*]}{.kind} owned by {.metadata.ownerReferences[0].kind}{"\n"}{end}'`,
		`lab answer owner ReplicaSet`)
	w.passes()
	w.lines(`k set image deploy/web-server nginx=nginx:1.16.1`, `k rollout status deploy/web-server`,
		`k get events | grep Scaled`, `lab answer most 4`)
	w.passes()
	w.leaves(l, 4, 5, 6, 7)
}

func TestOtherWaysToChange(t *testing.T) {
	long(t)
	l := newLearner(t, "../labs/first/pause-resume.yaml")
	w := l.start()
	w.saveManifest(l, 1, "bare.yaml")
	w.lines(`k create -f bare.yaml`, `k wait rs/bare --for=jsonpath='{.status.replicas}'=3 --timeout=2m`,
		`k set image rs/bare '*=nginx:1.25'`)
	w.passes()
	w.Run(`k delete --wait=false $(k get po -o name | head -1)`)
	w.passes()
	w.saveManifest(l, 2, "web-deployment.yaml")
	w.lines(`k delete rs bare`, `k create -f web-deployment.yaml --record=true`,
		`k rollout status deploy/my-web-deploy`)
	w.passes()
	w.lines(`EDITOR='sed -i s/nginx:1.24/nginx:1.25/' k edit deploy my-web-deploy --record`,
		`k rollout status deploy/my-web-deploy`)
	w.passes()
	w.leaves(l, 5, 6, 7)
}
