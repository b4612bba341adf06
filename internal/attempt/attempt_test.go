//go:build linux

package attempt_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/attempt"
	"example.com/lab/internal/console"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/progress"
	"example.com/lab/internal/shell/shelltest"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
	"example.com/lab/provision"
)

func TestMain(m *testing.M) { os.Exit(shelltest.Main(m)) }

// A class is an attempt at testdata/local.yaml.
type class struct {
	t      *testing.T
	guest  *localGuest
	grader *grader.Grader
	path   string // of the transcript
}

func compile(t *testing.T, file string) *grader.Grader {
	t.Helper()
	lab, err := labs.Load(file)
	if err != nil {
		t.Fatal(err)
	}
	g, err := grader.Compile(lab)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func begin(t *testing.T) *class {
	t.Parallel()
	return beginAt(t, "testdata/local.yaml")
}

func beginAt(t *testing.T, file string) *class {
	c := &class{t: t, grader: compile(t, file), path: filepath.Join(t.TempDir(), "t.jsonl")}
	c.guest = &localGuest{dir: t.TempDir(), saved: t.TempDir(), Agent: shelltest.Start(t), state: provision.Running}
	header := c.grader.NewHeader("")
	header.Mode = transcript.Person
	w, err := transcript.Create(c.path, header)
	c.check(err)
	_, err = attempt.Begin(t.Context(), c.guest, progress.New(t.Output()), c.grader, w, attempt.Caller{Out: t.Output()})
	c.check(err)
	return c
}

func (c *class) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *class) open() *attempt.Attempt {
	c.t.Helper()
	a, err := c.tryOpen()
	c.check(err)
	return a
}

func (c *class) tryOpen() (*attempt.Attempt, error) {
	return attempt.Open(c.t.Context(), c.guest, progress.New(io.Discard), attempt.Caller{Out: io.Discard})
}

// A seat is one `lab start`.
type seat struct {
	*shelltest.Screen
	leave context.CancelFunc
	ended func() (exit.Status, error)
}

func (c *class) sit() *seat {
	c.t.Helper()
	ctx, cancel := context.WithCancel(c.t.Context())
	s := &seat{Screen: shelltest.NewScreen(c.t), leave: cancel}
	a := c.open()
	s.ended = sync.OnceValues(func() (exit.Status, error) {
		return a.Shell(ctx, console.New(s.Device, s.Device))
	})
	go func() { _, _ = s.ended() }()
	c.t.Cleanup(func() { _, _ = s.ended() })
	s.Await(shelltest.Prompt)
	return s
}

// host runs a command as `lab` on the host does.
func (c *class) host(args ...string) (string, attempt.Outcome) {
	c.t.Helper()
	out, outcome, err := c.try(args...)
	c.check(err)
	return out, outcome
}

func (c *class) try(args ...string) (string, attempt.Outcome, error) {
	c.t.Helper()
	var out strings.Builder
	outcome, err := c.open().Do(c.t.Context(), attempt.Caller{Out: &out}, args)
	return strings.Join(strings.Fields(out.String()), " "), outcome, err
}

// hostSays runs a command on the host, which must end with that status and say each of the texts.
func (c *class) hostSays(line string, status exit.Status, texts ...string) {
	c.t.Helper()
	out, outcome := c.host(strings.Fields(line)...)
	for _, text := range texts {
		if !strings.Contains(out, text) {
			c.t.Errorf("lab %s said no %q: %s", line, text, out)
		}
	}
	if outcome.Exit != status {
		c.t.Errorf("lab %s gave %+v: %s", line, outcome, out)
	}
}

func (c *class) transcript() *transcript.Transcript {
	c.t.Helper()
	t, err := transcript.ReadFile(c.path)
	c.check(err)
	return t
}

// lines returns the command lines typed so far.
func (c *class) lines() (lines []*transcript.Command) {
	c.host("task") // collects them
	for _, r := range c.transcript().Records {
		if r.Command != nil && r.Command.Role == transcript.Do {
			lines = append(lines, r.Command)
		}
	}
	return lines
}

func (c *class) wantLines(want ...string) {
	c.t.Helper()
	var got []string
	for _, line := range c.lines() {
		got = append(got, line.Step+": "+line.Text)
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		c.t.Errorf("the lines are\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func verdicts(r *grader.Result) string {
	var all []string
	for _, step := range r.Steps {
		all = append(all, string(step.Verdict))
	}
	return strings.Join(all, " ")
}

func TestWholeAttempt(t *testing.T) {
	c := begin(t)
	s := c.sit()
	welcome := s.Text()
	if !strings.Contains(welcome, "This shell is recorded") ||
		!strings.Contains(welcome, "Step 1 of 3: Meet an error") {
		t.Errorf("the welcome was\n%s", welcome)
	}
	if welcome := strings.Join(strings.Fields(s.Text()), " "); !strings.Contains(welcome, "with any password") {
		t.Errorf("the welcome does not say that a password is recorded: %s", welcome)
	}
	s.Says("echo $from_setup ${PWD##*/}", "yes work", "[1/3 refused]")
	s.Says("echo 'fatal: not a git repository'; git --version")
	s.Says("lab check; echo status $?", "✗", "status 1")
	s.Says("lab hint", "Hint 1 of 2. The first hint.")
	s.Says("lab hint", "Hint 2 of 2.")
	s.Says("lab hint", "no more hints")
	s.Says("git rev-parse HEAD 2>&1 | grep -c x; lab next", "means it to happen", "Step 2 of 3", "[2/3 make]")
	s.Says("lab answer why no repository here", "recorded")
	s.Says("mkdir made")
	if out, outcome := c.host("next"); !strings.Contains(out, "Step 3 of 3") || outcome.Exit != 0 {
		t.Errorf("on the host, next gave %+v\n%s", outcome, out)
	}
	s.Says("lab answer sum 2", "[3/3 count]")
	s.Type("lab finish\r")
	s.Await("Your transcript, to hand in: " + c.path)
	if status, err := s.ended(); status != 0 || err != nil {
		t.Errorf("lab start gave %d, %v", status, err)
	}
	result := c.grader.Grade(c.transcript())
	first := result.Steps[0]
	if result.Verdict != grader.Pass || len(first.Hints) != 2 || first.Answers[0].Text != "no repository here" {
		t.Errorf("the result is %+v", result)
	}
	if _, err := c.tryOpen(); !errors.Is(err, attempt.ErrNone) {
		t.Errorf("after the end, Open gave %v", err)
	}
}

func TestGuestCanAskForNothingElse(t *testing.T) {
	s := begin(t).sit()
	for line, want := range map[string]string{
		"lab teardown":      "not a command of this shell",
		"lab check now":     "usage: lab check",
		"lab next --yes":    "usage: lab next [--solve|--solve-here|--skip]",
		"lab answer why":    "usage: lab answer ID TEXT",
		"lab answer sum 2":  "no question",
		"lab answer why ''": "between 1 and",
		"lab rewind 2":      "not reached step 2",
		"lab rewind ../x":   "no step",
		"lab task count":    "not reached step 3",
	} {
		s.Says(line+"; echo status $?", want, "status 2")
	}
	s.Says("lab", "lab rewind [STEP]")
}

func TestCatchUp(t *testing.T) {
	c := begin(t)
	s := c.sit()
	s.Type("lab next\r")
	s.Await(`Run the solution and go on\? \[y/N\] `)
	s.Says("n", "[1/3 refused]")
	s.Says("name=made; lab next --skip", "[2/3 make]")

	// With no checkpoint the solution runs in place, with the shell's variables, but only if that is asked for.
	c.check(os.RemoveAll(c.guest.saved))
	c.check(os.Mkdir(c.guest.saved, 0o700))
	s.Says("lab next --solve </dev/null; echo status $?; ls made",
		"cannot be undone", "status 1", "No such file", "[2/3 make]")
	s.Type("lab next\r")
	if offer := s.Await(`on top of your work, and go on\? \[y/N\] `); strings.Contains(offer, "undoes") {
		t.Errorf("with no checkpoint, the offer is\n%s", offer)
	}
	s.Says("y", `$ mkdir "$name"`, "[3/3 count]")
	s.Says("echo $solved *; touch spoilt", "made made")
	s.Type("lab finish\r")
	s.Await(`Finish all the same`)
	s.Type("y\r")
	if status, err := s.ended(); status != 1 || err != nil {
		t.Errorf("lab start gave %d, %v", status, err)
	}
	result := c.grader.Grade(c.transcript())
	if verdicts(result) != "fail fail fail" || !result.Steps[1].CaughtUp || result.Steps[0].CaughtUp {
		t.Errorf("the result is %+v", result)
	}
}

func TestCatchUpUndoesTheWrongTry(t *testing.T) {
	c := begin(t)
	s := c.sit()
	s.Says("touch ~/wrong")
	s.Says("lab next --solve", "$ git rev-parse HEAD", "[2/3 make]")
	s.Says("ls ~/wrong", "No such file")
	c.wantLines("refused: touch ~/wrong", "make: ls ~/wrong")
}

func TestRewind(t *testing.T) {
	c := begin(t)
	s, other := c.sit(), c.sit()
	s.Says("git rev-parse HEAD; lab next")
	s.Says("mkdir made")
	s.Says("lab next", "[3/3 count]")
	s.Says("lab rewind make", "Step 2 of 3", "[2/3 make]")
	other.Await("from elsewhere")
	other.Await(`\[2/3 make\]`)
	s.Says("ls ~/work/made", "No such file")
	s.Says("lab check", "✗")
	c.wantLines("refused: git rev-parse HEAD; lab next", "make: mkdir made", "make: ls ~/work/made")
	if result := c.grader.Grade(c.transcript()); verdicts(result) != "pass fail error" || result.Steps[1].Rewinds != 1 {
		t.Errorf("the result is %+v", result)
	}
}

func TestNothingIsLostOrRecordedTwice(t *testing.T) {
	c := begin(t)
	s := c.sit()
	s.Says("kept=1; mkfifo gate")
	s.Type("echo waiting; cat gate\r")
	s.Await("waiting\n")
	c.guest.cutConnections()
	gate := filepath.Join(c.guest.Home, "work", "gate")
	c.check(os.WriteFile(gate, []byte("while cut off\n"), 0))
	s.Await("^while cut off\n" + shelltest.Prompt)

	s.Type("echo again; cat gate\r")
	s.Await("again\n")
	s.leave()
	if _, err := s.ended(); !errors.Is(err, context.Canceled) {
		t.Errorf("lab start gave %v", err)
	}
	c.check(os.WriteFile(gate, []byte("while away\n"), 0))
	s = c.sit()
	s.Says("echo kept=$kept", "kept=1")
	s.Type("exit\r")
	s.Await("still open")
	c.wantLines("refused: kept=1; mkfifo gate", "refused: echo waiting; cat gate", "refused: echo again; cat gate",
		"refused: echo again; cat gate", // once as the window closed, and once as it ended
		"refused: echo kept=$kept", "refused: exit")
	if out := c.lines()[2].Stdout + c.lines()[3].Stdout; out != "again\nwhile away\n" {
		t.Errorf("a line that ended with nobody attached has %q", out)
	}
}

func TestStopAndCrash(t *testing.T) {
	c := begin(t)
	s, other := c.sit(), c.sit()
	s.Says("git rev-parse HEAD; lab next")
	s.Says("mkdir made")
	s.Type("lab stop\r")
	s.Await("Stopped")
	other.Await("has been stopped")
	if out, _ := c.host("task"); !strings.Contains(out, "Step 2 of 3") {
		t.Errorf("while stopped, the task is\n%s", out)
	}
	revive := func(takeCheckpoint bool, want string) {
		var out strings.Builder
		caller := attempt.Caller{Out: &out, Confirm: func(string) bool { return takeCheckpoint }}
		c.check(c.open().Revive(t.Context(), caller))
		_, outcome := c.host("check")
		if !strings.Contains(out.String(), want) || (outcome.Exit == 0) == takeCheckpoint {
			t.Errorf("check gave %+v after\n%s", outcome, &out)
		}
	}
	revive(false, "booted from its disk")
	c.guest.become(provision.Dead)
	revive(false, "went down")
	c.guest.become(provision.Dead)
	revive(true, "went down")
	c.sit().Says("true", "[2/3 make]")
	c.wantLines("refused: git rev-parse HEAD; lab next", "make: mkdir made", "make: true")
}
