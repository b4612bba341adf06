//go:build linux

package attempt

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/gofrs/flock"

	"example.com/lab/internal/runner"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// A txn is one process's work on the attempt, from taking its lock to releasing it.
type txn struct {
	*Attempt
	caller Caller
	state  state
	writer *transcript.Writer
	// guestErr is why the guest could not be asked for something in this txn, if so.
	guestErr error
	// stalled means that a wait has ended with the cluster at work, but getting no further.
	stalled      bool
	saidChecking bool
}

// lockPause is the time between tries at a lock.
const lockPause = 20 * time.Millisecond

func (a *Attempt) lock(ctx context.Context, caller Caller) (unlock func(), err error) {
	defer showAfter(quietTime, func() { caller.say(sayWaitingForLock) })()
	lock := flock.New(a.path(lockFile))
	_, err = lock.TryLockContext(ctx, lockPause)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNone
	}
	return func() { lock.Close() }, err
}

// withLock runs do with the attempt locked.
func (a *Attempt) withLock(ctx context.Context, caller Caller, do func(*txn) error) error {
	unlock, err := a.lock(ctx, caller)
	if err != nil {
		return err
	}
	defer unlock()
	t := &txn{Attempt: a, caller: caller}
	t.state, err = a.readState()
	if err != nil {
		return err
	}
	err = do(t)
	if t.writer != nil {
		closeErr := t.writer.Close()
		err = errors.Join(err, closeErr)
	}
	return err
}

// withTranscript is withLock with the transcript open.
func (a *Attempt) withTranscript(ctx context.Context, caller Caller, do func(*txn) error) error {
	return a.withLock(ctx, caller, func(t *txn) error {
		if err := t.openTranscript(); err != nil {
			return err
		}
		return do(t)
	})
}

// interruptChecks asks any check that is under way to give up the lock, until withdraw is called.
func (a *Attempt) interruptChecks(ctx context.Context) (withdraw func()) {
	urgent := flock.New(a.path(urgentFile))
	_, _ = urgent.TryRLockContext(ctx, lockPause) // without it, the command waits for the check
	return func() { urgent.Close() }
}

// interrupted reports whether a command has called interruptChecks, and is still waiting.
func (a *Attempt) interrupted() bool {
	urgent := flock.New(a.path(urgentFile))
	defer urgent.Close()
	free, err := urgent.TryLock()
	return err == nil && !free
}

func (t *txn) player() *runner.Player { return runner.NewPlayer(t.Lab, t.grader, t.shell, t.writer) }

// events returns the ids of the steps that have an event of that kind which still counts.
func (t *txn) events(kind transcript.EventKind) map[string]bool {
	steps := map[string]bool{}
	for _, r := range t.writer.Transcript().Counted() {
		if r.Event != nil && r.Event.Kind == kind {
			steps[r.Event.Step] = true
		}
	}
	return steps
}

// current returns the first step that is not done, and its number. After the last it returns nil.
// In an exam it is the task on show.
func (t *txn) current() (*labs.Step, int) {
	if t.Lab.Exam != nil {
		return t.onShow()
	}
	done := t.events(transcript.Done)
	for i := range t.Lab.Steps {
		if step := &t.Lab.Steps[i]; !done[step.ID] {
			return step, i + 1
		}
	}
	return nil, len(t.Lab.Steps) + 1
}
