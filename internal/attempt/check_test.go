//go:build linux

package attempt_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/lab/internal/shell/shelltest"
)

// hides types a line, whose output must not hold the text.
func (s *seat) hides(t *testing.T, line, text string) {
	t.Helper()
	if _, shown, _ := strings.Cut(s.Run(line), "\n"); strings.Contains(shown, text) {
		t.Errorf("%s showed %q:\n%s", line, text, shown)
	}
}

func TestCheckShowsEachErrorOnce(t *testing.T) {
	s := begin(t).sit()
	s.Run("gti status")
	s.Says("lab check", "error bash: gti: command not found")
	s.hides(t, "lab check", "gti")
	s.Says("git nonsense; lab check", "error git: 'nonsense' is not a git command")
	s.hides(t, "lab check", "nonsense")
	s.Says("git rev-parse HEAD; lab check", "means it to happen")
	s.hides(t, "lab check", "fatal")
	s.Run("gti status")
	s.Says("lab check", "error bash: gti: command not found")
	s.Run("gti status")
	s.Run("lab rewind")
	s.hides(t, "lab check", "gti")
}

// Each step's `within` is an hour, so a command that waited for it would not end.
func TestExplanationFollowsAStepThatIsOver(t *testing.T) {
	t.Parallel()
	c := beginAt(t, "testdata/explained.yaml")
	s := c.sit()
	s.Says("lab check; lab task; lab hint", "✗ The first file is there")
	if shown := s.Text(); strings.Contains(shown, "Why the") || strings.Contains(shown, "touch") {
		t.Errorf("before the step is over, the terminal showed\n%s", shown)
	}
	s.Says("lab next --skip", "One solution: touch one Why the first. Step 2 of 3")
	s.Says("lab task 1", "touch one Why the first.")
	s.hides(t, "lab rewind 1", "Why the")
	s.hides(t, "lab task 1", "Why the")
	s.Says("touch one; lab next", "✓ The first file is there One solution: touch one Why the first. Step 2 of 3")
	s.Says("lab next --solve", ">&2 made 2 noted Why the second. Step 3 of 3")

	s.Type("lab finish\r")
	s.Await("Ctrl-C stops waiting")
	c.check(os.WriteFile(filepath.Join(c.guest.Home, "three"), nil, 0o600))
	report := strings.Join(strings.Fields(s.Await("Your transcript, to hand in")), " ")
	for _, want := range []string{"Why the third.", "1 rewind and the solution (shown)", "used the solution (run)"} {
		if !strings.Contains(report, want) {
			t.Errorf("lab finish showed no %q: %s", want, report)
		}
	}
	if strings.Contains(s.Text(), "source errs") {
		t.Error("the learner was shown an erratum")
	}
}

func TestAnExplanationIsHelpWhereThereIsNoSolutionToRun(t *testing.T) {
	t.Parallel()
	s := beginAt(t, "testdata/riddle.yaml").sit()
	s.Says("lab next --solve", "It is two.")
	s.Run("lab rewind 1")
	s.Run("lab answer sum 2")
	s.Type("lab finish\r")
	report := strings.Join(strings.Fields(s.Await("Your transcript, to hand in")), " ")
	if !strings.Contains(report, "the solution (shown)") {
		t.Errorf("lab finish showed %s", report)
	}
}

func TestCtrlCEndsAWait(t *testing.T) {
	t.Parallel()
	s := beginAt(t, "testdata/explained.yaml").sit()
	s.Type("lab next\r")
	s.Await("Ctrl-C stops waiting")
	s.Type("\x03")
	s.Await(shelltest.Prompt)
	s.Says("lab check", "✗ The first file is there", "[1/3 one]")
}
