package runner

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

// A subject is what one tally is about: an action, as the solution ran it or as it was probed.
type subject struct {
	line    int
	command string
	probe   bool
}

// Prove returns what is wrong with a lab, given the transcripts of runs made
// with Probe: a solution that fails, a verify that does not depend on its step,
// a check that cannot fail, and a check whose verdict differs between the runs.
func Prove(lab *labs.Lab, g *grader.Grader, runs ...*transcript.Transcript) []labs.Problem {
	p := proof{lab, map[subject]*tally{}}
	problems := labs.Problems(g.Weaknesses())
	for _, t := range runs {
		result := g.Grade(t)
		p.solution("setup", result.Setup)
		for _, step := range result.Steps {
			p.solution("step "+step.ID, step.Checks)
		}
		p.solution("teardown", result.Teardown)
		if result.Reason != "" {
			problems = append(problems,
				labs.Problem{File: lab.File, Line: 1, Message: "a run proves nothing: " + result.Reason})
		}
		for _, probe := range g.Probes(t) {
			p.probe(probe)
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
		hint := check.Reason
		if len(check.Mismatches) > 0 {
			hint = fmt.Sprintf("want %s, got %s", brief(check.Mismatches[0].Want), brief(check.Mismatches[0].Got))
		}
		p.count(subject{line: check.Line, command: check.Command}, check.Verdict == grader.Pass,
			fmt.Sprintf("the solution fails in %s, at %s", where, brief(check.Command)), hint)
	}
}

func (p proof) probe(probe grader.Probe) {
	a := probe.Action
	message := fmt.Sprintf("the verify %s passes before step %s has been done", brief(a.Run), probe.Step)
	hint := "check something that the step changes, or mark it `invariant: true` if it must hold throughout"
	if a.Invariant {
		message = fmt.Sprintf("the invariant %s is false before step %s", brief(a.Run), probe.Step)
		hint = "remove `invariant` if it is the step that makes it true"
	}
	p.count(subject{a.Line, a.Run, true}, probe.Met == a.Invariant, message, hint)
}

// brief quotes the start of a text, on one line and with nothing in it for a terminal to act on.
func brief(s string) string { return fmt.Sprintf("%#q", text.Shorten(s, 100)) }
