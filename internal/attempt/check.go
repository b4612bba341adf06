//go:build linux

package attempt

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"example.com/lab/grader"
	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/runner"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/transcript"
	"example.com/lab/internal/wait"
	"example.com/lab/labs"
)

const (
	// checkWait is the running time for which a guest may be silent before it fails its check.
	checkWait = 30 * time.Second
	// noticeAfter is when a check says that it is still going on.
	noticeAfter = 4 * time.Second
)

var errOvertaken = errors.New("the check has given way to a `lab rewind` or `lab stop` from elsewhere")

// verify probes the guest and grades the step. If patient, it waits for a state that takes
// time, unless the step would fail even then. A guest that is broken fails every probe.
func (t *turn) verify(ctx context.Context, step *labs.Step, patient bool) (*grader.Result, *grader.StepResult, error) {
	notice := time.AfterFunc(noticeAfter, func() { t.sayf("Still checking the guest's state. Ctrl-C stops waiting.") })
	defer notice.Stop()
	err := t.watching(ctx, func(ctx context.Context) error { return t.probe(ctx, step, patient) })
	t.trouble = err
	if errors.Is(err, shell.ErrBroken) {
		err = t.player().FailCheck(step)
	}
	if err != nil {
		return nil, nil, err
	}
	result := t.grader.Grade(t.writer.Transcript())
	return result, result.Step(step.ID), nil
}

// watching runs do until the guest falls silent or another command cannot wait, and then returns that cause.
func (t *turn) watching(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer cancel(nil)
	watchers.Go(func() {
		for wait.Sleep(ctx, heartbeat) == nil {
			if err := t.shell.Ping(ctx, checkWait); errors.Is(err, shell.ErrSilent) {
				cancel(err)
			}
		}
	})
	watchers.Go(func() {
		for wait.Sleep(ctx, heartbeat) == nil {
			if t.urged() {
				cancel(errOvertaken)
			}
		}
	})
	err := do(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// probe records what has been typed and what the step's verify finds.
func (t *turn) probe(ctx context.Context, step *labs.Step, patient bool) error {
	if t.trouble != nil { // it has had only a moment so far
		if err := t.collectAll(ctx); err != nil {
			return err
		}
	}
	hurry := runner.NoWait()
	if patient && !t.failsWhateverTheState(step) {
		hurry = t.voice.gone
		if err := t.awaitCluster(ctx, step); err != nil {
			return err
		}
	}
	if err := t.player().Check(ctx, step, hurry); err != nil {
		return err
	}
	return t.collectAll(ctx) // from other terminals, meanwhile
}

// collectAll is collect for a command that cannot do without the lines.
func (t *turn) collectAll(ctx context.Context) error {
	t.trouble = nil
	if err := t.collect(ctx, shell.Patience, true); err != nil {
		return err
	}
	return t.trouble
}

func (t *turn) failsWhateverTheState(step *labs.Step) bool {
	return slices.ContainsFunc(t.grader.GradeStep(t.writer.Transcript(), step.ID).Checks, func(c grader.Check) bool {
		return c.Kind != string(transcript.Verify) && c.Verdict == grader.Fail
	})
}

// awaitCluster gives the cluster time to start after a reboot, for as long as the learner will wait.
func (t *turn) awaitCluster(ctx context.Context, step *labs.Step) error {
	if !t.state.Rebooted || len(step.Verify) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-t.voice.gone:
			cancel()
		case <-ctx.Done():
		}
	}()
	err := t.shell.AwaitCluster(ctx)
	if t.abandoned() {
		return nil
	} else if err != nil {
		return err
	}
	t.state.Rebooted = false
	return t.save()
}

func (t *turn) check(ctx context.Context, _ []string) (Outcome, error) {
	step, _, err := t.step()
	if err != nil {
		return Outcome{}, err
	}
	result, graded, err := t.verify(ctx, step, false)
	if err != nil {
		return Outcome{}, err
	}
	t.showCheck(result, step)
	if graded.Verdict == grader.Pass {
		return Outcome{}, nil
	}
	takesTime := t.state.Rebooted || slices.ContainsFunc(step.Verify, func(a labs.Action) bool { return a.Within > 0 })
	if takesTime && !stateHolds(graded) && t.trouble == nil {
		t.sayf("If the cluster is still working on it, check again. `lab next` waits for it.")
	}
	return Outcome{Exit: 1}, nil
}

// stateHolds reports whether the step has probes, and they all passed.
func stateHolds(step *grader.StepResult) bool {
	passed := false
	for _, c := range step.Checks {
		if c.Kind != string(transcript.Verify) || c.Verdict == grader.Skipped {
			continue
		}
		if c.Verdict != grader.Pass {
			return false
		}
		passed = true
	}
	return passed
}

func (t *turn) next(ctx context.Context, flags []string) (Outcome, error) {
	step, _, err := t.step()
	if err != nil {
		return Outcome{}, err
	}
	result, graded, err := t.verify(ctx, step, len(flags) == 0)
	if err != nil || t.abandoned() {
		return Outcome{Exit: 1}, err
	}
	switch {
	case graded.Verdict == grader.Pass:
		t.showCheck(result, step)
	case len(flags) == 0:
		t.showCheck(result, step)
		return Outcome{Exit: 1, Offer: t.wayOn(step, graded)}, nil
	case flags[0] == "--solve" && !t.hasCheckpoint(step):
		return Outcome{Exit: 1, Offer: t.offerSolutionHere()}, nil
	case flags[0] == "--solve":
		err = t.undoAndSolve(ctx, step)
	case flags[0] == "--solve-here":
		err = t.solve(ctx, step)
	}
	if err != nil {
		return Outcome{}, err
	}
	if err := t.writer.Event(transcript.Event{Kind: transcript.Done, Step: step.ID}); err != nil {
		return Outcome{}, err
	}
	t.showCurrent() // before the guest is saved, so that there is something to read meanwhile
	return Outcome{}, t.enter(ctx)
}

func (t *turn) abandoned() bool {
	select {
	case <-t.voice.gone:
		return true
	default:
		return false
	}
}

// wayOn offers a way past a failed step: its solution, unless later steps have all they need.
func (t *turn) wayOn(step *labs.Step, graded *grader.StepResult) *wire.Offer {
	switch {
	case len(step.Do) == 0 || stateHolds(graded):
		t.sayf("You can keep working on this step, or go on without its points: `lab next --skip`.")
		return &wire.Offer{Text: "Go on without its points?", Args: []string{"next", "--skip"}}
	case !t.hasCheckpoint(step):
		return t.offerSolutionHere()
	}
	t.sayf("You can keep working on this step, or give up its points and have the solution run: `lab next --solve`. " +
		"That first undoes all you did in this step, so that the next one starts as it should.")
	return &wire.Offer{Text: "Run the solution and go on?", Args: []string{"next", "--solve"}}
}

func (t *turn) offerSolutionHere() *wire.Offer {
	t.sayf("The start of this step is not saved, so what you did in it cannot be undone. You can keep working on it, " +
		"or give up its points and have the solution run on top of your work, where it may fail: `lab next --solve-here`.")
	return &wire.Offer{Text: "Run the solution on top of your work, and go on?", Args: []string{"next", "--solve-here"}}
}

// undoAndSolve runs the solution from where the step began. On top of a wrong try it
// would meet objects that exist already, or roll back one revision too many.
func (t *turn) undoAndSolve(ctx context.Context, step *labs.Step) error {
	t.leave()
	t.sayf("Going back to the start of the step.")
	if err := t.restore(ctx, step, false); err != nil {
		return err
	}
	return t.solve(ctx, step)
}

func (t *turn) solve(ctx context.Context, step *labs.Step) error {
	if err := t.shell.Ping(ctx, checkWait); err != nil {
		return fault.WithHint(err, "`lab rewind STEP` goes back to a step at whose start it worked")
	}
	return t.player().CatchUp(ctx, step, t.voice.terminal, t.showAction)
}
