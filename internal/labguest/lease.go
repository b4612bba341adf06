//go:build linux

package labguest

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"example.com/lab/provision"
)

// Terms say which guest a run may have, and what becomes of it.
type Terms struct {
	// Private always takes a new guest, and never the one that the Spec names.
	Private bool
	// Prefix starts the name of a private guest.
	Prefix string
	// Keep leaves a new guest up after its release.
	Keep bool
}

// A Lease is a guest that one run has to itself, until Release.
type Lease struct {
	*provision.Guest
	// AtCheckpoint is set if the guest is at the Spec's checkpoint. Otherwise it is clean.
	AtCheckpoint bool

	host           *provision.Host
	borrowed, keep bool
}

// ForRun returns a guest for a scripted run or a replay. It is the first that can be had of: the clean
// guest that `lab up` has left under the Spec's name, a new guest of that name, and a private one.
func ForRun(ctx context.Context, host *provision.Host, spec provision.Spec, terms Terms) (*Lease, error) {
	if !terms.Private {
		guest, err := borrow(ctx, host, spec)
		if err != nil {
			return nil, err
		}
		if guest != nil {
			return &Lease{Guest: guest, borrowed: true}, nil
		}
	}
	spec.Temporary = true
	for {
		if terms.Private {
			spec.Name = terms.Prefix + "-" + strings.ToLower(rand.Text()[:6])
		}
		guest, err := host.Up(ctx, spec)
		switch {
		case err == nil:
			if _, err := guest.MarkUsed(); err != nil {
				return nil, errors.Join(err, guest.Teardown())
			}
			return &Lease{Guest: guest, AtCheckpoint: spec.Checkpoint != "", host: host, keep: terms.Keep}, nil
		case errors.Is(err, provision.ErrExists) || errors.Is(err, provision.ErrBusy):
			if !terms.Private {
				host.Log.Notef("The guest %s has been worked in or does not suit this run, "+
					"which takes a temporary one.", spec.Name)
			}
			terms.Private = true
		case spec.Checkpoint != "" && ctx.Err() == nil:
			host.Log.Notef("The checkpoint cannot be used, so the run starts from the beginning: %v", err)
			spec.Checkpoint = ""
		default:
			return nil, err
		}
	}
}

// borrow returns the guest that spec names, locked, if it is clean, free and of the right kind. Otherwise it
// returns nil.
func borrow(ctx context.Context, host *provision.Host, spec provision.Spec) (*provision.Guest, error) {
	guest, err := host.Find(spec.Name)
	if errors.Is(err, provision.ErrNoGuest) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if spec.Checkpoint != "" || !guest.Info().Clean() || !canReuse(guest, spec) {
		return nil, nil
	}
	_, err = guest.Lock() // Close unlocks it
	if errors.Is(err, provision.ErrBusy) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	wasClean, err := guest.MarkUsed()
	if err != nil || !wasClean {
		guest.Close()
		return nil, err
	}
	host.Log.Notef("Using the guest %s, which stays up afterwards.", spec.Name)
	if err := guest.Node().SetMirrorImages(ctx, spec.Images); err != nil {
		guest.Close()
		return nil, err
	}
	return guest, nil
}

// Release tears the guest down, unless it was up before the lease or is to be kept.
func (l *Lease) Release() error {
	switch {
	case l.borrowed:
		l.Close()
		return nil
	case l.keep:
		l.host.Log.Notef("The guest is still up: `lab ssh --name %s` logs in, and `lab teardown --name %[1]s` ends it.",
			l.Info().Name)
		return l.Persist()
	}
	return l.Teardown()
}
