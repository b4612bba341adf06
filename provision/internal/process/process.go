//go:build linux

// Package process starts, finds, times and ends the host's processes that belong to a guest. They outlive
// the command that starts them, and are known by pid files in the guest's run folder.
package process

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
	"example.com/lab/internal/wait"
)

// startLimit is how long one may take to be ready.
const startLimit = 3 * time.Minute

// Start starts one, and waits until it is ready. What it prints goes to log, a new file in the run folder.
func Start(
	ctx context.Context, what string, cmd *exec.Cmd, log string, ready func(context.Context) error,
) error {
	output, err := os.Create(log)
	if err != nil {
		return err
	}
	defer output.Close()
	cmd.Stdout, cmd.Stderr = output, output
	folder, err := lockAgainstCleaning(filepath.Dir(log))
	if err != nil {
		return err
	}
	defer folder.Close()
	cmd.ExtraFiles = []*os.File{folder} // the lock then lasts as long as the process
	if err := cmd.Start(); err != nil {
		return fault.WithHint(fmt.Errorf("start %s: %w", what, err), "`lab doctor` checks this host")
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	poll := wait.Poll{What: "start " + what, Limit: startLimit, Gap: 5 * time.Millisecond}
	err = poll.Until(ctx, func(ctx context.Context) error {
		select {
		case err := <-exited:
			said, _ := os.ReadFile(log) // what there is of it
			return wait.Permanent(fmt.Errorf("it ended: %w%s", cmp.Or(err, ErrExited), program.Tail(string(said))))
		default:
			return ready(ctx)
		}
	})
	if err != nil {
		_ = cmd.Process.Kill() // it may not have written its pid file yet; it may be gone
	}
	return err
}

// ErrExited is wrapped by Start's error for a process that ended well.
var ErrExited = errors.New("exit status 0")

// lockAgainstCleaning keeps systemd-tmpfiles out of a folder for as long as the file is open.
// It would otherwise delete the pid files of a guest that has been idle for ten days.
func lockAgainstCleaning(dir string) (*os.File, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_SH); err != nil {
		folder.Close()
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return folder, nil
}

// LivePid returns the process that a pid file names, or 0 unless it lives and was started
// for the folder dir. The id alone may have passed to someone else's process.
func LivePid(pidFile, dir string) int {
	text, err := os.ReadFile(pidFile)
	if err != nil {
		return 0
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || !HasArgument(pid, dir+"/") {
		return 0
	}
	return pid
}

// HasArgument reports whether a process lives and has text on its command line.
func HasArgument(pid int, text string) bool {
	cmdline, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return err == nil && bytes.Contains(cmdline, []byte(text))
}

// EndLimit is how long a process may take to end.
const EndLimit = 30 * time.Second

// Kill ends a process, if pid is not 0. If the signal is refused, the error is fs.ErrPermission.
func Kill(pid int) error {
	if pid == 0 {
		return nil
	}
	_ = syscall.Kill(-pid, syscall.SIGKILL) // the group that holds its helpers, if it leads one
	err := syscall.Kill(pid, syscall.SIGKILL)
	if errors.Is(err, fs.ErrPermission) {
		return refusedSignal(pid, err)
	}
	return AwaitEnd(context.Background(), pid)
}

// AwaitEnd waits for as long as EndLimit.
func AwaitEnd(ctx context.Context, pid int) error {
	ended := func(context.Context) error { return CheckEnded(pid) }
	poll := wait.Poll{What: fmt.Sprint("end process ", pid), Limit: EndLimit, Gap: 2 * time.Millisecond}
	return poll.Until(ctx, ended)
}

func refusedSignal(pid int, err error) error {
	label, _ := os.ReadFile("/proc/self/attr/current") // there is none without AppArmor or SELinux
	if name := strings.Trim(string(label), "\x00\n"); name != "" {
		err = fmt.Errorf("%w to this command, whose security label is %q", err, name)
	}
	return fault.WithHint(fmt.Errorf("end process %d: %w", pid, err),
		"run the command again in an ordinary terminal, outside any editor or sandbox")
}

// CheckEnded is nil once a process's last thread has gone. Only then are its ports and disk locks free.
func CheckEnded(pid int) error {
	tasks, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid)) // it has none if it has gone
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil || len(tasks) <= 1 && bytes.Contains(stat, []byte(") Z ")) {
		return nil
	}
	return errors.New("it is still there")
}

// Suspended reports whether a signal has stopped the process.
func Suspended(pid int) bool {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return false
	}
	stat, err := proc.Stat()
	return err == nil && stat.State == "T"
}

// Find returns a process that has text on its command line, or 0 if none is seen.
func Find(text string) int {
	all, _ := procfs.AllProcs() // without them, none is seen
	for _, proc := range all {
		if HasArgument(proc.PID, text) {
			return proc.PID
		}
	}
	return 0
}
