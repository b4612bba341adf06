//go:build linux

package runner_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/proof"
	"example.com/lab/internal/runner"
)

func TestStepSetupComesBeforeItsProbe(t *testing.T) {
	t.Parallel()
	r := newRig(t, `setup: [{run: touch sound}]
steps:
- id: mend
  setup: [{run: rm sound; cd /; leaked=yes}]
  do: [{run: 'touch sound$leaked'}]
  verify: [{run: test -e sound}]
`)
	r.Probe = true
	if problems := proof.Prove(r.Grader, proof.Run{Transcript: r.mustRun(grader.Pass)}); len(problems) > 0 {
		t.Error(problems)
	}
}

func TestFailedStepSetupEndsARun(t *testing.T) {
	t.Parallel()
	r := newRig(t, `steps:
- {id: a, verify: [{run: "true"}]}
- {id: b, setup: [{run: "false"}], do: [{run: touch done}]}
`)
	recorded, err := r.run(t.Context())
	result := r.Grader.Grade(recorded)
	if !errors.Is(err, runner.ErrSetup) || exit.ForResult(result) != exit.CannotCheck || r.exists("done") ||
		result.Steps[0].Verdict != grader.Pass || result.Steps[1].Verdict != grader.Error {
		t.Errorf("error %v, result %+v", err, result)
	}
}

func TestFilesArriveWholeBeforeSetup(t *testing.T) {
	t.Parallel()
	const name = "d/it's -a $(name)\n"
	r := newRig(t, `files: [d]
setup: [{run: "stat -c %a d/*; ls -A", expect: {stdout: {equals: "700\nd"}}}]
steps: [{id: a, points: 0}]
`)
	dir := t.TempDir()
	r.Lab.File = filepath.Join(dir, "lab.yaml")
	content := make([]byte, 5<<19)
	rand.Read(content)
	if err := os.Mkdir(filepath.Join(dir, "d"), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, name), content, 0o700); err != nil {
		t.Fatal(err)
	}
	r.mustRun(grader.Pass)
	copied, err := os.ReadFile(filepath.Join(r.agent.Home, name))
	if err != nil || !bytes.Equal(copied, content) {
		t.Errorf("error %v, and %d bytes of %d", err, len(copied), len(content))
	}
}
