//go:build linux

package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/provision/internal/store"
	"example.com/lab/provision/internal/virt"
)

// A Spec asks for a guest.
type Spec struct {
	Name       string
	Kubernetes string // empty for the default, or guestimages.Plain for Debian alone
	Variant    Variant
	Images     []guestimages.Name
	// Accelerator is KVM, Emulation, or empty for KVM where it works.
	Accelerator string
	// Online opens a way out to the network, through a proxy on the host.
	Online bool
	// Connect is the URI of an existing libvirt to run the guest in, or empty for a daemon
	// of its own.
	Connect string
	// Bridge puts the guest's address on the host. It needs the system's libvirt.
	Bridge bool
	// Fresh installs over SSH even if there is a saved cluster, and replaces that.
	Fresh bool
	// Temporary has the guest locked until Teardown, and torn down by a later command
	// if this one is killed first.
	Temporary bool
	// Checkpoint is the key of a checkpoint to start from in place of the clean cluster.
	Checkpoint string
}

func (s Spec) network() string {
	switch {
	case s.Online && s.Bridge:
		return BridgedOnline
	case s.Online:
		return Online
	case s.Bridge:
		return Bridged
	}
	return Restricted
}

// CheckConnect refuses a Connect, or a Bridge, that could not work on any host.
func (s Spec) CheckConnect() error { return virt.CheckConnect(s.Connect, s.Bridge) }

// Up brings a new guest up and returns it once it is ready for use. If it fails, or ctx
// ends, it leaves nothing of the guest.
func (h *Host) Up(ctx context.Context, spec Spec) (*Guest, error) {
	if err := CheckName(spec.Name); err != nil {
		return nil, err
	}
	if spec.Connect == "" {
		if err := h.virt.CheckDaemonsReach(); err != nil {
			return nil, err
		}
	}
	h.sweep()
	g := h.guest(spec.Name)
	unlock, err := g.stored.Lock()
	if err != nil {
		return nil, err
	}
	if g.stored.Exists() {
		unlock()
		return nil, fmt.Errorf("the guest %s %w", spec.Name, ErrExists)
	}
	err = inOrder(
		brief(g.node.vm.Remove), // a guest of this name whose record was deleted
		g.create(spec),
		g.start(spec),
		g.becomes(Running),
	)(ctx)
	if err != nil {
		return nil, errors.Join(err, g.Teardown())
	}
	if !spec.Temporary {
		unlock()
	}
	return g, nil
}

// plan works out the guest that spec stands for on this host, building its image if need be.
func (h *Host) plan(ctx context.Context, spec Spec) (store.Record, error) {
	// Before an image is built for nothing.
	if err := h.virt.CheckCanRun(spec.Accelerator, spec.Connect); err != nil {
		return store.Record{}, err
	}
	image, err := h.Images.Image(ctx, spec.Kubernetes)
	if err != nil {
		return store.Record{}, err
	}
	if err := h.Images.BuildStandIns(ctx, image, spec.Images); err != nil {
		return store.Record{}, err
	}
	accelerator, err := h.virt.Accelerator(ctx, spec.Accelerator, spec.Connect, image)
	if err != nil {
		return store.Record{}, err
	}
	key, err := h.store.Key()
	if err != nil {
		return store.Record{}, err
	}
	return store.Record{
		Info: Info{
			Name: spec.Name, State: Starting, Created: time.Now().UTC(), Kubernetes: image.Kubernetes,
			Variant: spec.Variant, Image: image.Digest, Accelerator: accelerator, Network: spec.network(),
			Connect: spec.Connect,
		},
		NodeState:    store.NodeState{Machine: virt.NewMachine(accelerator, image, key.PublicKey())},
		MirrorImages: spec.Images,
		Temporary:    spec.Temporary,
	}, nil
}

// create writes the guest's first record.
func (g *Guest) create(spec Spec) stage {
	return func(ctx context.Context) error {
		// Before an image is built for nothing.
		shared, err := virt.PlanShared(ctx, spec.Name, spec.Connect, spec.Bridge)
		if err != nil {
			return err
		}
		rec, err := g.host.plan(ctx, spec)
		if err != nil {
			return err
		}
		rec.Shared = shared
		g.host.remarkOnImage(rec)
		if err := g.host.checkRoom(rec.Kubernetes); err != nil {
			return err
		}
		return g.stored.Create(rec)
	}
}

// remarkOnImage says what a guest will lack because its image is an old one.
func (h *Host) remarkOnImage(rec store.Record) {
	image, err := rec.Machine.Image()
	if err == nil && rec.Kubernetes != guestimages.Plain && !image.EnforcesPolicies {
		h.Log.Notef("This guest accepts a NetworkPolicy but does not enforce it: its image is from an older lab's "+
			"bundle. Import a newer bundle, or run `lab image remove --kubernetes %s` to build an image here.",
			minor(rec.Kubernetes))
	}
}

// start runs the guest from the checkpoint that spec names, or with a clean cluster.
func (g *Guest) start(spec Spec) stage {
	if spec.Checkpoint != "" {
		return func(ctx context.Context) error { return g.Restore(ctx, spec.Checkpoint) }
	}
	return inOrder(
		g.makeClean(spec.Fresh),
		g.node.openNetwork, // only now, so that no saved cluster is online
	)
}

// Reset returns the guest to the clean cluster, and ends a learner's attempt in it.
func (g *Guest) Reset(ctx context.Context) error {
	return g.locked(g.planAgain, g.startOver)(ctx)
}

// planAgain gives the guest the image and the machine that a new one of its kind would have.
func (g *Guest) planAgain(ctx context.Context) error {
	old := g.stored.Record()
	spec := Spec{Kubernetes: minor(old.Kubernetes), Accelerator: old.Accelerator, Connect: old.Connect}
	planned, err := g.host.plan(ctx, spec)
	if err != nil {
		return err
	}
	return g.stored.Set(func(rec *store.Record) {
		rec.State, rec.Attempt = Starting, ""
		rec.Machine, rec.Kubernetes, rec.Image = planned.Machine, planned.Kubernetes, planned.Image
	})
}

func (g *Guest) startOver(ctx context.Context) error {
	dropCheckpoints := func() error {
		_, err := g.host.store.DropSnapshots(g.stored.Owns)
		return err
	}
	return orElse(
		inOrder(
			g.node.halt, // it would only take processors from others
			brief(dropCheckpoints),
			g.start(Spec{}),
			g.note(func(rec *store.Record) { rec.State, rec.Used = Running, false }),
		),
		brief(g.Teardown),
	)(ctx)
}

// minor is 1.37 for 1.37.2, and leaves guestimages.Plain as it is.
func minor(release string) string {
	return cmp.Or(strings.TrimPrefix(semver.MajorMinor("v"+release), "v"), release)
}
