//go:build (e2e || faults) && linux

package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"example.com/lab/grader"
	"example.com/lab/internal/shell/shelltest"
	"example.com/lab/internal/transcript"
)

// A learner does one lab with the binary in $LAB_BIN, on a real guest.
type learner struct {
	t          *testing.T
	lab, guest string
	transcript string
	terminal   string // its $TERM, if that is not the usual one
}

func newLearner(t *testing.T, lab string) *learner {
	if os.Getenv("LAB_BIN") == "" {
		t.Fatal("LAB_BIN must name the built lab")
	}
	l := &learner{t: t, lab: lab, guest: cmp.Or(os.Getenv("LAB_E2E_GUEST"), "e2e-learner")}
	l.transcript = filepath.Join(t.TempDir(), "transcript.jsonl")
	t.Cleanup(func() { l.host("teardown", "--force") })
	return l
}

func (l *learner) command(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Getenv("LAB_BIN"), slices.Insert(args, 1, "--name", l.guest)...)
	cmd.Env = append(os.Environ(), "TERM="+cmp.Or(l.terminal, "xterm-256color"), "NO_COLOR=")
	return cmd
}

// host runs lab outside the recorded shell.
func (l *learner) host(args ...string) (output string, status int) {
	cmd := l.command(args...)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

// A window is a terminal in which `lab start` runs.
type window struct {
	*shelltest.Screen
	t   *testing.T
	cmd *exec.Cmd
	// ended is done once cmd has exited.
	ended context.Context
}

func (l *learner) open() *window {
	l.t.Helper()
	w := &window{Screen: shelltest.NewScreen(l.t), t: l.t}
	w.cmd = l.command("start", l.lab, "--learner", "e2e", "--transcript", l.transcript)
	w.Patience = 10 * time.Minute // the first may have to install the cluster
	w.cmd.Stdin, w.cmd.Stdout, w.cmd.Stderr = w.Device, w.Device, w.Device
	w.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	if err := w.cmd.Start(); err != nil {
		l.t.Fatal(err)
	}
	ended, end := context.WithCancel(context.Background())
	w.ended = ended
	w.Over = func() bool { return ended.Err() != nil }
	go func() {
		defer end()
		_ = w.cmd.Wait() // exits checks its status
	}()
	l.t.Cleanup(func() {
		_ = w.cmd.Process.Kill() // it has usually exited
		<-ended.Done()
	})
	return w
}

func (l *learner) start() *window {
	l.t.Helper()
	w := l.open()
	w.Await(shelltest.Prompt)
	return w
}

func (w *window) exits(want int) {
	w.t.Helper()
	<-w.ended.Done()
	if w.cmd.ProcessState.ExitCode() != want {
		w.t.Fatalf("lab start ended with %v, want status %d", w.cmd.ProcessState, want)
	}
}

func (l *learner) records() (lines []*transcript.Command) {
	l.t.Helper()
	t, err := transcript.ReadFile(l.transcript)
	if err != nil {
		l.t.Fatal(err)
	}
	for _, r := range t.Records {
		if r.Command != nil && r.Command.Role == transcript.Do {
			lines = append(lines, r.Command)
		}
	}
	return lines
}

// line returns the one record of the command line that starts with prefix.
func (l *learner) line(prefix string) *transcript.Command {
	l.t.Helper()
	lines := slices.DeleteFunc(l.records(), func(c *transcript.Command) bool {
		return !strings.HasPrefix(c.Text, prefix)
	})
	if len(lines) != 1 {
		l.t.Fatalf("%d records of %s", len(lines), prefix)
	}
	return lines[0]
}

// grade returns what `lab grade` makes of the transcript, and the steps that did not pass.
func (l *learner) grade() (result grader.Result, failed []int) {
	l.t.Helper()
	out, err := exec.Command(os.Getenv("LAB_BIN"), "grade", l.lab, l.transcript, "--format", "json").Output()
	if jsonErr := json.Unmarshal(out, &result); jsonErr != nil {
		l.t.Fatal(errors.Join(err, jsonErr))
	}
	for _, step := range result.Steps {
		if step.Verdict != grader.Pass {
			failed = append(failed, step.Number)
		}
	}
	return result, failed
}

// hostSays runs lab outside the recorded shell. It must end with that status and say the text.
func (l *learner) hostSays(line string, status int, text string) {
	l.t.Helper()
	began := time.Now()
	out, got := l.host(strings.Fields(line)...)
	if got != status || !strings.Contains(strings.Join(strings.Fields(out), " "), text) {
		l.t.Fatalf("lab %s gave %d, want %d and %q:\n%s", line, got, status, text, out)
	}
	l.t.Logf("lab %s took %.1fs", line, time.Since(began).Seconds())
}

// crash kills the guest's QEMU, which is the one that writes to its console's file.
func (l *learner) crash() {
	l.t.Helper()
	console := filepath.Join(os.Getenv("LAB_STATE_DIR"), "guests", l.guest, "console.log")
	processes, _ := procfs.AllProcs() // without them, none is found
	for _, process := range processes {
		name, _ := process.Comm() // it may have ended
		files, _ := process.FileDescriptorTargets()
		if strings.HasPrefix(name, "qemu-system") && slices.Contains(files, console) {
			if err := syscall.Kill(process.PID, syscall.SIGKILL); err != nil {
				l.t.Fatal(err)
			}
			return
		}
	}
	l.t.Fatalf("no QEMU has %s open", console)
}

// awaitTalking is Await, and fails if the screen stands still for longer than a few seconds meanwhile.
func (w *window) awaitTalking(pattern string) string {
	w.t.Helper()
	const tooLong = 10 * time.Second
	var longest time.Duration
	var after string // what had been shown by then
	watching, stop := context.WithCancel(w.t.Context())
	defer stop()
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for shown, since := "", time.Now(); watching.Err() == nil; time.Sleep(100 * time.Millisecond) {
			if now := w.Raw(); now != shown {
				shown, since = now, time.Now()
			}
			if silence := time.Since(since); silence > longest {
				longest, after = silence, shown[max(0, len(shown)-100):]
			}
		}
	})
	text := w.Await(pattern)
	stop()
	watcher.Wait()
	w.t.Logf("the longest silence was %.1fs, after %q", longest.Seconds(), after)
	if longest > tooLong {
		w.t.Error("that is too long")
	}
	return text
}
