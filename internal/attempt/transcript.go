//go:build linux

package attempt

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/transcript"
)

// A finishedError ends a txn that has finished the attempt unasked: a `lab finish` was killed, or time was up.
type finishedError struct{ outcome Outcome }

func (finishedError) Error() string {
	return "the attempt had been finished, and has now been put away"
}

func (finishedError) Unwrap() error { return fault.Input(ErrNone) }

// openTranscript gives the txn its writer.
func (t *txn) openTranscript() error {
	w, err := transcript.Append(t.state.Transcript)
	if err != nil {
		return t.withoutTranscript(err)
	}
	header := w.Transcript().Header
	if !t.owns(header) {
		w.Close()
		return misplaced(fmt.Errorf("%s now holds another", t.state.Transcript))
	}
	t.writer = w
	if t.state.ID == "" {
		t.state.ID = header.ID
		return t.save()
	}
	return nil
}

// withoutTranscript ends a txn whose transcript takes no more records, for that reason.
func (t *txn) withoutTranscript(reason error) error {
	recorded, err := transcript.ReadFile(t.state.Transcript)
	if err != nil || !t.owns(recorded.Header) || recorded.End == nil || recorded.End.Outcome != transcript.Finished {
		return misplaced(reason)
	}
	outcome, err := t.gradeAndTearDown(recorded)
	if err != nil {
		return err
	}
	return finishedError{outcome}
}

func misplaced(err error) error {
	return fault.WithHint(fault.Inputf("the attempt's transcript: %w", err),
		"if you have moved it, `lab start --transcript FILE` says where to; `lab teardown --force` gives the "+
			"attempt up")
}

// owns reports whether a transcript is this attempt's.
func (t *txn) owns(h transcript.Header) bool {
	if t.state.ID != "" {
		return h.ID == t.state.ID
	}
	return h.Mode == transcript.Person && h.Lab == t.Lab.ID && h.Learner == t.Learner
}

// FindTranscript tells the attempt where its transcript has been moved to. One that is still
// in its place stays in use.
func (a *Attempt) FindTranscript(ctx context.Context, caller Caller, path string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	return a.withLock(ctx, caller, func(t *txn) error {
		err := t.openTranscript()
		if err == nil && path != t.state.Transcript {
			t.sayf(sayTranscriptInPlace)
		}
		if err == nil || errors.Is(err, ErrNone) || path == t.state.Transcript {
			return err
		}
		moved, err := transcript.ReadFile(path)
		if err != nil {
			return misplaced(err)
		}
		if !t.owns(moved.Header) {
			return misplaced(fmt.Errorf("%s is that of another attempt", path))
		}
		t.state.Transcript = path
		t.state.Records = min(t.state.Records, len(moved.Records)) // it may be an older copy
		return t.save()
	})
}
