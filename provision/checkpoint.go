//go:build linux

package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// checkpointBudget bounds the memory images of one guest's checkpoints, and those of all
// lasting ones together. The oldest go first.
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
// to it survive. The guest need not answer.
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
	if err := g.host.makeRoom(s.Owner); err != nil {
		return err
	}
	if err := g.save(ctx, s); err != nil {
		return err
	}
	// Its clock stood still. Without a connection, the next one sets it.
	if client := g.connection(); client != nil {
		_ = g.setClock(ctx, client) // a guest that does not answer stays a moment behind
	}
	return nil
}

// checkpointsOf lists a guest's own checkpoints, or with "" the lasting ones, the oldest first.
func (h *Host) checkpointsOf(owner string) []snapshot {
	return slices.DeleteFunc(h.snapshots(), func(s snapshot) bool { return s.Kept || s.Owner != owner })
}

// makeRoom drops old checkpoints until one more of that owner's fits in its budget and on the
// disk. Lasting ones can be made again, and go first. A guest's own are a learner's work: they
// never go for another guest's sake, and its newest does not go at all.
func (h *Host) makeRoom(owner string) error {
	own := h.checkpointsOf(owner)
	used := int64(saveRoom)
	for _, s := range own {
		used += s.Seals[s.Memory].Size
	}
	own = own[:max(len(own)-1, 0)]
	for ; len(own) > 0 && used > checkpointBudget; own = own[1:] {
		if err := h.dropSnapshot(own[0].Key); err != nil {
			return err
		}
		used -= own[0].Seals[own[0].Memory].Size
	}
	return h.freeDisk(2*saveRoom, append(h.checkpointsOf(""), own...))
}

// freeDisk drops checkpoints, in their order, until the disk has that much room.
func (h *Host) freeDisk(room int64, checkpoints []snapshot) error {
	for _, s := range checkpoints {
		// While a record cannot be read, dropping one frees nothing.
		if h.checkDisk(room) == nil || h.checkRecords() != nil {
			break
		}
		if err := h.dropSnapshot(s.Key); err != nil {
			return err
		}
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
	now, err := rec.Machine.needs()
	if err != nil {
		return "", err
	}
	workloads, err := h.Images.Workloads() // a checkpoint's containers run those of its time
	if err != nil {
		return "", err
	}
	agent, err := h.agent(ctx, rec.Machine)
	return short(fmt.Sprint(rec.clusterKey(), rec.Network, now, workloads, agent.ID)), err
}

// DropCheckpoints deletes those whose keys start with prefix, except for the keys in keep.
func (h *Host) DropCheckpoints(prefix string, keep ...string) error {
	_, err := h.dropSnapshots(func(s *snapshot) bool {
		return !s.Kept && strings.HasPrefix(s.Key, prefix) && !slices.Contains(keep, s.Key)
	})
	return err
}

// Restore takes the guest back to a checkpoint, whether it is running, stopped or dead, and
// whether or not it answers. Connections to it end. If the checkpoint is missing or damaged,
// or there is no room for it, the guest is left alone.
func (g *Guest) Restore(ctx context.Context, key string) error {
	release, err := g.Hold()
	if err != nil {
		return err
	}
	defer release()
	if err := g.settleLayers(ctx); err != nil {
		return err
	}
	s, err := g.pinSnapshot(key)
	if err != nil {
		return err
	}
	err = g.restore(ctx, s, func(ctx context.Context) error { return g.wakeCheckpoint(ctx, s) })
	if isUnusableFor(err, damaged) {
		err = errors.Join(fmt.Errorf("the checkpoint is damaged: %w", err), g.host.dropSnapshot(key))
	}
	if err == nil {
		err = g.set(func(rec *record) { rec.State, rec.Touched = Running, true })
	}
	if err == nil { // what it was when it stopped is in the past now
		err = g.host.dropSnapshot(g.stopKey())
	}
	return g.thenUnpin(err)
}

// wakeCheckpoint does not wait for the API server, which may have been down when s was saved.
func (g *Guest) wakeCheckpoint(ctx context.Context, s *snapshot) error {
	if !g.owns(s) {
		if err := g.Serve(ctx, g.record().Served); err != nil {
			return err
		}
		return g.openNetwork(ctx)
	}
	// Its mirror is as it was told to be.
	return g.goOnWithout(ctx, 2*briefWait, func(ctx context.Context) error {
		if _, err := g.SSH(ctx); err != nil {
			return err
		}
		return g.openNetwork(ctx)
	})
}
