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

// A turn is one process's time with the attempt to itself.
type turn struct {
	*Attempt
	voice  Voice
	state  state
	writer *transcript.Writer
	// trouble is why the guest could not be asked for something in this turn, if so.
	trouble error
}

// lockPause is the time between tries at a lock.
const lockPause = 20 * time.Millisecond

func (a *Attempt) lock(ctx context.Context, v Voice) (unlock func(), err error) {
	defer afterQuiet(func() { v.say("Waiting for another lab command of this attempt.") })()
	lock := flock.New(a.path(lockFile))
	_, err = lock.TryLockContext(ctx, lockPause)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNone
	}
	return func() { lock.Close() }, err
}

// hold runs do with the attempt locked.
func (a *Attempt) hold(ctx context.Context, v Voice, do func(*turn) error) error {
	unlock, err := a.lock(ctx, v)
	if err != nil {
		return err
	}
	defer unlock()
	t := &turn{Attempt: a, voice: v}
	t.state, err = a.readState()
	if err != nil {
		return err
	}
	err = do(t)
	if t.writer != nil {
		err = errors.Join(err, t.writer.Close())
	}
	return err
}

// take is hold with the transcript open.
func (a *Attempt) take(ctx context.Context, v Voice, do func(*turn) error) error {
	return a.hold(ctx, v, func(t *turn) error {
		if err := t.openTranscript(); err != nil {
			return err
		}
		return do(t)
	})
}

// urge asks any check that is under way to give up the lock, until withdraw is called.
func (a *Attempt) urge(ctx context.Context) (withdraw func()) {
	urgent := flock.New(a.path(urgentFile))
	_, _ = urgent.TryRLockContext(ctx, lockPause) // without it, the command waits its turn
	return func() { urgent.Close() }
}

func (a *Attempt) urged() bool {
	urgent := flock.New(a.path(urgentFile))
	defer urgent.Close()
	free, err := urgent.TryLock()
	return err == nil && !free
}

func (t *turn) player() *runner.Player { return runner.NewPlayer(t.Lab, t.grader, t.shell, t.writer) }

// events returns the ids of the steps that have an event of that kind which still counts.
func (t *turn) events(kind transcript.EventKind) map[string]bool {
	steps := map[string]bool{}
	for _, r := range t.writer.Transcript().Counted() {
		if r.Event != nil && r.Event.Kind == kind {
			steps[r.Event.Step] = true
		}
	}
	return steps
}

// current returns the first step that is not done, and its number. After the last it returns nil.
func (t *turn) current() (*labs.Step, int) {
	done := t.events(transcript.Done)
	for i := range t.Lab.Steps {
		if step := &t.Lab.Steps[i]; !done[step.ID] {
			return step, i + 1
		}
	}
	return nil, len(t.Lab.Steps) + 1
}
