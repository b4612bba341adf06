//go:build unix

package labs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/lab/internal/fault"
)

// labWithFiles writes a lab that names files, in a folder that a script has filled. There is a file outside it.
func labWithFiles(t *testing.T, files, script string) *Lab {
	t.Helper()
	fill := exec.Command("sh", "-ec", "umask 022; echo secret >outside; mkdir lab; cd lab; "+script)
	fill.Dir = t.TempDir()
	if out, err := fill.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	file := filepath.Join(fill.Dir, "lab", "lab.yaml")
	text := "id: x\nfiles: " + files + "\nsteps: [{id: a, points: 0}]\n"
	if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	lab, err := Load(file)
	if err != nil {
		t.Fatal(err)
	}
	return lab
}

func listFiles(files []File) string {
	var lines []string
	for _, f := range files {
		lines = append(lines, fmt.Sprintf("%v %s %q", f.Mode, f.Path, f.Content))
	}
	return strings.Join(lines, "\n")
}

func TestReadFiles(t *testing.T) {
	lab := labWithFiles(t, "[d/, ./key, d/run]", `mkdir -p d/empty; printf '\377\0\r\n' >d/run; chmod +x d/run
		echo k >key; chmod 400 key; ln -s ../key d/link; touch unnamed`)
	files, err := lab.ReadFiles()
	const want = `drwxr-xr-x d ""
drwxr-xr-x d/empty ""
-rw------- d/link "k\n"
-rwxr-xr-x d/run "\xff\x00\r\n"
-rw------- key "k\n"`
	if got := listFiles(files); got != want || err != nil {
		t.Errorf("error %v, files\n%s", err, got)
	}
}

func TestFilesThatAreRefused(t *testing.T) {
	for _, c := range []struct{ files, script, want string }{
		{"[gone]", "", "no such file"},
		{"[link]", "ln -s ../outside link", "escapes"},
		{"[d]", "mkdir d; ln -s $PWD/../outside d/link", "escapes"},
		{"[up/outside]", "ln -s .. up", "escapes"},
		{"[d]", "mkdir d; ln -s . d/loop", "symbolic links"},
		{"[pipe]", "mkfifo pipe", "neither a file nor a folder"},
		{"[d]", "mkdir d; ln -s ../lab.yaml d/link", "the lab itself"},
		{"[a, b]", "dd if=/dev/zero of=a bs=1048576 count=9; cp a b", "more than 16 MiB"},
		{"[d]", "mkdir d; cd d; touch $(seq 1000)", "more than 1000"},
	} {
		_, err := labWithFiles(t, c.files, c.script).ReadFiles()
		said := fmt.Sprint(err)
		if !fault.IsInput(err) || !strings.Contains(said, c.want) || !strings.Contains(said, "lab.yaml:2") {
			t.Errorf("%s after %q gave %v, want %q", c.files, c.script, err, c.want)
		}
	}
}

func TestBundledLabsHaveTheirFiles(t *testing.T) {
	for _, id := range Bundled() {
		lab, err := Load(id)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := lab.ReadFiles(); err != nil {
			t.Errorf("%v\nDoes the go:embed line in source.go name it?", err)
		}
	}
}

func TestBundledScriptsCanBeRun(t *testing.T) {
	lab := &Lab{builtIn: true, Files: []string{"a", "b"}}
	files, err := lab.readFilesIn(fstest.MapFS{"a": {Data: []byte("#!/bin/sh"), Mode: 0o444}, "b": {Mode: 0o444}})
	if got := listFiles(files); err != nil || got != "-rwxr-xr-x a \"#!/bin/sh\"\n-rw-r--r-- b \"\"" {
		t.Errorf("error %v, files\n%s", err, got)
	}
}
