//go:build linux

// Package proc starts processes as the lab's user, and finds and ends all that
// they go on to start.
package proc

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Reaper starts and waits for every process below the agent. The agent adopts orphans,
// so neither a double fork nor sudo takes a process out of its reach. There can be only
// one, and nothing else in the program may wait for a child.
type Reaper struct {
	*Account

	mu       sync.Mutex
	children map[int]*Process
}

// A Process is a bash that leads a session of its own.
type Process struct {
	PID    int
	Done   chan struct{} // closed when it has ended
	Status int           // as a shell would give it; set before Done is closed
}

// NewReaper makes this program the reaper of its descendants.
func NewReaper(account *Account) (*Reaper, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("become a subreaper: %w", err)
	}
	r := &Reaper{Account: account, children: map[int]*Process{}}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	go func() {
		for range ended {
			r.reap()
		}
	}()
	return r, nil
}

func (r *Reaper) reap() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 {
			return
		}
		if p := r.children[pid]; p != nil {
			delete(r.children, pid)
			p.Status = Status(status)
			close(p.Done)
		}
	}
}

// Status is the number that a shell would put in $?.
func Status(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}

// Bash starts bash in the home directory, with the given standard files. If
// the first is a terminal, it becomes the controlling one.
func (r *Reaper) Bash(args, env []string, stdin, stdout, stderr *os.File) (*Process, error) {
	bash, err := exec.LookPath("bash")
	if err != nil {
		return nil, err
	}
	_, notTerminal := unix.IoctlGetTermios(int(stdin.Fd()), unix.TCGETS)
	r.mu.Lock()
	defer r.mu.Unlock()
	pid, err := syscall.ForkExec(bash, append([]string{"bash"}, args...), &syscall.ProcAttr{
		Dir:   r.Home,
		Env:   env,
		Files: []uintptr{stdin.Fd(), stdout.Fd(), stderr.Fd()},
		Sys:   &syscall.SysProcAttr{Setsid: true, Setctty: notTerminal == nil, Credential: r.credential},
	})
	if err != nil {
		return nil, fmt.Errorf("start bash: %w", err)
	}
	p := &Process{PID: pid, Done: make(chan struct{})}
	r.children[pid] = p
	return p, nil
}

// Ended reports whether the process has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.Done:
		return true
	default:
		return false
	}
}

// Signal sends sig to the process, if it is still there.
func (p *Process) Signal(sig syscall.Signal) {
	if !p.Ended() {
		_ = unix.Kill(p.PID, sig)
	}
}
