//go:build linux

package provision

import (
	"os"
	"slices"
	"testing"
	"time"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/jsonfile"
)

func TestPruneDropsOnlyUselessSnapshots(t *testing.T) {
	r := newRig(t)
	planned, err := r.plan(t.Context(), Spec{Kubernetes: guestimages.Plain, Accelerator: Emulation})
	check(t, err)
	now, err := planned.Machine.needs()
	check(t, err)
	r.Images = &guestimages.Cache{Dir: t.TempDir(), Log: r.Log} // the user's cache is not the test's to prune

	check(t, os.Mkdir(r.path("guests", "learner"), 0o700))
	planned.Name, planned.Layers = "learner", []string{"under-guest"}
	check(t, jsonfile.Write(r.path("guests", "learner", recordFile), planned))
	old := time.Now().Add(-maxAge - time.Hour)
	for key, change := range map[string]func(*snapshot){
		"cluster usable": func(s *snapshot) { s.Kept = true },
		"lasting":        func(*snapshot) {},
		"stopped":        func(s *snapshot) { s.Kept, s.Owner, s.Installed = true, "learner", old },
		"orphan":         func(s *snapshot) { s.Owner = "gone" },
		"old":            func(s *snapshot) { s.Installed, s.Layers = old, planned.Layers },
		"other qemu":     func(s *snapshot) { s.Needs.QEMU = "another" },
		"image gone":     func(s *snapshot) { s.Machine.ImageDir = t.TempDir() },
		"image rebuilt":  func(s *snapshot) { s.Machine.ImageBuild = "another" },
		"truncated":      func(s *snapshot) { s.Seals[s.Memory] = seal{Size: 2} },
	} {
		s := snapshot{
			Mark: Mark{Key: key}, contents: contents{Machine: planned.Machine}, Memory: key,
			Seals: map[string]seal{key: {Size: 1}}, Installed: time.Now(), Needs: now,
		}
		change(&s)
		check(t, jsonfile.Write(r.snapshotFile(key), s))
		for _, file := range s.files() {
			check(t, os.WriteFile(r.stored(file), []byte("x"), 0o600))
		}
	}
	for _, step := range []struct {
		all   bool
		freed int64
		left  []string
	}{
		{false, 6, []string{"cluster usable", "lasting", "stopped", "under-guest"}},
		{true, 2, []string{"stopped", "under-guest"}},
	} {
		freed, err := r.Prune(step.all)
		check(t, err)
		entries, err := os.ReadDir(r.path("store"))
		check(t, err)
		if freed != step.freed || !slices.EqualFunc(entries, step.left, func(e os.DirEntry, name string) bool { return e.Name() == name }) {
			t.Errorf("all=%t: freed %d and left %v, want %d and %v", step.all, freed, entries, step.freed, step.left)
		}
	}
	check(t, os.RemoveAll(r.path("guests", "learner")))
}
