//go:build linux

package attempt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
	"example.com/lab/provision"
)

// briefWait is the running time that a guest gets for what a command can do without. Its
// learner may have broken it, and the attempt is locked meanwhile.
const briefWait = 6 * time.Second

// tryGuest makes a request that the txn can go on without, and reports whether the guest carried it
// out. After one has failed, the txn makes no more.
func (t *txn) tryGuest(ctx context.Context, limit time.Duration, request func(context.Context) error) bool {
	if t.guestErr == nil {
		t.guestErr = t.shell.Within(ctx, limit, request)
	}
	return t.guestErr == nil
}

// reconcile finishes whatever a killed command left half done, and collects what has been typed.
// The guest must be running, but need not answer.
func (t *txn) reconcile(ctx context.Context, flush bool) error {
	if t.state.Restoring != nil {
		if err := t.finishRestore(ctx); err != nil {
			return err
		}
	}
	if err := t.checkRunning(); err != nil {
		return err
	}
	if step, _ := t.current(); step != nil && !t.events(transcript.Begin)[step.ID] {
		if err := t.enter(ctx); err != nil {
			return err
		}
	}
	if t.caller.terminal == 0 && t.caller.Out != io.Discard { // a recorded terminal has its own watch
		defer t.showWait(stageSilent)()
	}
	return t.collect(ctx, briefWait, flush)
}

var errStopped = errors.New("the attempt has been stopped")

func (t *txn) checkRunning() error {
	switch t.guest.State() {
	case provision.Running:
		return nil
	case provision.Stopped:
		return fault.WithHint(errStopped, "`lab start` goes on with it")
	}
	return fault.WithHint(errors.New("the guest has gone down"), "`lab start` goes on with the attempt")
}

func (t *txn) setPrompt(ctx context.Context) error {
	step, number := t.current()
	if step == nil {
		return t.shell.SetPrompt(ctx, "done")
	}
	prompt := fmt.Sprintf("%d/%d %s", number, len(t.Lab.Steps), step.ID)
	if left := t.state.timeLeft(); left != "" {
		prompt = left + " left] [" + prompt // the shell adds the outer brackets
	}
	return t.shell.SetPrompt(ctx, prompt)
}

// Revive runs the guest again if it is stopped or has gone down. In the second
// case it offers the current step's checkpoint, and otherwise boots from the disk.
func (a *Attempt) Revive(ctx context.Context, caller Caller) error {
	var offered *labs.Step
	var number int
	err := a.withTranscript(ctx, caller, func(t *txn) error {
		offered, number = t.stepToGoBackTo()
		if offered != nil {
			t.sayf(sayWentDown, number)
			return nil
		}
		return t.resume(ctx)
	})
	if err != nil || offered == nil {
		return err
	}
	goBack := caller.Confirm(fmt.Sprintf(askGoBack, number)) // with no lock held, since nobody may be there
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return a.withTranscript(ctx, caller, func(t *txn) error {
		if step, _ := t.stepToGoBackTo(); goBack && step == offered {
			return t.restore(ctx, step, true)
		}
		return t.resume(ctx)
	})
}

// stepToGoBackTo returns the current step if the guest has gone down in it, and it has a checkpoint.
func (t *txn) stepToGoBackTo() (*labs.Step, int) {
	state := t.guest.State()
	if t.state.Restoring != nil || state == provision.Running || state == provision.Stopped {
		return nil, 0
	}
	step, number := t.current()
	if step == nil || !t.hasCheckpoint(step) {
		return nil, 0
	}
	return step, number
}

func (t *txn) resume(ctx context.Context) error {
	if t.state.Restoring != nil {
		return t.reconcile(ctx, false)
	}
	if t.guest.State() == provision.Running {
		return nil
	}
	rebooted, err := t.guest.Resume(ctx)
	if err != nil {
		return err
	}
	if rebooted {
		t.sayf(sayBooted)
	}
	return t.reconcile(ctx, false)
}
