//go:build linux

package provision

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

// A queue is a costly piece of work at which a user's commands take turns. Done all at once,
// each is so slow that its guest falls behind with its own upkeep, and none is ever finished.
type queue struct {
	name    string
	waiting string // what a command says meanwhile
}

// An install takes minutes, so it has a queue of its own and keeps no learner waiting.
var (
	installQueue = queue{"installing", "Wait for another command to finish its install"}
	startQueue   = queue{"starting", "Wait for another command to start or save its guest"}
)

// coresPerGuest is how many processors a busy guest can use well.
const coresPerGuest = 2

// places names the locks of those whose turn it is.
func (q queue) places() []string {
	var names []string
	for i := range max(1, runtime.NumCPU()/coresPerGuest) {
		names = append(names, fmt.Sprint(q.name, "-", i))
	}
	return names
}

// inTurn runs do once there are processors for it.
func (h *Host) inTurn(ctx context.Context, q queue, do func() error) error {
	lock, err := h.waitForAny(ctx, q.places(), q.waiting)
	if err != nil {
		return err
	}
	defer lock.Close()
	return do()
}

// waitFor takes a lock that may be held for long, saying so if it has to wait.
func (h *Host) waitFor(ctx context.Context, name, waiting string) (*flock.Flock, error) {
	return h.waitForAny(ctx, []string{name}, waiting)
}

// waitForAny is waitFor for whichever of several locks is free first.
func (h *Host) waitForAny(ctx context.Context, names []string, waiting string) (*flock.Flock, error) {
	if err := h.makeDirs(); err != nil {
		return nil, err
	}
	lock, err := h.tryLocks(names)
	if lock != nil || err != nil {
		return lock, err
	}
	err = h.Log.Stage(waiting, 0, func() error {
		for lock == nil && err == nil {
			if !pause(ctx, 25*time.Millisecond) {
				return context.Cause(ctx)
			}
			lock, err = h.tryLocks(names)
		}
		return err
	})
	return lock, err
}

// tryLocks takes the first of the locks that is free. It returns nil if none is.
func (h *Host) tryLocks(names []string) (*flock.Flock, error) {
	for _, name := range names {
		lock := h.lock(name)
		if got, err := lock.TryLock(); err != nil {
			return nil, err
		} else if got {
			return lock, nil
		}
	}
	return nil, nil
}
