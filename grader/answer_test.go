package grader

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"example.com/lab/internal/reply"
	"example.com/lab/internal/transcript"
)

func TestTypedAnswers(t *testing.T) {
	const probe = `verify: [{run: where, capture: {node: '(\w+) ', count: ' (\d+)'}}], `
	for _, tc := range []struct{ question, right, wrong, sentBack string }{
		{`answer: {number: 2}`, "2|It created two pods|1+1=2", "2.5|4+3=7|none", "no idea|2 or 3|not 2"},
		{`answer: {number: 0}`, "none|Scaling added no revisions", "1", "no idea"},
		{
			`choices: [Deployment, ReplicaSet], answer: {choice: ReplicaSet}`,
			"a replica-set|b", "Deployment, not the ReplicaSet|1", "Pod|Deployment or ReplicaSet",
		},
		{`choices: [solo, node01], answer: {assert: answer == vars.node}`, "Solo|a|solo, not node01", "b", "both"},
		{`answer: {assert: answer == vars.node}`, "solo|`solo`.|it is on solo", "node01|not solo|solo or node01", ""},
		{`answer: {assert: answer != vars.node}`, "node01", "solo|solo.", ""},
		{`answer: {assert: number == int(vars.count)}`, "3|three pods|3.0", "2|3.5", "3 or 4"},
		{`answer: {assert: "number * 2 > 5 && number < 4.5"}`, "3|4", "2|5", "a few"},
		{`answer: {equals: "2"}`, "2", "two|2 or 3", ""},
	} {
		for want, replies := range map[string]string{"pass": tc.right, "fail": tc.wrong, "back": tc.sentBack} {
			for given := range strings.FieldsFuncSeq(replies, func(r rune) bool { return r == '|' }) {
				p := person(t, probe+`ask: [{id: q, prompt: "Which?", `+tc.question+`}]`)
				p.event(transcript.Answer, "q", given)
				p.tries(transcript.Verify, "where", "solo 3")
				got := string(p.Grade(&p.Transcript).Steps[0].Verdict)
				if p.Markable("s1", "q", given) != nil && got == "fail" {
					got = "back"
				}
				if got != want {
					t.Errorf("%s: %q is a %s, want %s", tc.question, given, got, want)
				}
			}
		}
	}
}

func TestAChoiceIsAskedForEvenIfOnlyAnInstructorReadsIt(t *testing.T) {
	p := person(t, `ask: [{id: q, prompt: "Which?", choices: [Pod, Node]}]`)
	if err := p.Markable("s1", "q", "neither"); !errors.Is(err, reply.ErrNoChoice) {
		t.Errorf("got %v", err)
	}
}

func TestAnAnswerIsNotWrongForWantOfItsProbe(t *testing.T) {
	p := person(t, `verify: [{run: where, capture: {node: '(.+)'}}], `+
		`ask: [{id: q, prompt: "Where?", answer: {assert: answer == vars.node}}]`)
	p.event(transcript.Answer, "q", "solo")
	if check := p.want(t, "error 1: error").Steps[0].Checks[1]; check.Verdict != Error {
		t.Errorf("got %+v", check)
	}
}

func TestGuessesStayOnRecord(t *testing.T) {
	p := person(t, `ask: [{id: q, prompt: "Which?", choices: [Pod, Node, Job], answer: {choice: Job}}]`)
	p.event(transcript.Answer, "q", "a")
	p.event(transcript.Rewind, "", "")
	p.event(transcript.Answer, "q", "b")
	p.event(transcript.Answer, "q", "c")
	s := p.want(t, "pass 0: pass").Steps[0]
	if a := s.Answers[0]; a.Tries != 3 || s.Checks[0].Tries != 3 || !slices.Equal(a.Earlier, []string{"a", "b"}) {
		t.Errorf("got %+v", s)
	}
}

func TestWhatAnAssertMayRead(t *testing.T) {
	for step, want := range map[string]string{
		`ask: [{id: q, prompt: a, answer: {assert: answer == stdout}}]`:         "cannot read `stdout`",
		`verify: [{run: ls, expect: {assert: answer == stdout}}]`:               "cannot read `answer`",
		`ask: [{id: q, prompt: a, answer: {assert: answer == vars.x}}]`:         "not captured",
		`verify: [{run: ls, expect: {assert: "json.all(number, number > 0)"}}]`: "",

		`do: [{run: ls, capture: {x: (.)}}], ` +
			`ask: [{id: q, prompt: a, answer: {assert: answer == vars.x}}]`: "only a `do`",
	} {
		_, err := Compile(parse(t, "", step))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", step, err, want)
		}
	}
}
