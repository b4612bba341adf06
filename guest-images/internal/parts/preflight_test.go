//go:build linux

package parts

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/lab/guest-images/internal/cachetest"
	"example.com/lab/internal/fault"
)

// refusedAtOnce asserts that a part with these costs fails, saying want, before the part below it is built.
func refusedAtOnce(t *testing.T, s Store, cost Costs, want string) {
	t.Helper()
	var builds atomic.Int32
	p := counted("disk", &builds, counted("compiled", &builds))
	p.Costs = cost
	err := ensure(t, s, p)
	if err == nil || !strings.Contains(err.Error()+fault.Hint(err), want) || builds.Load() != 0 {
		t.Errorf("got %v (%s) after %d builds, want %q after none", err, fault.Hint(err), builds.Load(), want)
	}
}

func TestEveryMissingProgramIsNamedBeforeAnythingIsBuilt(t *testing.T) {
	cost := Costs{Programs: []string{"absent-a", "sh", "absent-b", "absent-a"}}
	refusedAtOnce(t, storeIn(t.TempDir()), cost, "not installed: absent-a, absent-b`lab doctor`")
}

func TestACachedPartCostsNothing(t *testing.T) {
	s := storeIn(t.TempDir())
	var builds atomic.Int32
	below := counted("below", &builds)
	cachetest.Must(t, ensure(t, s, below))
	below.Costs = Costs{Programs: []string{"absent"}, Disk: 1 << 60}
	cachetest.Must(t, ensure(t, s, counted("above", &builds, below)))
}

func TestTheDiskIsCheckedBeforeAnythingIsBuilt(t *testing.T) {
	s := storeIn(filepath.Join(t.TempDir(), "not", "yet"))
	refusedAtOnce(t, s, Costs{Disk: 1 << 50}, "needs 1048576.0 GiB of free disk")
	t.Setenv("GOCACHE", t.TempDir())
	t.Setenv("GOMODCACHE", t.TempDir())
	refusedAtOnce(t, s, Costs{GoCaches: 1 << 50}, "needs 1048576.0 GiB of free disk")
}

func TestWhatGoHasCachedNeedsNoMoreDisk(t *testing.T) {
	const size = 1 << 42
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		sparse := filepath.Join(t.TempDir(), "sparse")
		cachetest.Put(t, sparse, "")
		cachetest.Must(t, os.Truncate(sparse, size))
		t.Setenv(name, filepath.Dir(sparse))
	}
	cachetest.Must(t, storeIn(t.TempDir()).checkDisk(t.Context(), Costs{GoCaches: 2 * size}))
}

func TestRootIsTriedBeforeAnythingIsBuilt(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"unshare", "sudo"} {
		cachetest.Must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\necho no root here; exit 1"), 0o755))
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	refusedAtOnce(t, storeIn(t.TempDir()), Costs{Root: true}, "no root here")
}
