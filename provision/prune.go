//go:build linux

package provision

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
)

// A Saved describes a saved cluster, a checkpoint or a stopped guest.
type Saved struct {
	Kind        string    `json:"kind"` // "cluster", "checkpoint" or "stopped guest"
	Kubernetes  string    `json:"kubernetes"`
	Accelerator string    `json:"accelerator"`
	Variant     Variant   `json:"variant"`
	Connect     string    `json:"connect,omitempty"`
	Guest       string    `json:"guest,omitempty"` // whose teardown deletes it
	Saved       time.Time `json:"saved"`
	// Size leaves out the files that it shares with one earlier in the list.
	Size int64 `json:"size"`
	// Stale says why Prune would delete it.
	Stale string `json:"stale,omitempty"`
}

// ListSaved returns them all, the oldest first.
func (h *Host) ListSaved() []Saved {
	list, counted := []Saved{}, map[string]bool{}
	for _, s := range h.snapshots() {
		saved := Saved{
			Kind: "checkpoint", Kubernetes: s.Kubernetes, Accelerator: s.Machine.Accelerator,
			Variant: s.Variant, Connect: s.Connect, Guest: s.Owner, Saved: s.Saved,
		}
		if s.Kept && strings.HasPrefix(s.Key, clusterPrefix) {
			saved.Kind = "cluster"
		} else if s.Kept {
			saved.Kind = "stopped guest"
		}
		for _, file := range s.files() {
			if !counted[file] {
				counted[file] = true
				saved.Size += h.sizeOf([]string{file})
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
func (h *Host) useless(s *snapshot) error {
	if s.Owner != "" {
		if _, err := os.Stat(h.path("guests", s.Owner)); errors.Is(err, fs.ErrNotExist) {
			return errors.New("its guest is gone")
		}
		return nil
	}
	image, err := guestimages.Open(s.Machine.ImageDir)
	if err != nil || image.Build != s.Machine.ImageBuild {
		return errors.New("its guest image is gone")
	} else if !h.Images.Current(image) {
		return errors.New("its guest image is outdated")
	}
	for file, seal := range s.Seals {
		if h.sizeOf([]string{file}) != seal.Size {
			return errors.New("it is damaged")
		}
	}
	now, err := s.Machine.needs()
	if err != nil { // no QEMU to compare with, so only its age can count against it
		now = s.Needs
	}
	return s.staleness(now)
}

// Prune deletes what nothing refers to, in the state folder and in the cache, and returns
// its size. With all, saved clusters and lasting checkpoints go even if they are of use.
// Whatever a guest stands on stays, be it running, stopped or still starting.
func (h *Host) Prune(all bool) (int64, error) {
	if err := h.checkRecords(); err != nil {
		return 0, fault.WithHint(fmt.Errorf("nothing is deleted while a record cannot be read: %w", err),
			"upgrade lab or repair that file; to give it up, delete it, or for a guest run `lab teardown --force --name NAME`")
	}
	state, err := h.dropSnapshots(func(s *snapshot) bool { return all && s.Owner == "" || h.useless(s) != nil })
	if err != nil {
		return state, err
	}
	cache, err := h.Images.Prune(func() (dirs []string, err error) {
		err = h.locked(func() error {
			used, err := h.references()
			dirs = used.imageDirs
			return err
		})
		return dirs, err
	})
	return state + cache, err
}
