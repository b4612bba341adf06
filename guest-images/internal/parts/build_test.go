//go:build linux

package parts

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"example.com/lab/guest-images/internal/cachetest"
)

// storeIn stands for one command that uses the cache in dir.
func storeIn(dir string) Store { return Store{Dir: cachetest.Dir(dir)} }

func ensure(t *testing.T, s Store, p *Part) error {
	_, err := s.Ensure(t.Context(), p)
	return err
}

// counted is a part of one file that counts its builds.
func counted(name string, builds *atomic.Int32, needs ...*Part) *Part {
	return &Part{Name: name, Needs: needs, Build: func(_ context.Context, _, out string) error {
		builds.Add(1)
		return os.WriteFile(filepath.Join(out, "file"), []byte("content"), 0o644)
	}}
}

func TestFailedBuildLeavesNothingAndIsResumed(t *testing.T) {
	s := storeIn(t.TempDir())
	var below, above atomic.Int32
	p := counted("above", &above, counted("below", &below))
	build, failure := p.Build, errors.New("half way")
	p.Build = func(ctx context.Context, work, out string) error {
		return errors.Join(build(ctx, work, out), failure)
	}
	if err := ensure(t, s, p); !errors.Is(err, failure) {
		t.Fatal(err)
	}
	parts, scratch := s.IDs(), s.Dir.Entries("scratch")
	if !slices.Equal(parts, []string{p.Needs[0].ID()}) || scratch != nil {
		t.Fatalf("left parts %v and scratch %v", parts, scratch)
	}
	cachetest.Put(t, filepath.Join(s.Dir.Scratch(p.ID()), "out", "stray"), "as a killed build leaves it")
	p.Build = build
	cachetest.Must(t, ensure(t, s, p))
	files := s.Dir.Entries("parts/" + p.ID())
	if below.Load() != 1 || !slices.Equal(files, []string{"file", sizesFile}) {
		t.Errorf("built the part below %d times, and left %v", below.Load(), files)
	}
}

func TestRacingCommandsBuildOnce(t *testing.T) {
	dir := t.TempDir()
	var builds atomic.Int32
	var all sync.WaitGroup
	for range 4 {
		s := storeIn(dir)
		all.Go(func() {
			if err := ensure(t, s, counted("one", &builds)); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if builds.Load() != 1 {
		t.Errorf("built %d times", builds.Load())
	}
}

func TestTruncatedPartIsRebuilt(t *testing.T) {
	s := storeIn(t.TempDir())
	var builds atomic.Int32
	p := counted("one", &builds)
	cachetest.Must(t, ensure(t, s, p))
	file := filepath.Join(s.Path(p.ID()), "file")
	cachetest.Must(t, os.Truncate(file, 3))
	cachetest.Must(t, ensure(t, s, p))
	if data, _ := os.ReadFile(file); string(data) != "content" || builds.Load() != 2 {
		t.Errorf("got %q after %d builds", data, builds.Load())
	}
}
