//go:build linux

package provision

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/digitalocean/go-libvirt"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
)

// A snapshot is a guest's memory and disks at one instant: a saved cluster, a checkpoint
// or a stopped guest. Its files never change.
type snapshot struct {
	Format jsonfile.Format1 `json:"format"`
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
	s, err := readRecord[snapshot](h.snapshotFile(key))
	if errors.Is(err, fs.ErrNotExist) {
		return &s, ErrNoCheckpoint
	}
	return &s, fault.WithHint(err, "upgrade lab or repair that file; deleting it gives up what it saved")
}

// snapshots returns all that can be read, the oldest first.
func (h *Host) snapshots() []snapshot {
	all, _ := records[snapshot](h, "snapshots", "")
	slices.SortFunc(all, func(a, b snapshot) int { return a.Saved.Compare(b.Saved) })
	return all
}

// dropSnapshots deletes those that drop picks. Files that a guest uses outlast them.
func (h *Host) dropSnapshots(drop func(*snapshot) bool) (freed int64, err error) {
	err = h.locked(func() (err error) {
		if err := h.removeSnapshots(drop); err != nil {
			return err
		}
		freed, err = h.collect()
		return err
	})
	return freed, err
}

// removeSnapshots deletes the records of those that drop picks. The caller holds the store's lock.
func (h *Host) removeSnapshots(drop func(*snapshot) bool) error {
	for _, s := range h.snapshots() {
		if drop(&s) {
			if err := removeFile(h.snapshotFile(s.Key)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *Host) dropSnapshot(key string) error {
	_, err := h.dropSnapshots(func(s *snapshot) bool { return s.Key == key })
	return err
}

func (g *Guest) owns(s *snapshot) bool { return s.Owner == g.name }

// save fills in s from the running guest and stores it. The guest pauses, then goes on
// with a new top layer; unlike a save and a restore, that keeps an emulator's translated code.
func (g *Guest) save(ctx context.Context, s snapshot) error {
	if err := g.settleLayers(ctx); err != nil {
		return err
	}
	return g.host.inTurn(ctx, startQueue, func() error {
		if err := g.host.checkDisk(saveRoom); err != nil {
			return err
		}
		if err := g.shortenChain(ctx); err != nil {
			return err
		}
		return g.thenUnpin(g.writeSnapshot(ctx, s))
	})
}

func (g *Guest) writeSnapshot(ctx context.Context, s snapshot) (err error) {
	h, site, rec := g.host, g.site(), g.record()
	s.contents, s.Kubernetes, s.Cluster, s.Installed = rec.contents, rec.Kubernetes, rec.Cluster, rec.Installed
	s.Variant, s.Connect, s.Memory = rec.Variant, rec.Connect, newFile("memory")
	if s.Needs, err = rec.Machine.needs(); err != nil {
		return err
	}
	top := newFile("qcow2")
	if err := g.set(func(rec *record) { rec.Pinned, rec.NextLayer = []string{s.Memory}, top }); err != nil {
		return err
	}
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
		return fmt.Errorf("save the guest: %w", err)
	}
	s.Saved, s.Seals = time.Now().UTC(), map[string]seal{}
	for _, file := range s.files() {
		if s.Seals[file], err = sealOf(h.stored(file)); err != nil {
			return err
		}
	}
	return h.locked(func() error { return jsonfile.Write(h.snapshotFile(s.Key), s) })
}

// unpin lets go of the files that a save or a restore was using.
func (g *Guest) unpin() error {
	if err := g.set(func(rec *record) { rec.Pinned = nil }); err != nil {
		return err
	}
	if err := g.site().tidy(context.Background()); err != nil {
		return err
	}
	return g.host.locked(func() error {
		_, err := g.host.collect()
		return err
	})
}

// thenUnpin unpins after a piece of work, and adds any failure to that work's.
func (g *Guest) thenUnpin(err error) error { return errors.Join(err, g.unpin()) }

func (h *Host) sizeOf(files []string) (size int64) {
	for _, file := range files {
		if info, err := os.Stat(h.stored(file)); err == nil {
			size += info.Size()
		}
	}
	return size
}
