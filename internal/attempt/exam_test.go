//go:build linux

package attempt_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/attempt"
	"example.com/lab/internal/console"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/handout"
	"example.com/lab/internal/shell/shelltest"
)

const examLine = "exam: {time_limit: 2h, pass_mark: 60%}\n"

// examWith writes testdata/exam.yaml with some texts replaced, and returns its path.
func examWith(t *testing.T, oldAndNew ...string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/exam.yaml")
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "exam.yaml")
	if err := os.WriteFile(file, []byte(strings.NewReplacer(oldAndNew...).Replace(string(text))), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

func beginExam(t *testing.T) *class {
	t.Parallel()
	return beginAt(t, "testdata/exam.yaml")
}

// beginHandout begins the handout of a lab. The class is graded with the whole lab.
func beginHandout(t *testing.T, whole string) *class {
	t.Parallel()
	g := compile(t, whole)
	file, err := handout.Write(g, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	c := beginAt(t, file)
	text := c.grader.Lab().Source()
	if c.grader.Lab().Exam == nil {
		text = strings.Replace(text, "hints: hush", "", 1)
	}
	if leak := regexp.MustCompile(`hush|sound|directory|rev-parse|expect|answer:|#`).FindString(text); leak != "" {
		t.Errorf("%q is in the handout:\n%s", leak, text)
	}
	c.grader = g
	return c
}

// runOutOfTime moves the end of the exam into the past.
func (c *class) runOutOfTime() {
	file := filepath.Join(c.guest.Dir(), "attempt", "state.json")
	state, err := os.ReadFile(file)
	c.check(err)
	state = regexp.MustCompile(`("exam_ends": ?")\d{4}`).ReplaceAll(state, []byte("${1}2001"))
	c.check(os.WriteFile(file, state, 0o600))
}

func (c *class) refuses(line, want string) {
	c.t.Helper()
	if _, _, err := c.try(strings.Fields(line)...); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
		c.t.Errorf("lab %s gave %v, want %q", line, err, want)
	}
}

func TestExamTasksComeInAnyOrder(t *testing.T) {
	c := beginExam(t)
	s := c.sit()
	s.Says("cat state", "broken", "m left] [1/4 make]")
	s.Says("lab task 4", "Mend a file (2 points)", "Task 4 of 4: Count", "Time left", "[4/4 count]")
	for _, line := range []string{"check", "hint", "rewind", "next --solve", "next --solve-here"} {
		c.refuses(line, "in an exam")
	}
	s.Says("echo sound >state; git rev-parse HEAD; lab answer now sound", "recorded")
	s.Says("lab next", "Task 1 of 4")
	c.hostSays("finish", exit.Failed, "not answered `sum` in Count")
	if strings.Contains(s.Text(), "hush") {
		t.Errorf("the exam gave something away:\n%s", s.Text())
	}
	s.Type("lab finish --yes\r")
	s.Await("score 3/5, pass mark 60%")
	if status, err := s.ended(); status != exit.OK || err != nil {
		t.Errorf("lab start gave %d, %v", status, err)
	}
	for _, e := range c.wantVerdicts("fail pass pass fail").Errors {
		if strings.Contains(e.Text, "git repository") && !e.Expected {
			t.Errorf("an error that another task asks for is unexpected: %+v", e)
		}
	}
}

func TestExamEndsAtItsLimit(t *testing.T) {
	c := beginExam(t)
	s := c.sit()
	s.Says("mkdir made; lab answer sum 2")
	c.host("task") // after which nothing is writing the state
	c.runOutOfTime()
	s.Await("The exam is over")
	s.Type("echo sound >state; lab answer now sound\r")
	if status, err := s.ended(); status != exit.Failed || err != nil {
		t.Errorf("lab start gave %d, %v", status, err)
	}
	c.wantVerdicts("pass fail fail pass")
}

func TestExamsClockRunsWhileItIsStopped(t *testing.T) {
	c := beginExam(t)
	c.check(os.Mkdir(filepath.Join(c.guest.Home, "made"), 0o700))
	c.hostSays("stop", exit.OK, "clock runs on")
	c.runOutOfTime()
	c.hostSays("answer sum 2", exit.Failed, "The exam is over")
	c.wantVerdicts("pass fail fail fail")
}

func TestNoShellOpensAfterAnExamsLimit(t *testing.T) {
	c := beginExam(t)
	if err := attempt.CheckNoClock(c.guest.Dir()); err == nil {
		t.Error("a lasting way in is allowed")
	}
	err := attempt.WhileTimeLasts(t.Context(), c.guest.Dir(), func(ctx context.Context) error {
		c.runOutOfTime()
		<-ctx.Done()
		return nil
	})
	if !fault.IsInput(err) {
		t.Errorf("work that outlasted the exam gave %v", err)
	}
	screen := shelltest.NewScreen(t)
	status, err := c.open().Shell(t.Context(), console.New(screen.Device, screen.Device))
	if status != exit.Failed || err != nil {
		t.Errorf("lab start gave %d, %v", status, err)
	}
	c.wantVerdicts("fail fail fail fail")
}

func TestExamThatWasGivenMoreTimeIsNotGraded(t *testing.T) {
	c := beginExam(t)
	c.host("answer", "sum", "2")
	c.host("finish", "--yes")
	c.grader = compile(t, examWith(t, "2h", "1h"))
	c.wantVerdicts("fail fail fail pass")

	recorded := c.transcript()
	for _, r := range recorded.Records {
		if r.Event != nil && r.Event.Question == "sum" {
			r.Event.Time = r.Event.Time.Add(90 * time.Minute)
		}
	}
	if result := c.grader.Grade(recorded); result.Verdict != grader.Error || result.Score != 0 {
		t.Errorf("the result is %+v", result)
	}
}

func TestHandoutOfAnExamIsGradedWithTheWholeLab(t *testing.T) {
	c := beginHandout(t, "testdata/exam.yaml")
	c.refuses("answer sum 2 or 3", "not taken")
	s := c.sit()
	s.Says("touch made; echo sound >state; git rev-parse HEAD; lab answer now sound; lab answer sum two")
	s.Type("lab finish --yes\r")
	if ending := s.Await("to hand in"); regexp.MustCompile(`(?i)pass|fail|score`).MatchString(ending) {
		t.Errorf("a handout gave a grade:\n%s", ending)
	}
	if status, err := s.ended(); status != exit.OK || err != nil {
		t.Errorf("lab start gave %d, %v", status, err)
	}
	if result := c.wantVerdicts("fail pass pass pass"); result.LabChanged || result.Verdict != grader.Pass {
		t.Errorf("the result is %+v", result)
	}
}

func TestHandoutOfALabRecordsEachStep(t *testing.T) {
	c := beginHandout(t, examWith(t, examLine, ""))
	c.refuses("check", "handout")
	c.refuses("next --solve", "handout")
	c.hostSays("hint", exit.OK, "hush")
	c.check(os.Mkdir(filepath.Join(c.guest.Home, "made"), 0o700))
	c.hostSays("next", exit.OK, "Step 1 is recorded", "Step 2 of 4")
	c.check(os.WriteFile(filepath.Join(c.guest.Home, "state"), []byte("sound"), 0o600))
	c.hostSays("next", exit.Failed, "not answered `now`")
	c.host("answer", "now", "sound")
	c.hostSays("next", exit.OK, "gives the cluster 3s")
	c.refuses("answer now again", "graded with its step")
	c.hostSays("next", exit.OK)
	c.hostSays("finish --yes", exit.OK, "from your instructor")
	if result := c.wantVerdicts("pass pass fail fail"); result.LabChanged {
		t.Error("the lab is said to have changed")
	}
	// What was asked and left undone still fails once the lab has been edited.
	c.grader = compile(t, examWith(t, examLine, "title: Edited\n"))
	c.wantVerdicts("pass pass fail fail")
}
