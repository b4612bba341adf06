//go:build linux

package provision

import (
	"context"
	"errors"
	"fmt"

	"github.com/digitalocean/go-libvirt"
	"golang.org/x/sync/errgroup"
	"libvirt.org/go/libvirtxml"
)

// An unusableError is evidence against a snapshot. Any other failure of a restore, a time-out
// included, may be the host's, and the snapshot is kept for another time.
type unusableError struct {
	error
	reason unusableReason
}

type unusableReason int

const (
	stale   unusableReason = iota // it was made for another kind of guest
	damaged                       // its files are not as they were saved
	refused                       // libvirt or QEMU will not run it
)

func (e unusableError) Unwrap() error { return e.error }

func isUnusable(err error) bool { return errors.As(err, new(unusableError)) }

func isUnusableFor(err error, reason unusableReason) bool {
	var unusable unusableError
	return errors.As(err, &unusable) && unusable.reason == reason
}

// pinSnapshot keeps a snapshot's files for the guest, whatever becomes of the snapshot, until unpin.
func (g *Guest) pinSnapshot(key string) (s *snapshot, err error) {
	err = g.update(func(rec *record) error {
		s, err = g.host.readSnapshot(key)
		if err == nil {
			rec.Pinned = s.files()
		}
		return err
	})
	return s, err
}

// restore runs the guest from a pinned snapshot, and calls ready within the same turn. A guest
// that was running is left alone until all is there to replace it, and one that cannot be
// made ready is left with no QEMU.
func (g *Guest) restore(ctx context.Context, s *snapshot, ready func(context.Context) error) error {
	err := g.restoreOnce(ctx, s, ready)
	if isUnusableFor(err, refused) { // QEMU may only have been killed as it started
		err = g.restoreOnce(ctx, s, ready)
	}
	return err
}

func (g *Guest) restoreOnce(ctx context.Context, s *snapshot, ready func(context.Context) error) error {
	site := g.site()
	if err := site.checkVacant(ctx, s.Machine); err != nil {
		return err
	}
	wasRunning := site.running()
	if wasRunning {
		if err := g.host.verify(s); err != nil {
			return err
		}
	}
	layers, err := g.cover(ctx, s.Layers)
	if err == nil {
		err = site.shelve(ctx, s.Memory)
	}
	if err != nil {
		return g.host.damageOr(s, err)
	}
	if err := site.halt(); err != nil {
		return err
	}
	return g.host.inTurn(ctx, startQueue, func() error {
		if !wasRunning { // others may have taken the room while this command waited
			if err := checkMemory(memoryFor(s.Kubernetes)); err != nil {
				return err
			}
		}
		// With nothing to lose, the files are checked while they are loaded.
		err := g.load(ctx, s, layers, !wasRunning)
		if err == nil {
			err = ready(ctx)
		}
		if err != nil {
			return errors.Join(err, site.halt())
		}
		return nil
	})
}

// damageOr returns what is wrong with a snapshot's files, as the cause of err, or else err.
func (h *Host) damageOr(s *snapshot, err error) error {
	if damage := h.verify(s); isUnusable(damage) {
		return damage
	}
	return err
}

// load has a new QEMU run a snapshot's memory on these layers.
func (g *Guest) load(ctx context.Context, s *snapshot, layers []string, verify bool) error {
	err := g.set(func(rec *record) {
		rec.contents, rec.Cluster, rec.Installed = s.contents, s.Cluster, s.Installed
		rec.Layers, rec.NextLayer = layers, ""
	})
	if err != nil {
		return err
	}
	checking, ctx := errgroup.WithContext(ctx)
	if verify {
		checking.Go(func() error { return g.host.verify(s) })
	}
	loadErr := g.launch(ctx, func(l *libvirt.Libvirt, domain *libvirtxml.Domain) error {
		err := restoreDomain(l, g.site().path(s.Memory), domain)
		if errors.As(err, new(libvirt.Error)) {
			return unusableError{fmt.Errorf("restore the guest: %w", err), refused}
		}
		return err
	})
	if isUnusable(loadErr) { // it may have lost a race for the domain's name
		if err := g.site().checkVacant(ctx, s.Machine); err != nil {
			loadErr = err
		}
	}
	if err := checking.Wait(); err != nil {
		return err
	}
	if loadErr != nil {
		return loadErr
	}
	return g.updateKnownHosts()
}

// restoreDomain runs saved memory as domain, which may have other disks and ports.
func restoreDomain(l *libvirt.Libvirt, memory string, domain *libvirtxml.Domain) error {
	savedXML, err := l.DomainSaveImageGetXMLDesc(memory, 0)
	if err != nil {
		return err
	}
	var saved libvirtxml.Domain
	if err := saved.Unmarshal(savedXML); err != nil {
		return err
	}
	// libvirt insists on the saved generation id, and then gives the guest a new one.
	domain.GenID = saved.GenID
	// "pc" means a newer machine after each upgrade of QEMU, which can still run the old one.
	domain.OS.Type.Machine = saved.OS.Type.Machine
	xml, err := domain.Marshal()
	if err != nil {
		return err
	}
	return l.DomainRestoreFlags(memory, libvirt.OptString{xml}, uint32(libvirt.DomainSaveRunning))
}
