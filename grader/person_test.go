package grader

import (
	"fmt"
	"strings"
	"testing"

	"example.com/lab/internal/transcript"
)

func person(t *testing.T, steps ...string) *tape {
	t.Helper()
	p := newTape(t, transcript.Person, "", steps...)
	p.event(transcript.Begin, "", "")
	return p
}

func call(command string, exit int, stdout, stderr string) transcript.Call {
	words := strings.Fields(command)
	return transcript.Call{
		Program: words[0], Args: words[1:], Exit: exit, Output: transcript.Output{Stdout: stdout, Stderr: stderr},
	}
}

// typed records a command line, what the terminal showed, and its calls.
func (p *tape) typed(text, shown string, calls ...transcript.Call) *transcript.Command {
	c := p.do(text, shown)
	c.Merged, c.Calls = true, calls
	return c
}

// ran records a line that is one successful call.
func (p *tape) ran(text, stdout string) { p.typed(text, stdout, call(text, 0, stdout, "")) }

func TestWhatMeetsAnAction(t *testing.T) {
	const (
		scale = `{run: kubectl scale deployment/update-demo --replicas=4, expect: {exit: 1, ` +
			`stderr: {contains: not found}}}`
		counted = `{run: "kubectl get rs | wc -l", expect: {stdout: {equals: "3"}}}`
		grepped = `{run: "kubectl scale deploy/x 2>&1 | grep Error", expect: {stdout: {contains: NotFound}}}`
		absent  = `{run: "kubectl get rs | grep web", expect: {exit: 1}}`
		echoed  = `{run: "kubectl get rs && echo fine", expect: {stdout: {contains: fine}}}`
		both    = `{run: "kubectl get rs; kubectl rollout history deploy", expect: {stdout: {contains: [DESIRED, ` +
			`REVISION]}}}`
		watch = `{run: kubectl get rs -w, timeout: 5s, expect: {exit: timeout, stdout: {contains: DESIRED}}}`
	)
	type calls = []transcript.Call
	refused := func(command string) calls { return calls{call(command, 1, "", notFound)} }
	rs := call("kubectl get rs", 0, stalled, "")
	running := rs
	running.Running = true
	// A look at something else, which counts only by what its line prints.
	other := call("kubectl get ns", 0, "NAME\ndefault\nkube-system\n", "")
	otherRunning := other
	otherRunning.Running = true
	for _, tc := range []struct {
		action, text, shown string
		calls               calls
		want                Verdict
	}{
		{
			scale, "k scale deploy update-demo --replicas 4 | grep x", notFound,
			refused("k scale deploy update-demo --replicas 4"), Pass,
		},
		{scale, "…", notFound, refused("sudo -E kubectl -n default --replicas 4 scale deploy x"), Pass},
		{scale, "…", notFound, refused("kubectl get deploy scale"), Fail},
		{watch, "kubectl get rs -w", stalled, calls{running}, Pass},
		{`{run: kubectl get rs, expect: {exit: 0}}`, "kubectl get rs", stalled, calls{running}, Fail},
		{counted, "kubectl get ns | wc -l", "3\n", calls{otherRunning}, Fail},
		{scale, "…", notFound, refused("kubectl -n scale get deploy"), Fail},
		{
			scale, "…", notFound, calls{
				{
					Program: "kubectl", Args: []string{"scale"}, Exit: 1,
					Output: transcript.Output{Stdout: notFound, Merged: true},
				},
			}, Pass,
		},
		{scale, "echo not found >&2; false", notFound, nil, Fail},
		{
			scale, "kubectl scale deploy x; echo not found >&2", notFound,
			calls{call("kubectl scale deploy x", 1, "", "")}, Fail,
		},
		{counted, "k get replicaset | wc -l", "3\n", calls{rs}, Pass},
		{counted, "k get rs | grep -c .", "3\n", calls{rs}, Pass},
		{counted, "k get rs | wc -l", applied + "3\n", calls{call("kubectl get rs", 0, stalled, applied)}, Pass},
		{counted, strings.Repeat("$(", 1<<20), "3\n", calls{other}, Fail},
		{counted, "k get rs | echo 3", "3\n", calls{rs}, Fail},
		{counted, "k get rs >/dev/null; echo 3", "3\n", calls{rs}, Fail},
		{counted, "k get ns | cat three.txt", "3\n", calls{other}, Fail},
		{counted, "k get ns | grep 3 <<<3", "3\n", calls{other}, Fail},
		{counted, "k get ns | sed -n '1s/.*/3/p'", "3\n", calls{other}, Fail},
		{counted, "k get rs", stalled, calls{rs}, Pass},
		{counted, "kubectl get rs | wc -l", "3\n", nil, Fail},
		{grepped, "k scale deploy x", notFound, refused("kubectl scale deploy x"), Pass},
		{absent, "k get rz", notFound, refused("kubectl get rz"), Fail},
		{echoed, "k get rs -A && echo fine", stalled + "fine\n", calls{rs}, Pass},
		{echoed, "k get x; echo fine", notFound + "fine\n", refused("kubectl get x"), Fail},
		{both, "…", "", calls{rs, call("kubectl rollout history deploy", 0, history, "")}, Pass},
		{both, "…", "", calls{rs, call("kubectl rollout undo deploy", 0, history, "")}, Fail},
		{watch, "…", "", calls{call("kubectl get rs -w", 130, stalled, "")}, Pass},
		{
			`{run: kubectl get rs, expect: {stdout: {contains: NAME}}}`, "k get rs | head -1", "",
			calls{call("kubectl get rs", brokenPipe, stalled, "")}, Pass,
		},
		{
			`{run: kubectl get rs, expect: {stdout: {contains: NAME}}}`, "…", "",
			calls{call("kubectl get --help", 0, "NAME", "")}, Fail,
		},
		{
			`{run: kubectl get rs, expect: {stdout: {lacks: update}}}`, "k get rs | grep -v update", "NAME", calls{rs},
			Fail,
		},
	} {
		p := person(t, "do: ["+tc.action+"]")
		p.ran("kubectl version", "")
		p.typed(tc.text, tc.shown, tc.calls...)
		if got := p.Grade(&p.Transcript).Steps[0]; got.Verdict != tc.want {
			t.Errorf("%s\ntyped %s %v: got %+v, want %s", tc.action, tc.text, tc.calls, got.Checks, tc.want)
		}
	}
}

func TestEachCaptureOfAPersonIsTried(t *testing.T) {
	steps := []string{
		`do: [{run: kubectl get a, capture: {n: '(\d)'}, expect: {stdout: {matches: '\d'}}}]`,
		`do: [{run: kubectl get b, expect: {assert: "stdout == vars.n"}}]`,
	}
	for last, want := range map[string]string{
		"1": "pass 0: pass pass", "2": "pass 0: pass pass", "3": "fail 1: pass fail",
	} {
		p := person(t, steps...)
		p.ran("kubectl get a", "1")
		p.ran("kubectl get other", "2")
		p.step = "s2"
		p.ran("kubectl get b", last)
		p.want(t, want)
	}
	p := person(t, steps...)
	p.tries(transcript.CatchUp, "kubectl get a", "5")
	p.step = "s2"
	p.ran("kubectl get b", "5")
	p.want(t, "fail 1: fail pass")
}

func TestBeforeAndAfterNeedTwoCalls(t *testing.T) {
	p := person(t,
		`do: [{run: kubectl get a, capture: {n: '(\d)'}, expect: {exit: 0}}, {run: kubectl get a, `+
			`expect: {assert: "stdout == vars.n"}}]`)
	p.ran("kubectl get a", "1")
	p.want(t, "fail 1: fail")
	p.ran("kubectl get a", "1")
	p.want(t, "pass 0: pass")
}

func TestAPersonsStep(t *testing.T) {
	p := person(t, `hints: [Look.], verify: [{run: kubectl get deploy web -o json, expect: {assert: "json.n == 4"}}], `+
		`ask: [{id: q, prompt: "How many?", answer: {equals: "4"}}, {id: why, prompt: "Why?"}]`, `do: [{run: x}]`)
	verify := func(n int) { p.tries(transcript.Verify, "kubectl get deploy web -o json", fmt.Sprintf(`{"n":%d}`, n)) }
	verify(1)
	p.event(transcript.Hint, "", "Look.")
	p.want(t, "fail 1: fail fail")
	if got := p.details(); got != "n is 1, which is not what the step asks for" { // 4 is the answer
		t.Errorf("a learner is told %q", got)
	}
	verify(4)
	p.event(transcript.Answer, "q", "3")
	p.want(t, "fail 1: fail fail")
	p.event(transcript.Answer, "q", " 4 ")
	p.event(transcript.Done, "", "")
	p.step = "s2"
	p.event(transcript.Begin, "", "")
	p.want(t, "pass 0: pass pass")

	p.step = "s1"
	p.event(transcript.Rewind, "", "")
	p.event(transcript.Answer, "q", "4")
	verify(2)
	p.tries(transcript.CatchUp, "x", "")
	verify(4)
	s := p.want(t, "fail 1: fail fail").Steps[0]
	if s.Rewinds != 1 || !s.CaughtUp || len(s.Hints) != 1 || s.Seconds != 8 || s.Answers[0].Text != "4" ||
		s.Answers[1].Given {
		t.Errorf("got %+v", s)
	}
	p.Header.To = "s1"
	p.want(t, "fail 1: fail fail")
}

func TestAPersonIsNotBlamedForWhatTheyCouldNotDo(t *testing.T) {
	p := person(t, `do: [{run: kubectl scale x, expect: {exit: 0}}]`)
	p.typed("vi x", "").Ended = transcript.Lost
	if got := p.want(t, "fail 1: fail").Steps[0].Checks[0].Missing; !strings.Contains(got, "`kubectl scale`") {
		t.Errorf("missing %q", got)
	}
	p.Header.LabDigest = "old"
	p.want(t, "error 1: error")
	p.typed("k scale x", "").Ended = transcript.Lost
	p.want(t, "error 3: error")
	p.ran("kubectl scale x", "")
	p.want(t, "pass 0: pass")
}

func TestAVerbsAliasMeetsIt(t *testing.T) {
	for _, tc := range []struct{ solution, typed, want string }{
		{"kubectl set serviceaccount deploy/x y", "kubectl set sa deploy/x y", "pass 0: pass"},
		{"kubectl set sa deploy/x y", "kubectl set serviceaccount deploy/x y", "pass 0: pass"},
		{"kubectl set sa deploy/x y", "kubectl set subject rolebinding/x", "fail 1: fail"},
		{"kubectl create namespace x", "kubectl create ns x", "pass 0: pass"},
		{"kubectl top node", "kubectl top no", "pass 0: pass"},
		{"kubeadm certs check-expiration", "kubeadm certificates check-expiration", "pass 0: pass"},
		{"kubeadm certs check-expiration", "kubeadm certificates renew all", "fail 1: fail"},
		{"ctr -n k8s.io images list", "ctr -n k8s.io i ls", "pass 0: pass"},
	} {
		t.Run(tc.typed, func(t *testing.T) {
			p := person(t, fmt.Sprintf("do: [{run: %s, expect: {exit: 0}}]", tc.solution))
			p.ran(tc.typed, "")
			p.want(t, tc.want)
		})
	}
}

func TestARewindDoesNotHideThatTheSolutionWasSeen(t *testing.T) {
	p := person(t, `do: [{run: kubectl scale x, expect: {exit: 0}}]`)
	p.tries(transcript.CatchUp, "kubectl scale x", "")
	p.event(transcript.Done, "", "")
	p.event(transcript.Rewind, "", "")
	p.ran("kubectl scale x", "")
	if s := p.want(t, "pass 0: pass").Steps[0]; !s.CaughtUp || s.Rewinds != 1 {
		t.Errorf("got %+v", s)
	}
}
