//go:build linux

package provision

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func domainText(t *testing.T, accelerator string) string {
	t.Helper()
	m := machine{Accelerator: accelerator, CPUs: 4, MemoryMiB: 4096, ImageDir: "/images/a & b", Cmdline: kernelArgs}
	xml, err := newDomain(m, []string{"/top.qcow2", "/saved.qcow2", "/image.qcow2"}, ports{2222, 6444}, "/console.log").Marshal()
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

func installed(t *testing.T, s settings) map[string]string {
	t.Helper()
	buf, err := installArchive(s)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for archive := tar.NewReader(buf); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		} else if err != nil {
			t.Fatal(err)
		}
		data, err := io.ReadAll(archive)
		if err != nil {
			t.Fatal(err)
		}
		files[strings.TrimPrefix("/"+entry.Name, installDir+"/")] = string(data)
	}
}

func TestNoTuningForEmulationReachesKVM(t *testing.T) {
	kvm, emulated := domainText(t, KVM), domainText(t, Emulation)
	for _, want := range []string{`type="kvm"`, `mode="host-passthrough"`, "restrict=on", "hostfwd=tcp:127.0.0.1:2222-10.10.10.180:22"} {
		if !strings.Contains(kvm, want) {
			t.Errorf("the KVM domain lacks %s", want)
		}
	}
	for _, tuning := range []string{"tb-cache", "qemu64"} {
		if strings.Contains(kvm, tuning) || !strings.Contains(emulated, tuning) {
			t.Errorf("%s must be in the emulated domain alone", tuning)
		}
	}
	files, tuned := installed(t, settings{Kubernetes: "1.37.2"}), installed(t, settings{Kubernetes: "1.37.2", Emulated: true})
	for name := range files {
		if strings.Contains(name, "emulat") {
			t.Errorf("a KVM guest gets %s", name)
		}
	}
	for _, tuning := range []string{"ECDSA", "housekeeping", "heartbeat"} {
		if strings.Contains(files["kubeadm.yaml"], tuning) || !strings.Contains(tuned["kubeadm.yaml"], tuning) {
			t.Errorf("%s must be in the emulated kubeadm.yaml alone", tuning)
		}
	}
}

func TestVariantsReachKubeadm(t *testing.T) {
	usual := installed(t, settings{})["kubeadm.yaml"]
	variant := installed(t, settings{Variant: Variant{FeatureGates: map[string]bool{"B": false, "A": true}, KeepTaint: true}})["kubeadm.yaml"]
	if n := strings.Count(variant, `{name: feature-gates, value: "A=true,B=false"}`); n != 3 {
		t.Errorf("%d control-plane components get the gates, want 3:\n%s", n, variant)
	}
	if n := strings.Count(variant, "featureGates:\n  A: true\n  B: false\n"); n != 2 {
		t.Errorf("%d of the kubelet and kube-proxy get the gates:\n%s", n, variant)
	}
	if !strings.Contains(usual, "taints: []") || strings.Contains(variant, "taints:") || strings.Contains(usual, "ates") {
		t.Errorf("the usual cluster has no taint and no gates, and the variant has both:\n%s\n%s", usual, variant)
	}
}

func TestStaleness(t *testing.T) {
	now := needs{Image: "i", QEMU: "q", CPU: "c", Install: "n"}
	day := 24 * time.Hour
	for want, change := range map[string]func(*snapshot){
		"":                    func(s *snapshot) { s.Installed = time.Now().Add(-29 * day) },
		"more than 30 days":   func(s *snapshot) { s.Installed = time.Now().Add(-31 * day) },
		"after the host's":    func(s *snapshot) { s.Installed = time.Now().Add(day) },
		"another guest image": func(s *snapshot) { s.Needs.Image = "other" },
		"another QEMU":        func(s *snapshot) { s.Needs.QEMU = "other" },
		"other processors":    func(s *snapshot) { s.Needs.CPU = "other" },
		"other settings":      func(s *snapshot) { s.Needs.Install = "other" },
	} {
		s := snapshot{Needs: now, Installed: time.Now()}
		change(&s)
		if err := s.staleness(now); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFamily(t *testing.T) {
	for osRelease, want := range map[string]string{
		"ID=debian\n":                                  "debian",
		"ID=ubuntu\nID_LIKE=debian\n":                  "ubuntu",
		"ID=linuxmint\nID_LIKE=\"ubuntu debian\"\n":    "ubuntu",
		"ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"": "fedora",
		"BUILD_ID=debian\nID=arch\n":                   "arch",
		"ID=nixos\n":                                   "",
	} {
		if got := family(osRelease); got != want {
			t.Errorf("family(%q) = %q, want %q", osRelease, got, want)
		}
	}
}
