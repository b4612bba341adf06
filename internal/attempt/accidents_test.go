//go:build linux

package attempt_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/attempt"
	"example.com/lab/internal/console"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/shell/shelltest"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
	"example.com/lab/provision"
)

func (c *class) stateFile() string { return filepath.Join(c.guest.dir, "attempt", "state.json") }

func TestSilentGuestFailsItsCheckAndBlocksNothing(t *testing.T) {
	c := begin(t)
	s := c.sit()
	s.Says("git rev-parse HEAD; lab next")
	s.Says("mkdir made")
	c.hostSays("check", 0)
	c.guest.fallSilent()
	s.Await("does not answer")
	c.hostSays("task", 0, "Step 2 of 3")
	c.hostSays("hint", 0, "no more hints")
	c.hostSays("check", 1, "The guest is not working", "lab rewind")
	c.hostSays("rewind", 0, "Step 2 of 3")
	s.Await("from elsewhere(?s:.*)" + shelltest.Prompt)

	s.Says("mkdir ~/work/made")
	c.guest.fallSilent()
	c.hostSays("next --skip", 0, "Step 3 of 3")
	c.hostSays("finish --yes", 1, "Your transcript")
	if result := c.grader.Grade(c.transcript()); verdicts(result) != "pass fail fail" || result.HostFault {
		t.Errorf("the result is %+v", result)
	}
}

func TestHostThatKeepsTheGuestSilentFailsNoCheck(t *testing.T) {
	c := begin(t)
	c.hostSays("next --skip", 0)
	c.guest.hostErr = errors.New("the host's disk is full")
	c.guest.fallSilent()
	c.hostSays("task", 0, "Step 2 of 3")
	if _, _, err := c.try("next", "--skip"); !errors.Is(err, c.guest.hostErr) {
		t.Errorf("next gave %v", err)
	}
	if step := c.grader.GradeStep(c.transcript(), "make"); step.Verdict == grader.Fail {
		t.Errorf("the step is %+v", step)
	}
}

func TestRewindDoesNotWaitForACheck(t *testing.T) {
	c := begin(t)
	c.hostSays("next --skip", 0)
	c.hostSays("next --skip", 0)
	s := c.sit()
	s.Type("lab answer sum 2; lab next\r")
	s.Await("Still checking")
	c.hostSays("rewind 2", 0, "Step 2 of 3")
	s.Await(`from elsewhere(?s:.*)\[2/3 make\]`)
}

func TestShellComesBackAfterARestart(t *testing.T) {
	c := begin(t)
	s := c.sit()
	s.Says("git rev-parse HEAD; lab next")
	s.Says("mkdir made")
	c.lines()
	c.guest.become(provision.Running)
	s.Await("The guest has restarted(?s:.*)" + shelltest.Prompt)
	s.Says("lab next", "[3/3 count]")
}

func TestShellThatEndsAtOnceSaysWhy(t *testing.T) {
	c := begin(t)
	c.check(os.WriteFile(filepath.Join(c.guest.Home, ".profile"), []byte("exit\n"), 0o600))
	screen := shelltest.NewScreen(t)
	_, err := c.open().Shell(t.Context(), console.New(screen.Device, screen.Device))
	if !strings.Contains(fault.Hint(err), "start-up file") {
		t.Fatalf("lab start gave %v", err)
	}
	c.hostSays("rewind", 0)
	c.sit().Says("echo mended", "mended")
}

func TestRestoredMemoryRepeatsNeitherLinesNorQuestions(t *testing.T) {
	c := begin(t)
	s, other := c.sit(), c.sit()
	other.Says("mkfifo gate")
	other.Type("echo old; cat gate\r")
	other.Await("old\n")
	// A line that ends during the restore stands for one that was in the checkpoint's spool.
	c.guest.keepsMemory, c.guest.afterRestore = true, func() error {
		work := filepath.Join(c.guest.Home, "work")
		err := os.WriteFile(filepath.Join(work, "gate"), nil, 0)
		c.guest.awaitLines(t, 3) // the first line, and both parts of this one
		return err
	}
	s.Says("lab rewind", "Step 1 of 3")
	s.Says("echo new")
	// The rewind first records what is running. That line's end comes after it, and is dropped.
	c.wantLines("refused: mkfifo gate", "refused: echo old; cat gate", "refused: echo new")
	if old := c.lines()[1]; old.Ended != transcript.Running {
		t.Errorf("the line that ended in the restore is %+v", old)
	}
	if step := c.grader.GradeStep(c.transcript(), "refused"); step.Rewinds != 1 {
		t.Errorf("the step is %+v", step)
	}
}

func TestFailedRestoreUndoesNothing(t *testing.T) {
	c := begin(t)
	s := c.sit()
	s.Says("git rev-parse HEAD")
	c.guest.keepsMemory, c.guest.afterRestore = true, func() error { return errors.New("no room") }
	s.Says("lab rewind", "no room")
	s.Says("lab check", "✓ 1")
}

func TestStepGoesOnWithoutItsCheckpoint(t *testing.T) {
	c := begin(t)
	c.guest.saveErr = errors.New("no room")
	c.hostSays("next --skip", 0, "Step 2 of 3", "cannot come back to this step: no room")
	if _, _, err := c.try("rewind"); err == nil || !strings.Contains(err.Error(), "not saved") {
		t.Errorf("rewind gave %v", err)
	}
	c.hostSays("next --solve", 1, "--solve-here")
	if step := c.grader.GradeStep(c.transcript(), "make"); step.CaughtUp {
		t.Errorf("the solution ran: %+v", step)
	}
	c.hostSays("rewind 1", 0, "Step 1 of 3")
}

func TestFinishThatWasCutShortIsCompleted(t *testing.T) {
	c := begin(t)
	c.guest.teardownErr = context.Canceled
	if _, _, err := c.try("finish", "--yes"); !errors.Is(err, context.Canceled) {
		t.Fatalf("finish gave %v", err)
	}
	c.guest.teardownErr = nil
	c.hostSays("finish", 1, "Your transcript, to hand in: "+c.path)
	if _, err := c.tryOpen(); !errors.Is(err, attempt.ErrNone) {
		t.Errorf("after the end, Open gave %v", err)
	}
}

func TestFinishRunsTheGuestOnlyToProbeIt(t *testing.T) {
	c := begin(t)
	c.hostSays("next --skip", 0)
	c.check(os.MkdirAll(filepath.Join(c.guest.Home, "work", "made"), 0o700))
	c.guest.become(provision.Dead)
	c.hostSays("finish --yes", 1, "Your transcript")
	if step := c.grader.GradeStep(c.transcript(), "make"); step.Verdict != grader.Pass {
		t.Errorf("the step that was done before the guest went down is %+v", step)
	}
}

func TestFinishAfterTheLastStepNeedsNoGuest(t *testing.T) {
	c := begin(t)
	for range c.grader.Lab().Steps {
		c.hostSays("next --skip", 0)
	}
	c.guest.become(provision.Dead)
	c.guest.hostErr = errors.New("there is no memory for a guest")
	c.hostSays("finish", 1, "Your transcript")
}

func TestMovedTranscript(t *testing.T) {
	c := begin(t)
	s := c.sit()
	s.Says("echo before")
	c.lines()
	moved := filepath.Join(t.TempDir(), "moved.jsonl")
	c.check(os.Rename(c.path, moved))
	s.Says("echo meanwhile")
	s.Says("lab check", "lab start --transcript FILE")

	// Another attempt's, in its place, takes none of this one's records.
	stranger, err := transcript.Create(c.path, transcript.Header{Mode: transcript.Person, Lab: "local"})
	c.check(err)
	c.check(stranger.Close())
	s.Says("lab hint", "now holds another")
	find := func(path string) error {
		return c.open().FindTranscript(t.Context(), attempt.Caller{Out: io.Discard}, path)
	}
	c.check(os.Link(c.path, c.path+".link"))
	if err := find(c.path + ".link"); !fault.IsInput(err) || len(c.transcript().Records) > 0 {
		t.Errorf("another attempt's transcript gave %v", err)
	}

	c.check(find(moved))
	c.path = moved
	c.wantLines("refused: echo before", "refused: echo meanwhile")

	c.check(os.Remove(moved))
	s.Type("lab stop\r")
	s.Await("--transcript FILE(?s:.*)Stopped")
	if state := c.guest.State(); state != provision.Stopped {
		t.Errorf("the guest is %s", state)
	}
}

func TestAttemptKeepsItsLab(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "lab.yaml")
	text, err := os.ReadFile("testdata/local.yaml")
	if err != nil || os.WriteFile(file, text, 0o600) != nil {
		t.Fatal(err)
	}
	for _, source := range []string{file, "pause-resume"} {
		c := beginAt(t, source)
		c.check(os.RemoveAll(file))
		if lab := c.open().Lab; lab.Digest != c.grader.Lab().Digest || !strings.HasPrefix(lab.File, c.guest.dir) {
			t.Errorf("an attempt at %s goes on with %s, of digest %s", source, lab.File, lab.Digest)
		}
	}
}

func TestStateFormats(t *testing.T) {
	c := begin(t)
	const first = `{"lab": "pause-resume", "learner": "", "transcript": %q, "cursor": {}, "records": 0, "restores": 0}`
	c.check(os.WriteFile(c.stateFile(), fmt.Appendf(nil, first, c.path), 0o600))
	released, err := labs.FirstRelease("pause-resume")
	c.check(err)
	if lab := c.open().Lab; lab.Digest != released.Digest {
		t.Errorf("an attempt of the first release goes on with %s", lab.Digest)
	}
	c.check(os.WriteFile(c.stateFile(), []byte(`{"format": 2}`), 0o600))
	if _, err := c.tryOpen(); err == nil || !strings.Contains(err.Error(), "a newer lab") {
		t.Errorf("a newer format gave %v", err)
	}
}
