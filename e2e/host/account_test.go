//go:build e2e && linux

// Package host tests lab on a host like its users': Debian 13 with systemd, AppArmor, polkit
// and KVM. `make e2e-host` builds that host and runs these tests.
package host

import (
	"os"
	"os/exec"
	"regexp"
	"syscall"
	"testing"
	"time"

	"example.com/lab/internal/shell/shelltest"
)

// An account makes a command that runs a line of shell as someone, at a terminal or not.
type account func(line string, terminal bool) *exec.Cmd

// The test host's accounts, which configure.sh describes. Each line is a login of its own.
var (
	root = inTestHost("root")
	ada  = inTestHost("ada")
	bob  = inTestHost("bob")
)

const adasPassword = "lovelace"

func inTestHost(user string) account {
	return func(line string, terminal bool) *exec.Cmd {
		flag := "-T"
		if terminal {
			flag = "-tt"
		}
		return exec.Command("ssh", "-F", os.Getenv("LAB_HOST_SSH"), flag, user+"@testhost", line)
	}
}

// run is exits for a line that must succeed.
func (a account) run(t *testing.T, line string, patterns ...string) string {
	t.Helper()
	return a.exits(t, 0, line, patterns...)
}

// exits runs a line, whose output must match each of the patterns.
func (a account) exits(t *testing.T, status int, line string, patterns ...string) string {
	t.Helper()
	start := time.Now()
	cmd := a(line, false)
	output, err := cmd.CombinedOutput()
	t.Logf("%5.0fs  %s", time.Since(start).Seconds(), line)
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("%s: %v, want exit status %d:\n%s", line, err, status, output)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).Match(output) {
			t.Errorf("%s: want /%s/ in:\n%s", line, pattern, output)
		}
	}
	return string(output)
}

// change runs one line now, and another that undoes it when the test ends.
func (a account) change(t *testing.T, do, undo string) {
	t.Helper()
	t.Cleanup(func() { a.run(t, undo) })
	a.run(t, do)
}

// A window is a terminal in which a line runs.
type window struct {
	*shelltest.Screen
	cmd *exec.Cmd
}

func (a account) open(t *testing.T, line string) window {
	t.Helper()
	w := window{shelltest.NewScreen(t), a(line, true)}
	w.Patience = 20 * time.Minute
	w.cmd.Env = append(w.cmd.Environ(), "TERM=xterm-256color")
	w.cmd.Stdin, w.cmd.Stdout, w.cmd.Stderr = w.Device, w.Device, w.Device
	w.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := w.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = w.cmd.Process.Kill() // it has usually exited
		_ = w.cmd.Wait()
	})
	return w
}

// start opens a learner's shell, and waits for its prompt.
func (a account) start(t *testing.T, arguments string) window {
	t.Helper()
	w := a.open(t, "lab start "+arguments+" || echo lab start failed")
	w.awaitPrompt(t)
	return w
}

func (w window) awaitPrompt(t *testing.T) {
	t.Helper()
	shown := w.Await(shelltest.Prompt + "|lab start failed")
	if !regexp.MustCompile(shelltest.Prompt).MatchString(shown) {
		t.FailNow()
	}
}

// stop types `lab stop`, which ends the window's command.
func (w window) stop(t *testing.T) {
	t.Helper()
	w.Type("lab stop\r")
	if err := w.cmd.Wait(); err != nil {
		t.Fatal(err)
	}
}
