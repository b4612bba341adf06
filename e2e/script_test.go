//go:build e2e && linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/lab/internal/scripttest"
)

func TestScripts(t *testing.T) { runScripts(t, "testdata/script") }

func TestLongScripts(t *testing.T) {
	long(t)
	runScripts(t, "testdata/long")
}

// runScripts gives the scripts the built lab, and tears down whatever one leaves up.
func runScripts(t *testing.T, dir string) {
	lab := labBinary(t)
	programs, err := filepath.Abs("../guest-images/programs.txt")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:  dir,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"status": scripttest.Status},
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", filepath.Dir(lab)+":"+env.Getenv("PATH"))
			env.Setenv("PROGRAMS", programs)
			for _, name := range []string{"LAB_BIN", "LAB_STATE_DIR", "LAB_CACHE_DIR", "HOME"} {
				env.Setenv(name, os.Getenv(name))
			}
			env.Defer(func() {
				if out, err := exec.Command(lab, "teardown", "--all", "--force").CombinedOutput(); err != nil {
					t.Errorf("teardown: %v: %s", err, out)
				}
			})
			return nil
		},
	})
}
