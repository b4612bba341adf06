//go:build linux

package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/lab/provision/internal/store"
)

// A CheckpointSpec asks for a checkpoint.
type CheckpointSpec struct {
	// Key names it among all of the user's. An old one of that name goes, even if the save fails.
	Key string
	// Data comes back from FindCheckpoint.
	Data []byte
	// OutlivesGuest keeps it for other guests to start from.
	OutlivesGuest bool
}

// Checkpoint saves the whole guest, which pauses for a moment and goes on. Connections
// to it survive. The guest need not answer.
func (g *Guest) Checkpoint(ctx context.Context, spec CheckpointSpec) error {
	snap := store.Snapshot{Key: spec.Key, Data: spec.Data}
	if !spec.OutlivesGuest {
		snap.Owner = g.stored.Name
	}
	if err := g.host.store.DropSnapshot(spec.Key); err != nil {
		return err
	}
	return g.locked(g.save(snap), g.node.catchUpClock)(ctx)
}

// FindCheckpoint returns a checkpoint's data, and whether there is one.
func (h *Host) FindCheckpoint(key string) (data []byte, found bool) {
	snap, err := h.store.Snapshot(key)
	return snap.Data, err == nil
}

// CompatibilityKey names the kind of guest that spec asks for, down to its image and agent. A
// checkpoint that outlives its guest has this in its key, so that no other kind starts from it.
func (h *Host) CompatibilityKey(ctx context.Context, spec Spec) (string, error) {
	rec, err := h.plan(ctx, spec)
	if err != nil {
		return "", err
	}
	now, err := requirements(rec.Machine)
	if err != nil {
		return "", err
	}
	workloads, err := h.Images.Workloads() // a checkpoint's containers run those of its time
	if err != nil {
		return "", err
	}
	addons, err := h.addons(ctx, rec)
	if err != nil {
		return "", err
	}
	agent, err := h.agent(ctx, rec.Machine)
	return store.ShortHash(fmt.Sprint(clusterKey(rec), rec.Network, now, workloads, agent.ID, buildsOf(addons))), err
}

// DropCheckpoints deletes those whose keys start with prefix, except for the keys in keep.
func (h *Host) DropCheckpoints(prefix string, keep ...string) error {
	_, err := h.store.DropSnapshots(func(snap *store.Snapshot) bool {
		return snap.Kind() == store.Checkpoint && strings.HasPrefix(snap.Key, prefix) &&
			!slices.Contains(keep, snap.Key)
	})
	return err
}

// Restore takes the guest back to a checkpoint, whether it is running, stopped or dead, and
// whether or not it answers. Connections to it end. If the checkpoint is missing or damaged,
// or there is no room for it, the guest is left alone.
func (g *Guest) Restore(ctx context.Context, key string) error {
	restore := func(ctx context.Context) error {
		snap, err := g.stored.Pin(key)
		if err != nil {
			return err
		}
		err = g.restore(snap, g.wakeCheckpoint(snap))(ctx)
		if store.FlawIn(err) == store.Damaged {
			return errors.Join(fmt.Errorf("the checkpoint is damaged: %w", err), g.host.store.DropSnapshot(key))
		}
		return err
	}
	return g.locked(
		g.node.vm.SettleLayers,
		g.thenUnpin(
			restore,
			g.note(func(rec *store.Record) { rec.State, rec.Used = Running, true }),
			g.forgetStop,
		),
	)(ctx)
}

// wakeCheckpoint does not wait for the API server, which may have been down when snap was saved.
func (g *Guest) wakeCheckpoint(snap *store.Snapshot) stage {
	if !g.stored.Owns(snap) {
		return inOrder(g.node.mirror(g.stored.Record().MirrorImages), g.node.openNetwork)
	}
	// Its mirror is as it was told to be.
	return g.node.ifItAnswers(2*briefWait, g.node.connect, g.node.openNetwork)
}
