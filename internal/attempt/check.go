//go:build linux

package attempt

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/exit"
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

var errOvertaken = errors.New("this command has given way to a `lab rewind` or `lab stop` from elsewhere")

// verify probes the guest and grades the step. If patient, it waits for a state that takes
// time, unless the step would fail even then. A guest that is broken fails every probe.
func (t *txn) verify(ctx context.Context, step *labs.Step, patient bool) (View, error) {
	defer showAfter(noticeAfter, func() { t.sayf(sayStillChecking) })()
	probe := func(ctx context.Context) error { return t.probe(ctx, step, patient) }
	err := watching(ctx, probe, t.silence, t.overtaking)
	t.guestErr = err
	if errors.Is(err, shell.ErrBroken) {
		err = t.player().FailCheck(step)
	}
	if err != nil {
		return View{}, err
	}
	return t.gradedView(step), nil
}

// A watcher is asked at each heartbeat whether some work is to be cut short, and why.
type watcher func(context.Context) error

func (t *txn) silence(ctx context.Context) error {
	if err := t.shell.Ping(ctx, checkWait); errors.Is(err, shell.ErrSilent) {
		return err
	}
	return nil
}

// overtaking finds another command that cannot wait.
func (t *txn) overtaking(context.Context) error {
	if t.interrupted() {
		return errOvertaken
	}
	return nil
}

// watching runs do until a watcher gives a cause to stop, and then returns that cause.
func watching(ctx context.Context, do func(context.Context) error, watchers ...watcher) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel(nil)
	for _, look := range watchers {
		running.Go(func() {
			for wait.Sleep(ctx, heartbeat) == nil {
				if cause := look(ctx); cause != nil {
					cancel(cause)
				}
			}
		})
	}
	err := do(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// probe records what has been typed and what the step's verify finds.
func (t *txn) probe(ctx context.Context, step *labs.Step, patient bool) error {
	if t.guestErr != nil { // the guest has had only briefWait so far
		if err := t.collectAll(ctx); err != nil {
			return err
		}
	}
	stopWaiting := runner.NoWait()
	if patient && !t.failsWhateverTheState(step) {
		stopWaiting = t.caller.gone
		if err := t.awaitCluster(ctx, step); err != nil {
			return err
		}
	}
	if err := t.player().Check(ctx, step, stopWaiting); err != nil {
		return err
	}
	return t.collectAll(ctx) // from other terminals, meanwhile
}

// collectAll is collect for a command that cannot do without the lines.
func (t *txn) collectAll(ctx context.Context) error {
	t.guestErr = nil
	if err := t.collect(ctx, shell.Patience, true); err != nil {
		return err
	}
	return t.guestErr
}

func (t *txn) failsWhateverTheState(step *labs.Step) bool {
	return slices.ContainsFunc(t.grader.GradeStep(t.writer.Transcript(), step.ID).Checks, func(c grader.Check) bool {
		return c.Kind != string(transcript.Verify) && c.Verdict == grader.Fail
	})
}

// awaitCluster gives the cluster time to start after a reboot, for as long as the learner will wait.
func (t *txn) awaitCluster(ctx context.Context, step *labs.Step) error {
	if !t.state.Rebooted || len(step.Verify) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-t.caller.gone:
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

func (t *txn) check(ctx context.Context, _ []string) (Outcome, error) {
	step, _, err := t.step()
	if err != nil {
		return Outcome{}, err
	}
	view, err := t.verify(ctx, step, false)
	if err != nil {
		return Outcome{}, err
	}
	t.caller.showFeedback(view)
	if view.passes() {
		return Outcome{}, nil
	}
	if view.MayPassLater {
		t.sayf(sayCheckAgain)
	}
	return Outcome{Exit: exit.Failed}, nil
}

func (t *txn) next(ctx context.Context, flags []string) (Outcome, error) {
	step, _, err := t.step()
	if err != nil {
		return Outcome{}, err
	}
	view, err := t.verify(ctx, step, len(flags) == 0)
	if err != nil || t.abandoned() {
		return Outcome{Exit: exit.Failed}, err
	}
	switch {
	case view.passes():
		t.caller.showFeedback(view)
	case len(flags) == 0:
		t.caller.showFeedback(view)
		return t.offer(view.Offer), nil
	case flags[0] == "--solve" && !t.hasCheckpoint(step):
		return t.offer(offerSolveHere()), nil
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
	t.caller.showTask(t.currentView()) // before the guest is saved, so that there is something to read meanwhile
	return Outcome{}, t.enter(ctx)
}

// offer ends a command by explaining an offer, which the caller then puts to the learner.
func (t *txn) offer(o *Offer) Outcome {
	t.caller.say(o.Explanation)
	return o.outcome()
}

// abandoned reports whether the caller has stopped waiting.
func (t *txn) abandoned() bool {
	select {
	case <-t.caller.gone:
		return true
	default:
		return false
	}
}

// undoAndSolve runs the solution from where the step began. On top of a wrong try it
// would meet objects that exist already, or roll back one revision too many.
func (t *txn) undoAndSolve(ctx context.Context, step *labs.Step) error {
	t.detach()
	t.sayf(sayGoingBack)
	if err := t.restore(ctx, step, false); err != nil {
		return err
	}
	return t.solve(ctx, step)
}

func (t *txn) solve(ctx context.Context, step *labs.Step) error {
	if err := t.shell.Ping(ctx, checkWait); err != nil {
		return fault.WithHint(err, "`lab rewind STEP` goes back to a step at whose start it worked")
	}
	catchUp := func(ctx context.Context) error {
		return t.player().CatchUp(ctx, step, t.caller.terminal, t.caller.showAction)
	}
	return watching(ctx, catchUp, t.overtaking) // silence may only be a solution's reboot
}
