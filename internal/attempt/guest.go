//go:build linux

package attempt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
	"example.com/lab/provision"
)

// briefWait is the running time that a guest gets for what a command can do without. Its
// learner may have broken it, and nobody else has a turn meanwhile.
const briefWait = 6 * time.Second

// ask makes a request that the turn can go on without, and reports whether the guest carried it
// out. After one has failed, the turn makes no more.
func (t *turn) ask(ctx context.Context, limit time.Duration, request func(context.Context) error) bool {
	if t.trouble == nil {
		t.trouble = t.shell.Within(ctx, limit, request)
	}
	return t.trouble == nil
}

// collect writes the lines that the guest has and the transcript has not, under the current step.
// It waits for each batch as long as limit. Lines that the guest does not give stay there.
func (t *turn) collect(ctx context.Context, limit time.Duration, flush bool) error {
	if t.state.OldLines {
		if err := t.dropOldLines(ctx, limit); err != nil {
			return err
		}
	}
	id := ""
	if step, _ := t.current(); step != nil {
		id = step.ID
	}
	if t.trouble != nil {
		return context.Cause(ctx)
	}
	for batch, err := range t.shell.Typed(ctx, t.nextLine(), limit, flush) {
		if err != nil {
			t.trouble = err
			return context.Cause(ctx)
		}
		if next := t.nextLine(); batch.First != next {
			t.state.Rebooted = t.state.Rebooted || next.Epoch != "" && next.Epoch != batch.First.Epoch
			if err := t.anchor(batch.First); err != nil {
				return err
			}
		}
		for i := range batch.Lines {
			batch.Lines[i].Step = id
			if err := t.writer.Command(&batch.Lines[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// nextLine is the first of the guest's lines that has not been written.
func (t *turn) nextLine() wire.Cursor {
	next := t.state.Cursor
	records := t.writer.Transcript().Records
	for _, r := range records[min(t.state.Records, len(records)):] {
		if r.Command != nil && r.Command.Role == transcript.Do {
			next.Line++
		}
	}
	return next
}

func (t *turn) dropOldLines(ctx context.Context, limit time.Duration) error {
	var next wire.Cursor
	answered := t.ask(ctx, limit, func(ctx context.Context) error {
		_, first, err := t.shell.Lines(ctx, wire.Cursor{}, false)
		if err != nil {
			return err
		}
		_, next, err = t.shell.Lines(ctx, wire.Cursor{Epoch: first.Epoch, Line: math.MaxInt64}, false)
		return err
	})
	if !answered {
		return nil
	}
	t.state.OldLines = false
	return t.anchor(next)
}

func (t *turn) anchor(next wire.Cursor) error {
	t.state.Cursor, t.state.Records = next, len(t.writer.Transcript().Records)
	return t.save()
}

// settle finishes whatever a killed command left half done, and collects what has been typed.
// The guest must be running, but need not answer.
func (t *turn) settle(ctx context.Context, flush bool) error {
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
	if t.voice.terminal == 0 && t.voice.Out != io.Discard { // a recorded terminal has its own watch
		defer t.showWait(waitForGuest)()
	}
	return t.collect(ctx, briefWait, flush)
}

var errStopped = errors.New("the attempt has been stopped")

func (t *turn) checkRunning() error {
	switch t.guest.State() {
	case provision.Running:
		return nil
	case provision.Stopped:
		return fault.WithHint(errStopped, "`lab start` goes on with it")
	}
	return fault.WithHint(errors.New("the guest has gone down"), "`lab start` goes on with the attempt")
}

func (t *turn) checkpointKey(step string) string {
	return fmt.Sprintf("attempt %s %s", t.writer.Transcript().Header.ID, step)
}

func (t *turn) setPrompt(ctx context.Context) error {
	step, number := t.current()
	if step == nil {
		return t.shell.SetPrompt(ctx, "done")
	}
	return t.shell.SetPrompt(ctx, fmt.Sprintf("%d/%d %s", number, len(t.Lab.Steps), step.ID))
}

// enter begins the current step, and saves the guest for a return to it.
func (t *turn) enter(ctx context.Context) error {
	t.ask(ctx, briefWait, t.setPrompt) // each new connection sets it too
	step, _ := t.current()
	if step == nil {
		return nil
	}
	err := t.checkpoint(ctx, step)
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		t.sayf("The guest could not be saved, so `lab rewind` cannot come back to this step: %v", err)
	}
	return t.writer.Event(transcript.Event{Kind: transcript.Begin, Step: step.ID})
}

func (t *turn) checkpoint(ctx context.Context, step *labs.Step) error {
	t.saving.Store(true)
	defer t.saving.Store(false)
	defer t.showWait("Save a checkpoint")()
	return t.guest.Checkpoint(ctx, provision.CheckpointSpec{Key: t.checkpointKey(step.ID)})
}

func (t *turn) hasCheckpoint(step *labs.Step) bool {
	return t.guest.HasCheckpoint(t.checkpointKey(step.ID))
}

// restore takes the guest back to how it was when a step began.
func (t *turn) restore(ctx context.Context, step *labs.Step, rewind bool) error {
	t.state.Restoring = &restoring{Step: step.ID, Rewind: rewind, Rewinds: t.rewinds() + 1}
	t.state.Restores++
	if err := t.save(); err != nil {
		return err
	}
	return t.finishRestore(ctx)
}

func (t *turn) rewinds() (count int) {
	for _, r := range t.writer.Transcript().Records {
		if r.Event != nil && r.Event.Kind == transcript.Rewind {
			count++
		}
	}
	return count
}

// finishRestore can be run again from any point. It needs nothing from the guest.
func (t *turn) finishRestore(ctx context.Context) error {
	defer t.showWait("Restore the checkpoint")()
	r := *t.state.Restoring
	t.shell.Close()
	if err := t.guest.Restore(ctx, t.checkpointKey(r.Step)); err != nil {
		if ctx.Err() == nil {
			t.state.Restoring = nil
		}
		return errors.Join(err, t.save())
	}
	if r.Rewind {
		if err := t.recordRewind(r); err != nil {
			return err
		}
	}
	t.state.Restoring, t.state.OldLines, t.state.Rebooted, t.trouble = nil, true, false, nil
	if err := t.save(); err != nil {
		return err
	}
	return t.dropOldLines(ctx, briefWait)
}

func (t *turn) recordRewind(r restoring) error {
	if r.Rewinds == 0 || t.rewinds() < r.Rewinds {
		if err := t.writer.Event(transcript.Event{Kind: transcript.Rewind, Step: r.Step}); err != nil {
			return err
		}
	}
	return t.writer.Event(transcript.Event{Kind: transcript.Begin, Step: r.Step})
}

// Revive runs the guest again if it is stopped or has gone down. In the second
// case it offers the current step's checkpoint, and otherwise boots from the disk.
func (a *Attempt) Revive(ctx context.Context, v Voice, confirm func(question string) bool) error {
	return a.take(ctx, v, func(t *turn) error {
		state := a.guest.State()
		if t.state.Restoring != nil {
			return t.settle(ctx, false)
		} else if state == provision.Running {
			return nil
		}
		step, number := t.current()
		if state != provision.Stopped && step != nil && t.hasCheckpoint(step) {
			t.sayf("The guest went down without being saved. The transcript is whole up to the last command. "+
				"The guest can go back to the start of step %d, or boot from its disk, which may have lost recent work.", number)
			if confirm(fmt.Sprintf("Go back to the start of step %d?", number)) {
				return t.restore(ctx, step, true)
			} else if ctx.Err() != nil {
				return ctx.Err()
			}
		}
		rebooted, err := a.guest.Resume(ctx)
		if err != nil {
			return err
		}
		if rebooted {
			t.sayf("The guest has booted from its disk: files are there, but shell variables and background jobs are not.")
		}
		return t.settle(ctx, false)
	})
}
