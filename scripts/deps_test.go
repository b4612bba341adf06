//go:build linux && amd64

// Package scripts_test tests the scripts that the Makefile runs.
package scripts_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// depsWith runs `deps.sh run` with only these of the host's programs, and with an apt-get
// that runs the script apt, unless that is empty.
func depsWith(t *testing.T, apt string, programs ...string) (status int, said string) {
	dir := t.TempDir()
	for _, name := range append(programs, "uname", "find", "env") {
		path, err := exec.LookPath(name)
		if err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink(path, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	if apt != "" {
		for name, script := range map[string]string{"apt-get": apt, "sudo": `exec "$@"`} {
			if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o755); err != nil {
				t.Fatal(err)
			}
		}
	}
	cmd := exec.Command("./deps.sh", "run")
	cmd.Env = []string{"PATH=" + dir}
	output, _ := cmd.CombinedOutput() // the status says it all
	return cmd.ProcessState.ExitCode(), string(output)
}

func TestOnlyWhatGuestsNeedCanFailTheInstall(t *testing.T) {
	// Where sbin is bin, the script finds every program whatever PATH holds.
	if _, err := os.Stat("/usr/sbin/qemu-img"); err == nil {
		t.Skip("this host's programs cannot be hidden")
	}
	qemu := []string{"qemu-system-x86_64", "qemu-img"}
	for _, c := range []struct {
		name, apt string
		programs  []string
		status    int
		want      string
	}{
		{"no apt", "", qemu, 0, "after `lab image import`"},
		{"no apt and no QEMU", "", nil, 3, "equivalents: qemu-system-x86 qemu-utils mmdebstrap"},
		{"apt fails", "exit 100", qemu, 0, "could not be installed: mmdebstrap"},
		{"apt fails and no QEMU", "exit 100", nil, 3, "could not be installed: qemu-system-x86"},
		{"apt works", `echo "$@" >&2`, qemu, 0, "--no-install-recommends mmdebstrap gpg"},
	} {
		status, said := depsWith(t, c.apt, c.programs...)
		if status != c.status || !strings.Contains(said, c.want) {
			t.Errorf("%s: got status %d, want %d and %q in:\n%s", c.name, status, c.status, c.want, said)
		}
	}
}
