//go:build linux

package runner_test

import (
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/proof"
	"example.com/lab/internal/runner"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

func TestExamIsSetUpFirstAndProbedLast(t *testing.T) {
	t.Parallel()
	const tasks = `
steps:
- {id: spoilt, do: [{run: test -e ready && touch a}], verify: [{run: test -e a}]}
- {id: spoiler, setup: [{run: mkdir ready}], do: [{run: mv a b}], verify: [{run: test -e b}]}
`
	r := newRig(t, "exam: {pass_mark: 50%}"+tasks)
	r.Probe = true
	recorded := r.mustRun(grader.Pass)
	if problems := proof.Prove(r.Grader, proof.Run{Transcript: recorded}); len(problems) != 1 {
		t.Errorf("want the one spoilt task, got %v", problems)
	}
	newRig(t, "exam: {pass_mark: 50.1%}"+tasks).mustRun(grader.Fail)
}

func TestHandoutsProbesAreGradedByATryThatMetThem(t *testing.T) {
	t.Parallel()
	// The state is right at the first look alone, where the whole lab would have stopped.
	r := newRig(t, `steps:
- id: brief
  verify:
  - {run: echo x >>looks; wc -l <looks, within: 2s, expect: {stdout: {equals: "1"}}}
  - {run: echo x >>looks; wc -l <looks, within: 2s, expect: {stdout: {equals: "2"}}}
- {id: never, verify: [{run: echo no, within: 1s, expect: {stdout: {equals: "yes"}}}]}
`)
	text, err := labs.Marshal(r.Grader.Handout())
	if err != nil {
		t.Fatal(err)
	}
	handout, err := labs.Parse("handout.yaml", text)
	if err != nil {
		t.Fatal(err)
	}
	blind, err := grader.Compile(handout)
	if err != nil {
		t.Fatal(err)
	}
	header := blind.NewHeader("1.37.2")
	header.Mode = transcript.Person
	w, err := transcript.Create(r.Transcript.Path()+"2", header)
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	if err := runner.NewPlayer(handout, blind, r.Shell, w).Survey(t.Context(), handout.Steps, nil); err != nil {
		t.Fatal(err)
	}
	steps := r.Grader.Grade(w.Transcript()).Steps
	if steps[0].Verdict != grader.Pass || steps[1].Verdict != grader.Fail {
		t.Errorf("the steps are %+v", steps)
	}
}
