//go:build linux

// Package script runs a lab's actions in bash: in shells that last for the
// whole lab, and as jobs that start from such a shell's state.
package script

import (
	"context"
	_ "embed"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"example.com/lab/guest-images/agent/proc"
	"example.com/lab/guest-images/agent/wire"
)

var (
	//go:embed driver.bash
	driverScript []byte
	//go:embed eval.bash
	evalScript []byte
	//go:embed job.bash
	jobScript []byte
)

const driverFile = "driver.bash"

// Shells is all of the scripted shells and jobs. It is safe for concurrent use.
type Shells struct {
	reaper *proc.Reaper
	dir    string
	null   *os.File
	files  atomic.Int64

	mu     sync.Mutex
	shells map[string]*shell
	jobs   map[string]*job
}

// New returns Shells that keep their files in dir, which the account can enter.
func New(reaper *proc.Reaper, dir string) (*Shells, error) {
	s := &Shells{reaper: reaper, dir: dir, shells: map[string]*shell{}, jobs: map[string]*job{}}
	for name, content := range map[string][]byte{driverFile: driverScript, "eval.bash": evalScript} {
		if err := reaper.WriteFile(s.path(name), content); err != nil {
			return nil, err
		}
	}
	var err error
	s.null, err = os.OpenFile(os.DevNull, os.O_RDWR, 0)
	return s, err
}

func (s *Shells) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Shells) newPath(kind string) string {
	return s.path(kind + strconv.FormatInt(s.files.Add(1), 10))
}

// inherit prepares a new bash to carry on from a saved state. It writes the
// file to source at path, and returns the environment to start with: none if
// there is a state, so that a variable that was unset stays so.
func (s *Shells) inherit(saved, path string) (file string, env []string, err error) {
	state := loadable(saved)
	if state == nil {
		env = s.reaper.Env()
	}
	return path, env, s.reaper.WriteFile(path, state)
}

// State returns bash text that recreates the named shell's directory,
// variables, functions and aliases.
func (s *Shells) State(name string) ([]byte, error) {
	_, sh, release, err := s.take(context.Background(), name)
	if err != nil {
		return nil, err
	}
	defer release()
	return loadable(sh.save()), nil
}

// Driver is the path of the file that defines __lab_save, for other shells to source.
func (s *Shells) Driver() string { return s.path(driverFile) }

// MergeState adds to the named shell the state that another bash saved in a file.
func (s *Shells) MergeState(name, saved string) (wire.Reply, error) {
	ctx, sh, release, err := s.take(context.Background(), name)
	if err != nil {
		return wire.Reply{}, err
	}
	defer release()
	return sh.mergeState(ctx, saved, 0)
}

// take gives the caller the named shell until it calls release. A command that
// is running there is ended: a shell has one user, who has evidently gone.
func (s *Shells) take(ctx context.Context, name string) (_ context.Context, _ *shell, release func(), _ error) {
	s.mu.Lock()
	sh := s.shells[name]
	if sh == nil {
		sh = &shell{Shells: s, state: s.newPath("state"), abort: func() {}}
		if err := s.reaper.WriteFile(sh.state, nil); err != nil {
			s.mu.Unlock()
			return nil, nil, nil, err
		}
		s.shells[name] = sh
	}
	ctx, cancel := context.WithCancel(ctx)
	sh.abort()
	sh.abort = cancel
	s.mu.Unlock()
	sh.inUse.Lock()
	return ctx, sh, func() {
		cancel()
		sh.inUse.Unlock()
	}, nil
}

// Run runs a command and waits for it.
func (s *Shells) Run(req wire.Request) (wire.Reply, error) {
	ctx, sh, release, err := s.take(context.Background(), req.Shell)
	if err != nil {
		return wire.Reply{}, err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, req.Timeout)
	defer cancel()
	if !req.TTY {
		return sh.run(ctx, req.Text, req.Home)
	}
	if req.Home {
		if _, err := sh.run(ctx, "", true); err != nil {
			return wire.Reply{}, err
		}
	}
	return sh.runOnTerminal(ctx, req)
}

// Start starts a job, in place of any other of that name.
func (s *Shells) Start(req wire.Request) (wire.Reply, error) {
	_, sh, release, err := s.take(context.Background(), req.Shell)
	if err != nil {
		return wire.Reply{}, err
	}
	defer release()
	old := s.job(req.Job, true)
	if old != nil {
		old.stop(s.reaper)
	}
	j, err := s.startJob(sh.save(), req, "")
	if err != nil {
		return wire.Reply{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.jobs[req.Job] = j
	return wire.Reply{Output: wire.Output{Merged: req.TTY}, Ended: wire.Started}, nil
}

func (s *Shells) job(name string, forget bool) *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.jobs[name]
	if forget {
		delete(s.jobs, name)
	}
	return j
}

// Job looks at a job or stops it, as req.Op says. One that is not there counts as
// having ended in silence: `when` skipped it, or a person did that step by hand.
func (s *Shells) Job(req wire.Request) wire.Reply {
	j := s.job(req.Job, req.Op == wire.Stop)
	switch {
	case j == nil:
		return wire.Reply{Ended: wire.Exited}
	case req.Op == wire.Stop:
		return j.stop(s.reaper)
	}
	return j.look()
}

// Reset ends every shell and job and all that they started.
func (s *Shells) Reset() {
	s.mu.Lock()
	shells, jobs := s.shells, s.jobs
	s.shells, s.jobs = map[string]*shell{}, map[string]*job{}
	for _, sh := range shells {
		sh.abort()
	}
	s.mu.Unlock()
	for _, sh := range shells {
		sh.inUse.Lock()
		if sh.bash != nil {
			sh.bash.Signal(unix.SIGKILL) // an interactive bash disregards SIGTERM
		}
		sh.close()
		sh.inUse.Unlock()
	}
	s.reaper.EndAll()
	for _, j := range jobs {
		j.removeFiles()
	}
}
