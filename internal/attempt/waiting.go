//go:build linux

package attempt

import (
	"context"
	"strings"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/transcript"
	"example.com/lab/internal/wait"
	"example.com/lab/labs"
)

const (
	// A wait is made of looks at the guest, each of which polls for lookTime, with lookGap between them.
	lookTime = 2500 * time.Millisecond
	lookGap  = 500 * time.Millisecond
	// stallTime is how long the cluster may be at work and get no further, and longestWait how long it may be at work.
	stallTime   = 2 * time.Minute
	longestWait = 15 * time.Minute
)

// A waitState is what decides whether to look at the guest once more.
type waitState struct {
	before, last *grader.Feedback // of the last two looks; before is nil after the first
	outOfTime    bool             // the probe that fails has had its `within`
	stalled      bool
}

// goesOn reports whether the step may pass at another look. A look reads the cluster's signs after its
// probes, so one look alone cannot tell that the probes saw the cluster at rest.
func (w waitState) goesOn() bool {
	now := w.last.Outlook
	switch {
	case now == "" || failsWhateverTheState(w.last):
		return false
	case now == grader.Happening:
		return !w.stalled || !w.outOfTime
	case w.before == nil:
		return w.last.Within > 0 || now == grader.AtRest
	case w.before.Outlook == grader.Happening:
		return true
	case now == w.before.Outlook && now != grader.Unknown:
		return false
	}
	return !w.outOfTime
}

func failsWhateverTheState(f *grader.Feedback) bool {
	for _, item := range f.Items {
		if item.Kind != string(transcript.Verify) && item.Verdict == grader.Fail {
			return true
		}
	}
	return false
}

// A timer runs out after an amount of the guest's running time.
type timer struct {
	clock wait.Clock
	ctx   context.Context
	stop  context.CancelFunc
}

func (t *timer) start(limit time.Duration) {
	if t.stop != nil {
		t.stop()
	}
	t.ctx, t.stop = t.clock(context.Background(), limit)
}

func (t *timer) hasRunOut() bool { return t.ctx.Err() != nil }

// await goes on from a first look for as long as the step may come to pass, and the learner will wait.
func (t *txn) await(ctx context.Context, step *labs.Step, first *grader.Feedback) error {
	willing, cancel := t.whileWilling(ctx)
	defer cancel()
	var within, stall, whole timer
	limits := map[*timer]time.Duration{&within: first.Within, &stall: stallTime, &whole: longestWait}
	for timer, limit := range limits {
		timer.clock = t.shell.WithTimeout
		timer.start(limit)
		defer func() { timer.stop() }()
	}
	began, mostMet, saidWhy := time.Now(), itemsMet(first), false
	w := waitState{last: first}
	for w.goesOn() {
		if w.last.Outlook == grader.Happening && !saidWhy {
			saidWhy = true
			t.sayf(sayWaitingFor, strings.Join(w.last.Happening, "; "))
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
		if met := itemsMet(now); met > mostMet {
			mostMet = met
			within.start(now.Within)
		}
		if now.Progress != w.last.Progress {
			stall.start(stallTime)
		}
		w = waitState{w.last, now, within.hasRunOut(), stall.hasRunOut() || whole.hasRunOut()}
	}
	t.stalled = w.stalled && w.last.Outlook == grader.Happening
	return nil
}

func itemsMet(f *grader.Feedback) (met int) {
	for _, item := range f.Items {
		if item.Verdict == grader.Pass {
			met++
		}
	}
	return met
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
