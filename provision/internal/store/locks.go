//go:build linux

package store

import (
	"context"
	"fmt"
	"runtime"

	"github.com/gofrs/flock"

	"example.com/lab/internal/filelock"
)

// LockFile returns a lock between the user's commands, not yet taken.
func (s Store) LockFile(name string) *flock.Flock { return flock.New(s.Path("locks", name)) }

// Locked runs do under the store's own lock, which is only ever held briefly.
func (s Store) Locked(do func() error) error {
	if err := s.MakeDirs(); err != nil {
		return err
	}
	lock := s.LockFile("store")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return do()
}

// A Queue is a costly piece of work at which a user's commands take turns. Done all at once,
// each is so slow that its guest falls behind with its own upkeep, and none is ever finished.
type Queue struct {
	name    string
	Waiting string // what a command says meanwhile
}

// An install takes minutes, so it has a queue of its own and keeps no learner waiting.
var (
	InstallQueue = Queue{"installing", "Wait for another command to finish its install"}
	StartQueue   = Queue{"starting", "Wait for another command to start or save its guest"}
)

// Places is how many guests this host's processors can keep busy: each can use two well.
func Places() int { return max(1, runtime.NumCPU()/2) }

// InTurn runs do once there are processors for it.
func (s Store) InTurn(ctx context.Context, q Queue, do func() error) error {
	var places []string
	for i := range Places() {
		places = append(places, fmt.Sprint(q.name, "-", i))
	}
	lock, err := s.WaitForLock(ctx, q.Waiting, places...)
	if err != nil {
		return err
	}
	defer lock.Close()
	return do()
}

// WaitForLock takes whichever of the named locks is free first, and says so if it has to wait.
func (s Store) WaitForLock(ctx context.Context, waiting string, names ...string) (*flock.Flock, error) {
	if err := s.MakeDirs(); err != nil {
		return nil, err
	}
	var paths []string
	for _, name := range names {
		paths = append(paths, s.LockFile(name).Path())
	}
	return filelock.Wait(ctx, s.Log, waiting, paths...)
}
