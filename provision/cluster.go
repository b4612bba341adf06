//go:build linux

package provision

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/wait"
	"example.com/lab/provision/internal/install"
	"example.com/lab/provision/internal/store"
	"example.com/lab/provision/internal/virt"
)

// clusterKey names the one saved cluster of a guest's kind.
func clusterKey(rec store.Record) string {
	v := rec.Variant
	key := fmt.Sprintf("%s%s %s %v %t %t",
		store.ClusterPrefix, minor(rec.Kubernetes), rec.Accelerator, v.FeatureGates, v.KeepTaint, v.NoCluster)
	if len(v.Addons) > 0 {
		key += fmt.Sprint(" ", v.Addons)
	}
	if rec.Connect != "" { // its domain has another name, and on a bridge another network card
		key += fmt.Sprint(" ", rec.Connect, " ", rec.Network == Bridged || rec.Network == BridgedOnline)
	}
	return key
}

// requirements are what a snapshot of the machine would be made with now.
func requirements(m store.Machine) (store.Requirements, error) {
	return virt.Requirements(m, install.Digest())
}

// agent returns the one that goes with a machine's image.
func (h *Host) agent(ctx context.Context, m store.Machine) (guestimages.Agent, error) {
	image, err := m.Image()
	if err != nil {
		return guestimages.Agent{}, err
	}
	return h.Images.Agent(ctx, image)
}

// A cleanStart is the work of giving one guest a clean cluster.
type cleanStart struct {
	*Guest
	planned store.Record // as it was before any restore
	key     string       // of the saved cluster
	agent   guestimages.Agent
	addons  []guestimages.Addon
}

// makeClean restores the saved cluster if it can, and otherwise installs one and saves that.
func (g *Guest) makeClean(fresh bool) stage {
	return func(ctx context.Context) error {
		planned := g.stored.Record()
		agent, err := g.host.agent(ctx, planned.Machine)
		if err != nil {
			return err
		}
		addons, err := g.host.addons(ctx, planned)
		if err != nil {
			return err
		}
		return cleanStart{g, planned, clusterKey(planned), agent, addons}.run(ctx, fresh)
	}
}

func (c cleanStart) run(ctx context.Context, fresh bool) error {
	makeCluster := c.install()
	if len(c.addons) > 0 {
		makeCluster = c.derive(fresh)
	}
	// Each further round is for a cluster that another command has saved meanwhile.
	for {
		tried := c.savedMemory()
		failure := ErrNoCheckpoint
		if !fresh {
			failure = c.restoreSaved(ctx)
		}
		if errors.Is(failure, virt.ErrTaken) {
			c.host.Log.Notef("Installing afresh, because %v.", failure)
			return inOrder(makeCluster, c.node.mirror(c.planned.MirrorImages))(ctx)
		}
		flawed := store.FlawIn(failure) != store.NoFlaw
		if !flawed && !errors.Is(failure, ErrNoCheckpoint) {
			return failure
		}
		// One command installs; the others wait, with no QEMU, and restore what it saves.
		const waiting = "Wait for another command to install this cluster"
		lock, err := c.host.store.WaitForLock(ctx, waiting, "install-"+store.ShortHash(c.key))
		if err != nil {
			return err
		}
		if !fresh && c.savedMemory() != tried {
			lock.Close()
			continue
		}
		defer lock.Close()
		if flawed {
			firstLine, _, _ := strings.Cut(failure.Error(), "\n")
			c.host.Log.Notef("Replacing the saved cluster: %s.", firstLine)
		}
		return inOrder(makeCluster, c.saveCluster())(ctx) // the old one stays until the new one is whole
	}
}

// savedMemory tells one saved cluster from the next. It is empty if none can be read.
func (c cleanStart) savedMemory() string {
	snap, err := c.host.store.Snapshot(c.key)
	if err != nil {
		return ""
	}
	return snap.Memory
}

func (c cleanStart) restoreSaved(ctx context.Context) error {
	now, err := requirements(c.planned.Machine)
	if err != nil {
		return err
	}
	snap, err := c.stored.Pin(c.key)
	if store.IsUnreadable(err) { // it holds nobody's work
		return store.Unusable(store.Damaged, err)
	}
	if err != nil {
		return err
	}
	wake := inOrder(
		c.node.connect, // one connection, for all that follows
		together(c.node.mirror(c.planned.MirrorImages), c.node.awaitCluster),
	)
	err = c.thenUnpin(
		brief(func() error { return snap.CheckFresh(now) }),
		brief(func() error { return c.checkAddons(snap) }),
		c.shown("Restore the saved cluster", c.restore(snap, wake)),
	)(ctx)
	if wait.TimedOut(err) {
		const advice = "the saved cluster is kept: try again, and if it still does not answer, replace it with --fresh"
		return fault.WithHint(err, "%s", strings.TrimPrefix(fault.Hint(err)+"; "+advice, "; "))
	}
	if err != nil || snap.Agent == c.agent.ID {
		return err
	}
	return inOrder(c.shown("Update the guest's agent", c.installAgent), c.saveCluster())(ctx)
}

// install boots the guest from its image, and installs Kubernetes over SSH.
func (c cleanStart) install() stage {
	node, settings := c.node, c.node.settings()
	return c.inTurn(store.InstallQueue,
		brief(func() error { return c.host.checkRoom(settings.Kubernetes) }), // others may have taken it meanwhile
		node.againAfterPanic(
			node.halt,
			c.note(func(rec *store.Record) {
				rec.NodeState, rec.NextLayer = store.NodeState{Machine: c.planned.Machine}, ""
				rec.Cluster, rec.Installed = strings.ToLower(rand.Text()), time.Now().UTC()
			}),
			c.shown("Boot the guest",
				c.thenUnpin(node.vm.AddLayer),
				node.boot,
				node.awaitClock,
				func(ctx context.Context) error { return install.SendFiles(ctx, node, settings) },
				node.mirror(nil),
				c.installAgent,
			),
			func(ctx context.Context) error { return install.Kubernetes(ctx, node, settings, c.host.Log) },
		),
	)
}

func (c cleanStart) installAgent(ctx context.Context) error {
	if err := install.Agent(ctx, c.node, c.agent.Path); err != nil {
		return err
	}
	conn, err := c.node.DialAgent(ctx)
	if err != nil {
		return err
	}
	conn.Close()
	return c.stored.Set(func(rec *store.Record) { rec.Agent = c.agent.ID })
}

// saveCluster saves a guest that no lab has been near, and only then tells it a lab's images.
func (c cleanStart) saveCluster() stage {
	save := func(ctx context.Context) error {
		c.node.disconnect() // a connection in the saved memory would be a dead one in every guest restored from it
		err := c.shown("Save the cluster for next time", c.save(store.Snapshot{Key: c.key}))(ctx)
		if err == nil || !c.node.vm.Running() || ctx.Err() != nil {
			return err
		}
		c.host.Log.Notef("The cluster is ready, but will have to be installed again next time: %v", err)
		return nil
	}
	return inOrder(c.node.mirror(nil), save, c.node.mirror(c.planned.MirrorImages))
}
