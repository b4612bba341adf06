//go:build linux

package provision

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/lab/internal/fault"
)

func (g *Guest) stopKey() string { return "stopped " + g.name }

// Stop saves the guest to disk, safe from a crash of the host, and ends its processes.
// The guest need not answer.
func (g *Guest) Stop(ctx context.Context) error {
	release, err := g.Hold()
	if err != nil {
		return err
	}
	defer release()
	g.syncDisk(ctx)
	g.disconnect()
	if err := g.saveStopped(ctx); err != nil {
		return err
	}
	if err := g.set(func(rec *record) { rec.State = Stopped }); err != nil {
		return err
	}
	return g.site().halt()
}

// syncDisk makes the disk whole even without the memory, if the guest will do that.
func (g *Guest) syncDisk(ctx context.Context) {
	ctx, cancel := g.WithTimeout(ctx, briefWait)
	defer cancel()
	_, _ = g.Run(ctx, "sync", nil) // what it has not written is in the memory that is saved
}

func (g *Guest) saveStopped(ctx context.Context) error {
	if err := g.host.freeDisk(saveRoom, g.host.checkpointsOf("")); err != nil {
		return err
	}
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
// A guest that was broken when it stopped is as broken afterwards, and is Running.
func (g *Guest) Resume(ctx context.Context) (rebooted bool, err error) {
	release, err := g.Hold()
	if err != nil {
		return false, err
	}
	defer release()
	switch g.Info().State {
	case Running:
		return false, nil
	case Stopped:
		err := g.host.Log.Stage("Restore the guest", 0, func() error { return g.Restore(ctx, g.stopKey()) })
		if !isUnusable(err) && !errors.Is(err, ErrNoCheckpoint) {
			return false, err
		}
		g.host.Log.Notef("The guest's memory cannot be restored, so it boots from its disk: %v", err)
	}
	err = g.host.Log.Stage("Boot the guest from its disk", 0, func() error { return g.thenUnpin(g.reboot(ctx)) })
	if err != nil {
		return true, err
	}
	return true, g.host.dropSnapshot(g.stopKey())
}

// coverLayers readies the guest's layers for a boot. A killed command may have left one on
// top that was never made, or one that is a snapshot's and must not be written to.
func (g *Guest) coverLayers(ctx context.Context) error {
	if err := g.settleLayers(ctx); err != nil {
		return err
	}
	if err := g.site().halt(); err != nil {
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

// rebootLimit is how long a cluster gets to come back after a boot. It may have been broken.
const rebootLimit = 2 * time.Minute

func (g *Guest) reboot(ctx context.Context) error {
	err := g.host.inTurn(ctx, startQueue, func() error {
		if err := checkMemory(memoryFor(g.record().Kubernetes)); err != nil {
			return err
		}
		return g.againAfterPanic(func() error {
			if err := g.coverLayers(ctx); err != nil {
				return err
			}
			_, err := g.boot(ctx)
			return err
		})
	})
	if err != nil {
		return err
	}
	if err := g.set(func(rec *record) { rec.State = Running }); err != nil {
		return err
	}
	return g.goOnWithout(ctx, rebootLimit, func(ctx context.Context) error {
		if err := g.awaitClock(ctx); err != nil {
			return err
		}
		if err := g.openNetwork(ctx); err != nil {
			return err
		}
		return g.awaitCluster(ctx)
	})
}

// goOnWithout gives a guest that someone has worked in so long to do something. They may have
// broken it, and must be able to go on from there, so only the host's faults are errors.
func (g *Guest) goOnWithout(ctx context.Context, limit time.Duration, do func(context.Context) error) error {
	limited, cancel := g.WithTimeout(ctx, limit)
	defer cancel()
	err := do(limited)
	if err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if hostErr := g.CheckHost(); hostErr != nil {
		return hostErr
	}
	if limited.Err() != nil {
		err = fmt.Errorf("it has had %s", limit)
	}
	g.host.Log.Notef("The guest runs, but not all of it answers: %v", err)
	return nil
}
