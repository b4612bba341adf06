//go:build linux

package store

import (
	"errors"
	"time"
)

// A Flaw is evidence against a snapshot. Any other failure of a restore, a time-out included,
// may be the host's, and the snapshot is kept for another time.
type Flaw int

// The flaws that a snapshot can have.
const (
	NoFlaw  Flaw = iota
	Stale        // it was made for another kind of guest
	Damaged      // its files are not as they were saved
	Refused      // libvirt or QEMU will not run it
)

type unusableError struct {
	error
	flaw Flaw
}

func (e unusableError) Unwrap() error { return e.error }

// Unusable marks err as showing a flaw.
func Unusable(flaw Flaw, err error) error { return unusableError{err, flaw} }

// FlawIn returns the flaw that err shows.
func FlawIn(err error) Flaw {
	unusable, _ := errors.AsType[unusableError](err)
	return unusable.flaw
}

// MaxAge keeps a saved cluster well inside the year that its certificates last.
const MaxAge = 30 * 24 * time.Hour

// Requirements are what a snapshot was made with, in the order in which a change is worth naming.
type Requirements struct {
	Image   string `json:"image"`
	QEMU    string `json:"qemu"`
	CPU     string `json:"cpu"`
	Install string `json:"install"` // the recipe, the domain and the user's key
}

// CheckFresh says why a new guest, which would be made with now, is not to start from a snapshot.
func (snap *Snapshot) CheckFresh(now Requirements) error {
	var reason string
	switch {
	case snap.Requires.Image != now.Image:
		reason = "it is of another guest image"
	case snap.Requires.QEMU != now.QEMU:
		reason = "it is from another QEMU"
	case snap.Requires.CPU != now.CPU:
		reason = "it is from other processors"
	case snap.Requires.Install != now.Install:
		reason = "it was installed with other settings"
	case time.Since(snap.Installed) > MaxAge:
		reason = "it is more than 30 days old"
	case time.Until(snap.Installed) > time.Hour: // its certificates are not valid yet
		reason = "it is dated after the host's clock"
	default:
		return nil
	}
	return Unusable(Stale, errors.New(reason))
}
