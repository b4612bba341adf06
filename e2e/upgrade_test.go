//go:build e2e && linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const firstRelease = "816e361"

// buildFirstRelease builds that lab from the repository's history.
func buildFirstRelease(t *testing.T) (binary string) {
	t.Helper()
	if exec.Command("git", "cat-file", "-e", firstRelease+"^{commit}").Run() != nil {
		t.Skipf("this checkout lacks the commit %s; `git fetch --unshallow` brings it", firstRelease)
	}
	dir := t.TempDir()
	source, binary := filepath.Join(dir, "source.tar"), filepath.Join(dir, "lab")
	for _, args := range [][]string{
		{"git", "-C", "..", "archive", "--output", source, firstRelease},
		{"tar", "-xf", source, "-C", dir},
		{"go", "build", "-C", dir, "-buildvcs=false", "-o", binary, "./cmd/lab"},
		{binary, "image", "build"}, // its own, which is not today's
	} {
		if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", args, err, out)
		}
	}
	return binary
}

// The first release's install gives up on a busy host, so this needs an idle one.
func TestAttemptStoppedByTheFirstRelease(t *testing.T) {
	long(t)
	today := labBinary(t)
	// Each lab would replace the other's saved cluster.
	t.Setenv("LAB_STATE_DIR", os.Getenv("LAB_STATE_DIR")+"-"+firstRelease)
	t.Setenv("LAB_BIN", buildFirstRelease(t))
	l := newLearner(t, "pause-resume")
	w := l.start()
	w.Run("kept=1; touch in-step-1")
	w.Says("lab next --skip", "[2/")
	w.Run("kept=2; kubectl create configmap in-step-2")
	w.Type("lab stop\r")
	w.exits(0)

	if err := os.Setenv("LAB_BIN", today); err != nil { // put back with the first
		t.Fatal(err)
	}
	w = l.start()
	shown := w.Text()
	if strings.Contains(shown, "from its disk") || !strings.Contains(shown, "Upgrade one pod by hand") {
		t.Errorf("going on showed\n%s", shown)
	}
	w.Says("echo kept=$kept; kubectl get configmap in-step-2 -o name", "kept=2", "configmap/in-step-2")
	w.Says("lab rewind", "[2/")
	w.Says("echo kept=$kept; ls; kubectl get configmap in-step-2", "kept=1", "in-step-1", "not found")
	w.Says("lab rewind 1", "[1/")
	w.Says("ls in-step-1", "No such file")
	w.Says("lab next --solve", "$ kubectl apply -f bare.yaml", "[2/")
	w.Type("lab stop\r")
	w.exits(0)
	l.hostSays("finish --yes", 1, "Your transcript")

	l.lab = "../labs/first/pause-resume.yaml"
	result, _ := l.grade()
	if result.LabChanged || result.HostFault || !result.Steps[0].CaughtUp || result.Steps[1].Rewinds != 1 {
		t.Errorf("the result is %+v", result)
	}
	l.line("kept=1")
	l.line("kept=2")
}
