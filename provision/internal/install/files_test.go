//go:build linux

package install

import (
	"archive/tar"
	"errors"
	"io"
	"strings"
	"testing"

	"example.com/lab/provision/internal/store"
)

func installed(t *testing.T, s Settings) map[string]string {
	t.Helper()
	buf, err := archive(s)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	r := tar.NewReader(buf)
	for {
		entry, err := r.Next()
		if errors.Is(err, io.EOF) {
			return files
		} else if err != nil {
			t.Fatal(err)
		}
		data, err := io.ReadAll(r)
		if err != nil {
			t.Fatal(err)
		}
		files[strings.TrimPrefix("/"+entry.Name, nodeDir+"/")] = string(data)
	}
}

func TestVariantsReachKubeadm(t *testing.T) {
	usual := installed(t, Settings{})["kubeadm.yaml"]
	variant := installed(t,
		Settings{
			Variant: store.Variant{FeatureGates: map[string]bool{"B": false, "A": true}, KeepTaint: true},
		})["kubeadm.yaml"]
	if n := strings.Count(variant, `{name: feature-gates, value: "A=true,B=false"}`); n != 3 {
		t.Errorf("%d control-plane components get the gates, want 3:\n%s", n, variant)
	}
	if n := strings.Count(variant, "featureGates:\n  A: true\n  B: false\n"); n != 2 {
		t.Errorf("%d of the kubelet and kube-proxy get the gates:\n%s", n, variant)
	}
	if !strings.Contains(usual, "taints: []") || strings.Contains(variant, "taints:") ||
		strings.Contains(usual, "ates") {
		t.Errorf("the usual cluster has no taint and no gates, and the variant has both:\n%s\n%s", usual, variant)
	}
}

func TestNoTuningForEmulationReachesKVM(t *testing.T) {
	files, tuned := installed(t, Settings{Kubernetes: "1.37.2"}),
		installed(t, Settings{Kubernetes: "1.37.2", Emulated: true})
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
