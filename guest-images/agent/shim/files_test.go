//go:build linux

package shim

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNamedFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.Mkdir("dir", 0o755); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"a": "a", "b": "b", "dir/c": "c", "binary": "\x00", "large": strings.Repeat("x", maxFile+1), ".private": "p",
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if name != ".private" {
			_ = os.Chmod(name, 0o644) // it has just been made
		}
	}
	for args, want := range map[string]string{
		"apply -f a -fb -f a":                      "a b",
		"apply --filename=a,b":                     "a b",
		"apply -k dir":                             "c",
		"get dir":                                  "",
		"create cm x --from-file=key=a":            "a",
		"-d @b":                                    "b",
		"--kubeconfig a --client-key=b":            "",
		"-f binary -f large -f nope -f /proc/stat": "",
		"-f .private":                              "",
	} {
		var got []string
		for _, f := range namedFiles(strings.Fields(args)) {
			got = append(got, string(f.Content))
			if !filepath.IsAbs(f.Path) {
				t.Errorf("%s: the path is %s", args, f.Path)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
}
