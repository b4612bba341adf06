//go:build linux

package provision

import (
	"errors"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/provision/internal/store"
)

// A Guest is a handle on one guest, which other processes may have too. It is the unit that is
// named, locked, saved and torn down. The calls that change its life are made one at a time.
type Guest struct {
	host   *Host
	stored *store.Guest
	node   *Node
}

func (h *Host) guest(name string) *Guest {
	stored := h.store.Guest(name)
	return &Guest{host: h, stored: stored, node: &Node{host: h, guest: stored, vm: h.virt.VM(stored)}}
}

// Node returns the guest's one node.
func (g *Guest) Node() *Node { return g.node }

// Dir returns a private folder that lasts as long as the guest.
func (g *Guest) Dir() string { return g.stored.Path() }

// Info describes the guest as it was last seen, with its state as it is now.
func (g *Guest) Info() Info {
	info := g.stored.Record().Info
	abandoned := info.State == Starting && !g.stored.Held() && !g.Busy()
	if abandoned || info.State == Running && !g.node.vm.Running() {
		info.State = Dead
	}
	return info
}

// State reads the guest's record again, since another command may have changed it.
func (g *Guest) State() State {
	err := g.stored.Reload()
	switch {
	case errors.Is(err, store.ErrTornDown):
		return Dead
	case err != nil:
		return Unreadable
	}
	return g.Info().State
}

// Busy reports whether another command has the guest to itself.
func (g *Guest) Busy() bool { return g.stored.Busy() }

// Lock keeps other commands from resetting, saving or tearing down the guest until
// unlock is called, and takes in what they have done to it so far. It may be nested.
func (g *Guest) Lock() (unlock func(), err error) {
	unlock, err = g.stored.Lock()
	if err != nil {
		return nil, err
	}
	if err := g.stored.Reload(); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// Close lets go of the guest and leaves it as it is.
func (g *Guest) Close() {
	g.node.disconnect()
	g.stored.Unlock()
}

// Persist lets a temporary guest outlive this command, and lets go of it.
func (g *Guest) Persist() error {
	defer g.Close()
	return g.stored.Set(func(rec *store.Record) { rec.Temporary = false })
}

// MarkUsed notes that something is done in the guest, and reports whether it was clean until then.
func (g *Guest) MarkUsed() (wasClean bool, err error) {
	err = g.stored.Set(func(rec *store.Record) {
		wasClean = rec.Clean()
		rec.Used = true
	})
	return wasClean, err
}

// SetAttempt marks a learner's unfinished attempt, or with "" its end.
func (g *Guest) SetAttempt(attempt string) error {
	return g.stored.Set(func(rec *store.Record) {
		rec.Attempt = attempt
		rec.Used = true
	})
}

// Matches reports whether the guest is of the kind that spec asks for.
func (g *Guest) Matches(spec Spec) bool {
	rec := g.stored.Record()
	release := spec.Kubernetes
	if release != guestimages.Plain {
		found, _ := g.host.Images.Releases.Find(release) // no guest has an unknown version
		release = found.Number
	}
	return rec.Kubernetes == release &&
		rec.Variant.String() == spec.Variant.String() &&
		rec.Network == spec.network() &&
		(spec.Connect == "" || spec.Connect == rec.Connect) &&
		(spec.Accelerator == "" || spec.Accelerator == rec.Accelerator)
}
