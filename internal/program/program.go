//go:build linux

// Package program runs the host's programs so that none outlives its use, and a failure
// says what was run and what it printed.
package program

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/text"
)

// Find returns the path of a program, which may be in an sbin folder that a user's PATH lacks.
func Find(name string) (string, error) {
	for _, candidate := range []string{name, "/usr/sbin/" + name, "/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fault.WithHint(fmt.Errorf("%s is not installed", name), "`lab doctor` says what to install")
}

// Command returns a command whose whole process group ends with ctx.
func Command(ctx context.Context, name string, args ...string) *exec.Cmd {
	path, err := Find(name)
	if err != nil {
		return &exec.Cmd{Path: name, Args: []string{name}, Err: err}
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 20 * time.Second
	return cmd
}

// Output runs cmd and returns its standard output.
func Output(cmd *exec.Cmd) (string, error) {
	if cmd.Err != nil {
		return "", cmd.Err
	}
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s %s: %w%s", filepath.Base(cmd.Path), strings.Join(cmd.Args[1:], " "), err,
			Tail(stdout.String()+stderr.String()))
	}
	return stdout.String(), nil
}

// Run is Output for a command whose output matters only if it fails.
func Run(cmd *exec.Cmd) error {
	_, err := Output(cmd)
	return err
}

// Tail returns the end of a program's output, indented and without control characters,
// to follow an error's first line.
func Tail(output string) string {
	const most = 20
	output = strings.TrimSpace(text.WithoutControls(output))
	if output == "" {
		return ""
	}
	lines := strings.Split(output, "\n")
	return "\n    " + strings.Join(lines[max(0, len(lines)-most):], "\n    ")
}
