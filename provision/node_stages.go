//go:build linux

package provision

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"example.com/lab/internal/fault"
	"example.com/lab/provision/internal/install"
)

// These are the stages that start and end one node.

func (n *Node) settings() install.Settings {
	rec := n.guest.Record()
	return install.Settings{Variant: rec.Variant, Kubernetes: rec.Kubernetes, Emulated: rec.Accelerator == Emulation}
}

func (n *Node) halt(context.Context) error {
	n.disconnect()
	return n.vm.Halt()
}

func (n *Node) boot(ctx context.Context) error {
	n.disconnect()
	if err := n.vm.Boot(ctx); err != nil {
		return fault.WithHint(err, "%s", cmp.Or(fault.Hint(err), "`lab doctor` checks that this host can run a guest"))
	}
	return n.updateKnownHosts(ctx)
}

// againAfterPanic runs stages that boot the node, and runs them again if its kernel panicked.
// An emulator may run stale code on one processor while the kernel patches itself on another,
// which is rare, and likelier on a busy host.
func (n *Node) againAfterPanic(stages ...stage) stage {
	return func(ctx context.Context) error {
		err := inOrder(stages...)(ctx)
		if !n.vm.Panicked() {
			return err
		}
		n.host.Log.Notef("The guest's kernel panicked, so it is started once more.")
		return inOrder(stages...)(ctx)
	}
}

func (n *Node) awaitCluster(ctx context.Context) error {
	var probes []stage
	for _, probe := range install.Probes(n.settings()) {
		probes = append(probes, func(ctx context.Context) error {
			return probe.Await(ctx, n.dialInside, patience, n.WithTimeout)
		})
	}
	return together(probes...)(ctx)
}

// ifItAnswers gives a node that someone has worked in so long for some stages. They may have
// broken it, and must be able to go on from there, so only the host's faults are errors.
func (n *Node) ifItAnswers(limit time.Duration, stages ...stage) stage {
	return func(ctx context.Context) error {
		limited, cancel := n.WithTimeout(ctx, limit)
		defer cancel()
		err := inOrder(stages...)(limited)
		if err == nil || ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if hostErr := n.CheckHost(); hostErr != nil {
			return hostErr
		}
		if limited.Err() != nil {
			err = fmt.Errorf("it has had %s", limit)
		}
		n.host.Log.Notef("The guest runs, but not all of it answers: %v", err)
		return nil
	}
}

// syncAndDisconnect makes the disk whole even without the memory, if the node will do that.
func (n *Node) syncAndDisconnect(ctx context.Context) error {
	ctx, cancel := n.WithTimeout(ctx, briefWait)
	defer cancel()
	_, _ = n.Run(ctx, "sync", nil) // what it has not written is in the memory that is saved
	n.disconnect()
	return nil
}
