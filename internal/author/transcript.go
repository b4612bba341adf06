package author

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// FromTranscript drafts a lab whose actions are a run's commands, and whose
// expectations are what they printed, less the parts that differ between runs.
func FromTranscript(t *transcript.Transcript) (*labs.Lab, error) {
	lab := &labs.Lab{Format: labs.Format, ID: slug(t.Header.Lab, "my-lab")}
	lab.Todo = []string{
		"Drafted from one run, mistakes included. Keep the claims that matter, " +
			"give each step a `title` and a `text`, then prove the lab with `lab test --repeat 3`.",
	}
	if m := minorVersion().FindString(t.Header.Kubernetes); m != "" {
		lab.Kubernetes = m
	}
	steps, ids := map[string]int{}, names{}
	for _, tries := range actionsRun(t) {
		c := tries.Last()
		a, ok := actionOf(tries, t.Header.Mode == transcript.Person && c.Role == transcript.Do)
		switch {
		case !ok:
		case c.Role == transcript.Setup && c.Step == "":
			lab.Setup = append(lab.Setup, a)
		case c.Role == transcript.Teardown:
			lab.Teardown = append(lab.Teardown, a)
		default:
			i, known := steps[c.Step]
			if !known {
				i, steps[c.Step] = len(lab.Steps), len(lab.Steps)
				lab.Steps = append(lab.Steps, labs.Step{ID: ids.unique(slug(c.Step, "step")), Points: 1})
			}
			switch step := &lab.Steps[i]; c.Role {
			case transcript.Setup:
				step.Setup = append(step.Setup, a)
			case transcript.Verify:
				step.Verify = append(step.Verify, a)
			default:
				step.Do = append(step.Do, a)
			}
		}
	}
	if len(lab.Steps) == 0 {
		return nil, fault.Input(errors.New("the transcript has no command in any step"))
	}
	for i := range lab.Steps {
		noteUnchecked(&lab.Steps[i])
	}
	return lab, supply(lab, false)
}

var minorVersion = lazyregexp.New(`\d+\.\d+`)

// actionsRun returns the tries of each action that counts, in order. A person's step may have
// been checked many times, and each verify is listed once.
func actionsRun(t *transcript.Transcript) []grader.Tries {
	commands := transcript.Commands(t.Counted(), transcript.GradedRoles...)
	commands = slices.DeleteFunc(commands, func(c *transcript.Command) bool { return c.Ended == transcript.Lost })
	type verify struct{ step, command string }
	var actions []grader.Tries
	listed := map[verify]int{} // places in actions
	for _, tries := range grader.GroupTries(commands) {
		if c := tries.Last(); c.Role == transcript.Verify && t.Header.Mode == transcript.Person {
			key := verify{c.Step, c.Text}
			if i, ok := listed[key]; ok {
				actions[i] = tries
				continue
			}
			listed[key] = len(actions)
		}
		actions = append(actions, tries)
	}
	return actions
}

// actionOf returns the action that would make such tries again, unless it is not worth repeating.
func actionOf(tries grader.Tries, person bool) (labs.Action, bool) {
	c := tries.Last()
	a := labs.Action{Run: c.Text}
	path, writes := strings.CutPrefix(c.Text, "write ")
	switch {
	case strings.TrimSpace(c.Text) == "", person && strings.HasPrefix(strings.TrimSpace(c.Text), "lab "):
		return a, false
	case c.Ended == transcript.Started:
		a.Background = slug(c.Job, "job")
		return a, true
	case c.Job != "":
		a = labs.Action{Stop: slug(c.Job, "job")}
	case writes && !person:
		return labs.Action{
			Write: path, Todo: []string{"A transcript does not hold what was written. Fill in `content`."},
		}, true
	case person:
		a.Todo = caveatsOf(c.Text)
	case c.Merged:
		a.TTY, a.Todo = true, []string{"A transcript holds no keystrokes. Add `send` if this needs any."}
	}
	if len(tries) > 1 {
		// Several times what it took, as the next machine may be slower.
		a.Within = (3 * c.Finish.Sub(tries[0].Start).Abs()).Truncate(time.Minute) + time.Minute
	}
	if c.Role == transcript.Do || c.Role == transcript.Verify {
		a.Expect = expectation(c, a.Stop != "")
	}
	if c.Ended == transcript.TimedOut {
		a.Timeout = max(c.Finish.Sub(c.Start).Round(time.Second), time.Second)
		a.Expect = cmp.Or(a.Expect, &labs.Expect{})
		a.Expect.Exit = labs.Exit{Kind: labs.ExitTimeout}
	}
	return a, true
}

func expectation(c *transcript.Command, stop bool) *labs.Expect {
	e := labs.Expect{Exit: labs.Exit{Code: c.Exit}}
	lines := func(text string) []string { return strings.Split(text, "\n") }
	if c.Merged {
		e.Output = suggestText(lines(c.Stdout))
	} else {
		e.Stdout, e.Stderr = suggestText(lines(c.Stdout)), suggestText(lines(c.Stderr))
	}
	if e.Assert = suggestAsserts(c.Stdout); len(e.Assert) > 0 {
		e.Stdout, e.Output = nil, nil
	}
	if e.Stdout == nil && e.Stderr == nil && e.Output == nil && len(e.Assert) == 0 && (c.Exit == 0 || stop) {
		return nil
	}
	if stop {
		e.Exit = labs.Exit{Kind: labs.ExitAny}
	}
	return &e
}
