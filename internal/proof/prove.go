// Package proof finds what is wrong with a lab by running it: a solution that fails, a check that cannot fail,
// a right way that a person would lose the step for, and a near miss that they would win it with.
package proof

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/lab/grader"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// A tally counts the runs in which one subject was tested, and those in which it failed.
type tally struct {
	labs.Problem
	tested, failed int
}

type proof struct {
	lab     *labs.Lab
	tallies map[subject]*tally
}

// A subject is what one tally is about: an action, as the solution ran it or as it was probed, or else a way.
type subject struct {
	line    int
	command string
	probe   bool
	way     string
}

// A Run is what one test of a lab has found.
type Run struct {
	// Transcript is of the solution, with each verify probed before its step.
	Transcript *transcript.Transcript
	Trials     []Trial
}

// Prove returns what is wrong with a lab: a solution that fails, a verify that does not depend on its
// step, a check that cannot fail, a trial that is not fair, and a verdict that differs between the runs.
func Prove(g *grader.Grader, runs ...Run) []labs.Problem {
	lab := g.Lab()
	p := proof{lab, map[subject]*tally{}}
	problems := labs.Problems(g.Weaknesses())
	for _, run := range runs {
		result := g.Grade(run.Transcript)
		p.solution("setup", result.Setup)
		for _, step := range result.Steps {
			p.solution("step "+step.ID, step.Checks)
		}
		p.solution("teardown", result.Teardown)
		if result.Reason != "" {
			problems = append(problems,
				labs.Problem{File: lab.File, Line: 1, Message: "a run proves nothing: " + result.Reason})
		}
		for _, probe := range g.Probes(run.Transcript) {
			p.probe(probe)
		}
		for _, trial := range run.Trials {
			p.trial(trial)
		}
	}
	for _, t := range p.tallies {
		if t.failed > 0 && t.failed < t.tested {
			t.Message = fmt.Sprintf("flaky, in %d of %d runs: %s", t.failed, t.tested, t.Message)
			t.Hint = strings.TrimPrefix(t.Hint+"; wait for the state that it needs with `within`", "; ")
		}
		if t.failed > 0 {
			problems = append(problems, t.Problem)
		}
	}
	slices.SortFunc(problems, func(a, b labs.Problem) int {
		return cmp.Or(a.Line-b.Line, strings.Compare(a.Message, b.Message))
	})
	return slices.Compact(problems)
}

func (p proof) count(c subject, holds bool, message, hint string) {
	t := p.tallies[c]
	if t == nil {
		t = &tally{}
		p.tallies[c] = t
	}
	t.tested++
	if !holds {
		t.failed++
		t.Problem = labs.Problem{File: p.lab.File, Line: c.line, Message: message, Hint: hint}
	}
}

func (p proof) solution(where string, checks []grader.Check) {
	for _, check := range checks {
		if check.Verdict == grader.Skipped {
			continue
		}
		p.count(subject{line: check.Line, command: check.Command}, check.Verdict == grader.Pass,
			fmt.Sprintf("the solution fails in %s, at %s", where, text.Quote(check.Command)), why(check))
	}
}

func (p proof) probe(probe grader.Probe) {
	a := probe.Action
	if !a.Invariant && !isTask(*a) {
		return // it only captures
	}
	message := fmt.Sprintf("the verify %s passes before step %s has been done", text.Quote(a.Run), probe.Step)
	hint := "check something that the step changes, or mark it `invariant: true` if it must hold throughout"
	if a.Invariant {
		message = fmt.Sprintf("the invariant %s is false before step %s", text.Quote(a.Run), probe.Step)
		hint = "remove `invariant` if it is the step that makes it true"
	}
	p.count(subject{line: a.Line, command: a.Run, probe: true}, probe.Met == a.Invariant, message, hint)
}

func (p proof) trial(t Trial) {
	message := fmt.Sprintf("%s passes step %s", t.Way, t.Step.ID)
	hint := "add a check that tells it from the solution"
	switch {
	case t.Slip != "":
		message, hint = fmt.Sprintf("%s cannot be judged in step %s", t.Way, t.Step.ID), t.Slip
	case len(t.Unmet) > 0:
		check := t.Unmet[0]
		verb := "fails"
		if !failed(check) {
			verb = "cannot be checked in"
		}
		message = fmt.Sprintf("%s %s step %s, at %s on line %d", t.Way, verb, t.Step.ID, describe(check), check.Line)
		hint = why(check)
	}
	p.count(subject{line: t.line(), way: t.Step.ID + " " + t.String()}, t.IsFair(),
		message, hint+"; its transcript is "+t.Transcript)
}

// why says in a line what kept a check from passing.
func why(check grader.Check) string {
	if len(check.Mismatches) == 0 {
		return check.Reason
	}
	return fmt.Sprintf("want %s, got %s", text.Quote(check.Mismatches[0].Want), text.Quote(check.Mismatches[0].Got))
}
