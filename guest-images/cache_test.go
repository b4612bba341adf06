//go:build linux

package guestimages

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/progress"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// refused asserts that err is bad input, and says want.
func refused(t *testing.T, err error, want string) {
	t.Helper()
	if !fault.IsInput(err) || !strings.Contains(err.Error()+"\n"+fault.Hint(err), want) {
		t.Errorf("got %v (bad input: %t), want bad input that says %q", err, fault.IsInput(err), want)
	}
}

func put(t *testing.T, path, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
}

// cacheIn stands for one process that uses the cache in dir.
func cacheIn(t *testing.T, dir string) *Cache {
	c := &Cache{Dir: dir, Log: progress.New(io.Discard)}
	t.Cleanup(c.Close)
	return c
}

// counted is a part of one file that counts its builds.
func counted(name string, builds *atomic.Int32, needs ...*part) *part {
	return &part{name: name, needs: needs, build: func(_ context.Context, _, out string) error {
		builds.Add(1)
		return os.WriteFile(filepath.Join(out, "file"), []byte("content"), 0o644)
	}}
}

func TestFailedBuildLeavesNothingAndIsResumed(t *testing.T) {
	c := cacheIn(t, t.TempDir())
	var below, above atomic.Int32
	p := counted("above", &above, counted("below", &below))
	build, failure := p.build, errors.New("half way")
	p.build = func(ctx context.Context, work, out string) error { return errors.Join(build(ctx, work, out), failure) }
	if err := c.ensure(t.Context(), p); !errors.Is(err, failure) {
		t.Fatal(err)
	}
	if parts, scratch := c.entries("parts"), c.entries("scratch"); !slices.Equal(parts, []string{p.needs[0].id()}) || scratch != nil {
		t.Fatalf("left parts %v and scratch %v", parts, scratch)
	}
	put(t, filepath.Join(c.scratch(p.id()), "out", "stray"), "as a killed build leaves it")
	p.build = build
	must(t, c.ensure(t.Context(), p))
	if files := c.entries("parts/" + p.id()); below.Load() != 1 || !slices.Equal(files, []string{"file", sizesFile}) {
		t.Errorf("built the part below %d times, and left %v", below.Load(), files)
	}
}

func TestRacingCommandsBuildOnce(t *testing.T) {
	dir := t.TempDir()
	var builds atomic.Int32
	var all sync.WaitGroup
	for range 4 {
		c := cacheIn(t, dir)
		all.Go(func() {
			if err := c.ensure(t.Context(), counted("one", &builds)); err != nil {
				t.Error(err)
			}
		})
	}
	if all.Wait(); builds.Load() != 1 {
		t.Errorf("built %d times", builds.Load())
	}
}

func TestTruncatedPartIsRebuilt(t *testing.T) {
	c := cacheIn(t, t.TempDir())
	var builds atomic.Int32
	p := counted("one", &builds)
	must(t, c.ensure(t.Context(), p))
	file := filepath.Join(c.path(p), "file")
	must(t, os.Truncate(file, 3))
	must(t, c.ensure(t.Context(), p))
	if data, _ := os.ReadFile(file); string(data) != "content" || builds.Load() != 2 {
		t.Errorf("got %q after %d builds", data, builds.Load())
	}
}

func TestChangedScriptDoesNotRecompile(t *testing.T) {
	r, err := findRelease("", "")
	must(t, err)
	c := cacheIn(t, t.TempDir())
	before, after := c.imagePart(r), c.imagePart(r)
	after.recipes = slices.DeleteFunc(after.recipes, func(name string) bool { return name == "configure.sh" })
	if before.id() == after.id() {
		t.Error("the image's digest ignores a script")
	}
	want := []string{"pins/kubernetes-" + DefaultKubernetes + ".mod", "pins/kubernetes-" + DefaultKubernetes + ".sum"}
	if p := kubernetesPart(r.Number); !slices.Equal(recipeFiles(p.recipes), want) || p.needs != nil {
		t.Errorf("Kubernetes' digest depends on %v and %v, not on its pin alone", p.recipes, p.needs)
	}
}

func TestPruneKeepsWhatIsCurrentHeldOrInUse(t *testing.T) {
	dir := t.TempDir()
	var builds atomic.Int32
	ended, running, c := cacheIn(t, dir), cacheIn(t, dir), cacheIn(t, dir)
	old, underGuest, claimed, locked := counted("old", &builds), counted("guest", &builds), counted("claimed", &builds), counted("locked", &builds)
	for _, p := range []*part{old, underGuest, claimed, locked} {
		must(t, ended.ensure(t.Context(), p))
	}
	ended.Close()
	must(t, running.ensure(t.Context(), claimed))
	lock, err := running.lock(t.Context(), locked.id())
	must(t, err)
	defer lock.Close()
	put(t, filepath.Join(c.path(nodePart()), "file"), "current")
	put(t, filepath.Join(c.scratch(locked.id()), "file"), "in the making")
	put(t, filepath.Join(c.scratch("killed"), "file"), "12345")
	want := sizeOf(c.path(old)) + 5

	freed, err := c.Prune(func() ([]string, error) { return []string{c.path(underGuest)}, nil })
	must(t, err)
	if left := c.entries("parts"); freed != want || !slices.Equal(left, []string{claimed.id(), underGuest.id(), locked.id(), nodePart().id()}) {
		t.Errorf("freed %d, want %d, and left %v", freed, want, left)
	}
	if left := c.entries("scratch"); !slices.Equal(left, []string{locked.id()}) {
		t.Errorf("left the scratch folders %v", left)
	}
}
