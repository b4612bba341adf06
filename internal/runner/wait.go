package runner

import (
	"context"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/wait"
)

const (
	// stallTime is how long the cluster may be at work and get no further, and longestWait how long it may be at work.
	stallTime   = 2 * time.Minute
	longestWait = 15 * time.Minute
)

// A Wait decides, from one look at a person's step to the next, whether the step may yet come to pass.
type Wait struct {
	// Last is the latest look, and before the one before it, if any.
	Last   *grader.Feedback
	before *grader.Feedback

	outOfTime bool // the probe that fails had had its `within` by the last look
	stalled   bool
	mostMet   int

	within, stall, whole timer
}

// NewWait begins a wait after its first look. It must be closed.
func NewWait(clock wait.Clock, first *grader.Feedback) *Wait {
	stopped := timer{clock: clock}
	w := &Wait{Last: first, mostMet: itemsMet(first), within: stopped, stall: stopped, whole: stopped}
	w.within.start(first.Within)
	w.stall.start(stallTime)
	w.whole.start(longestWait)
	return w
}

// Close ends the wait's timers.
func (w *Wait) Close() {
	w.within.stop()
	w.stall.stop()
	w.whole.stop()
}

// Note takes in the next look.
func (w *Wait) Note(now *grader.Feedback) {
	if met := itemsMet(now); met > w.mostMet {
		w.mostMet = met
		w.within.start(now.Within)
	}
	if now.Progress != w.Last.Progress {
		w.stall.start(stallTime)
	}
	w.before, w.Last = w.Last, now
	w.outOfTime = w.within.hasRunOut()
	w.stalled = w.stall.hasRunOut() || w.whole.hasRunOut()
}

// HasStalled reports whether the cluster is still at work, and has had as long as it gets.
func (w *Wait) HasStalled() bool { return w.stalled && w.Last.Outlook == grader.Happening }

// HasTimeLeft reports whether a probe fails and has not had all of its `within`, whatever the cluster's signs say.
func (w *Wait) HasTimeLeft() bool { return w.Last.Within > 0 && !w.outOfTime }

// GoesOn reports whether the step may pass at another look. A look reads the cluster's signs after its
// probes, so one look alone cannot tell that the probes saw the cluster at rest.
func (w *Wait) GoesOn() bool {
	now := w.Last.Outlook
	switch {
	case now == "" || FailsWhateverTheState(w.Last):
		return false
	case now == grader.Happening:
		return !w.stalled || !w.outOfTime
	case w.before == nil:
		return w.Last.Within > 0 || now == grader.AtRest
	case w.before.Outlook == grader.Happening:
		return true
	case now == w.before.Outlook && now != grader.Unknown:
		return false
	}
	return !w.outOfTime
}

// FailsWhateverTheState reports whether a step lacks a command or an answer, which no wait will bring.
func FailsWhateverTheState(f *grader.Feedback) bool {
	for _, item := range f.Items {
		if !item.Probed && item.Verdict == grader.Fail {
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

func itemsMet(f *grader.Feedback) (met int) {
	for _, item := range f.Items {
		if item.Verdict == grader.Pass {
			met++
		}
	}
	return met
}
