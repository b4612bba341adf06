//go:build linux

// Package attempt is a learner's way through a lab: the recorded shell, and
// the commands that check a step and move between steps.
//
// No process owns an attempt. Each terminal and each command takes a lock, reads
// where things stand from the transcript, does its work and lets go, so any of
// them can be killed at any moment.
package attempt

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/progress"
	"example.com/lab/internal/runner"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
	"example.com/lab/provision"
)

// A Guest is the machine that an attempt is made in.
type Guest interface {
	shell.Guest
	// Dir is a private folder that goes when the guest does.
	Dir() string
	State() provision.State
	// Busy reports whether another process is saving or restoring the guest.
	Busy() bool
	Checkpoint(context.Context, provision.CheckpointSpec) error
	HasCheckpoint(key string) bool
	Restore(ctx context.Context, key string) error
	Stop(context.Context) error
	Resume(context.Context) (rebooted bool, err error)
	Teardown() error
}

// The attempt's folder in the guest's, and the files in it.
const (
	folder     = "attempt"
	stateFile  = "state.json"
	labFile    = "lab.yaml"
	lockFile   = "lock"
	urgentFile = "urgent" // locked by each rewind or stop that is waiting for lockFile
)

// ErrNone means that the guest holds no attempt: it has ended, or never got past setup.
var ErrNone = errors.New("no attempt is under way")

// An Attempt is one process's handle on an attempt.
type Attempt struct {
	Lab     *labs.Lab
	Learner string

	grader *grader.Grader
	guest  Guest
	shell  *shell.Client
	log    *progress.Log
	dir    string
	saving atomic.Bool // this process is making a checkpoint
}

func newHandle(guest Guest, log *progress.Log) *Attempt {
	return &Attempt{guest: guest, shell: shell.For(guest), log: log, dir: filepath.Join(guest.Dir(), folder)}
}

func (a *Attempt) path(name string) string { return filepath.Join(a.dir, name) }

// Begin runs the lab's setup in a clean guest and enters the first step. It
// takes over w, a new transcript. The attempt keeps its own copy of the lab.
func Begin(
	ctx context.Context, guest Guest, log *progress.Log, g *grader.Grader, w *transcript.Writer, caller Caller,
) (_ *Attempt, err error) {
	defer func() { err = errors.Join(err, w.Close()) }()
	header := w.Transcript().Header
	a := newHandle(guest, log)
	a.Lab = g.Lab()
	a.grader = g
	a.Learner = header.Learner
	if err := os.RemoveAll(a.dir); err != nil {
		return nil, err
	}
	if err := os.Mkdir(a.dir, 0o700); err != nil {
		return nil, err
	}
	unlock, err := a.lock(ctx, caller)
	if err != nil {
		return nil, err
	}
	defer unlock()
	t := &txn{Attempt: a, caller: caller, writer: w}
	t.state = state{ID: header.ID, Lab: a.path(labFile), Learner: a.Learner}
	t.state.Transcript, err = filepath.Abs(w.Path())
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(t.state.Lab, []byte(a.Lab.Source()), 0o600); err != nil {
		return nil, err
	}
	err = t.player().Setup(ctx)
	if err == nil {
		t.startClock()
		err = t.enter(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, runner.Abandon(ctx, w, err))
	}
	return a, t.save()
}

// begun reports whether the guest with that folder holds an attempt that got past its setup.
func begun(guestDir string) bool {
	_, err := os.Stat(filepath.Join(guestDir, folder, stateFile))
	return err == nil
}

// Open returns the attempt in a guest, or ErrNone.
func Open(ctx context.Context, guest Guest, log *progress.Log, caller Caller) (*Attempt, error) {
	a := newHandle(guest, log)
	s, err := a.readState()
	if errors.Is(err, ErrNone) { // unless another command is beginning it now
		err = a.withLock(ctx, caller, func(t *txn) error {
			s = t.state
			return nil
		})
	}
	if err != nil {
		return nil, err
	}
	a.Learner = s.Learner
	a.Lab, err = a.loadLab(s)
	if err != nil {
		return nil, err
	}
	a.grader, err = grader.Compile(a.Lab)
	return a, err
}

// loadLab returns the lab as it was when the attempt began.
func (a *Attempt) loadLab(s state) (*labs.Lab, error) {
	if filepath.Base(s.Lab) != labFile {
		return labs.FirstRelease(s.Lab)
	}
	return labs.Load(a.path(labFile))
}

// Close drops this process's connections. The attempt goes on.
func (a *Attempt) Close() error { return a.shell.Close() }

// quietTime is how long a wait goes unmentioned.
const quietTime = 2 * time.Second

// showAfter calls show unless cancel is called within the delay. Once cancel returns, show is not running.
func showAfter(delay time.Duration, show func()) (cancel func()) {
	shown := make(chan struct{})
	timer := time.AfterFunc(delay, func() {
		defer close(shown)
		show()
	})
	return func() {
		if !timer.Stop() {
			<-shown
		}
	}
}

// showWait shows what is being waited for, if that takes more than a moment, until end is called.
func (a *Attempt) showWait(what string) (end func()) {
	erase := func(string) {}
	cancel := showAfter(quietTime, func() { erase = a.log.Start(what, 0) })
	return func() {
		cancel()
		erase("")
	}
}
