//go:build linux

package provision

import (
	"context"
	"maps"
	"slices"

	"example.com/lab/provision/internal/store"
)

// save fills in snap from the running guest, and stores it.
func (g *Guest) save(snap store.Snapshot) stage {
	write := func(ctx context.Context) (err error) {
		rec := g.stored.Record()
		snap.Kubernetes, snap.Variant, snap.Connect = rec.Kubernetes, rec.Variant, rec.Connect
		// A guest that is to have add-ons may first save a cluster that has none.
		snap.Variant.Addons = slices.Sorted(maps.Keys(rec.AddonBuilds))
		snap.Cluster, snap.Installed = rec.Cluster, rec.Installed
		snap.Requires, err = requirements(rec.Machine)
		if err != nil {
			return err
		}
		return g.node.vm.Save(ctx, snap)
	}
	return inOrder(
		g.node.vm.SettleLayers,
		brief(func() error { return g.host.store.MakeRoom(&snap) }),
		g.inTurn(store.StartQueue,
			brief(func() error { return g.host.store.CheckDisk(store.SaveRoom) }),
			g.thenUnpin(write),
		),
	)
}

// A restoring is one try at running a guest from a pinned snapshot.
type restoring struct {
	*Guest
	snap       *store.Snapshot
	before     store.Record
	wasRunning bool
	layers     []string // the snapshot's, under a new one
}

// restore runs the guest from a pinned snapshot, and wakes it within the same turn. A guest that
// was running is left alone until all is there to replace it, and one that cannot be woken is
// left with its own disk and no QEMU.
func (g *Guest) restore(snap *store.Snapshot, wake stage) stage {
	try := func(ctx context.Context) error {
		r := &restoring{Guest: g, snap: snap, before: g.stored.Record(), wasRunning: g.node.vm.Running()}
		// A guest with no QEMU to lose has the files checked while they are loaded, and not before.
		first, meanwhile := r.verify, inOrder()
		if !r.wasRunning {
			first, meanwhile = inOrder(), r.verify
		}
		run := inOrder(
			r.checkMemory,
			g.note(r.takeOver),
			together(r.load, meanwhile),
			g.node.updateKnownHosts,
			wake,
		)
		undo := inOrder(g.node.halt, g.note(r.giveBack), g.node.updateKnownHosts)
		return inOrder(
			r.checkVacant,
			first,
			r.prepareFiles,
			g.node.halt,
			g.inTurn(store.StartQueue, orElse(run, undo)),
		)(ctx)
	}
	return func(ctx context.Context) error {
		err := try(ctx)
		if store.FlawIn(err) == store.Refused { // QEMU may only have been killed as it started
			return try(ctx)
		}
		return err
	}
}

func (r *restoring) checkVacant(ctx context.Context) error {
	return r.node.vm.CheckVacant(ctx, r.snap.Machine)
}

func (r *restoring) verify(context.Context) error { return r.host.store.Verify(r.snap) }

// damageOr returns what is wrong with the snapshot's files, as the cause of err, or else err.
func (r *restoring) damageOr(err error) error {
	if err == nil {
		return nil
	}
	if damage := r.host.store.Verify(r.snap); store.FlawIn(damage) == store.Damaged {
		return damage
	}
	return err
}

func (r *restoring) prepareFiles(ctx context.Context) (err error) {
	r.layers, err = r.node.vm.Cover(ctx, r.snap.Layers)
	if err == nil {
		err = r.node.vm.Upload(ctx, r.snap.Memory)
	}
	return r.damageOr(err)
}

// checkMemory is for the room that others may have taken while this command waited.
func (r *restoring) checkMemory(context.Context) error {
	if r.wasRunning {
		return nil
	}
	return checkMemory(r.snap.Kubernetes)
}

// takeOver keeps the guest's own layers until the restore is known to have worked.
func (r *restoring) takeOver(rec *store.Record) {
	rec.Pinned = slices.Concat(rec.Pinned, rec.Layers)
	rec.NodeState, rec.Cluster, rec.Installed = r.snap.NodeState, r.snap.Cluster, r.snap.Installed
	rec.Layers, rec.NextLayer = r.layers, ""
}

func (r *restoring) giveBack(rec *store.Record) {
	rec.NodeState, rec.Cluster, rec.Installed = r.before.NodeState, r.before.Cluster, r.before.Installed
}

func (r *restoring) load(ctx context.Context) error {
	err := r.node.vm.Load(ctx, r.snap.Memory)
	if ctx.Err() != nil { // the files are no cause of that
		return err
	}
	return r.damageOr(err)
}
