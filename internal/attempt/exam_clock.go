//go:build linux

package attempt

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/wait"
)

// clockTick is how often an exam's clock is read. A timer would stand still while the host sleeps.
const clockTick = 200 * time.Millisecond

// examIsOver reports whether the time is up, or the learner has finished. Only the probes are then left.
func (s state) examIsOver() bool { return !s.ExamEnds.IsZero() && !time.Now().Before(s.ExamEnds) }

// timeLeft is in whole minutes, rounded up. It is empty if there is no limit.
func (s state) timeLeft() string {
	if s.ExamEnds.IsZero() {
		return ""
	}
	minutes := int(max(time.Until(s.ExamEnds)+time.Minute-1, 0) / time.Minute)
	if minutes < 60 {
		return fmt.Sprintf("%dm", minutes)
	}
	return fmt.Sprintf("%dh%02dm", minutes/60, minutes%60)
}

// watchClock calls look with the state until that returns false, or ctx ends.
func (a *Attempt) watchClock(ctx context.Context, look func(state) (again bool)) {
	for wait.Sleep(ctx, clockTick) == nil {
		if s, err := a.readState(); err == nil && !look(s) {
			return
		}
	}
}

// cutAtTheEnd takes the shell away when an exam is over. The session then finds out why.
func (c *connection) cutAtTheEnd(ctx context.Context) {
	c.watchClock(ctx, func(s state) bool {
		if !s.examIsOver() {
			return true
		}
		c.timeIsUp = true
		c.terminal.Close()
		return false
	})
}

// showClock keeps the time in the next prompt right.
func (c *connection) showClock(ctx context.Context) {
	shown := ""
	c.watchClock(ctx, func(s state) bool {
		if left := s.timeLeft(); left != shown && !s.examIsOver() {
			shown = left
			_ = c.withTranscript(ctx, nobody, func(t *txn) error { // the next minute tries again
				return t.shell.Within(ctx, briefWait, t.setPrompt)
			})
		}
		return true
	})
}

var errExamOver = fault.WithHint(fault.Input(errors.New("the exam in this guest is over")), "`lab finish` ends it")

// clockIn returns a handle that can do no more than read the state of the attempt in a guest's folder.
func clockIn(guestDir string) *Attempt { return &Attempt{dir: filepath.Join(guestDir, folder)} }

// WhileTimeLasts runs some unrecorded work in the guest with that folder, and ends it when an exam there does.
func WhileTimeLasts(ctx context.Context, guestDir string, work func(context.Context) error) error {
	clock := clockIn(guestDir)
	s, err := clock.readState()
	switch {
	case err != nil || s.ExamEnds.IsZero():
		return work(ctx)
	case s.examIsOver():
		return errExamOver
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go clock.watchClock(ctx, func(s state) bool {
		if s.examIsOver() {
			cancel(errExamOver)
		}
		return true
	})
	err = work(ctx)
	if errors.Is(context.Cause(ctx), errExamOver) {
		return errExamOver
	}
	return err
}

// CheckNoClock refuses a way into the guest with that folder which would outlast an exam's time limit.
func CheckNoClock(guestDir string) error {
	if s, err := clockIn(guestDir).readState(); err != nil || s.ExamEnds.IsZero() {
		return nil
	}
	return fault.WithHint(fault.Inputf("this guest holds an exam with a time limit"),
		"`lab start` in another window gives you a second shell")
}
