//go:build linux

package attempt

import (
	"context"
	"errors"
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

// A patience is how long a command waits for a state that takes time.
type patience int

const (
	glance  patience = iota // one look
	confirm                 // a second look too, before saying that the cluster is at rest
	patient                 // for as long as the step may come to pass
)

// verify probes the guest and grades the step. A guest that is broken fails every probe.
func (t *txn) verify(ctx context.Context, step *labs.Step, p patience) (View, error) {
	probe := func(ctx context.Context) error { return t.probe(ctx, step, p) }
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
func (t *txn) probe(ctx context.Context, step *labs.Step, p patience) error {
	first, err := t.firstLook(ctx, step, p)
	if err != nil || p != patient {
		return err
	}
	return t.await(ctx, step, first)
}

func (t *txn) firstLook(ctx context.Context, step *labs.Step, p patience) (*grader.Feedback, error) {
	defer showAfter(noticeAfter, t.sayStillChecking)()
	if t.guestErr != nil { // the guest has had only briefWait so far
		if err := t.collectAll(ctx); err != nil {
			return nil, err
		}
	}
	if p == patient && t.state.Rebooted && !runner.FailsWhateverTheState(t.feedback(step)) {
		if err := t.awaitCluster(ctx, step); err != nil {
			return nil, err
		}
	}
	found, err := t.look(ctx, step, runner.NoWait())
	if err == nil && p == confirm && found.Outlook == grader.AtRest {
		return t.look(ctx, step, runner.NoWait())
	}
	return found, err
}

// look runs the step's probes, which poll until stopWaiting is closed, and says how the step then stands.
func (t *txn) look(ctx context.Context, step *labs.Step, stopWaiting <-chan struct{}) (*grader.Feedback, error) {
	if err := t.player().Check(ctx, step, stopWaiting); err != nil {
		return nil, err
	}
	if err := t.collectAll(ctx); err != nil { // from other terminals, meanwhile
		return nil, err
	}
	return t.feedback(step), nil
}

// collectAll is collect for a command that cannot do without the lines.
func (t *txn) collectAll(ctx context.Context) error {
	t.guestErr = nil
	if err := t.collect(ctx, shell.Patience, true); err != nil {
		return err
	}
	return t.guestErr
}

// awaitCluster gives the cluster time to start after a reboot, for as long as the learner will wait.
func (t *txn) awaitCluster(ctx context.Context, step *labs.Step) error {
	if len(step.Verify) == 0 {
		return nil
	}
	ctx, cancel := t.whileWilling(ctx)
	defer cancel()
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
	view, err := t.verify(ctx, step, confirm)
	if err != nil {
		return Outcome{}, err
	}
	if err := t.report(view); err != nil || view.passes() {
		return Outcome{}, err
	}
	t.caller.showOutlook(view)
	return Outcome{Exit: exit.Failed}, nil
}

// report shows how the step stands, and notes that the errors so far have been shown.
func (t *txn) report(view View) error {
	t.caller.showFeedback(view)
	t.state.Checked = len(t.writer.Transcript().Records)
	return t.save()
}

// patienceFor is that of a command whose flags all say to go on, whatever a check finds.
func patienceFor(flags []string) patience {
	if len(flags) > 0 {
		return glance
	}
	return patient
}

func (t *txn) next(ctx context.Context, flags []string) (Outcome, error) {
	step, _, err := t.step()
	if err != nil {
		return Outcome{}, err
	}
	view, err := t.verify(ctx, step, patienceFor(flags))
	if err != nil || t.abandoned() {
		return Outcome{Exit: exit.Failed}, err
	}
	end := givenUp
	switch {
	case view.passes():
		end, err = passed, t.report(view)
	case len(flags) == 0:
		return t.stay(view, view.Offer)
	case flags[0] == "--solve" && !t.hasCheckpoint(step):
		return t.offer(offerSolveHere()), nil
	case flags[0] == "--solve":
		end, err = solved, t.undoAndSolve(ctx, step)
	case flags[0] == "--solve-here":
		end, err = solved, t.solve(ctx, step)
	}
	if err != nil {
		return Outcome{}, err
	}
	if err := t.leave(step, end); err != nil {
		return Outcome{}, err
	}
	t.caller.showTask(t.currentView()) // before the guest is saved, so that there is something to read meanwhile
	return Outcome{}, t.enter(ctx)
}

// stay ends a command that has found the step unfinished. It makes the offer unless the view has none to make.
func (t *txn) stay(view View, o *Offer) (Outcome, error) {
	if err := t.report(view); err != nil {
		return Outcome{}, err
	}
	if t.stalled {
		t.sayf(sayStalled)
	}
	if view.Offer == nil {
		t.caller.showOutlook(view)
		return Outcome{Exit: exit.Failed}, nil
	}
	return t.offer(o), nil
}

// A stepEnd is how a learner comes to leave a step.
type stepEnd int

const (
	passed stepEnd = iota
	givenUp
	solved // given up, and its solution has been run before their eyes
)

// leave records that the step is over, and shows its explanation.
func (t *txn) leave(step *labs.Step, end stepEnd) error {
	if end != passed && t.explains(step) {
		if err := t.writer.Event(transcript.Event{Kind: transcript.Solution, Step: step.ID}); err != nil {
			return err
		}
	}
	if err := t.writer.Event(transcript.Event{Kind: transcript.Done, Step: step.ID}); err != nil {
		return err
	}
	view := t.view(step)
	if end == solved {
		view.Step.Solution = nil
	}
	t.caller.showExplanation(view.Step)
	return nil
}

// offer ends a command by explaining an offer, which the caller then puts to the learner.
func (t *txn) offer(o *Offer) Outcome {
	if o.Explanation != "" {
		t.caller.say(o.Explanation)
	}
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
		player := t.player()
		player.ShowOutput = t.caller.showOutput
		return player.CatchUp(ctx, step, t.caller.terminal, t.caller.showAction)
	}
	return watching(ctx, catchUp, t.overtaking) // silence may only be a solution's reboot
}
