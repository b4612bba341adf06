//go:build linux

package provision

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Teardown ends the guest and deletes all that is its alone. It may be called again.
func (g *Guest) Teardown() error {
	release, err := g.lock()
	if err != nil {
		return err
	}
	defer release()
	if err := g.reload(); err != nil && !errors.Is(err, errTornDown) {
		return err
	}
	return g.Destroy()
}

// Destroy is Teardown even while another command is using the guest, or its record cannot be read.
func (g *Guest) Destroy() error {
	defer g.Close()
	h := g.host
	// Without a record, its run folder says what there is to end.
	if err := g.reload(); errors.Is(err, errTornDown) && g.exists() {
		return nil // its name is another guest's now
	}
	if err := g.site().remove(); err != nil {
		return err
	}
	return h.locked(func() error {
		_ = os.Remove(h.runRoot()) // works only for the last guest
		if err := h.removeSnapshots(g.owns); err != nil {
			return err
		}
		if err := g.removeFolder(); err != nil {
			return err
		}
		_, err := h.collect()
		return err
	})
}

// sweep tears down what killed commands left behind. A learner's attempt is never that, and
// nor is a guest whose record cannot be read.
func (h *Host) sweep() {
	for _, g := range h.Guests() {
		if !g.leftOver() { // so that no command finds a guest that is in use busy with this one
			continue
		}
		release, err := g.Hold()
		if err != nil {
			continue
		}
		if g.leftOver() { // only with the guest held is its record the last word
			h.Log.Notef("Removing what was left of the guest %s.", g.name)
			if err := g.Teardown(); err != nil {
				h.Log.Notef("That failed: %v", err)
			}
		}
		release()
	}
}

// leftOver reports whether the guest is of no use, unless a command holds it.
func (g *Guest) leftOver() bool {
	rec := g.record()
	return rec.Attempt == "" && (rec.Temporary || rec.State == Starting || g.Info().State == Dead)
}

// EndStrays ends the guests that have no record, as when the state folder was deleted
// under them, and returns how many there were.
func (h *Host) EndStrays() (int, error) {
	if err := h.checkRunRoot(); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	ended := 0
	err := h.locked(func() error {
		names, err := h.entries("guests")
		if err != nil {
			return err
		}
		var known []string
		for _, name := range names {
			known = append(known, h.runDir(name))
		}
		probing := h.lock("kvm")
		defer probing.Close()
		if free, _ := probing.TryLock(); !free { // if unsure, leave it
			known = append(known, h.runDir(probeName))
		}
		entries, err := os.ReadDir(h.runRoot())
		for _, entry := range entries {
			if dir := filepath.Join(h.runRoot(), entry.Name()); !slices.Contains(known, dir) {
				err = errors.Join(err, endStray(dir))
				ended++
			}
		}
		_ = os.Remove(h.runRoot()) // works only if no guest is left
		_, collectErr := h.collect()
		return errors.Join(err, collectErr)
	})
	return ended, err
}
