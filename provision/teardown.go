//go:build linux

package provision

import (
	"errors"

	"example.com/lab/provision/internal/store"
)

// Teardown ends the guest and deletes all that is its alone. It may be called again.
func (g *Guest) Teardown() error {
	unlock, err := g.stored.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	if err := g.stored.Reload(); err != nil && !errors.Is(err, store.ErrTornDown) {
		return err
	}
	return g.Destroy()
}

// Destroy is Teardown even while another command is using the guest, or its record cannot be read.
func (g *Guest) Destroy() error {
	defer g.Close()
	// Without a record, its run folder says what there is to end.
	if err := g.stored.Reload(); errors.Is(err, store.ErrTornDown) && g.stored.Exists() {
		return nil // its name is another guest's now
	}
	if err := g.node.vm.Remove(); err != nil {
		return err
	}
	return g.stored.Delete()
}

// sweep tears down what killed commands left behind. A learner's attempt is never that, and
// nor is a guest whose record cannot be read.
func (h *Host) sweep() {
	for _, g := range h.Guests() {
		if !g.leftOver() { // so that no command finds a guest that is in use busy with this one
			continue
		}
		unlock, err := g.Lock()
		if err != nil {
			continue
		}
		if g.leftOver() { // only with the guest locked is its record the last word
			h.Log.Notef("Removing what was left of the guest %s.", g.stored.Name)
			if err := g.Teardown(); err != nil {
				h.Log.Notef("That failed: %v", err)
			}
		}
		unlock()
	}
}

// leftOver reports whether the guest is of no use, unless a command has it locked.
func (g *Guest) leftOver() bool {
	rec := g.stored.Record()
	return rec.Attempt == "" && (rec.Temporary || rec.State == Starting || g.Info().State == Dead)
}

// EndStrays ends the guests that have no record, as when the state folder was deleted
// under them, and returns how many there were.
func (h *Host) EndStrays() (int, error) {
	ended, err := h.virt.EndStrays()
	if ended == 0 {
		return 0, err
	}
	return ended, errors.Join(err, h.store.Collect())
}
