//go:build linux

package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/lab/internal/fault"
)

// checkpointBudget bounds the memory images of all checkpoints together. The oldest go first.
const checkpointBudget = 16 << 30

// A Mark is the caller's side of a checkpoint.
type Mark struct {
	// Key names the checkpoint among all of the user's. A new one replaces the old.
	Key string `json:"key"`
	// Data comes back from LookUp.
	Data []byte `json:"data,omitempty"`
	// Lasting lets the checkpoint outlive the guest, for other guests to start from.
	Lasting bool `json:"lasting,omitempty"`
}

// Checkpoint saves the whole guest, which pauses for a moment and goes on. Connections
// to it survive.
func (g *Guest) Checkpoint(ctx context.Context, mark Mark) error {
	release, err := g.Hold()
	if err != nil {
		return err
	}
	defer release()
	s := snapshot{Mark: mark}
	if !mark.Lasting {
		s.Owner = g.name
	}
	if err := g.host.makeRoom(); err != nil {
		return err
	}
	if err := g.save(ctx, s); err != nil {
		return err
	}
	client, err := g.SSH(ctx)
	if err != nil {
		return err
	}
	return setClock(ctx, client)
}

// makeRoom drops old checkpoints until one more fits in the budget and on the disk.
func (h *Host) makeRoom() error {
	checkpoints := slices.DeleteFunc(h.snapshots(), func(s snapshot) bool { return s.Kept })
	used := int64(saveRoom)
	for _, s := range checkpoints {
		used += s.Seals[s.Memory].Size
	}
	for _, oldest := range checkpoints {
		if used <= checkpointBudget && h.checkDisk(2*saveRoom) == nil {
			break
		}
		if _, err := h.dropSnapshots(func(s *snapshot) bool { return s.Key == oldest.Key }); err != nil {
			return err
		}
		used -= oldest.Seals[oldest.Memory].Size
	}
	return nil
}

// LookUp returns a checkpoint's mark, and whether there is one.
func (h *Host) LookUp(key string) (Mark, bool) {
	s, err := h.readSnapshot(key)
	return s.Mark, err == nil
}

// Lineage names the kind of guest that spec asks for, down to its image and agent. Keys of
// lasting checkpoints start with it, so that none is used for another kind of guest.
func (h *Host) Lineage(ctx context.Context, spec Spec) (string, error) {
	rec, err := h.plan(ctx, spec)
	if err != nil {
		return "", err
	}
	g := &Guest{host: h, rec: rec}
	now, err := g.needs()
	if err != nil {
		return "", err
	}
	workloads, err := h.Images.Workloads() // a checkpoint's containers run those of its time
	if err != nil {
		return "", err
	}
	agent, err := g.agent(ctx)
	return short(fmt.Sprint(rec.clusterKey(), rec.Network, now, workloads, agent.ID)), err
}

// DropCheckpoints deletes those whose keys start with prefix, except for the keys in keep.
func (h *Host) DropCheckpoints(prefix string, keep ...string) error {
	_, err := h.dropSnapshots(func(s *snapshot) bool {
		return !s.Kept && strings.HasPrefix(s.Key, prefix) && !slices.Contains(keep, s.Key)
	})
	return err
}

// Restore takes the guest back to a checkpoint, whether it is running, stopped or dead.
// Connections to it end. If the checkpoint is missing or damaged, or there is no room
// for it, the guest is left alone.
func (g *Guest) Restore(ctx context.Context, key string) error {
	release, err := g.Hold()
	if err != nil {
		return err
	}
	defer release()
	s, err := g.host.readSnapshot(key)
	if err != nil {
		return err
	}
	if err := g.site().checkVacant(ctx, s.Machine); err != nil {
		return err
	}
	if g.site().running() { // otherwise there is nothing to lose, and restore checks it
		if err := g.host.verify(s); err != nil {
			return fmt.Errorf("the checkpoint is damaged: %w", err)
		}
	}
	if err := g.settleLayers(ctx); err != nil {
		return err
	}
	before := g.record()
	if s, err = g.adopt(key, func(*snapshot) error { return nil }); err != nil {
		return err
	}
	if launched, err := g.restore(ctx, s); err != nil {
		if errors.As(err, new(damagedError)) {
			_, dropErr := g.host.dropSnapshots(func(s *snapshot) bool { return s.Key == key })
			err = errors.Join(fmt.Errorf("the checkpoint is damaged: %w", err), dropErr)
		}
		// With files still pinned, a killed restore may have left the record untrue already.
		return errors.Join(err, g.afterFailedRestore(before, launched || len(before.Pinned) > 0))
	}
	// The API server is not waited for: it may have been down when the checkpoint was made.
	if err := errors.Join(g.Serve(ctx, g.record().Served), g.openNetwork(ctx)); err != nil {
		return err
	}
	return g.set(func(rec *record) { rec.State, rec.Touched = Running, true })
}

// afterFailedRestore makes the record true again: its layers must be those of the QEMU that runs, if one does.
func (g *Guest) afterFailedRestore(before record, launched bool) error {
	err := g.set(func(rec *record) {
		if !launched {
			rec.contents, rec.Cluster, rec.Installed = before.contents, before.Cluster, before.Installed
		} else if rec.State == Running {
			rec.State = Dead
		}
	})
	if launched {
		err = errors.Join(err, g.site().halt())
	}
	return errors.Join(err, g.unpin())
}

func (g *Guest) stopKey() string { return "stopped " + g.name }

// Stop saves the guest to disk, safe from a crash of the host, and ends its processes.
func (g *Guest) Stop(ctx context.Context) error {
	release, err := g.Hold()
	if err != nil {
		return err
	}
	defer release()
	// So that the disk is whole even without the memory.
	if _, err := g.Run(ctx, "sync", nil); err != nil {
		return err
	}
	g.disconnect()
	if err := g.saveStopped(ctx); err != nil {
		return err
	}
	if err := g.set(func(rec *record) { rec.State = Stopped }); err != nil {
		return err
	}
	return g.site().halt()
}

func (g *Guest) saveStopped(ctx context.Context) error {
	if err := g.save(ctx, snapshot{Mark: Mark{Key: g.stopKey()}, Owner: g.name, Kept: true}); err != nil {
		return err
	}
	s, err := g.host.readSnapshot(g.stopKey())
	if err != nil {
		return err
	}
	return g.host.flush(s.files())
}

// Resume runs a stopped or dead guest again. If there is no memory to restore, or it cannot
// be, the guest boots from its disk; its shells are then gone, and Resume reports that.
func (g *Guest) Resume(ctx context.Context) (rebooted bool, err error) {
	release, err := g.Hold()
	if err != nil {
		return false, err
	}
	defer release()
	if err := g.reload(); err != nil || g.Info().State == Running {
		return false, err
	}
	stopped := g.record().State == Stopped
	if stopped {
		err = g.host.Log.Stage("Restore the guest", 0, func() error { return g.Restore(ctx, g.stopKey()) })
		if blameless(ctx, err) {
			return false, err
		}
	}
	if rebooted = !stopped || err != nil; rebooted {
		if err != nil {
			g.host.Log.Notef("The guest's memory cannot be restored, so it boots from its disk: %v", err)
		}
		if err := g.host.Log.Stage("Boot the guest from its disk", 0, func() error { return g.reboot(ctx) }); err != nil {
			return true, err
		}
	}
	_, err = g.host.dropSnapshots(func(s *snapshot) bool { return s.Key == g.stopKey() })
	return rebooted, err
}

// coverLayers readies the guest's layers for a boot. A killed command may have left one on
// top that was never made, or one that is a snapshot's and must not be written to.
func (g *Guest) coverLayers(ctx context.Context) error {
	if err := errors.Join(g.settleLayers(ctx), g.site().halt()); err != nil {
		return err
	}
	if err := g.site().fetch(ctx, g.record().Layers...); err != nil {
		return err
	}
	err := g.update(func(rec *record) error {
		if len(rec.Layers) == 0 {
			return fault.WithHint(errors.New("the guest has no disk"), "`lab teardown --force --name %s` gives it up", g.name)
		}
		saved := slices.ContainsFunc(g.host.snapshots(), func(s snapshot) bool { return slices.Contains(s.Layers, rec.Layers[0]) })
		// What was written after a stop's save was never flushed, or came from damaged memory.
		if rec.State == Stopped && !saved || g.host.sizeOf(rec.Layers[:1]) == 0 {
			rec.Layers = rec.Layers[1:]
		}
		rec.State = Dead // so that a second try drops no second layer
		return nil
	})
	if err != nil {
		return err
	}
	return g.addLayer(ctx)
}

func (g *Guest) reboot(ctx context.Context) error {
	if err := g.coverLayers(ctx); err != nil {
		return err
	}
	if err := g.boot(ctx); err != nil {
		return err
	}
	if err := g.set(func(rec *record) { rec.State = Running }); err != nil {
		return err
	}
	return errors.Join(g.wake(ctx), g.openNetwork(ctx), g.unpin())
}
