// Package filelock takes the locks by which commands keep out of each other's way.
package filelock

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"example.com/lab/internal/progress"
	"example.com/lab/internal/wait"
)

const retryAfter = 25 * time.Millisecond

// Try locks the first of the files that is free, making it and its folder if need be. It returns nil if none is free.
func Try(paths ...string) (*flock.Flock, error) {
	for _, path := range paths {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return nil, err
		}
		lock := flock.New(path)
		got, err := lock.TryLock()
		if err != nil {
			return nil, err
		}
		if got {
			return lock, nil
		}
	}
	return nil, nil
}

// Wait locks whichever of the files is free first. If it has to wait, log shows a stage with that name meanwhile.
func Wait(ctx context.Context, log *progress.Log, stage string, paths ...string) (*flock.Flock, error) {
	lock, err := Try(paths...)
	if lock != nil || err != nil {
		return lock, err
	}
	err = log.Stage(stage, 0, func() error {
		for lock == nil && err == nil {
			if err := wait.Sleep(ctx, retryAfter); err != nil {
				return err
			}
			lock, err = Try(paths...)
		}
		return err
	})
	return lock, err
}
