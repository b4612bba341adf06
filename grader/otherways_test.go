package grader

import (
	"strings"
	"testing"

	"example.com/lab/internal/transcript"
)

const (
	scaleToFour = `{run: kubectl scale deployment/update-demo --replicas=4, ` +
		`expect: {stdout: {equals: deployment.apps/update-demo scaled}}}`
	stateProbe    = `verify: [{run: state, expect: {stdout: {equals: right}}}]`
	recordWarning = "Flag --record has been deprecated, --record will be removed in the future\n"
	// These two are in kubectl's form, and cut short.
	described = "Name:           update-demo-5c5f8cc7f\nControlled By:  Deployment/update-demo\n"
	immutable = `The Deployment "web" is invalid: spec.selector: Invalid value: {"matchLabels":{"app":"site"}}: ` +
		"field is immutable\n"
)

func printed(command, stdout string) transcript.Call { return call(command, 0, stdout, "") }

func failed(command, stderr string) transcript.Call { return call(command, 1, "", stderr) }

// changed is a call that reports an outcome for the Deployment.
func changed(command, outcome string) transcript.Call {
	return printed(command, "deployment.apps/update-demo "+outcome+"\n")
}

// A way is some calls, each on a line of its own, and the verdict that they deserve.
type way struct {
	want  Verdict
	calls []transcript.Call
}

func passes(calls ...transcript.Call) way { return way{Pass, calls} }
func fails(calls ...transcript.Call) way  { return way{Fail, calls} }

func (p *tape) typeAll(calls []transcript.Call) {
	for _, c := range calls {
		p.typed(c.Program+" "+strings.Join(c.Args, " "), c.Stdout+c.Stderr, c)
	}
}

// tryWays grades each way through a step, whose stateProbe, if it has one, holds.
func tryWays(t *testing.T, step string, ways ...way) {
	t.Helper()
	for _, w := range ways {
		p := person(t, step)
		p.typeAll(w.calls)
		p.typed("lab next", "")
		p.tries(transcript.Verify, "state", "right")
		if got := p.Grade(&p.Transcript).Steps[0]; got.Verdict != w.want {
			t.Errorf("%s\ntyped %v: got %+v, want %s", step, w.calls, got.Checks, w.want)
		}
	}
}

func TestLookingIsFreeWhereTheStateIsVerified(t *testing.T) {
	for _, look := range []string{
		`{run: kubectl describe deploy update-demo, expect: {stdout: {contains: Scaled}}}`,
		`{run: "kubectl get rs | wc -l", expect: {stdout: {equals: "3"}}}`,
		`{run: kubectl rollout status deploy/update-demo, expect: {exit: 1, stderr: {contains: deadline}}}`,
		`{run: kubectl get pod old, expect: {exit: 1, stderr: {contains: NotFound}}}`,
		`{run: kubectl rollout undo deploy/update-demo --dry-run=client, expect: {stdout: {contains: dry run}}}`,
		`{run: kubectl exec web -- cat /etc/motd, expect: {stdout: {contains: hello}}}`,
		`{run: "kubectl exec web -- sh -c 'env | grep A'", expect: {stdout: {contains: A=1}}}`,
		`{run: kubectl auth can-i get pods --as=jane, expect: {exit: 1, stdout: {equals: "no"}}}`,
		`{run: "curl -s localhost:8001", expect: {stdout: {contains: paths}}}`,
		`{run: kubectl get pods -w, timeout: 5s, expect: {exit: timeout}}`,
	} {
		tryWays(t, `do: [{run: kubectl scale deployment/update-demo --replicas=4}, `+look+`], `+stateProbe,
			passes(changed("kubectl edit deploy update-demo", "edited")), fails())
	}
}

func TestWhatIsNotALookIsStillAsked(t *testing.T) {
	for _, other := range []string{
		`{run: kubectl exec web -- touch /ready, expect: {exit: 0}}`,
		`{run: kubectl get pods > pods.txt, expect: {exit: 0}}`,
		`{run: "curl -X DELETE localhost:8001/x", expect: {exit: 0}}`,
		`{run: kubectl get secrets --as=jane, expect: {exit: 1, stderr: {contains: forbidden}}}`,
		`{run: kubectl create namespace extra, expect: {stdout: {contains: created}}}`,
	} {
		tryWays(t, `do: [{run: kubectl scale deployment/update-demo --replicas=4}, `+other+`], `+stateProbe,
			fails(changed("kubectl patch deploy update-demo", "patched")))
	}
}

func TestAStepThatOnlyLooksNeedsARealLook(t *testing.T) {
	tryWays(t, `do: [{run: kubectl get rs -o yaml, expect: {stdout: {contains: "kind: Deployment"}}}], `+stateProbe,
		passes(printed("kubectl describe rs", described)),
		passes(printed("kubectl get replicasets.apps -ojsonpath={..ownerReferences[0].kind}", "Deployment")),
		passes(printed("kubectl get po,rs -A -o custom-columns=O:..kind", "O\nDeployment\n")),
		fails(),
		fails(printed("kubectl get rs", stalled)),
		fails(printed("kubectl get rs -o yaml", "items: []\n")),
		fails(printed("kubectl describe rs -n kube-system", described)),
		fails(printed("kubectl describe node", described)),
		fails(printed("kubectl describe --help", described)),
		fails(printed("kubectl exec web -- echo kind: Deployment", "kind: Deployment")),
		fails(failed("kubectl describe rs web", notFound)),
	)
	tryWays(t, `do: [{run: kubectl get rs -n shop, expect: {assert: size(rows) == 2}}]`,
		passes(printed("kubectl -n shop describe rs", described)),
		passes(printed("kubectl get rs", stalled)), // after making shop the current namespace
		fails(printed("kubectl describe rs", described)),
		fails(printed("kubectl version", "Client Version: v1.37.2")),
	)
}

func TestALookThatIsTheOnlyCheckOnAChangeIsTakenByLab(t *testing.T) {
	const look = "kubectl get deploy update-demo -o jsonpath={.spec.replicas}"
	step := `do: [{run: kubectl scale deploy/update-demo --replicas=4}, ` +
		`{run: "` + look + `", expect: {stdout: {equals: "4"}}}], ask: [{id: q, prompt: a, answer: {number: 1}}]`
	patch := changed("kubectl patch deploy update-demo", "patched")
	for found, ways := range map[string][]way{
		"4": {passes(patch), fails()},
		"5": {fails(patch), fails(patch, printed("kubectl describe deploy update-demo", "Age: 4s"))},
	} {
		for _, w := range ways {
			p := person(t, step)
			if probes := p.Scope("").Confirmations("s1"); len(probes) != 1 || probes[0].Run != look {
				t.Fatalf("lab would run %+v", probes)
			}
			p.typeAll(w.calls)
			p.event(transcript.Answer, "q", "1")
			p.tries(transcript.Verify, look, found)
			if got := p.Grade(&p.Transcript).Steps[0]; got.Verdict != w.want {
				t.Errorf("typed %v and found %s: got %+v", w.calls, found, got.Checks)
			}
		}
	}
}

func TestAChangeInAnotherWay(t *testing.T) {
	tryWays(t, "do: ["+scaleToFour+"]",
		passes(changed("kubectl patch deploy update-demo", "patched")),
		passes(changed("kubectl edit deploy/update-demo", "edited")),
		passes(changed("kubectl apply -f x.yaml", "configured")),
		passes(changed("kubectl replace -f x.yaml", "replaced")),
		fails(changed("kubectl apply -f x.yaml", "created")),
		fails(changed("kubectl apply -f x.yaml", "unchanged")),
		fails(changed("kubectl patch deploy update-demo", "patched (no change)")),
		fails(changed("kubectl apply -f x.yaml --dry-run=server", "configured (server dry run)")),
		fails(changed("kubectl label deploy update-demo a=b", "labeled")),
		fails(printed("kubectl patch deploy web", "deployment.apps/web patched\n")),
		fails(printed("kubectl patch svc update-demo", "service/update-demo patched\n")),
		fails(changed("kubectl get deploy -o jsonpath=…", "scaled")),
	)
	tryWays(t, "do: ["+scaleToFour+"], "+stateProbe, passes(changed("kubectl apply -f x.yaml", "created")), fails())
	tryWays(t, `do: [{run: kubectl apply -f x.yaml, expect: {stdout: {equals: deployment.apps/update-demo created}}}, `+
		scaleToFour+"]",
		passes(changed("kubectl create deploy update-demo", "created"), changed("kubectl edit deploy", "edited")),
		fails(changed("kubectl create deploy update-demo", "created")),
	)
	tryWays(t, `do: [{run: "cat x | kubectl apply -f -", expect: {stdout: {contains: deployment.apps/update-demo}}}]`,
		passes(changed("kubectl scale deploy update-demo", "scaled")))
	tryWays(t, `do: [{run: kubectl apply -f pod.yaml, expect: {stdout: {contains: created}}}]`,
		passes(printed("kubectl run web", "pod/web created\n")), fails(changed("kubectl edit deploy", "edited")))
	tryWays(t, `do: [{run: kubectl rollout undo deploy/update-demo, expect: {exit: 0}}], `+stateProbe,
		passes(changed("kubectl set image deploy/update-demo a=b", "image updated")),
		fails(changed("kubectl scale deploy/update-demo", "scaled")),
	)
}

func TestAnErrorByAnotherVerb(t *testing.T) {
	tryWays(t, `do: [{run: kubectl patch deploy web, expect: {exit: 1, stderr: {contains: field is immutable}}}]`,
		passes(failed("kubectl apply -f web.yaml", immutable)),
		passes(failed("kubectl replace -f web.yaml --dry-run=server", immutable)),
		fails(failed("kubectl apply -f web.yaml", notFound)),
		fails(failed("kubectl exec web -- sh -c …", immutable)),
		fails(failed("kubectl get immutable", immutable)),
		fails(printed("kubectl apply -f web.yaml", immutable)),
	)
	const quota = `pods "big" is forbidden: exceeded quota`
	tryWays(t, `do: [{run: kubectl apply -f big.yaml, expect: {exit: 1, stderr: {contains: `+
		`'Error from server (Forbidden): error when creating "big.yaml": `+quota+`'}}}]`,
		passes(failed("kubectl run big", "Error from server (Forbidden): "+quota)),
		passes(failed("kubectl apply -f p.yml", `Error from server (Forbidden): error when creating "p.yml": `+quota)),
	)
	const missing = `expect: {exit: 1, stderr: {contains: not found}}}`
	scale := failed("kubectl scale deploy update-demo", notFound)
	patch := failed("kubectl patch deploy update-demo", notFound)
	tryWays(t, `do: [{run: kubectl scale deploy/update-demo, `+missing+
		`, {run: kubectl edit deploy/update-demo, `+missing+`]`,
		passes(scale, patch), fails(scale), fails(scale, scale), fails(patch))
	tryWays(t, `do: [{run: kubectl scale deploy/update-demo, expect: {exit: nonzero}}]`,
		passes(patch), fails(failed("kubectl patch", "error: must specify --patch")))
}

func TestAnErrorByAnotherVerbIsExpected(t *testing.T) {
	p := person(t, `do: [{run: kubectl apply -f web.yaml, expect: {exit: 1, stderr: {contains: field is immutable}}}]`)
	p.typeAll([]transcript.Call{
		failed("kubectl replace -f web.yaml", immutable),
		failed("kubectl replace -f wbe.yaml", "error: the path \"wbe.yaml\" does not exist\n"),
	})
	errors := p.Grade(&p.Transcript).Errors
	if len(errors) != 2 || !errors[0].Expected || errors[1].Expected {
		t.Errorf("got %+v", errors)
	}
}

func TestAWarningByAnotherVerb(t *testing.T) {
	tryWays(t, `do: [{run: kubectl set image deploy/update-demo a=b --record, expect: {`+
		`stdout: {equals: deployment.apps/update-demo image updated}, stderr: {contains: has been deprecated}}}]`,
		passes(call("kubectl patch deploy update-demo --record", 0, "deployment.apps/update-demo patched\n",
			recordWarning)),
		fails(call("kubectl patch deploy web --record", 0, "deployment.apps/web patched\n",
			recordWarning)),
		fails(changed("kubectl patch deploy update-demo", "patched")),
	)
}
