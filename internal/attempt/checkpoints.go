//go:build linux

package attempt

import (
	"context"
	"errors"
	"fmt"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
	"example.com/lab/provision"
)

func (t *txn) checkpointKey(step string) string {
	return fmt.Sprintf("attempt %s %s", t.writer.Transcript().Header.ID, step)
}

// enter saves the guest for a return to the current step, sets that up and begins it.
func (t *txn) enter(ctx context.Context) error {
	t.tryGuest(ctx, briefWait, t.setPrompt) // each new connection sets it too
	step, _ := t.current()
	if step == nil {
		return nil
	}
	if t.Lab.Exam != nil { // it has been set up, and there is no going back
		return t.begin(step)
	}
	if t.state.SettingUp == step.ID && t.hasCheckpoint(step) {
		return t.restore(ctx, step, false) // lab was killed, and a setup may not bear running twice
	}
	err := t.checkpoint(ctx, step)
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		t.sayf(sayNoCheckpoint, err)
	}
	if err := t.setUp(ctx, step); err != nil {
		return err
	}
	return t.begin(step)
}

func (t *txn) checkpoint(ctx context.Context, step *labs.Step) error {
	t.saving.Store(true)
	defer t.saving.Store(false)
	defer t.showWait(stageCheckpoint)()
	return t.guest.Checkpoint(ctx, provision.CheckpointSpec{Key: t.checkpointKey(step.ID)})
}

func (t *txn) hasCheckpoint(step *labs.Step) bool {
	return t.guest.HasCheckpoint(t.checkpointKey(step.ID))
}

// restore takes the guest back to how it was when a step began.
func (t *txn) restore(ctx context.Context, step *labs.Step, rewind bool) error {
	t.state.Restoring = &restoring{Step: step.ID, Rewind: rewind, Rewinds: t.rewinds() + 1}
	t.state.Restores++
	if err := t.save(); err != nil {
		return err
	}
	return t.finishRestore(ctx)
}

func (t *txn) rewinds() (count int) {
	for _, r := range t.writer.Transcript().Records {
		if r.Event != nil && r.Event.Kind == transcript.Rewind {
			count++
		}
	}
	return count
}

// finishRestore can be run again from any point. It needs nothing from the guest.
func (t *txn) finishRestore(ctx context.Context) error {
	r := *t.state.Restoring
	t.shell.Close()
	end := t.showWait(stageRestore)
	err := t.guest.Restore(ctx, t.checkpointKey(r.Step))
	end()
	if err != nil {
		if ctx.Err() == nil {
			t.state.Restoring = nil
		}
		saveErr := t.save()
		return errors.Join(err, saveErr)
	}
	if r.Rewind {
		if err := t.recordRewind(r); err != nil {
			return err
		}
	}
	step := &t.Lab.Steps[t.Lab.StepIndex(r.Step)]
	if err := t.setUp(ctx, step); err != nil { // the checkpoint is from before that
		return err
	}
	if err := t.begin(step); err != nil {
		return err
	}
	t.state.Restoring = nil
	t.state.OldLines = true
	t.state.Rebooted = false
	t.guestErr = nil
	if err := t.save(); err != nil {
		return err
	}
	defer t.showWait(stageRestore)()
	return t.dropOldLines(ctx, briefWait)
}

func (t *txn) recordRewind(r restoring) error {
	if r.Rewinds > 0 && t.rewinds() >= r.Rewinds {
		return nil
	}
	return t.writer.Event(transcript.Event{Kind: transcript.Rewind, Step: r.Step})
}

func (t *txn) rewind(ctx context.Context, args []string) (Outcome, error) {
	step, number, err := t.reached(args)
	if err != nil {
		return Outcome{}, err
	}
	if !t.hasCheckpoint(step) {
		return Outcome{}, fault.WithHint(fmt.Errorf("the guest as it was at the start of step %d is not saved", number),
			"the oldest checkpoints go when the disk is short of room")
	}
	t.detach()
	t.sayf(sayGoingBackTo, number)
	if err := t.restore(ctx, step, true); err != nil {
		return Outcome{}, err
	}
	t.caller.showTask(t.currentView())
	if t.guestErr != nil && number > 1 {
		t.sayf(sayRewindFurther, number-1)
	}
	return Outcome{}, nil
}
