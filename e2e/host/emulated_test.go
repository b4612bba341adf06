//go:build e2e && linux

package host

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// These tests would take hours inside the test host, so their guests are emulated on this machine.

// onThisMachine returns an account with folders of its own, and its working folder.
func onThisMachine(t *testing.T) (account, string) {
	lab, dir := os.Getenv("LAB_BIN"), t.TempDir()
	if lab == "" {
		t.Skip("`make e2e-host` runs this")
	}
	t.Setenv("PATH", filepath.Dir(lab)+":"+os.Getenv("PATH"))
	t.Setenv("LAB_STATE_DIR", filepath.Join(dir, "state"))
	me := account(func(line string, _ bool) *exec.Cmd {
		cmd := exec.Command("bash", "-c", line)
		cmd.Dir = dir
		return cmd
	})
	t.Cleanup(func() { me.run(t, "lab teardown --all --force") })
	return me, dir
}

// TestTenSteps installs a cluster with KVM's settings, and none of emulation's.
func TestTenSteps(t *testing.T) {
	me, _ := onThisMachine(t)
	me.run(t, "lab up --accel tcg-untuned")
	me.run(t, "lab run deployment-rollback --accel tcg-untuned --format json",
		`"verdict":"pass","score":10,"max_score":10`)
	me.run(t, "lab ssh -- 'openssl x509 -in /etc/kubernetes/pki/ca.crt -noout -text'", "rsaEncryption")
	me.exits(t, 1, "lab ssh -- 'grep mitigations= /proc/cmdline || ls -R /etc/containerd /usr/lib/lab | grep emulat'")
}

// TestLongLab makes more disk layers than libvirt 11 can start a guest on, unless they are merged.
func TestLongLab(t *testing.T) {
	const steps = 60
	me, dir := onThisMachine(t)
	me.run(t, "/usr/sbin/libvirtd --version", ` 11\.`)
	var lab strings.Builder
	lab.WriteString("format: 1\nid: long\ncluster: {init: false}\nsteps:\n")
	for n := 1; n <= steps; n++ {
		fmt.Fprintf(&lab, "  - {id: s%d, do: [{run: touch f%[1]d}], verify: [{run: test -e ~/f%[1]d}]}\n", n)
	}
	if err := os.WriteFile(filepath.Join(dir, "long.yaml"), []byte(lab.String()), 0o600); err != nil {
		t.Fatal(err)
	}

	w := me.start(t, "long.yaml --learner ada --accel tcg")
	w.Run("kept=in-memory")
	for n := 1; n <= steps; n++ {
		w.Run(fmt.Sprint("touch f", n))
		if n%2 == 0 {
			w.stop(t)
			w = me.start(t, "")
		}
		if n < steps {
			w.Says("lab next", fmt.Sprintf("[%d/%d ", n+1, steps))
		}
	}
	// The files are counted on the disk, and not in the guest's memory.
	const count = "sync; sudo sysctl -q vm.drop_caches=3; echo $(ls f* | wc -l) files $kept"
	w.Says(count, "60 files in-memory")
	w.Run("lab rewind 58")
	w.Says(count, "57 files in-memory")
	w.stop(t)
	w = me.start(t, "")
	w.Says(count, "57 files in-memory")
}
