package grader

import (
	"strings"
	"testing"

	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
)

const inParts = `do: [{run: kubectl scale x}], verify: [` +
	`{run: a, points: 0.1, expect: &ok {stdout: {equals: ok}}}, {run: b, points: 0.2, expect: *ok}, ` +
	`{run: kept, points: 1, invariant: true, expect: *ok}, {run: old, points: 2, when: kubernetes.minor < 30}], ` +
	`ask: [{id: q, prompt: "How many?", points: 4, answer: {number: 1}}]`

func TestAStepIsPartEarned(t *testing.T) {
	for _, tc := range []struct {
		holding, answer string
		solved          bool
		verdict         Verdict
		score           float64
	}{
		{"a b kept", "1", false, Pass, 7.3},
		{"a b kept", "2", false, Fail, 3.3},
		{"a b", "", false, Fail, 2.3},
		{"kept", "1", false, Fail, 7},
		{"kept", "", false, Fail, 0}, // for doing nothing
		{"a kept", "1", true, Fail, 0},
	} {
		p := person(t, inParts)
		p.event(transcript.Answer, "q", tc.answer)
		for _, probe := range []string{"a", "b", "kept"} {
			p.tries(transcript.Verify, probe, map[bool]string{true: "ok"}[text.Among(probe, tc.holding)])
		}
		if tc.solved {
			p.tries(transcript.CatchUp, "kubectl scale x", "")
		}
		r := p.Grade(&p.Transcript)
		sum := 0.0
		for _, c := range r.Steps[0].Checks {
			sum = RoundScore(sum + c.Score)
		}
		if r.Verdict != tc.verdict || r.Score != tc.score || sum != tc.score || r.MaxScore != 7.3 {
			t.Errorf("%+v: got %s, %v of %v, and %v for the checks", tc, r.Verdict, r.Score, r.MaxScore, sum)
		}
	}
}

func TestAStepThatWasNotReachedEarnsNoPart(t *testing.T) {
	p := newTape(t, transcript.Person, "", inParts)
	if r := p.want(t, "fail 1: fail"); r.Score != 0 {
		t.Errorf("it scores %v", r.Score)
	}
}

func TestTypingNothingEarnsNoPart(t *testing.T) {
	const step = `do: [{run: kubectl scale x}, {run: kubectl get pods, expect: {exit: 0}}], ` +
		`verify: [{run: a, points: 2}]`
	for _, exam := range []bool{false, true} {
		p := person(t, step)
		p.Header.Exam = exam
		p.tries(transcript.Verify, "a", "")
		if r := p.Grade(&p.Transcript); r.Verdict != Fail || r.Score != 0 {
			t.Errorf("in an exam: %v: got %s and %v", exam, r.Verdict, r.Score)
		}
	}
}

func TestTheSolutionMakesNoAnswerRight(t *testing.T) {
	const step = `do: [{run: kubectl scale x}], verify: [{run: a, capture: {n: (.+)}}], ` +
		`ask: [{id: q, prompt: "How many?", answer: {assert: answer == vars.n}}]`
	for _, replies := range [][2]string{{"3", ""}, {"1", "4"}} { // before the solution, and after it
		p := person(t, step)
		p.event(transcript.Answer, "q", replies[0])
		p.tries(transcript.Verify, "a", "4")
		p.tries(transcript.CatchUp, "kubectl scale x", "")
		p.tries(transcript.CatchUp, "a", "3")
		if replies[1] != "" {
			p.event(transcript.Answer, "q", replies[1])
		}
		if r := p.Grade(&p.Transcript); r.Verdict != Fail || r.Score != 0 {
			t.Errorf("%q: got %s and %v", replies, r.Verdict, r.Score)
		}
	}
}

func TestPointsThatNobodyCanEarnAreRefused(t *testing.T) {
	_, err := Compile(parse(t, "",
		`do: [{run: kubectl get pods, points: 1, expect: {exit: 0}}], ask: [{id: q, prompt: a, answer: {number: 1}}]`))
	if err == nil || !strings.Contains(err.Error(), "not held to") {
		t.Errorf("got %v", err)
	}
}

func TestCautions(t *testing.T) {
	const look = `do: [{run: kubectl get pods, expect: {stdout: {contains: web}}}]`
	for step, want := range map[string]string{
		inParts: "",
		look:    "only on having looked",

		look + `, ask: [{id: q, prompt: a, answer: {number: 1}}]`: "",
		`ask: [{id: q, prompt: a}]`:                               "nothing that a person can be graded on",
		`points: 0, ask: [{id: q, prompt: a}]`:                    "",
		`ask: [{id: q, prompt: a, answer: {matches: two}}]`:       "by a pattern",
		`ask: [{id: q, prompt: a, answer: {contains: two}}]`:      "by a pattern",
		`verify: [{run: a, points: 1}, {run: b}]`:                 "has no points",

		`do: [{run: ls, goal: List, expect: {exit: 0}}], verify: [{run: a}]`: "not held to",
	} {
		got := person(t, step).Cautions()
		if len(got) != min(len(want), 1) || want != "" && !strings.Contains(got[0].Message, want) {
			t.Errorf("%s: got %v, want %q", step, got, want)
		}
	}
}
