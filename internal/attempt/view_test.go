//go:build linux

package attempt_test

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/attempt"
	"example.com/lab/internal/console"
)

func (c *class) view() attempt.View {
	c.t.Helper()
	view, err := c.open().View(c.t.Context())
	c.check(err)
	return view
}

func (c *class) asJSON(value any) string {
	c.t.Helper()
	encoded, err := json.Marshal(value)
	c.check(err)
	return string(encoded)
}

func TestViewShowsNothingOfTheSolution(t *testing.T) {
	t.Parallel()
	c := beginAt(t, "testdata/secrets.yaml")
	s := c.sit()
	for _, line := range []string{
		"true", "lab check", "git config --global --get wrong.key", "git rev-parse HEAD", "lab answer word guess",
		"lab hint", "lab next </dev/null",
	} {
		s.Run(line)
		c.lines()
		view := c.view()
		view.Transcript = ""
		if shown := c.asJSON(view); strings.Contains(shown, "secret-") || strings.Contains(shown, "secret.") {
			t.Errorf("after %s, the view is %s", line, shown)
		}
	}
	if shown := s.Text(); strings.Contains(shown, "secret-") || strings.Contains(shown, "secret.") {
		t.Errorf("the terminal showed\n%s", shown)
	}

	// The view has not kept them out by being empty, or because the grade has none.
	view := c.view()
	want := &attempt.StepView{
		ID: "first", Number: 1, Title: "The first step", Markdown: "Configure *git*.",
		Questions: []attempt.Question{{ID: "word", Prompt: "Which word?"}},
		Hints:     []string{"The first hint."}, HintCount: 2,
	}
	if !reflect.DeepEqual(view.Step, want) {
		t.Errorf("the step is %+v", view.Step)
	}
	feedback := view.Feedback
	if feedback.Verdict != grader.Fail || !strings.Contains(c.asJSON(feedback.Items), "four") ||
		!strings.Contains(s.Text(), "error  fatal: not a git repository") {
		t.Errorf("the feedback is %+v", feedback)
	}
	if !slices.Equal(view.Offer.Args, []string{"next", "--solve"}) {
		t.Errorf("the offer is %+v", view.Offer)
	}
	grade := c.asJSON(c.grader.Grade(c.transcript()))
	for _, secret := range []string{"output", "probe", "assert", "wanted", "title"} {
		if !strings.Contains(grade, "secret-"+secret) {
			t.Errorf("the grade has no secret-%s: %s", secret, grade)
		}
	}
}

func TestViewAfterTheLastStep(t *testing.T) {
	c := begin(t)
	for range 3 {
		c.hostSays("next --skip", 0)
	}
	if view := c.view(); view.Step != nil || view.Feedback != nil || view.Offer != nil || view.Steps != 3 {
		t.Errorf("the view is %+v", view)
	}
}

func TestScriptedInputEndsTheShell(t *testing.T) {
	c := begin(t)
	in, keys, err := os.Pipe()
	c.check(err)
	defer in.Close()
	_, err = keys.WriteString("stty size\n")
	c.check(err)
	c.check(keys.Close())
	out, err := os.Create(t.TempDir() + "/out")
	c.check(err)
	defer out.Close()

	status, err := c.open().Shell(t.Context(), console.New(in, out))
	if status != 0 || err != nil {
		t.Fatalf("lab start gave %d, %v", status, err)
	}
	if first := c.lines()[0]; first.Stdout != "24 80\n" {
		t.Errorf("the first line is %+v", first)
	}
	shown, err := os.ReadFile(out.Name())
	c.check(err)
	if welcome, _, _ := strings.Cut(string(shown), "lists the rest"); strings.Contains(welcome, "\x1b") {
		t.Errorf("a file was given colour: %q", welcome)
	}
}

func TestShellFollowsTheConsolesSize(t *testing.T) {
	s := begin(t).sit()
	s.Says("stty size", "40 110")
	s.Resize(30, 90)
	if err := syscall.Kill(os.Getpid(), syscall.SIGWINCH); err != nil { // the screen is not this process's own
		t.Fatal(err)
	}
	s.Says(`until [[ $(stty size) == "30 90" ]]; do sleep 0.1; done; echo resized`, "resized")
}
