//go:build linux

package virt

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/provision/internal/must"
	"example.com/lab/provision/internal/store"
)

func domainText(t *testing.T, accelerator string) string {
	t.Helper()
	key, err := store.New(t.TempDir(), nil).Key()
	must.Work(t, err)
	m := NewMachine(accelerator, &guestimages.Image{Dir: "/images/a & b"}, key.PublicKey())
	xml, err := newDomain(m, []string{"/top.qcow2", "/saved.qcow2", "/image.qcow2"},
		store.Ports{SSH: 2222, API: 6444}, "/console.log").Marshal()
	if err != nil {
		t.Fatal(err)
	}
	return xml
}

func TestDomainsFollowLibvirtsSchema(t *testing.T) {
	for _, accelerator := range []string{KVM, Emulation} {
		path := filepath.Join(t.TempDir(), "domain.xml")
		if err := os.WriteFile(path, []byte(domainText(t, accelerator)), 0o600); err != nil {
			t.Fatal(err)
		}
		if out, err := exec.Command("virt-xml-validate", path, "domain").CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", accelerator, err, out)
		}
	}
}

func TestNoTuningForEmulationReachesKVM(t *testing.T) {
	kvm, emulated := domainText(t, KVM), domainText(t, Emulation)
	for _, want := range []string{
		`type="kvm"`, `mode="host-passthrough"`, "restrict=on", "hostfwd=tcp:127.0.0.1:2222-10.10.10.180:22",
	} {
		if !strings.Contains(kvm, want) {
			t.Errorf("the KVM domain lacks %s", want)
		}
	}
	for _, tuning := range []string{"tb-cache", "qemu64", "mitigations=off", "tsc=reliable"} {
		if strings.Contains(kvm, tuning) || !strings.Contains(emulated, tuning) {
			t.Errorf("%s must be in the emulated domain alone", tuning)
		}
	}
}

func TestLimitsStretchWithASlowBoot(t *testing.T) {
	for boot, want := range map[time.Duration]time.Duration{
		0:               time.Minute,
		usualBoot / 3:   time.Minute,
		usualBoot * 4:   4 * time.Minute,
		usualBoot * 100: maxSlowness * time.Minute,
	} {
		if got := stretch(time.Minute, boot); got != want {
			t.Errorf("after a boot of %s: got %s, want %s", boot, got, want)
		}
	}
}
