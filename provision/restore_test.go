//go:build linux

package provision

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/lab/internal/wait"
	"example.com/lab/provision/internal/must"
	"example.com/lab/provision/internal/store"
	"example.com/lab/provision/internal/virt"
)

// These are parts of TestGuests.

// fromDisk goes before a command that is to read the disk, and not the guest's memory of it.
const fromDisk = "sync; echo 3 | sudo tee /proc/sys/vm/drop_caches >/dev/null; "

// otherWindow is a second handle on a guest, as another command has.
func (r *rig) otherWindow(t *testing.T, g *Guest) *Guest {
	t.Helper()
	other, err := r.Find(g.stored.Name)
	must.Work(t, err)
	t.Cleanup(other.Close)
	return other
}

func testStaleHandleSaves(t *testing.T, r *rig) {
	g := r.up(t, "a")
	other := r.otherWindow(t, g)
	before := other.stored.Record()
	must.Work(t, other.Checkpoint(t.Context(), CheckpointSpec{Key: "cut short"}))
	// The record as it stays if the other command dies while libvirt is at work.
	must.Work(t, other.stored.Set(func(rec *store.Record) { rec.NextLayer, rec.Layers = rec.Layers[0], before.Layers }))
	must.Work(t, r.DropCheckpoints("cut short"))
	output(t, g, "echo since >file; sync")
	must.Work(t, g.Checkpoint(t.Context(), CheckpointSpec{Key: "next"}))
	must.Work(t, g.Restore(t.Context(), "next"))
	expect(t, g, fromDisk+"cat file", "since")
}

func testStaleHandleFailsToRestore(t *testing.T, r *rig) {
	g := r.up(t, "a")
	must.Work(t, g.Checkpoint(t.Context(), CheckpointSpec{Key: "first"}))
	other := r.otherWindow(t, g)
	must.Work(t, other.Checkpoint(t.Context(), CheckpointSpec{Key: "second"}))
	output(t, g, "echo since >file; sync")

	interrupted, cancel := context.WithCancel(t.Context())
	cancel() // so that qemu-img fails
	if g.Restore(interrupted, "first") == nil {
		t.Fatal("the restore was to fail")
	}
	if got, want := g.stored.Record().Layers, other.stored.Record().Layers; !slices.Equal(got, want) {
		t.Errorf("the layers are %v, and QEMU has %v", got, want)
	}
	must.Work(t, g.Stop(t.Context()))
	_, err := g.Resume(t.Context())
	must.Work(t, err)
	expect(t, g, fromDisk+"cat file", "since")
}

func testStaleHandleTearsDown(t *testing.T, r *rig) {
	old := r.up(t, "a")
	must.Work(t, r.otherWindow(t, old).Teardown())
	next := r.up(t, "a")
	must.Work(t, old.Teardown())
	expect(t, next, "echo alive", "alive")
}

func testFailedRestoreKeepsTheDisk(t *testing.T, r *rig) {
	g := r.up(t, "a")
	must.Work(t, g.Checkpoint(t.Context(), CheckpointSpec{Key: "early"}))
	output(t, g, "echo since >file; sync")
	must.Work(t, g.node.vm.Halt())
	r.damage(t, "early")
	must.Contain(t, fmt.Sprint(g.Restore(t.Context(), "early")), "damaged")
	r.assertNoProcesses(t)
	_, err := g.Resume(t.Context())
	must.Work(t, err)
	expect(t, g, "cat file", "since")
}

func testLongChains(t *testing.T, r *rig) {
	g := r.up(t, "a")
	// Zeros over the image's own data are the easiest thing for a merge to lose.
	const zeroed, state = "/usr/bin/tmux", fromDisk + "cat file; tr -d '\\0' </usr/bin/tmux | wc -c"
	output(t, g, "echo early >file; sudo shred -n 0 -z "+zeroed+"; sync")
	lengthen := func() {
		must.Work(t, g.node.vm.Halt())
		for len(g.stored.Record().Layers) < virt.MaxLayers {
			must.Work(t, g.node.vm.AddLayer(t.Context()))
		}
	}

	lengthen()
	_, err := g.Resume(t.Context())
	must.Work(t, err)
	if layers := g.stored.Record().Layers; len(layers) != 2 {
		t.Errorf("a boot on a long chain has %d layers", len(layers))
	}
	expect(t, g, state, "early\n0")

	must.Work(t, g.Checkpoint(t.Context(), CheckpointSpec{Key: "first"}))
	output(t, g, "echo late >>file; sync")
	for range virt.MaxLayers {
		must.Work(t, g.Checkpoint(t.Context(), CheckpointSpec{Key: "last"}))
		if layers := g.stored.Record().Layers; len(layers) >= virt.MaxLayers {
			t.Fatalf("the running guest has %d layers", len(layers))
		}
	}
	must.Work(t, g.Restore(t.Context(), "last"))
	expect(t, g, state, "early\nlate\n0")
	must.Work(t, g.Restore(t.Context(), "first"))
	expect(t, g, state, "early\n0")
}

const bootID = "cat /proc/sys/kernel/random/boot_id"

const crashKernel = "echo c | sudo tee /proc/sysrq-trigger"

// endBoot runs a command that brings the guest down, and waits until it is up again.
func endBoot(t *testing.T, g *Guest, command string) {
	t.Helper()
	before := output(t, g, bootID)
	output(t, g, "sync; (sleep 0.2; "+command+") >/dev/null 2>&1 &")
	booting := wait.Poll{What: "boot again", Limit: patience, Gap: 200 * time.Millisecond, Clock: g.node.WithTimeout}
	must.Work(t, booting.Until(t.Context(), func(ctx context.Context) error {
		g.node.disconnect()
		ctx, cancel := g.node.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		if now, err := g.node.Run(ctx, bootID, nil); err != nil || strings.TrimSpace(now) != before {
			return err
		}
		return errors.New("it is the same boot")
	}))
}

func testPowerOff(t *testing.T, r *rig) {
	g := r.up(t, "a")
	output(t, g, "echo work >file")
	endBoot(t, g, "sudo poweroff --force")
	expect(t, g, "cat file", "work")
}

func testKernelPanic(t *testing.T, r *rig) {
	g := r.up(t, "a")
	tries := 0
	must.Work(t, g.node.againAfterPanic(func(context.Context) error {
		tries++
		if tries > 1 {
			return nil
		}
		endBoot(t, g, crashKernel)
		return errors.New("cut short")
	})(t.Context()))
	must.Contain(t, r.said(), "kernel panicked")
}

func testDeaf(t *testing.T, r *rig) {
	g := r.up(t, "a")
	must.Work(t, g.Checkpoint(t.Context(), CheckpointSpec{Key: "hearing"}))
	output(t, g, "sudo systemctl stop ssh lab-noded")
	must.Work(t, g.Checkpoint(t.Context(), CheckpointSpec{Key: "deaf"}))
	must.Work(t, g.Stop(t.Context()))
	rebooted, err := g.Resume(t.Context())
	if err != nil || rebooted || g.State() != Running {
		t.Fatalf("rebooted is %v and the state %s: %v", rebooted, g.State(), err)
	}
	must.Contain(t, r.said(), "not all of it answers")
	must.Work(t, g.node.CheckHost())
	must.Work(t, g.Restore(t.Context(), "hearing"))
	expect(t, g, "echo back", "back")
}

func testBrokenBoot(t *testing.T, r *rig) {
	g := r.up(t, "a")
	must.Work(t, g.Checkpoint(t.Context(), CheckpointSpec{Key: "whole"}))
	output(t, g, "sudo ln -sf /bin/false /sbin/init; sync")
	must.Work(t, g.node.vm.Halt())
	rebooted, err := g.Resume(t.Context())
	if err != nil || !rebooted || g.State() != Running {
		t.Fatalf("rebooted is %v and the state %s: %v", rebooted, g.State(), err)
	}
	must.Contain(t, r.said(), "The guest runs, but is broken")
	must.Work(t, g.node.CheckHost())
	must.Work(t, g.Restore(t.Context(), "whole"))
	expect(t, g, "echo back", "back")
}

func testWaitsItsTurn(t *testing.T, r *rig) {
	g := r.up(t, "a")
	r.said()
	release := r.fillStartQueue(t)
	reset := make(chan error, 1)
	go func() { reset <- g.Reset(t.Context()) }()
	r.awaitSaid(t, store.StartQueue.Waiting)
	r.assertNoProcesses(t)
	release()
	must.Work(t, <-reset)
	expect(t, g, "echo alive", "alive")
}

func testSilentSavedCluster(t *testing.T, r *rig) {
	g := r.up(t, "a")
	key := clusterKey(g.stored.Record())
	s, err := g.stored.Pin(key)
	must.Work(t, err)
	err = g.restore(s, func(ctx context.Context) error {
		never := func(context.Context) error { return os.ErrNotExist }
		return wait.Poll{What: "wait", Limit: time.Millisecond, Gap: time.Millisecond}.Until(ctx, never)
	})(t.Context())
	if !wait.TimedOut(err) || store.FlawIn(err) != store.NoFlaw {
		t.Errorf("a time-out counts against the saved cluster: %v", err)
	}
	r.assertNoProcesses(t)
}

// fillStartQueue takes every place in it.
func (r *rig) fillStartQueue(t *testing.T) (release func()) {
	t.Helper()
	ctx, release := context.WithCancel(t.Context())
	taken := make(chan struct{})
	for range store.Places() {
		go r.store.InTurn(ctx, store.StartQueue, func() error { //nolint:errcheck // the test then hangs
			taken <- struct{}{}
			<-ctx.Done()
			return nil
		})
		<-taken
	}
	return release
}

func (r *rig) awaitSaid(t *testing.T, want string) {
	t.Helper()
	said := ""
	poll := wait.Poll{What: "wait for lab to speak", Limit: time.Minute, Gap: 20 * time.Millisecond}
	must.Work(t, poll.Until(t.Context(), func(context.Context) error {
		said += r.said()
		if !strings.Contains(said, want) {
			return fmt.Errorf("want %q in %q", want, said)
		}
		return nil
	}))
}
