//go:build linux

package provision

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/digitalocean/go-libvirt"
	"golang.org/x/sync/errgroup"
	"libvirt.org/go/libvirtxml"

	"example.com/lab/internal/jsonfile"
)

// A snapshot is a guest's memory and disks at one instant: a saved cluster, a checkpoint
// or a stopped guest. Its files never change.
type snapshot struct {
	Mark
	contents
	Memory     string          `json:"memory"`
	Seals      map[string]seal `json:"seals"`
	Kubernetes string          `json:"kubernetes"`
	Cluster    string          `json:"cluster"`
	Variant    Variant         `json:"variant"`
	Connect    string          `json:"connect,omitempty"`
	Installed  time.Time       `json:"installed"` // when its cluster was
	Saved      time.Time       `json:"saved"`
	// Needs is what must be as it was for the snapshot to be restored.
	Needs needs `json:"needs"`
	// Owner is the guest whose teardown deletes it, if any.
	Owner string `json:"owner,omitempty"`
	// Kept exempts it from the bound on checkpoints.
	Kept bool `json:"kept,omitempty"`
}

// ErrNoCheckpoint is wrapped by the error for a checkpoint that was never made or has been dropped.
var ErrNoCheckpoint = errors.New("no such checkpoint")

func (s *snapshot) files() []string { return append([]string{s.Memory}, s.Layers...) }

func (h *Host) snapshotFile(key string) string {
	sum := sha256.Sum256([]byte(key))
	return h.path("snapshots", hex.EncodeToString(sum[:16])+".json")
}

func (h *Host) readSnapshot(key string) (*snapshot, error) {
	s, err := jsonfile.Read[snapshot](h.snapshotFile(key))
	if errors.Is(err, fs.ErrNotExist) {
		err = ErrNoCheckpoint
	}
	return &s, err
}

// snapshots returns them all, the oldest first.
func (h *Host) snapshots() []snapshot {
	found, _ := records[snapshot](h, "snapshots", "")
	return slices.SortedFunc(maps.Values(found), func(a, b snapshot) int { return a.Saved.Compare(b.Saved) })
}

// dropSnapshots deletes those that drop picks. Files that a guest uses outlast them.
func (h *Host) dropSnapshots(drop func(*snapshot) bool) (freed int64, err error) {
	err = h.locked(func() (err error) {
		for _, s := range h.snapshots() {
			if drop(&s) {
				if err := removeFile(h.snapshotFile(s.Key)); err != nil {
					return err
				}
			}
		}
		freed, err = h.collect()
		return err
	})
	return freed, err
}

func (g *Guest) dropOwnSnapshots() error {
	_, err := g.host.dropSnapshots(func(s *snapshot) bool { return s.Owner == g.name })
	return err
}

// save fills in s from the running guest and stores it. The guest pauses, then goes on
// with a new top layer; unlike a save and a restore, that keeps an emulator's translated code.
func (g *Guest) save(ctx context.Context, s snapshot) (err error) {
	h := g.host
	if err := h.checkDisk(saveRoom); err != nil {
		return err
	}
	if s.Needs, err = g.needs(); err != nil {
		return err
	}
	if err := g.settleLayers(ctx); err != nil {
		return err
	}
	top := newFile("qcow2")
	s.Memory = newFile("memory")
	if err := g.set(func(rec *record) { rec.Pinned, rec.NextLayer = []string{s.Memory}, top }); err != nil {
		return err
	}
	rec := g.record()
	s.contents, s.Kubernetes, s.Cluster, s.Installed = rec.contents, rec.Kubernetes, rec.Cluster, rec.Installed
	s.Variant, s.Connect = rec.Variant, rec.Connect
	site := g.site()
	xml, err := snapshotXML(site.path(s.Memory), site.path(top))
	if err != nil {
		return err
	}
	// Not to be interrupted: the record must say which layer the guest is writing to.
	err = site.call(context.WithoutCancel(ctx), onDomain(site.find, func(l *libvirt.Libvirt, domain libvirt.Domain) error {
		_, err := l.DomainSnapshotCreateXML(domain, xml, uint32(libvirt.DomainSnapshotCreateNoMetadata|libvirt.DomainSnapshotCreateAtomic))
		return err
	}))
	if err == nil {
		err = g.takeNextLayer(context.WithoutCancel(ctx))
	}
	if err == nil {
		err = site.fetch(ctx, s.files()...)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("save the guest: %w", err), g.unpin())
	}
	s.Saved, s.Seals = time.Now().UTC(), map[string]seal{}
	for _, file := range s.files() {
		if s.Seals[file], err = sealOf(h.stored(file)); err != nil {
			return err
		}
	}
	if err := h.locked(func() error { return jsonfile.Write(h.snapshotFile(s.Key), s) }); err != nil {
		return err
	}
	return g.unpin()
}

// settleLayers finds out which layer the guest writes to, after a save whose command was
// killed or failed. libvirt goes on with a save whatever becomes of its client.
func (g *Guest) settleLayers(ctx context.Context) error {
	if g.record().NextLayer == "" {
		return nil
	}
	err := poll(ctx, "wait for an earlier save", longCall, 100*time.Millisecond, func(ctx context.Context) error {
		site := g.site()
		if !site.running() {
			return nil
		}
		return site.call(ctx, onDomain(site.find, func(l *libvirt.Libvirt, domain libvirt.Domain) error {
			state, _, _, err := l.DomainGetControlInfo(domain, 0)
			if err == nil && libvirt.DomainControlState(state) != libvirt.DomainControlOk {
				return errors.New("it is still under way")
			}
			return err
		}))
	})
	if err != nil {
		return err
	}
	return g.takeNextLayer(ctx)
}

// takeNextLayer goes by the layer's file, which libvirt deletes if QEMU does not take it.
func (g *Guest) takeNextLayer(ctx context.Context) error {
	taken, err := g.site().holds(ctx, g.record().NextLayer)
	if err != nil {
		return err
	}
	return g.set(func(rec *record) {
		if taken {
			rec.Layers = append([]string{rec.NextLayer}, rec.Layers...)
		}
		rec.NextLayer = ""
	})
}

// unpin lets go of the files that a save or a restore was using.
func (g *Guest) unpin() error {
	if err := g.set(func(rec *record) { rec.Pinned = nil }); err != nil {
		return err
	}
	return errors.Join(g.site().tidy(context.Background()), g.host.locked(func() error { _, err := g.host.collect(); return err }))
}

// adopt makes a snapshot's files the guest's, which keeps them whatever becomes of the
// snapshot. accept may refuse it first.
func (g *Guest) adopt(key string, accept func(*snapshot) error) (s *snapshot, err error) {
	err = g.update(func(rec *record) error {
		if s, err = g.host.readSnapshot(key); err != nil {
			return err
		}
		if err := accept(s); err != nil {
			return err
		}
		// The running guest's layers are of no more use, but its QEMU has them open yet.
		rec.Pinned, rec.NextLayer = append([]string{s.Memory}, rec.Layers...), ""
		rec.contents, rec.Cluster, rec.Installed = s.contents, s.Cluster, s.Installed
		return nil
	})
	return s, err
}

// restore runs the guest from a snapshot that it has adopted, up to a working SSH connection.
// If it fails, launched says whether the guest's earlier QEMU may have been ended.
func (g *Guest) restore(ctx context.Context, s *snapshot) (launched bool, err error) {
	// Checked alongside, since a sound snapshot is the rule; a damaged one never gets as far as the user.
	group, groupCtx := errgroup.WithContext(ctx)
	var damage error
	group.Go(func() error { damage = g.host.verify(s); return damage })
	group.Go(func() error {
		err := g.addLayer(groupCtx)
		if err == nil {
			err = g.site().shelve(groupCtx, s.Memory)
		}
		if err != nil {
			return hostError{err}
		}
		launched = true
		err = g.launch(groupCtx, func(l *libvirt.Libvirt, domain *libvirtxml.Domain) error {
			return restoreDomain(l, g.site().path(s.Memory), domain)
		})
		if err != nil { // it may have lost a race for the domain's name
			return cmp.Or(g.site().checkVacant(groupCtx, s.Machine), fmt.Errorf("restore the guest: %w", err))
		}
		_, err = g.SSH(groupCtx)
		return err
	})
	if err := group.Wait(); damage != nil {
		return launched, damagedError{damage}
	} else if err != nil {
		return launched, err
	}
	if g.record().Shared {
		if err := g.writeKnownHosts(); err != nil {
			return true, hostError{err}
		}
	}
	return true, g.unpin()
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
	xml, err := domain.Marshal()
	if err != nil {
		return err
	}
	return l.DomainRestoreFlags(memory, libvirt.OptString{xml}, uint32(libvirt.DomainSaveRunning))
}

// A damagedError is about a snapshot's files, not about the host.
type damagedError struct{ error }

// A hostError is about the host, not about the snapshot that was being restored.
type hostError struct{ error }

func (e hostError) Unwrap() error { return e.error }

// blameless reports whether a snapshot whose restore failed with err may serve another time.
func blameless(ctx context.Context, err error) bool {
	return ctx.Err() != nil || errors.As(err, new(hostError)) || errors.As(err, new(unreachableError)) ||
		errors.Is(err, errTaken) || errors.Is(err, errDiskFull) || errors.Is(err, syscall.ENOSPC)
}

func (h *Host) sizeOf(files []string) (size int64) {
	for _, file := range files {
		if info, err := os.Stat(h.stored(file)); err == nil {
			size += info.Size()
		}
	}
	return size
}
