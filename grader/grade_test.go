package grader

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// Kubernetes output in these tests is copied from runs on a real v1.37.2 cluster.
const (
	notFound = "Error from server (NotFound): deployments.apps \"update-demo\" not found\n"
	history  = "deployment.apps/update-demo \nREVISION  CHANGE-CAUSE\n2         <none>\n3         <none>\n\n"
	stalled  = `NAME                     DESIRED   CURRENT   READY   AGE
update-demo-5c5f8cc7f    2         2         0       41s
update-demo-68767f84f6   3         3         3       67s
`
)

// parse makes a lab of steps s1, s2… from the keys of each, in YAML's flow style.
func parse(t *testing.T, top string, steps ...string) *labs.Lab {
	t.Helper()
	text := "format: 1\nid: demo\ntitle: Demo\n" + top + "\nsteps:\n"
	for i, s := range steps {
		text += fmt.Sprintf("  - {id: s%d, title: Step, text: Use kubectl scale., %s}\n", i+1, s)
	}
	lab, err := labs.Parse("demo.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return lab
}

// A tape builds a transcript by hand, one record a second.
type tape struct {
	*Grader
	transcript.Transcript
	step  string
	clock time.Time
}

func newTape(t *testing.T, mode transcript.Mode, top string, steps ...string) *tape {
	t.Helper()
	g, err := Compile(parse(t, top, steps...))
	if err != nil {
		t.Fatal(err)
	}
	p := &tape{Grader: g, step: "s1", clock: time.Unix(1e9, 0)}
	p.Header = transcript.Header{Mode: mode, Lab: "demo", LabDigest: g.lab.Digest, Kubernetes: "1.37.2"}
	p.End = &transcript.End{Outcome: transcript.Finished}
	return p
}

func scripted(t *testing.T, steps ...string) *tape {
	t.Helper()
	return newTape(t, transcript.Scripted, "", steps...)
}

func (p *tape) add(role transcript.Role, text string, try, exit int, stdout, stderr string) *transcript.Command {
	p.clock = p.clock.Add(time.Second)
	c := &transcript.Command{
		Step: p.step, Role: role, Try: try, Text: text, Exit: exit, Ended: transcript.Exited,
		Output: transcript.Output{Stdout: stdout, Stderr: stderr}, Start: p.clock, Finish: p.clock,
	}
	p.Records = append(p.Records, transcript.Record{Command: c})
	return c
}

// tries records one action's tries by their stdout, and returns the last.
func (p *tape) tries(role transcript.Role, text string, stdouts ...string) (last *transcript.Command) {
	for i, stdout := range stdouts {
		last = p.add(role, text, i+1, 0, stdout, "")
	}
	return last
}

func (p *tape) do(text string, stdouts ...string) *transcript.Command {
	return p.tries(transcript.Do, text, stdouts...)
}

func (p *tape) event(kind transcript.EventKind, question, text string) {
	p.clock = p.clock.Add(time.Second)
	p.Records = append(p.Records, transcript.Record{
		Event: &transcript.Event{Kind: kind, Step: p.step, Question: question, Text: text, Time: p.clock},
	})
}

// want grades the tape and compares "verdict exit-status: the steps' verdicts".
func (p *tape) want(t *testing.T, want string) *Result {
	t.Helper()
	r := p.Grade(&p.Transcript)
	status := 1
	if r.HostFault {
		status = 3
	} else if r.Verdict == Pass {
		status = 0
	}
	got := fmt.Sprintf("%s %d:", r.Verdict, status)
	for _, s := range r.Steps {
		got += " " + string(s.Verdict)
		if live := p.GradeStep(&p.Transcript, s.ID); !reflect.DeepEqual(live, s) {
			t.Errorf("GradeStep gives %+v, but Grade %+v", live, s)
		}
	}
	if got != want {
		t.Errorf("got %q, want %q\n%+v", got, want, r.Steps)
	}
	return r
}

func TestClaims(t *testing.T) {
	const object = `{"status":{"replicas":5,"ratio":0.5,"whole":2.0,"big":9007199254740993,` +
		`"none":null,"c":[{"type":"A"}]}}`
	cut := func(c *transcript.Command) { c.Truncated = true }
	late := func(c *transcript.Command) { c.Ended, c.Exit = transcript.TimedOut, 137 }
	failed := func(c *transcript.Command) { c.Exit, c.Stderr = 1, notFound }
	for _, tc := range []struct {
		expect, stdout string
		edit           func(*transcript.Command)
		want           Verdict
		got            string
	}{
		{`stdout: {equals: a}`, "a \n\n", nil, Pass, ""},
		{`stdout: {equals: a}`, " a", nil, Fail, `" a"`},
		{`stdout: {contains: [a, x, y]}`, "a", nil, Fail, "nothing like it|nothing like it"},
		{`stdout: {contains: "REVISION  CHANGE-CAUZE"}`, history, nil, Fail, "nearest: REVISION  CHANGE-CAUSE"},
		{`stdout: {contains: "Pod Template:"}`, "a Template:\npod-template", nil, Fail, "nearest: a Template:"},
		{`stdout: {contains: revision}`, history, nil, Fail, "nearest: REVISION  CHANGE-CAUSE"},
		{
			`stdout: {contains: needle}`, strings.Repeat(".", 4*106) + strings.Repeat("-", 110) + "neadle", nil, Fail,
			"nearest: " + strings.Repeat("-", 110) + "neadle",
		},
		{`stdout: {lacks: "3 "}`, history, nil, Fail, "it, on line 4: 3         <none>"},
		{`stdout: {matches: ['^a', 'b$']}`, "a\nb\n", nil, Pass, ""},
		{`stdout: {contains: NotFound}`, "", failed, Fail, "exit 1|it on stderr, not on stdout"},
		{`exit: nonzero, output: {contains: [a, NotFound]}`, "a", failed, Pass, ""},
		{`exit: nonzero`, "", nil, Fail, "exit 0"},
		{`exit: nonzero`, "", late, Fail, "timed out after 5m"},
		{`exit: any, stdout: {contains: a}`, "a", late, Fail, "timed out after 5m"},
		{`exit: timeout`, "", late, Pass, ""},
		{`exit: timeout`, "", nil, Fail, "exit 0"},
		{`stdout: {contains: a}`, "a", cut, Pass, ""},
		{`stdout: {lacks: x}`, "a", cut, Error, cutOutput},
		{`stdout: {lacks: a}`, "a", cut, Fail, "it, on line 1: a"},
		{`assert: "!stdout.contains('x')"`, "a", cut, Error, cutOutput},
		{`assert: "stdout.endsWith('a')"`, "a", cut, Pass, ""},
		{
			`stderr: {lacks: x}`, "x", func(c *transcript.Command) { c.Merged = true }, Error, "a terminal's merged " +
				"output, which has no stderr: use `output`",
		},
		{
			`assert: ["json.status.replicas + json.status.whole == 7", "json.status.ratio < 1", ` +
				`"json.status.big % 2 == 1", "json.status.none == null", "json.?x.orValue(1) == 1"]`, object, nil, Pass,
			"",
		},
		{`assert: "json.status.replicas == 5 && json.status.ratio > 1"`, object, nil, Fail, "json.status.ratio is 0.5"},
		{`assert: "json.spec.replicas == 5"`, object, nil, Fail, "json.spec is missing (json has status)"},
		{`assert: "json.status.c.exists(c, c.type == 'B')"`, object, nil, Fail, `json.status.c is [{"type": "A"}]`},
		{`assert: "has(json.status.ready)"`, object, nil, Fail, "has(json.status.ready) is false"},
		{`assert: "json.status.replicas"`, object, nil, Error, "5, which is neither true nor false"},
		{`assert: "json.a == 1"`, `{"a":1} x`, nil, Fail, "stdout is not JSON"},
		{`assert: "size(rows) == 1"`, stalled, nil, Fail, "size(rows) is 2"},
		{`assert: "rows.map(r, r.REVISION) == ['1']"`, history, nil, Fail, `rows.map(r, r.REVISION) is ["2", "3"]`},
		{
			`assert: "rows.all(r, r.REVISION == '2')"`, history, nil, Fail,
			`false for r = {"CHANGE-CAUSE": "<none>", "REVISION": "3"}`,
		},
		{
			`assert: "!rows.exists(r, r.REVISION == '2')"`, history, nil, Fail,
			`true for r = {"CHANGE-CAUSE": "<none>", "REVISION": "2"}`,
		},
		{
			`assert: "rows[0].REV == '2'"`, history, nil, Fail,
			"rows[0].REV is missing (rows[0] has CHANGE-CAUSE, REVISION)",
		},
		{`assert: "kubernetes.minor == 37 && kubernetes.patch == 2 && exit == 0"`, "", nil, Pass, ""},
		{
			`assert: "lists.range(9999).all(a, lists.range(9999).all(b, a + b >= 0))"`, "", nil, Error,
			"an expression too costly to finish",
		},
	} {
		p := scripted(t, "do: [{run: x, expect: {"+tc.expect+"}}]")
		c := p.do("x", tc.stdout)
		if tc.edit != nil {
			tc.edit(c)
		}
		check := p.Grade(&p.Transcript).Steps[0].Checks[0]
		var got []string
		for _, m := range check.Mismatches {
			got = append(got, m.Got)
		}
		if check.Verdict != tc.want || strings.Join(got, "|") != tc.got {
			t.Errorf("%s: %s %q, want %s %q", tc.expect, check.Verdict, got, tc.want, tc.got)
		}
		if action := p.lab.Steps[0].Do[0]; p.Scope("1.37.2").Met(&action, c) != (tc.want == Pass) {
			t.Errorf("%s: Met disagrees with Grade", tc.expect)
		}
	}
}

func TestWaiting(t *testing.T) {
	for _, tc := range []struct{ keys, tries, want string }{
		{"within: 9s", "n n y", "pass 0: pass"},
		{"within: 9s", "y n", "fail 1: fail"},
		{"holds: 2s", "y y y", "pass 0: pass"},
		{"holds: 2s", "y y", "fail 1: fail"},
		{"holds: 2s", "n y y y", "fail 1: fail"},
		{"holds: 2s, within: 9s", "y n y y y", "pass 0: pass"},
		{"holds: 2s, within: 9s", "y y y n y y", "fail 1: fail"},
	} {
		t.Run(tc.keys+" "+tc.tries, func(t *testing.T) {
			p := scripted(t, "do: [{run: x, "+tc.keys+", expect: {stdout: {equals: 'y'}}}]")
			p.do("x", strings.Fields(tc.tries)...)
			p.want(t, tc.want)
		})
	}
}

func TestRecordsAreMatchedByTextAndTurn(t *testing.T) {
	p := scripted(t,
		`do: [{run: x, within: 9s, expect: {stdout: {equals: a}}}, {run: z}, {run: x, `+
			`when: "kubernetes.minor < 37"}, {run: x, expect: {stdout: {equals: b}}}]`)
	p.do("z", "")
	p.do("x", "no", "a")
	p.do("extra", "")
	p.want(t, "error 1: error")
	p.tries(transcript.Probe, "x", "b")
	p.want(t, "error 1: error")
	p.do("x", "b")
	if checks := p.want(t, "pass 0: pass").Steps[0].Checks; checks[0].Tries != 2 || checks[2].Verdict != Skipped {
		t.Errorf("checks %+v", checks)
	}
}

func TestJobsAndSecrets(t *testing.T) {
	p := scripted(t,
		`do: [{run: "x --token=abcdef123", background: job}, {stop: job, within: 9s, `+
			`expect: {output: {contains: up}}}]`)
	p.do(transcript.Redact("x --token=abcdef123"), "").Ended = transcript.Started
	p.do("stop job", "up").Ended = transcript.Running
	p.want(t, "error 1: error")
	last := p.do("stop job", "up")
	last.Ended, last.Exit = transcript.Stopped, 143
	p.want(t, "pass 0: pass")
}

func TestCaptures(t *testing.T) {
	steps := []string{
		`do: [{run: x, capture: {n: '(\d+)'}}]`,
		`do: [{run: x, within: 9s, capture: {n: '(\d+)'}, expect: {assert: "int(stdout) == int(vars.n) + 1"}}]`,
	}
	for first, want := range map[string]string{
		"1": "pass 0: pass pass", "2": "fail 1: pass fail", "none": "fail 1: fail fail",
	} {
		p := scripted(t, steps...)
		p.do("x", first)
		p.step = "s2"
		p.do("x", "7", "2")
		p.want(t, want)
		p.Records = p.Records[1:]
		p.want(t, "error 1: error error")
	}
}

func TestHowARunEnds(t *testing.T) {
	const step = `do: [{run: x, within: 9s, expect: {stdout: {equals: 'y'}}}]`
	for name, tc := range map[string]struct {
		edit func(p *tape, second *transcript.Command)
		want string
	}{
		"finished":      {func(*tape, *transcript.Command) {}, "fail 1: pass fail"},
		"cut in a wait": {func(p *tape, _ *transcript.Command) { p.End = nil }, "incomplete 1: pass error"},
		"no end record": {
			func(p *tape, c *transcript.Command) { p.End, c.Stdout = nil, "y" }, "incomplete 1: pass pass",
		},
		"interrupted": {
			func(p *tape, _ *transcript.Command) {
				p.End.Outcome, p.Records = transcript.Interrupted, p.Records[:2]
			}, "incomplete 1: pass error",
		},
		"lost": {
			func(_ *tape, c *transcript.Command) { c.Ended, c.Stdout = transcript.Lost, "y" }, "error 3: pass error",
		},
		"Ctrl-C": {
			func(p *tape, c *transcript.Command) {
				c.Ended, p.End.Outcome = transcript.Lost, transcript.Interrupted
			}, "incomplete 1: pass error",
		},
		"fault": {
			func(p *tape, _ *transcript.Command) { p.End.Outcome = transcript.Faulted }, "error 3: pass error",
		},
		"setup failed": {
			func(p *tape, _ *transcript.Command) { p.Records[0].Command.Exit = 1 }, "error 3: pass error",
		},
		"partial": {func(p *tape, _ *transcript.Command) { p.Header.To = "s1" }, "pass 0: pass skipped"},
		"a changed text": {
			func(p *tape, c *transcript.Command) { p.Header.LabDigest, c.Text = "old", "w" }, "error 1: pass error",
		},
		"bad teardown": {func(p *tape, c *transcript.Command) {
			p.step, c.Stdout = "", "y"
			p.add(transcript.Teardown, "down", 1, 1, "", "")
		}, "fail 1: pass pass"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newTape(t, transcript.Scripted, "setup: [{run: up}]\nteardown: [{run: down}]", step+", points: 2",
				step)
			p.tries(transcript.Setup, "up", "").Step = ""
			p.do("x", "y")
			p.step = "s2"
			tc.edit(p, p.do("x", "n"))
			r := p.want(t, tc.want)
			if name == "partial" && (r.Partial == nil || r.Score != 2 || r.MaxScore != 2) {
				t.Errorf("partial %v, score %v/%v", r.Partial, r.Score, r.MaxScore)
			}
			if reason := r.Steps[1].Checks; name == "a changed text" &&
				!strings.Contains(reason[0].Reason, "lab has changed") {
				t.Errorf("checks %+v", reason)
			}
		})
	}
}
