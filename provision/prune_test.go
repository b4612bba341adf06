//go:build linux

package provision

import (
	"os"
	"slices"
	"testing"
	"time"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/provision/internal/must"
	"example.com/lab/provision/internal/store"
)

func TestPruneDropsOnlyUselessSnapshots(t *testing.T) {
	r := newRig(t)
	planned, err := r.plan(t.Context(), Spec{Kubernetes: guestimages.Plain, Accelerator: Emulation})
	must.Work(t, err)
	now, err := requirements(planned.Machine)
	must.Work(t, err)
	r.Images = guestimages.NewCache(t.TempDir(), r.Log) // the user's cache is not the test's to prune

	planned.Name, planned.Layers = "learner", []string{"under-guest"}
	must.Work(t, r.store.Guest("learner").Create(planned))
	old := time.Now().Add(-store.MaxAge - time.Hour)
	for key, change := range map[string]func(*store.Snapshot){
		"cluster usable": func(*store.Snapshot) {},
		"lasting":        func(*store.Snapshot) {},
		"stopped":        func(s *store.Snapshot) { s.Owner, s.Installed = "learner", old },
		"orphan":         func(s *store.Snapshot) { s.Owner = "gone" },
		"old":            func(s *store.Snapshot) { s.Installed, s.Layers = old, planned.Layers },
		"other qemu":     func(s *store.Snapshot) { s.Requires.QEMU = "another" },
		"image gone":     func(s *store.Snapshot) { s.Machine.ImageDir = t.TempDir() },
		"image rebuilt":  func(s *store.Snapshot) { s.Machine.ImageBuild = "another" },
		"truncated":      func(*store.Snapshot) {},
	} {
		s := store.Snapshot{Key: key, Memory: key, Installed: time.Now(), Requires: now}
		s.Machine = planned.Machine
		change(&s)
		for _, file := range s.Files() {
			must.Work(t, os.WriteFile(r.store.File(file), []byte("x"), 0o600))
		}
		must.Work(t, r.store.Commit(s))
	}
	must.Work(t, os.Truncate(r.store.File("truncated"), 0))
	for _, step := range []struct {
		all   bool
		freed int64
		left  []string
	}{
		{false, 5, []string{"cluster usable", "lasting", "stopped", "under-guest"}},
		{true, 2, []string{"stopped", "under-guest"}},
	} {
		freed, err := r.Prune(step.all)
		must.Work(t, err)
		entries, err := os.ReadDir(r.store.Path("store"))
		must.Work(t, err)
		if freed != step.freed || !slices.EqualFunc(entries, step.left, func(e os.DirEntry, name string) bool {
			return e.Name() == name
		}) {
			t.Errorf("all=%t: freed %d and left %v, want %d and %v", step.all, freed, entries, step.freed, step.left)
		}
	}
	must.Work(t, os.RemoveAll(r.store.Path("guests", "learner")))
}
