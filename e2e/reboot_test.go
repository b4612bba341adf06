//go:build e2e && linux

package e2e

import (
	"regexp"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/shell/shelltest"
)

func (l *learner) passesWithNoError() {
	l.t.Helper()
	result, _ := l.grade()
	if result.Verdict != grader.Pass {
		l.t.Errorf("the result is %+v", result)
	}
	for _, e := range result.Errors {
		l.t.Errorf("an error is shown: %+v", e)
	}
}

func TestRebootInARun(t *testing.T) {
	long(t)
	runsToAPass(t, "testdata/reboot.yaml").passesWithNoError()
}

func TestRebootAtALearnersShell(t *testing.T) {
	long(t)
	l := newLearner(t, "testdata/reboot.yaml")
	w := l.open()
	w.awaitTalking(shelltest.Prompt)
	for _, step := range []struct{ line, passed string }{{"sudo reboot", "✓ 1"}, {"sudo poweroff", "✓ 2"}} {
		w.Type(step.line + "\r")
		shown := w.awaitTalking("The guest has restarted(?s:.*)" + shelltest.Prompt)
		if regexp.MustCompile(`(?i)fail|error|does not answer`).MatchString(shown) {
			t.Errorf("%s showed\n%s", step.line, shown)
		}
		w.Says("lab next", step.passed)
		l.line(step.line)
	}
	w.Type("lab finish\r")
	w.exits(0)
	l.passesWithNoError()
}
