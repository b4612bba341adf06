//go:build linux

package provision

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

	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
)

// A guest's processes outlive the command that starts them. They are known by pid files in
// the guest's run folder.

// startService starts such a process, and waits until it is ready. Its log is in the run folder.
func startService(
	ctx context.Context, what string, cmd *exec.Cmd, log string, ready func(context.Context) error,
) error {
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
	err = poll(ctx, "start "+what, patience, 5*time.Millisecond, func(ctx context.Context) error {
		select {
		case err := <-exited:
			output, _ := os.ReadFile(log) // what there is of it
			return permanent(fmt.Errorf("it ended: %w%s", cmp.Or(err, errExited), program.Tail(string(output))))
		default:
			return ready(ctx)
		}
	})
	if err != nil {
		_ = cmd.Process.Kill() // it may not have written its pid file yet; it may be gone
	}
	return err
}

var errExited = errors.New("exit status 0")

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

// livePid returns the process that a pid file names, or 0 unless it lives and was started
// for the folder dir. The id alone may have passed to someone else's process.
func livePid(pidFile, dir string) int {
	text, err := os.ReadFile(pidFile)
	if err != nil {
		return 0
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || !hasArgument(pid, dir+"/") {
		return 0
	}
	return pid
}

// hasArgument reports whether a process lives and has text on its command line.
func hasArgument(pid int, text string) bool {
	cmdline, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return err == nil && bytes.Contains(cmdline, []byte(text))
}

// endLimit is how long a process may take to end.
const endLimit = 30 * time.Second

// kill ends a process, if pid is not 0. If the signal is refused, the error is fs.ErrPermission.
func kill(pid int) error {
	if pid == 0 {
		return nil
	}
	_ = syscall.Kill(-pid, syscall.SIGKILL) // the group that holds its helpers, if it leads one
	err := syscall.Kill(pid, syscall.SIGKILL)
	if errors.Is(err, fs.ErrPermission) {
		return refusedSignal(pid, err)
	}
	return awaitEnd(context.Background(), pid)
}

func awaitEnd(ctx context.Context, pid int) error {
	ended := func(context.Context) error { return checkEnded(pid) }
	return poll(ctx, fmt.Sprint("end process ", pid), endLimit, 2*time.Millisecond, ended)
}

func refusedSignal(pid int, err error) error {
	label, _ := os.ReadFile("/proc/self/attr/current") // there is none without AppArmor or SELinux
	if name := strings.Trim(string(label), "\x00\n"); name != "" {
		err = fmt.Errorf("%w to this command, whose security label is %q", err, name)
	}
	return fault.WithHint(fmt.Errorf("end process %d: %w", pid, err),
		"run the command again in an ordinary terminal, outside any editor or sandbox")
}

// checkEnded is nil once a process's last thread has gone. Only then are its ports and disk locks free.
func checkEnded(pid int) error {
	tasks, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid)) // it has none if it has gone
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil || len(tasks) <= 1 && bytes.Contains(stat, []byte(") Z ")) {
		return nil
	}
	return errors.New("it is still there")
}
