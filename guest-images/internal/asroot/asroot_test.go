//go:build linux

package asroot

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/progress"
)

func TestAStepReportsItsStatusAndOutput(t *testing.T) {
	log := progress.New(io.Discard)
	if err := Run(t.Context(), log, "/", "cat"); err != nil {
		t.Errorf("a step that reads its input: %v", err)
	}
	err := Run(t.Context(), log, "/", "sh", "-c", "echo uid $(id -u); exit 7")
	if err == nil || !strings.Contains(err.Error(), "exit status 7") || !strings.Contains(err.Error(), "uid 0") {
		t.Errorf("got %v, want status 7 from uid 0", err)
	}
}

func TestACancelledStepLeavesNoProcess(t *testing.T) {
	dir := t.TempDir()
	fifo := filepath.Join(dir, "held")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	opened := make(chan *os.File, 1)
	go func() {
		held, _ := os.Open(fifo) // returns once the step has opened the other end
		opened <- held
		cancel()
	}()
	log := progress.New(io.Discard)
	err := Run(ctx, log, dir, "sh", "-c", "trap '' TERM; setsid sleep 300 >held & wait")
	if err == nil || ctx.Err() == nil {
		t.Fatalf("the step ended by itself: %v", err)
	}
	held := <-opened
	defer held.Close()
	// With a writer left, this would say that there is nothing to read yet.
	fd := int(held.Fd())
	if err := syscall.SetNonblock(fd, true); err != nil {
		t.Fatal(err)
	}
	if _, err := syscall.Read(fd, make([]byte, 1)); errors.Is(err, syscall.EAGAIN) {
		t.Error("a process of the step is still there")
	} else if err != nil {
		t.Fatal(err)
	}
}

func usePrefix(t *testing.T, command ...string) {
	original := prefix
	prefix = func() []string { return command }
	t.Cleanup(func() { prefix = original })
}

// useSudo puts a script in the place of sudo, and has build steps need it.
func useSudo(t *testing.T, script string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "sudo"), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	usePrefix(t, "sudo")
}

func checkFails(t *testing.T, want string) {
	t.Helper()
	err := Check(t.Context(), progress.New(io.Discard))
	if err == nil || !strings.Contains(err.Error()+fault.Hint(err), want) {
		t.Errorf("got %v (%s), want %q", err, fault.Hint(err), want)
	}
}

func TestCheckFindsARootThatCannotMount(t *testing.T) {
	usePrefix(t, "unshare", "--user") // powerless there, as it is under that profile
	checkFails(t, "unshare-userns-restrict")
}

func TestCheckAsksSudo(t *testing.T) {
	useSudo(t, "echo zain is not in the sudoers file >&2; exit 1")
	checkFails(t, "not in the sudoers file`lab doctor`")
}

func TestSudosPromptStaysOnTheScreen(t *testing.T) {
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	t.Setenv("TERM", "xterm")
	t.Setenv("TERMINAL", terminal.Name())
	useSudo(t, `[ "$1" = --validate ] && { printf 'password: '; sleep 2.5; echo typed; } >"$TERMINAL"`)
	log := progress.New(terminal)
	if err := log.Stage("Install", 0, func() error { return unlockSudo(t.Context(), log) }); err != nil {
		t.Fatal(err)
	}
	if err := terminal.Close(); err != nil {
		t.Fatal(err)
	}
	shown, _ := io.ReadAll(screen) // a terminal ends with an error
	if !strings.Contains(string(shown), "\r\x1b[Kpassword: typed\r\n") {
		t.Errorf("the prompt did not have a line to itself: %q", shown)
	}
}
