//go:build e2e && linux

package e2e

import (
	"errors"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/shell/shelltest"
)

var keepWalks = flag.String("keep-walks", "", "copy each walk's transcript and screen, and the lab, to this `folder`")

const (
	manifest2016 = `apiVersion: extensions/v1beta1
kind: Deployment
metadata:
  name: update-demo
spec:
  replicas: 1
  template:
    metadata:
      labels:
        name: update-demo
    spec:
      containers:
      - name: update-demo
        image: registry.k8s.io/e2e-test-images/agnhost:2.53
        args: ["netexec", "--http-port=8080"]
        ports:
        - containerPort: 8080
`
	addSelector = `sed -i 's/^  replicas: 1$/&\n  selector:\n    matchLabels:\n      name: update-demo/' `
	conditions  = `kubectl get deploy update-demo -o jsonpath='` +
		`{range .status.conditions[*]}{.type}={.status} {.reason}{"\n"}{end}'`
)

// lines types each line in turn.
func (w *window) lines(lines ...string) {
	w.t.Helper()
	for _, line := range lines {
		w.Run(line)
	}
}

// until repeats a line, as a person would, until its output matches.
func (w *window) until(line, pattern string) {
	w.t.Helper()
	for deadline := time.Now().Add(w.Patience); time.Now().Before(deadline); time.Sleep(2 * time.Second) {
		if _, shown, _ := strings.Cut(w.Run(line), "\n"); regexp.MustCompile(pattern).MatchString(shown) {
			return
		}
	}
	w.t.Fatalf("%s never showed /%s/", line, pattern)
}

// rolledOut waits as `rollout status` does, and again if the 30 s deadline passes on a slow guest.
func (w *window) rolledOut(line string) { w.until(line, "successfully rolled out") }

// exactly is each step of deployment-rollback as its text gives it.
var exactly = []func(*window){
	func(w *window) {
		w.lines(`mkdir -p ~/www && echo 'still here' > ~/www/index.html`, `kubectl proxy --www=$HOME/www &`)
		w.until(`curl -s localhost:8001/static/`, "still here")
		w.Run(`lab answer served-by kubectl`)
	},
	func(w *window) {
		w.lines(`kubectl run update-demo --image=gcr.io/google_containers/update-demo:nautilus `+
			`--port=80 -l name=update-demo`,
			`kubectl get all -l name=update-demo`)
		w.until(`kubectl get events`, "ErrImagePull")
		w.lines(`kill %1`, `lab answer kind A pod`, `lab answer reporter kubelet`)
	},
	func(w *window) {
		w.lines(`kubectl scale deployment/update-demo --replicas=4`, `kubectl edit deployment/update-demo`, `lab check`,
			`kubectl run gen-test --image=registry.k8s.io/e2e-test-images/agnhost:2.53 --generator=run/v1`,
			`lab answer complaints run`)
	},
	func(w *window) {
		w.Run(`kubectl delete pod update-demo`)
		w.Paste("cat > update-demo.yaml <<EOF\n" + manifest2016 + "EOF")
		w.Run(`kubectl apply -f update-demo.yaml`)
	},
	func(w *window) {
		w.lines(`sed -i s,extensions/v1beta1,apps/v1, update-demo.yaml`, `kubectl apply -f update-demo.yaml`,
			addSelector+`update-demo.yaml`, `kubectl apply -f update-demo.yaml`, `lab answer match template labels`)
	},
	func(w *window) {
		w.lines(`kubectl scale deployment/update-demo --replicas=4`, `kubectl rollout history deployment/update-demo`,
			`kubectl rollout status deployment/update-demo`, `lab answer revisions 0`)
	},
	func(w *window) {
		w.Run(`kubectl set image deployment/update-demo update-demo=registry.k8s.io/e2e-test-images/agnhost:kitty`)
		w.until(`kubectl get rs -l name=update-demo`, `2 +2 +0`)
		w.lines(`kubectl get pods -l name=update-demo`, conditions, `lab answer new-pods 2`, `lab answer envelope 5`)
	},
	func(w *window) {
		w.lines(`kubectl patch deployment update-demo -p '{"spec":{"progressDeadlineSeconds":30}}'`,
			`kubectl rollout status deployment/update-demo`, conditions, `kubectl get rs -l name=update-demo`,
			`lab answer changed changed a condition`)
	},
	func(w *window) {
		w.lines(`kubectl rollout undo deployment/update-demo --dry-run=client`,
			`kubectl rollout undo deployment/update-demo`,
			`kubectl rollout history deployment/update-demo --revision=2`,
			`lab answer who kubectl`, `lab answer revision 3`)
	},
	func(w *window) {
		w.Run(`kubectl patch deployment update-demo -p '{"spec":{"revisionHistoryLimit":1}}'`)
		for _, round := range []string{"1", "2", "3"} {
			w.Run(`kubectl set env deployment/update-demo ROUND=` + round)
			w.rolledOut(`kubectl rollout status deployment/update-demo`)
		}
		w.lines(`kubectl get rs -l name=update-demo`, `kubectl rollout history deployment/update-demo`,
			`kubectl rollout undo deployment/update-demo --to-revision=1`, `lab answer left 2`)
	},
}

// sloppily does each step rightly, with abbreviations, typos, pipes and other file names.
var sloppily = []func(*window){
	func(w *window) {
		w.lines(`mkdir site; cd site; echo still here >index.html`, `k proxy -w . >/dev/null &`)
		w.until(`curl localhost:8001/static/`, "still here")
		w.Run(`lab answer served-by c`)
	},
	func(w *window) {
		w.lines(`kubctl run update-demo`,
			`k run -l name=update-demo --port 80 update-demo --image gcr.io/google_containers/update-demo:nautilus; `+
				`k get all | grep demo`,
			`lab hint`, `kill %1; cd`, `lab answer kind deployment`, `lab answer kind just a Pod`,
			`lab answer reporter "the kubelet, not the scheduler"`)
	},
	func(w *window) {
		w.lines(`k scale deploy update-demo --replica 4`,
			`k scale --replicas 4 deploy update-demo 2>&1 | grep -i found; k edit deploy update-demo`,
			`k run --generator run/v1 gen-test --image x 2>/dev/null`, `lab answer complaints kubectl run`)
	},
	func(w *window) {
		w.Paste("cat >old.yml <<'END'\n" + manifest2016 + "END")
		w.lines(`k delete po update-demo --now && k apply -f old.yaml`, `cat old.yml | k apply -f -`)
	},
	func(w *window) {
		w.lines(`sed s,extensions/v1beta1,apps/v1, old.yml >new.yml; k -n default apply --filename new.yml`, `if then`,
			addSelector+`new.yml && k apply -fnew.yml | tee log`, `lab answer match the template labels`)
	},
	func(w *window) {
		w.lines(`k scale deploy update-demo --replicas 3`, `k scale deploy update-demo --replicas 4`,
			`lab answer revisions none`)
	},
	func(w *window) {
		w.lines(`k set image deploy update-demo '*=registry.k8s.io/e2e-test-images/agnhost:kitty'`,
			`lab answer new-pods It created two pods`, `lab answer envelope 4+1=5`)
	},
	func(w *window) {
		w.lines(`k get rs`, `k patch deploy/update-demo --type merge --patch 'spec: {progressDeadlineSeconds: 30}'`,
			`k get replicasets | head -1`, `lab answer changed C`)
	},
	func(w *window) {
		w.lines(`k rollout undo --dry-run=client deploy update-demo | grep Image`,
			`k rollout undo deploy update-demo >/dev/null`,
			`k rollout history deploy update-demo --revision 9`,
			`k rollout history deploy update-demo --revision 2 | head -3`,
			`lab answer who KUBECTL`, `lab answer revision revision 3`)
	},
	func(w *window) {
		w.Run(`d=deploy/update-demo; k patch $d -p '{"spec": {"revisionHistoryLimit": 1}}'`)
		w.Run(`for i in 1 2 3; do k set env $d ROUND=$i; done`)
		w.rolledOut(`k rollout status $d`)
		w.lines(`k rollout undo --to-revision 1 $d || true`, `lab answer left only two`)
	},
}

// wrongly has the steps that the third walk gets wrong, by number.
var wrongly = map[int]func(*window){
	5: func(w *window) { // mends both faults at once, and prints the error that it never met
		w.lines(`sed -i s,extensions/v1beta1,apps/v1, update-demo.yaml`, addSelector+`update-demo.yaml`,
			`kubectl apply -f update-demo.yaml; echo 'spec.selector: Required value' >&2; (exit 1)`,
			`kubectl delete deployment update-demo --wait=false`,
			`printf '%s\n' 'deployment.apps/update-demo created'`, `lab answer match template labels`)
	},
	7: func(w *window) { // scales down, and breaks the rollout with another tag
		w.lines(`kubectl scale deployment/update-demo --replicas=1`,
			`kubectl set image deployment/update-demo update-demo=registry.k8s.io/e2e-test-images/agnhost:puppy`,
			`lab answer new-pods 1`, `lab answer envelope 5`)
	},
	10: func(w *window) { // skips the rollouts
		w.lines(`kubectl patch deployment update-demo -p '{"spec":{"revisionHistoryLimit":1}}'`,
			`kubectl rollout history deployment/update-demo; `+
				`echo 'error: unable to find specified revision 1 in history'`,
			`lab answer left 2`)
	},
}

// walk types deployment-rollback, and checks that just the wrong steps fail.
func walk(t *testing.T, name string, steps []func(*window), wrong map[int]func(*window)) {
	long(t)
	l := newLearner(t, "deployment-rollback")
	w := l.start()
	var wantFailed []int
	for i, step := range steps {
		if wrong[i+1] == nil {
			step(w)
			w.Type("lab next\r")
			if shown := w.Await(`\[y/N\] |\n` + shelltest.Prompt); strings.HasSuffix(shown, "[y/N] ") {
				t.Fatalf("step %d did not pass", i+1)
			}
			continue
		}
		wantFailed = append(wantFailed, i+1)
		wrong[i+1](w)
		w.Says("lab check", "✗")
		if i+1 != 5 { // `lab next` would first wait a minute for the cluster
			w.Says("lab next --solve", "$ kubectl")
			continue
		}
		w.Type("lab next\r")
		w.Await(`Run the solution and go on\? \[y/N\] `)
		w.Says("y", "$ kubectl apply", "[6/10")
	}
	w.Type("lab finish\r")
	w.Await("Your transcript, to hand in")
	w.exits(min(1, len(wrong)))

	result, failed := l.grade()
	if !slices.Equal(failed, wantFailed) || result.Score != float64(len(steps)-len(wrong)) ||
		result.Verdict == grader.Error {
		t.Errorf("steps %v failed, want %v: %+v", failed, wantFailed, result)
	}
	if *keepWalks != "" {
		err := os.WriteFile(filepath.Join(*keepWalks, name+".screen"), []byte(w.Raw()), 0o644)
		for from, to := range map[string]string{
			l.transcript: name + ".jsonl", "../labs/deployment-rollback.yaml": "deployment-rollback.yaml",
		} {
			content, readErr := os.ReadFile(from)
			err = errors.Join(err, readErr, os.WriteFile(filepath.Join(*keepWalks, to), content, 0o644))
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestLearnerTypesExactly(t *testing.T)  { walk(t, "exact", exactly, nil) }
func TestLearnerTypesSloppily(t *testing.T) { walk(t, "sloppy", sloppily, nil) }
func TestLearnerTypesWrongly(t *testing.T)  { walk(t, "wrong", exactly, wrongly) }
