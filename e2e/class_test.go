//go:build e2e && linux

package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/lab/internal/class"
	"example.com/lab/internal/class/classtest"
)

// classLab runs lab, which must exit with that status, and returns its stdout.
func classLab(t *testing.T, status int, stdin io.Reader, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(labBinary(t), args...)
	cmd.Stdin, cmd.Stderr = stdin, &stderr
	out, err := cmd.Output()
	if cmd.ProcessState.ExitCode() != status {
		t.Fatalf("lab %s: %v, want status %d\n%s%s", strings.Join(args, " "), err, status, out, &stderr)
	}
	return out
}

func TestReplayTellsEditorWorkFromForgery(t *testing.T) {
	l := newLearner(t, "testdata/replay.yaml")
	w := l.start()
	w.Type("vi colour\r")
	w.Await("colour")
	w.Await("~")
	w.Says("iblue\x1b:set noeol nofixeol\r:wq", "")
	w.Says("k create cm one --from-file colour; k get cm nope", "created")
	w.Says("lab next", "[2/2 plain]")
	w.Says("k create cm two", "created")
	w.Type("lab finish\r")
	w.exits(0)

	honest, err := os.ReadFile(l.transcript)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	for name, command := range map[string]string{
		"honest": "k create cm two", "forged": "k create cm three",
		"filler": "sudo dd if=/dev/vda of=big bs=16M count=64 iflag=direct oflag=direct; sleep 20",
	} {
		changed := bytes.Replace(classtest.NewSource(honest).Copy(name), []byte(`"text":"k create cm two"`),
			fmt.Appendf(nil, `"text":%q`, command), 1)
		if err := os.WriteFile(filepath.Join(dir, name+".jsonl"), changed, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var got []string
	for line := range bytes.Lines(classLab(t, 1, nil, "replay", l.lab, dir, "--name", l.guest, "--jobs", "2",
		"--disk", "200", "--format", "json")) {
		var row class.JSONRow
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		got = append(got,
			strings.TrimSpace(fmt.Sprint(row.Learner, " ", row.Verdict, " ", row.Replay.Steps[0].Finding, " ",
				row.Replay.Steps[1].Finding, " ", row.Replay.Reason)))
	}
	if want := []string{
		"filler pass confirmed unverified the replay stopped: its commands wrote more than 200 MiB",
		"forged pass confirmed differs", "honest pass confirmed confirmed",
	}; !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestIndexedJobRecipe(t *testing.T) {
	long(t)
	dir, name := t.TempDir(), cmp.Or(os.Getenv("LAB_E2E_GUEST"), "e2e-class")
	if err := classtest.Write("..", filepath.Join(dir, "submissions"), 10); err != nil {
		t.Fatal(err)
	}
	for from, to := range map[string]string{
		labBinary(t): "lab", "../" + classtest.Lab: "lab.yaml", "../recipes/indexed-job.yaml": "job.yaml",
		"../recipes/one-node-volume.yaml": "volume.yaml",
	} {
		if out, err := exec.Command("cp", from, filepath.Join(dir, to)).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	packed, err := exec.Command("tar", "-C", dir, "-c", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { classLab(t, 0, nil, "teardown", "--force", "--name", name) })
	classLab(t, 0, nil, "up", "--name", name)
	inGuest := func(stdin []byte, command string) []byte {
		t.Helper()
		return classLab(t, 0, bytes.NewReader(stdin), "ssh", "--name", name, "--", command)
	}
	inGuest(packed, "mkdir class && tar -C class -x")
	inGuest(nil, "kubectl apply -f class/volume.yaml -f class/job.yaml")
	inGuest(nil, "kubectl wait job/lab-grade --for=condition=Complete --timeout=100s || { kubectl describe pods; "+
		"kubectl logs job/lab-grade; exit 1; }")
	shards := filepath.Join(t.TempDir(), "shards.json")
	if err := os.WriteFile(shards, inGuest(nil, "cat class/results/[1-4].json"), 0o600); err != nil {
		t.Fatal(err)
	}
	merged := classLab(t, 1, nil, "merge", shards)
	whole := classLab(t, 1, nil, "grade", "../"+classtest.Lab, filepath.Join(dir, "submissions"))
	if !bytes.Equal(merged, whole) || !bytes.Contains(whole, []byte("7 pass, 3 fail")) {
		t.Errorf("the Job gave\n%s\nand one machine gives\n%s", merged, whole)
	}
}
