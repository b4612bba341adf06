//go:build linux

package provision

import (
	"errors"
	"fmt"
	"time"

	"example.com/lab/internal/fault"
	"example.com/lab/provision/internal/store"
)

// A Saved describes a saved cluster, a checkpoint or a stopped guest.
type Saved struct {
	Kind        store.Kind `json:"kind"` // "cluster", "checkpoint" or "stopped guest"
	Kubernetes  string     `json:"kubernetes"`
	Accelerator string     `json:"accelerator"`
	Variant     Variant    `json:"variant"`
	Connect     string     `json:"connect,omitempty"`
	Guest       string     `json:"guest,omitempty"` // whose teardown deletes it
	Saved       time.Time  `json:"saved"`
	// Size leaves out the files that it shares with one earlier in the list.
	Size int64 `json:"size"`
	// Stale says why Prune would delete it.
	Stale string `json:"stale,omitempty"`
}

// ListSaved returns them all, the oldest first.
func (h *Host) ListSaved() []Saved {
	list, counted := []Saved{}, map[string]bool{}
	for _, s := range h.store.Snapshots() {
		saved := Saved{
			Kind: s.Kind(), Kubernetes: s.Kubernetes, Accelerator: s.Machine.Accelerator,
			Variant: s.Variant, Connect: s.Connect, Guest: s.Owner, Saved: s.Saved,
		}
		for _, file := range s.Files() {
			if !counted[file] {
				counted[file] = true
				saved.Size += h.store.SizeOf(file)
			}
		}
		if err := h.useless(&s); err != nil {
			saved.Stale = err.Error()
		}
		list = append(list, saved)
	}
	return list
}

// useless says why no guest will be restored from a snapshot, or is nil. One that belongs
// to a guest is of use for as long as that guest exists.
func (h *Host) useless(s *store.Snapshot) error {
	if s.Owner != "" {
		if !h.store.Guest(s.Owner).Exists() {
			return errors.New("its guest is gone")
		}
		return nil
	}
	image, err := s.Machine.Image()
	if err != nil {
		return errors.New("its guest image is gone")
	}
	if !h.Images.Current(image) {
		return errors.New("its guest image is outdated")
	}
	for file, sum := range s.Checksums {
		if h.store.SizeOf(file) != sum.Size {
			return errors.New("it is damaged")
		}
	}
	now, err := requirements(s.Machine)
	if err != nil { // no QEMU to compare with, so only its age can count against it
		now = s.Requires
	}
	return s.CheckFresh(now)
}

// Prune deletes what nothing refers to, in the state folder and in the cache, and returns
// its size. With all, saved clusters and ownerless checkpoints go even if they are of use.
// Whatever a guest stands on stays, be it running, stopped or still starting.
func (h *Host) Prune(all bool) (int64, error) {
	if _, err := h.store.References(); err != nil {
		return 0, fault.WithHint(fmt.Errorf("nothing is deleted while a record cannot be read: %w", err),
			"upgrade lab or repair that file; to give it up, delete it, "+
				"or for a guest run `lab teardown --force --name NAME`")
	}
	state, err := h.store.DropSnapshots(func(s *store.Snapshot) bool {
		return all && s.Owner == "" || h.useless(s) != nil
	})
	if err != nil {
		return state, err
	}
	cache, err := h.Images.Prune(func() ([]string, error) {
		used, err := h.store.References()
		return used.ImageDirs, err
	})
	return state + cache, err
}
