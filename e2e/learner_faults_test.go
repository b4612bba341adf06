//go:build faults && linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/shell/shelltest"
)

// countingLab has steps that each ask for a file named by their number. It needs no cluster.
func countingLab(t *testing.T, steps int) string {
	text := "id: counting\ncluster: {init: false}\nsetup: [{run: mkdir work; cd work}]\nsteps:\n"
	for n := 1; n <= steps; n++ {
		text += fmt.Sprintf("  - {id: s%d, do: [{run: touch %[1]d}], verify: [{run: test -e work/%[1]d}]}\n", n)
	}
	path := filepath.Join(t.TempDir(), "counting.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// TestLearnerFaults gives each pair of commands at once, one at a recorded shell and one on the
// host, and signals one of the two. The guest's disk must go on agreeing with the transcript.
func TestLearnerFaults(t *testing.T) {
	ownRunFolder(t)
	random := seeded(t)
	atShell, onHost := []string{"next", "rewind", "stop"}, []string{"start", "next", "rewind", "stop"}
	l := newLearner(t, countingLab(t, len(atShell)*len(onHost)+1))

	installing := l.open()
	installing.awaitTalking(shelltest.Prompt)
	installing.Type("exit\r")
	installing.exits(0)
	succeeds(t, "teardown", "--name", l.guest, "--force")
	if err := os.Remove(l.transcript); err != nil {
		t.Fatal(err)
	}

	// A start that is cut short leaves a transcript that is not overwritten, so it has its own.
	for _, signal := range signals {
		path := filepath.Join(t.TempDir(), "cut.jsonl")
		v := launch(t, "start", l.lab, "--name", l.guest, "--transcript", path)
		time.Sleep(time.Duration(random.Int64N(int64(8 * time.Second))))
		_ = v.cmd.Process.Signal(signal) // it may have finished
		v.ends(0, 130, killed)
		succeeds(t, "start", l.lab, "--name", l.guest, "--transcript", path+".again")
		succeeds(t, "teardown", "--name", l.guest, "--force")
		nothingLeft(t)
	}

	var typed []string
	for _, first := range atShell {
		for _, second := range onHost {
			w, step := l.reopen()
			l.diskIsAtStep(w, step)
			line := fmt.Sprintf("touch %d; sync # before %s and %s", step, first, second)
			w.Run(line)
			typed = append(typed, line)
			l.collide(w, random, first, second)
		}
	}
	w, step := l.reopen()
	l.diskIsAtStep(w, step)
	w.Says("lab rewind", fmt.Sprintf("[%d/", step))
	l.diskIsAtStep(w, step)
	l.hostSays("finish --yes", 1, "Your transcript")
	w.exits(0)
	for _, line := range typed {
		l.line(line)
	}
	result, _ := l.grade()
	for _, done := range result.Steps[:step-1] {
		if done.Verdict != grader.Pass {
			t.Errorf("a step that was left behind is %+v", done)
		}
	}
	nothingLeft(t)
}

// reopen returns a window at its prompt, and the step that it shows.
func (l *learner) reopen() (*window, int) {
	l.t.Helper()
	for {
		w := l.open()
		w.Patience = 3 * time.Minute
		shown := w.Await(shelltest.Prompt + `|Stopped\.|still open`)
		if strings.HasSuffix(shown, "$ ") {
			// The shell's next prompt is sure to be up to date.
			number := regexp.MustCompile(`\[(\d+)/`).FindStringSubmatch(w.Run(""))[1]
			return w, must(strconv.Atoi(number))
		}
		w.exits(0) // a `lab stop` or an `exit` had been left waiting in the guest
	}
}

// diskIsAtStep wants each earlier step's file, as the disk and not the memory has it, and no later one's.
func (l *learner) diskIsAtStep(w *window, step int) {
	l.t.Helper()
	var want []string
	for n := 1; n < step; n++ {
		want = append(want, strconv.Itoa(n))
	}
	w.Says(fmt.Sprintf(`sync; sudo sysctl -q vm.drop_caches=3; echo "<$(ls -v | grep -vx %d | xargs)>"`, step),
		"<"+strings.Join(want, " ")+">")
}

func (l *learner) collide(w *window, random *rand.Rand, atShell, onHost string) {
	l.t.Helper()
	w.Type("lab " + atShell + " </dev/null\r")
	w.Await("/dev/null.*\n")
	v := launch(l.t, onHost, "--name", l.guest)
	victim := []*os.Process{w.cmd.Process, v.cmd.Process}[random.IntN(2)]
	signal := signals[random.IntN(len(signals))]
	after := time.Duration(random.Int64N(int64(6 * time.Second)))
	l.t.Logf("%s at the shell, %s on the host; after %s, %s for the host's: %t",
		atShell, onHost, after.Round(time.Millisecond), signal, victim == v.cmd.Process)
	time.Sleep(after)
	_ = victim.Signal(signal) // it may have finished
	out := v.ends(0, 1, 3, 130, killed)
	if v.cmd.ProcessState.ExitCode() == 3 && !regexp.MustCompile("has been stopped|has given way").MatchString(out) {
		l.t.Errorf("lab %s failed:\n%s", onHost, out)
	}
	_ = w.cmd.Process.Signal(syscall.SIGHUP) // as above
	<-w.ended.Done()                         // its status depends on how far it had got
}
