//go:build linux

package attempt_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/exit"
)

// beginStaged begins testdata/staged.yaml from a folder that is then deleted.
func beginStaged(t *testing.T) *class {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	c := beginAt(t, filepath.Join(dir, "staged.yaml"))
	c.check(os.RemoveAll(dir))
	return c
}

func (c *class) wantVerdicts(want string) *grader.Result {
	c.t.Helper()
	result := c.grader.Grade(c.transcript())
	if got := verdicts(result); got != want {
		c.t.Errorf("the verdicts are %s, want %s: %+v", got, want, result)
	}
	return result
}

func TestStepSetupIsUnseenAndRunsAgainAfterARewind(t *testing.T) {
	c := beginStaged(t)
	s := c.sit()
	s.Says("ls ~/broken", "No such file")
	s.Says("lab next", "[2/3 mend]")
	s.Says("rm -r ~/broken; lab check; echo status $?", "status 1")
	s.Says("lab rewind", "[2/3 mend]")
	s.Says("mv ~/broken ~/mended; lab next", "[3/3 last]")
	c.hostSays("finish", exit.OK)
	report, err := json.Marshal(c.wantVerdicts("pass pass pass"))
	c.check(err)
	if shown := s.Text() + string(report); strings.Contains(shown, "sabotage") {
		t.Errorf("the setup shows in\n%s", shown)
	}
}

func TestSolutionRunsAfterTheStepsSetup(t *testing.T) {
	c := beginStaged(t)
	c.host("next")
	c.check(os.RemoveAll(filepath.Join(c.guest.Home, "broken")))
	c.host("next", "--solve")
	c.host("finish")
	c.wantVerdicts("pass fail pass")
}

func TestFailedStepSetupIsNotTheLearners(t *testing.T) {
	c := beginStaged(t)
	c.check(os.WriteFile(filepath.Join(c.guest.Home, "refuse"), nil, 0o600))
	c.hostSays("next", exit.OK, "could not be set up")
	c.check(os.Mkdir(filepath.Join(c.guest.Home, "mended"), 0o700))
	c.hostSays("next", exit.Failed, "setup failed")
	c.host("next", "--skip")
	c.hostSays("finish", exit.CannotCheck, "setup failed")
	c.wantVerdicts("pass error pass")
}

func TestStepSetupThatWasCutShortStartsOver(t *testing.T) {
	c := beginStaged(t)
	c.host("next")

	// This is what a lab leaves that is killed after the setup's first action.
	recorded, err := os.ReadFile(c.path)
	c.check(err)
	before, _, _ := strings.Cut(string(recorded), "test ! -e refuse")
	c.check(os.WriteFile(c.path, []byte(before), 0o600))
	stateFile := filepath.Join(c.guest.Dir(), "attempt", "state.json")
	state, err := os.ReadFile(stateFile)
	c.check(err)
	c.check(os.WriteFile(stateFile, append([]byte(`{"setting_up":"mend",`), state[1:]...), 0o600))

	c.sit().Says("mv ~/broken ~/mended; lab next", "[3/3 last]")
	c.hostSays("finish", exit.OK)
}

func TestSolutionBorrowsTheLabsKubeconfig(t *testing.T) {
	t.Parallel()
	c := beginAt(t, "testdata/borrowed.yaml")
	s := c.sit()
	s.Says("export KUBECONFIG=mine; lab next --solve-here", "[done]")
	s.Says("echo used=${used##*/} now=$KUBECONFIG", "used=kubeconfig now=mine")
}
