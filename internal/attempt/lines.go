//go:build linux

package attempt

import (
	"context"
	"math"
	"time"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/transcript"
)

// collect writes the lines that the guest has and the transcript has not, under the current step.
// It waits for each batch as long as limit. Lines that the guest does not give stay there.
func (t *txn) collect(ctx context.Context, limit time.Duration, flush bool) error {
	if t.state.OldLines {
		if err := t.dropOldLines(ctx, limit); err != nil {
			return err
		}
	}
	id := ""
	if step, _ := t.current(); step != nil {
		id = step.ID
	}
	if t.guestErr != nil {
		return context.Cause(ctx)
	}
	for batch, err := range t.shell.Typed(ctx, t.nextLine(), limit, flush) {
		if err != nil {
			t.guestErr = err
			return context.Cause(ctx)
		}
		if next := t.nextLine(); batch.First != next {
			t.state.Rebooted = t.state.Rebooted || next.Epoch != "" && next.Epoch != batch.First.Epoch
			if err := t.saveCursor(batch.First); err != nil {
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
func (t *txn) nextLine() wire.Cursor {
	next := t.state.Cursor
	records := t.writer.Transcript().Records
	for _, r := range records[min(t.state.Records, len(records)):] {
		if r.Command != nil && r.Command.Role == transcript.Do {
			next.Line++
		}
	}
	return next
}

// dropOldLines passes over the lines that a restored guest still holds from before its checkpoint.
func (t *txn) dropOldLines(ctx context.Context, limit time.Duration) error {
	var next wire.Cursor
	answered := t.tryGuest(ctx, limit, func(ctx context.Context) error {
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
	return t.saveCursor(next)
}

// saveCursor notes that next is the first line that the transcript lacks.
func (t *txn) saveCursor(next wire.Cursor) error {
	t.state.Cursor = next
	t.state.Records = len(t.writer.Transcript().Records)
	return t.save()
}
