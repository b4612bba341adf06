//go:build (e2e || faults) && linux

// Package e2e tests the built lab, named by $LAB_BIN, against real clusters.
package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// labBinary is the program under test.
func labBinary(t *testing.T) string {
	t.Helper()
	path := os.Getenv("LAB_BIN")
	if path == "" {
		t.Fatal("LAB_BIN must name the built lab; `make e2e` sets it")
	}
	return path
}

// TestMain keeps the tests' guests apart from the user's own. The cache of images is
// shared, and so is the tests' saved cluster from one run to the next.
func TestMain(m *testing.M) {
	cache, err := os.UserCacheDir()
	if err != nil {
		panic(err)
	}
	for name, value := range map[string]string{
		"LAB_STATE_DIR": cmp.Or(os.Getenv("LAB_E2E_STATE_DIR"), filepath.Join(cache, "lab-e2e")),
		"LAB_CACHE_DIR": cmp.Or(os.Getenv("LAB_CACHE_DIR"), filepath.Join(cache, "lab")),
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// needUserNamespaces skips a test where they are refused or powerless, as under Ubuntu's AppArmor.
func needUserNamespaces(t *testing.T) {
	t.Helper()
	said, err := exec.Command("unshare", "--map-root-user", "--mount", "--net", "true").CombinedOutput()
	if err != nil {
		t.Skipf("this test needs user namespaces, which root has; here they give %v: %s", err, said)
	}
}

// long leaves a test that takes minutes to `make e2e-all`.
func long(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("`make e2e-all` runs this")
	}
}
