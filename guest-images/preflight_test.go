//go:build linux

package guestimages

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/creack/pty"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/progress"
)

// refusedAtOnce asserts that a part with these costs fails, saying want, before the part below it is built.
func refusedAtOnce(t *testing.T, c *Cache, cost costs, want string) {
	t.Helper()
	var builds atomic.Int32
	p := counted("disk", &builds, counted("compiled", &builds))
	p.costs = cost
	err := c.ensure(t.Context(), p)
	if err == nil || !strings.Contains(err.Error()+fault.Hint(err), want) || builds.Load() != 0 {
		t.Errorf("got %v (%s) after %d builds, want %q after none", err, fault.Hint(err), builds.Load(), want)
	}
}

func useRootPrefix(t *testing.T, prefix ...string) {
	original := rootPrefix
	rootPrefix = func() []string { return prefix }
	t.Cleanup(func() { rootPrefix = original })
}

// useSudo puts a script in the place of sudo, and has build steps need it.
func useSudo(t *testing.T, script string) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "sudo"), []byte("#!/bin/sh\n"+script), 0o755))
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	useRootPrefix(t, "sudo")
}

func TestEveryMissingProgramIsNamedBeforeAnythingIsBuilt(t *testing.T) {
	cost := costs{programs: []string{"absent-a", "sh", "absent-b", "absent-a"}}
	refusedAtOnce(t, cacheIn(t, t.TempDir()), cost, "not installed: absent-a, absent-b`lab doctor`")
}

func TestACachedPartCostsNothing(t *testing.T) {
	c := cacheIn(t, t.TempDir())
	var builds atomic.Int32
	below := counted("below", &builds)
	must(t, c.ensure(t.Context(), below))
	below.costs = costs{programs: []string{"absent"}, disk: 1 << 60}
	must(t, c.ensure(t.Context(), counted("above", &builds, below)))
}

func TestTheDiskIsCheckedBeforeAnythingIsBuilt(t *testing.T) {
	c := cacheIn(t, filepath.Join(t.TempDir(), "not", "yet"))
	refusedAtOnce(t, c, costs{disk: 1 << 50}, "needs 1PiB of free disk")
	t.Setenv("GOCACHE", t.TempDir())
	t.Setenv("GOMODCACHE", t.TempDir())
	refusedAtOnce(t, c, costs{goCaches: 1 << 50}, "needs 1PiB of free disk")
}

func TestWhatGoHasCachedNeedsNoMoreDisk(t *testing.T) {
	const size = 1 << 42
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		sparse := filepath.Join(t.TempDir(), "sparse")
		put(t, sparse, "")
		must(t, os.Truncate(sparse, size))
		t.Setenv(name, filepath.Dir(sparse))
	}
	must(t, cacheIn(t, t.TempDir()).checkDisk(t.Context(), costs{goCaches: 2 * size}))
}

func TestARootThatCannotMountIsFoundBeforeAnythingIsBuilt(t *testing.T) {
	useRootPrefix(t, "unshare", "--user") // powerless there, as it is under that profile
	refusedAtOnce(t, cacheIn(t, t.TempDir()), costs{root: true}, "unshare-userns-restrict")
}

func TestSudoIsAskedBeforeAnythingIsBuilt(t *testing.T) {
	useSudo(t, "echo zain is not in the sudoers file >&2; exit 1")
	refusedAtOnce(t, cacheIn(t, t.TempDir()), costs{root: true}, "not in the sudoers file`lab doctor`")
}

func TestSudosPromptStaysOnTheScreen(t *testing.T) {
	screen, terminal, err := pty.Open()
	must(t, err)
	defer screen.Close()
	t.Setenv("TERM", "xterm")
	t.Setenv("TERMINAL", terminal.Name())
	useSudo(t, `[ "$1" = --validate ] && { printf 'password: '; sleep 2.5; echo typed; } >"$TERMINAL"`)
	c := &Cache{Log: progress.New(terminal)}
	must(t, c.Log.Stage("Install", 0, func() error { return c.unlockSudo(t.Context()) }))
	must(t, terminal.Close())
	shown, _ := io.ReadAll(screen) // a terminal ends with an error
	if !strings.Contains(string(shown), "\r\x1b[Kpassword: typed\r\n") {
		t.Errorf("the prompt did not have a line to itself: %q", shown)
	}
}
