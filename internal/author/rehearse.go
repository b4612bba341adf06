package author

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/author/changes"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// A Runner walks a lab in a clean guest, running each verify before its step as well as after it.
type Runner func(*grader.Grader) (*transcript.Transcript, error)

// Rehearse runs a draft twice. The first run finds what each step changes in the cluster, from which a step with
// no verify gets some. The second keeps only those that are false before the step and true after it.
func Rehearse(draft *labs.Lab, run Runner) error {
	needsProbes := make([]bool, len(draft.Steps))
	watched := withoutTodos(draft)
	for i := range watched.Steps {
		step := &watched.Steps[i]
		needsProbes[i] = len(step.Verify) == 0 && len(step.Do) > 0
		if needsProbes[i] {
			step.Verify = []labs.Action{{Run: changes.Command}}
		}
	}
	first, err := rehearse(watched, run)
	if err != nil {
		return err
	}
	said := vocabulary{}
	said.addActions(draft.Setup)
	drafted := false
	for i := range draft.Steps {
		step := &draft.Steps[i]
		first.noteFailures(i, step)
		said.addActions(slices.Concat(step.Setup, step.Do))
		if needsProbes[i] {
			step.Verify = first.probes(step, said)
			drafted = drafted || len(step.Verify) > 0
		}
	}
	if drafted {
		second, err := rehearse(withoutTodos(draft), run)
		if err != nil {
			return err
		}
		for i := range draft.Steps {
			if needsProbes[i] {
				second.keepSoundProbes(i, &draft.Steps[i])
			}
		}
	}
	renewTodos(draft, needsProbes)
	return nil
}

func (v vocabulary) addActions(actions []labs.Action) {
	for _, a := range actions {
		v.add(a.Run + "\n" + a.Content)
	}
}

func renewTodos(draft *labs.Lab, probed []bool) {
	const (
		wasRun = "The checks come from two real runs. Take out what a step's text does not ask for, " +
			"settle and remove every `todo`, then prove the lab with `lab test`."
		noChange = "Nothing here is asked of a person, and the step left no change in the cluster. " +
			"Add an `ask`, or give it `points: 0`."
	)
	if i := slices.Index(draft.Todo, neverRun); i >= 0 {
		draft.Todo[i] = wasRun
	}
	for i := range draft.Steps {
		step := &draft.Steps[i]
		if !probed[i] {
			continue
		}
		step.Todo = slices.DeleteFunc(step.Todo, func(todo string) bool { return todo == noCheck })
		if len(step.Verify) > 0 {
			step.Points = 1
		} else if step.Points > 0 && !slices.ContainsFunc(step.Do, isAsked) {
			step.Todo = append(step.Todo, noChange)
		}
	}
}

// withoutTodos returns a copy of a draft that can be run.
func withoutTodos(draft *labs.Lab) *labs.Lab {
	cleared := func(actions []labs.Action) []labs.Action {
		actions = slices.Clone(actions)
		for i := range actions {
			if a := &actions[i]; len(a.Todo) > 0 && a.Run != "" && a.Background == "" {
				a.Within, a.Timeout = 0, time.Minute // it may well fail or hang
			}
			actions[i].Todo = nil
		}
		return actions
	}
	lab := *draft
	lab.Todo, lab.Steps = nil, slices.Clone(lab.Steps)
	lab.Setup, lab.Teardown = cleared(lab.Setup), cleared(lab.Teardown)
	for i := range lab.Steps {
		step := &lab.Steps[i]
		step.Todo, step.Also = nil, nil
		step.Setup, step.Do, step.Verify = cleared(step.Setup), cleared(step.Do), cleared(step.Verify)
		if len(step.Do)+len(step.Verify) == 0 {
			step.Points = 0
		}
	}
	return &lab
}

// A rehearsal is one run of a draft. Its lab has the draft's steps and actions, in the same order.
type rehearsal struct {
	grader     *grader.Grader
	transcript *transcript.Transcript
	checks     map[int]grader.Check // by line
	metBefore  map[int]bool         // the lines of verifies that held before their step
}

func rehearse(lab *labs.Lab, run Runner) (*rehearsal, error) {
	data, err := labs.Marshal(lab)
	if err != nil {
		return nil, err
	}
	parsed, err := labs.Parse(lab.ID+".yaml", data)
	if err != nil {
		return nil, fault.Input(err)
	}
	r := &rehearsal{checks: map[int]grader.Check{}, metBefore: map[int]bool{}}
	if r.grader, err = grader.Compile(parsed); err != nil {
		return nil, fault.Input(err)
	}
	if r.transcript, err = run(r.grader); err != nil {
		return nil, fmt.Errorf("running the draft: %w", err)
	}
	for _, step := range r.grader.Grade(r.transcript).Steps {
		for _, check := range step.Checks {
			r.checks[check.Line] = check
		}
	}
	for _, probe := range r.grader.Probes(r.transcript) {
		r.metBefore[probe.Action.Line] = probe.Met
	}
	return r, nil
}

// noteFailures takes from the i-th step the claims that the run did not bear out, and marks what failed.
func (r *rehearsal) noteFailures(i int, step *labs.Step) {
	ran := r.grader.Lab().Steps[i]
	for j := range step.Do {
		a, check := &step.Do[j], r.checks[ran.Do[j].Line]
		if check.Verdict != grader.Fail {
			continue
		}
		meantToWork := a.Expect == nil || a.Expect.Exit == labs.Exit{}
		isExit := func(m grader.Mismatch) bool { return m.Claim == grader.ClaimExit }
		a.Expect = nil
		if !meantToWork || slices.ContainsFunc(check.Mismatches, isExit) {
			a.Todo = append(a.Todo, "In a real run this did not end as the text says. It printed: "+printedBy(check))
		}
	}
	for j := range step.Verify {
		if check := r.checks[ran.Verify[j].Line]; check.Verdict == grader.Fail && len(step.Do) > 0 {
			step.Verify[j].Todo = append(step.Verify[j].Todo,
				"In a real run this failed. It printed: "+printedBy(check))
		}
	}
}

func printedBy(check grader.Check) string {
	return cmp.Or(text.ShortenProse(text.OneLine(check.Output), 300), "nothing")
}

// probes returns those for what a step changed.
func (r *rehearsal) probes(step *labs.Step, said vocabulary) []labs.Action {
	var listed []string // the cluster before the step, and after it
	for _, c := range transcript.Commands(r.transcript.Counted(), transcript.Probe, transcript.Verify) {
		if c.Step == step.ID && c.Exit == 0 && c.Ended == transcript.Exited && strings.HasSuffix(c.Stdout,
			changes.End) {
			listed = append(listed, c.Stdout)
		}
	}
	if len(listed) != 2 {
		step.Todo = append(step.Todo,
			"The cluster could not be read before and after this step, so it has no `verify`.")
		return nil
	}
	return changes.Probes(listed[0], listed[1], said.covers)
}

func (r *rehearsal) keepSoundProbes(i int, step *labs.Step) {
	var sound []labs.Action
	for j, ran := range r.grader.Lab().Steps[i].Verify {
		if r.checks[ran.Line].Verdict == grader.Pass && !r.metBefore[ran.Line] {
			sound = append(sound, step.Verify[j])
		} else {
			step.Todo = append(step.Todo, "A second run did not bear this out, so it is not checked: "+ran.Goal)
		}
	}
	step.Verify = sound
}
