//go:build linux

package attempt

import (
	"context"
	"strings"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/runner"
	"example.com/lab/internal/wait"
	"example.com/lab/labs"
)

const (
	// A wait is made of looks at the guest, each of which polls for lookTime, with lookGap between them.
	lookTime = 2500 * time.Millisecond
	lookGap  = 500 * time.Millisecond
)

// await goes on from a first look for as long as the step may come to pass, and the learner will wait.
func (t *txn) await(ctx context.Context, step *labs.Step, first *grader.Feedback) error {
	willing, cancel := t.whileWilling(ctx)
	defer cancel()
	w := runner.NewWait(t.shell.WithTimeout, first)
	defer w.Close()
	began, saidWhy := time.Now(), false
	for w.GoesOn() {
		if w.Last.Outlook == grader.Happening && !saidWhy {
			saidWhy = true
			t.sayf(sayWaitingFor, strings.Join(w.Last.Happening, "; "))
		} else if !saidWhy && time.Since(began) > noticeAfter {
			t.sayStillChecking()
		}
		if wait.Sleep(willing, lookGap) != nil {
			return context.Cause(ctx)
		}
		polling, endPolling := context.WithTimeout(willing, lookTime)
		now, err := t.look(ctx, step, polling.Done())
		endPolling()
		if err != nil {
			return err
		}
		w.Note(now)
	}
	t.stalled = w.HasStalled()
	return nil
}

// whileWilling returns a context that ends too when the caller stops waiting.
func (t *txn) whileWilling(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-t.caller.gone:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// sayStillChecking says so once in a command.
func (t *txn) sayStillChecking() {
	if !t.saidChecking {
		t.saidChecking = true
		t.sayf(sayStillChecking)
	}
}
