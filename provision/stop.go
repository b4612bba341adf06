//go:build linux

package provision

import (
	"context"
	"errors"
	"time"

	"example.com/lab/provision/internal/store"
	"example.com/lab/provision/internal/virt"
)

func (g *Guest) stopKey() string { return store.StoppedPrefix + g.stored.Name }

// Stop saves the guest to disk, safe from a crash of the host, and ends its processes.
// The guest need not answer, and may be stopped already.
func (g *Guest) Stop(ctx context.Context) error {
	if g.State() == Stopped { // a killed command may have left its QEMU
		return g.locked(g.node.halt)(ctx)
	}
	flush := func() error {
		snap, err := g.host.store.Snapshot(g.stopKey())
		if err != nil {
			return err
		}
		return g.host.store.Flush(snap.Files())
	}
	return g.locked(
		g.node.syncAndDisconnect,
		g.save(store.Snapshot{Key: g.stopKey(), Owner: g.stored.Name}),
		brief(flush),
		g.becomes(Stopped),
		g.node.halt,
	)(ctx)
}

// forgetStop is for a guest that runs again: what it was when it stopped is in the past.
func (g *Guest) forgetStop(context.Context) error { return g.host.store.DropSnapshot(g.stopKey()) }

// rebootLimit is how long a cluster gets to come back after a boot. It may have been broken.
const rebootLimit = 2 * time.Minute

// Resume runs a stopped or dead guest again. If there is no memory to restore, or it cannot
// be, the guest boots from its disk; its shells are then gone, and Resume reports that.
// A guest that was broken when it stopped is as broken afterwards, and is Running.
func (g *Guest) Resume(ctx context.Context) (rebooted bool, err error) {
	unlock, err := g.Lock()
	if err != nil {
		return false, err
	}
	defer unlock()
	switch g.Info().State {
	case Running:
		return false, nil
	case Stopped:
		err := g.shown("Restore the guest", g.start(Spec{Checkpoint: g.stopKey()}))(ctx)
		if store.FlawIn(err) == store.NoFlaw && !errors.Is(err, ErrNoCheckpoint) {
			return false, err
		}
		g.host.Log.Notef("The guest's memory cannot be restored, so it boots from its disk: %v", err)
	}
	return true, g.shown("Boot the guest from its disk", g.bootFromDisk, g.forgetStop)(ctx)
}

func (g *Guest) bootFromDisk(ctx context.Context) error {
	node := g.node
	err := g.inTurn(store.StartQueue,
		brief(func() error { return checkMemory(g.stored.Record().Kubernetes) }),
		g.thenUnpin(node.againAfterPanic(node.vm.MendLayers, node.boot)),
	)(ctx)
	if errors.As(err, new(virt.BootError)) && node.CheckHost() == nil { // it booted before someone worked in it
		g.host.Log.Notef("The guest runs, but is broken: %v", err)
		return g.becomes(Running)(ctx)
	}
	if err != nil {
		return errors.Join(err, node.halt(ctx))
	}
	return inOrder(
		g.becomes(Running),
		node.ifItAnswers(rebootLimit, node.awaitClock, node.openNetwork, node.awaitCluster),
	)(ctx)
}
