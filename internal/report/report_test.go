package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"io"
	"strings"
	"testing"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// grade grades a one-step lab whose command `x` printed each of stdouts in turn, a minute apart.
func grade(t *testing.T, action string, stdouts ...string) *grader.Result {
	t.Helper()
	g, tr := record(t, action, stdouts...)
	return g.Grade(tr)
}

// record returns the lab and the transcript that grade grades.
func record(t *testing.T, action string, stdouts ...string) (*grader.Grader, *transcript.Transcript) {
	t.Helper()
	lab, err := labs.Parse("demo.yaml", []byte("format: 1\nid: demo\ntitle: Demo\nsteps:\n"+
		"- {id: one, title: Break the rollout, text: Go., hints: ['Is the tag right?'], "+
		"verify: [{run: x, "+action+"}]}\n"))
	if err != nil {
		t.Fatal(err)
	}
	g, err := grader.Compile(lab)
	if err != nil {
		t.Fatal(err)
	}
	at := time.Unix(1e9, 0)
	tr := &transcript.Transcript{
		Header:  transcript.Header{Mode: transcript.Scripted, Lab: "demo", LabDigest: lab.Digest},
		Records: []transcript.Record{{Event: &transcript.Event{Kind: transcript.Begin, Step: "one", Time: at}}},
		End:     &transcript.End{Outcome: transcript.Finished},
	}
	for i, stdout := range stdouts {
		tr.Records = append(tr.Records, transcript.Record{Command: &transcript.Command{
			Step: "one", Role: transcript.Verify, Try: i + 1, Text: "x", Ended: transcript.Exited,
			Output: transcript.Output{Stdout: stdout}, Start: at, Finish: at.Add(time.Minute),
		}})
		at = at.Add(time.Minute)
	}
	return g, tr
}

func render(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out bytes.Buffer
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAFailedStep(t *testing.T) {
	r := grade(t, `within: 2m, expect: {assert: "json.n == 2"}`, "{}", `{"n":4}`)
	want := `✗ 1  Break the rollout                                           2m
    $ x                                             (2 tries in 2m)
    want  json.n == 2
    got   json.n is 4
    hint  Is the tag right?
`
	if got := render(t, func(w io.Writer) error { return Step(w, r.Steps[0]) }); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestDifferencesAreMarked(t *testing.T) {
	for _, tc := range []struct{ expect, stdout, want string }{
		{`contains: replicas=5 updated=1`, "first\nnow replicas=5 updated=2 ok\nlast", `
    got   nearest: now replicas=5 updated=2 ok
                                          ^`},
		{`equals: "a\nb\nc\nd\ne"`, "a\nb\nc\nd \ne\nf", `
            …
            b
            c
          - d
          + d·
            e
          + f
`},
	} {
		r := grade(t, "expect: {stdout: {"+tc.expect+"}}", tc.stdout)
		if got := render(t, func(w io.Writer) error { return Text(w, r) }); !strings.Contains(got, tc.want) {
			t.Errorf("got\n%swant in it%s", got, tc.want)
		}
	}
}

func TestColour(t *testing.T) {
	r := grade(t, `expect: {stdout: {equals: old}}`, "new")
	forced := func(w io.Writer) error { return Text(Terminal{Writer: w}, r) }
	t.Setenv("NO_COLOR", "")
	if got := render(t, forced); !strings.Contains(got, "\x1b[31m- ") || !strings.Contains(got, "\x1b[32m+ ") {
		t.Errorf("no coloured diff in %q", got)
	}
	plain := render(t, func(w io.Writer) error { return Text(w, r) })
	t.Setenv("NO_COLOR", "1")
	if got := render(t, forced); got != plain || strings.Contains(plain, "\x1b") {
		t.Errorf("got %q, want %q", got, plain)
	}
}

func TestUntrustedTextStaysText(t *testing.T) {
	const nasty = "\x1b]0;x\a\u009b2J\u202e\r\x00</failure>]]>```|"
	r := grade(t, `expect: {stdout: {equals: "a\nb", contains: failures, lacks: x}}`, nasty)
	r.Learner, r.Title, r.Steps[0].Title, r.Kubernetes = nasty, nasty, nasty, nasty
	r.Steps[0].Checks[0].Typed = nasty
	r.Errors = []grader.CapturedError{{Step: "one", Role: transcript.Do, Command: nasty, Text: nasty}, {Step: nasty}}
	g, tr := record(t, `expect: {stdout: {equals: a}}`, nasty)
	feedback := g.Feedback(tr, "one", 0)
	feedback.Items = append(feedback.Items, grader.Item{Goal: nasty, Details: []string{nasty}})
	feedback.Happening, feedback.Stuck = []string{nasty}, []string{nasty}
	outputs := map[string]string{
		"output":   render(t, func(w io.Writer) error { return Output(w, transcript.Output{Stdout: nasty}) }),
		"check":    render(t, func(w io.Writer) error { return Feedback(w, feedback) }),
		"markdown": render(t, func(w io.Writer) error { return Markdown(w, "&#27;[0m "+nasty) }),
	}
	for _, format := range Formats {
		outputs[format] = render(t, func(w io.Writer) error { return Write(w, format, r) })
	}
	for name, out := range outputs {
		if strings.ContainsAny(out, "\x1b\a\u009b\u202e\r\x00") {
			t.Errorf("%s: %q", name, out)
		}
	}
	var back grader.Result
	if err := json.Unmarshal([]byte(outputs["json"]), &back); err != nil || back.Learner != nasty {
		t.Errorf("JSON gives back %q, %v", back.Learner, err)
	}
}

func TestJUnit(t *testing.T) {
	const action = `expect: {stdout: {equals: a}}`
	cutShort := grade(t, action, "a")
	cutShort.Verdict, cutShort.Reason = grader.Incomplete, "cut short"
	text := render(t,
		func(w io.Writer) error { return JUnit(w, grade(t, action, "a"), grade(t, action, "<b>"), cutShort) })
	var got junitSuites
	if err := xml.Unmarshal([]byte(text), &got); err != nil {
		t.Fatal(err)
	}
	if got.Tests != 4 || got.Failures != 1 || got.Errors != 1 || got.Suites[0].Name == got.Suites[1].Name ||
		got.Suites[1].Cases[0].Failure.Message != `want stdout equals "a"; got "<b>"` {
		t.Errorf("got\n%s", text)
	}
}

func TestJUnitIsNotRedForAPersonWhoPassesAnExam(t *testing.T) {
	for _, tc := range []struct {
		mode     transcript.Mode
		verdict  grader.Verdict
		failures int
	}{{transcript.Person, grader.Pass, 0}, {transcript.Person, grader.Fail, 1}, {transcript.Scripted, grader.Pass, 1}} {
		r := grade(t, `expect: {stdout: {equals: a}}`, "b")
		r.Mode, r.Verdict, r.PassMark = tc.mode, tc.verdict, 50
		text := render(t, func(w io.Writer) error { return JUnit(w, r) })
		var got junitSuites
		if err := xml.Unmarshal([]byte(text), &got); err != nil {
			t.Fatal(err)
		}
		if got.Failures != tc.failures || got.Skipped != 1-tc.failures || !strings.Contains(text, "want stdout") {
			t.Errorf("%+v: got\n%s", tc, text)
		}
	}
}

func TestMarkdown(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	source := "# Title\n\nSome *words* that go on\nuntil `kubectl get pods -l a=b` wraps, \\* &amp; " +
		"<pod> [docs](https://k8s.io).\n\n" +
		"1. Save:\n   ```yaml\n   a:\n     b: a line of code is never wrapped, however long\n   ```\n2. Then\n" +
		"   - nested\n\n> Quoted\n\n| a | b |\n|---|---|\n| long | `c` |\n"
	want := "Title\n\nSome words that go on until\n`kubectl get pods -l a=b` wraps, * &\n" +
		"<pod> docs (https://k8s.io).\n\n" +
		"1. Save:\na:\n  b: a line of code is never wrapped, however long\n2. Then\n   • nested\n\n│ Quoted\n\n" +
		"a     b\nlong  `c`\n"
	got := render(t, func(w io.Writer) error { return Markdown(Terminal{Writer: w, Width: 40}, source) })
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestReportsSayWhatHelpWasUsed(t *testing.T) {
	r := grade(t, `expect: {stdout: {equals: a}}`, "a")
	r.Steps[0].Hints, r.Steps[0].Rewinds, r.Steps[0].CaughtUp = []string{"a", "b"}, 1, true
	for _, format := range []string{"text", "junit"} {
		got := render(t, func(w io.Writer) error { return Write(w, format, r) })
		if !strings.Contains(got, "2 hints, 1 rewind and the solution (run)") {
			t.Errorf("%s is\n%s", format, got)
		}
	}
}

func TestALearnersReportHasNoErratum(t *testing.T) {
	r := grade(t, `expect: {stdout: {equals: a}}`, "a")
	r.Steps[0].Erratum = "The exercise errs."
	for mode, want := range map[transcript.Mode]bool{transcript.Scripted: true, transcript.Person: false} {
		r.Mode = mode
		if got := render(t, func(w io.Writer) error { return Text(w, r) }); strings.Contains(got, "errs") != want {
			t.Errorf("the report on a %s run is\n%s", mode, got)
		}
	}
}

func TestReportsShowPartsEarnedAndGuesses(t *testing.T) {
	r := &grader.Result{Steps: []grader.StepResult{{
		ID: "s", Verdict: grader.Fail, Score: 1, MaxScore: 3,
		Checks: []grader.Check{{Kind: grader.KindAsk, Command: "count", Verdict: grader.Fail, Reason: "not answered"}},
		Answers: []grader.Answer{
			{Question: "kind", Text: "c", Given: true, Verdict: grader.Pass, Tries: 3, Earlier: []string{"a", "b"}},
		},
	}}}
	plain := render(t, func(w io.Writer) error { return Text(w, r) })
	for _, shown := range []string{plain, render(t, func(w io.Writer) error { return JUnit(w, r) })} {
		if !strings.Contains(shown, "1/3 points") || !strings.Contains(shown, "3 tries at question kind") {
			t.Errorf("got\n%s", shown)
		}
	}
	if !strings.Contains(plain, "kind: a | b | c") {
		t.Errorf("got\n%s", plain)
	}
}
