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

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"
)

// These are parts of TestGuests.

// fromDisk goes before a command that is to read the disk, and not the guest's memory of it.
const fromDisk = "sync; echo 3 | sudo tee /proc/sys/vm/drop_caches >/dev/null; "

// otherWindow is a second handle on a guest, as another command has.
func (r *rig) otherWindow(t *testing.T, g *Guest) *Guest {
	t.Helper()
	other, err := r.Find(g.name)
	check(t, err)
	t.Cleanup(other.Close)
	return other
}

func testStaleHandleSaves(t *testing.T, r *rig) {
	g := r.up(t, "a")
	other := r.otherWindow(t, g)
	before := other.record()
	check(t, other.Checkpoint(t.Context(), Mark{Key: "cut short"}))
	// The record as it stays if the other command dies while libvirt is at work.
	check(t, other.set(func(rec *record) { rec.NextLayer, rec.Layers = rec.Layers[0], before.Layers }))
	check(t, r.DropCheckpoints("cut short"))
	output(t, g, "echo since >file; sync")
	check(t, g.Checkpoint(t.Context(), Mark{Key: "next"}))
	check(t, g.Restore(t.Context(), "next"))
	expect(t, g, fromDisk+"cat file", "since")
}

func testStaleHandleFailsToRestore(t *testing.T, r *rig) {
	g := r.up(t, "a")
	check(t, g.Checkpoint(t.Context(), Mark{Key: "first"}))
	other := r.otherWindow(t, g)
	check(t, other.Checkpoint(t.Context(), Mark{Key: "second"}))
	output(t, g, "echo since >file; sync")

	interrupted, cancel := context.WithCancel(t.Context())
	cancel() // so that qemu-img fails
	if g.Restore(interrupted, "first") == nil {
		t.Fatal("the restore was to fail")
	}
	if got, want := g.record().Layers, other.record().Layers; !slices.Equal(got, want) {
		t.Errorf("the layers are %v, and QEMU has %v", got, want)
	}
	check(t, g.Stop(t.Context()))
	_, err := g.Resume(t.Context())
	check(t, err)
	expect(t, g, fromDisk+"cat file", "since")
}

func testStaleHandleTearsDown(t *testing.T, r *rig) {
	old := r.up(t, "a")
	check(t, r.otherWindow(t, old).Teardown())
	next := r.up(t, "a")
	check(t, old.Teardown())
	expect(t, next, "echo alive", "alive")
}

func testLongChains(t *testing.T, r *rig) {
	g := r.up(t, "a")
	// Zeros over the image's own data are the easiest thing for a merge to lose.
	const zeroed, state = "/usr/bin/tmux", fromDisk + "cat file; tr -d '\\0' </usr/bin/tmux | wc -c"
	output(t, g, "echo early >file; sudo shred -n 0 -z "+zeroed+"; sync")
	lengthen := func() {
		check(t, r.stopDaemon(g.name))
		for len(g.record().Layers) < maxLayers {
			check(t, g.addLayer(t.Context()))
		}
	}

	lengthen()
	_, err := g.Resume(t.Context())
	check(t, err)
	if layers := g.record().Layers; len(layers) != 2 {
		t.Errorf("a boot on a long chain has %d layers", len(layers))
	}
	expect(t, g, state, "early\n0")

	check(t, g.Checkpoint(t.Context(), Mark{Key: "first"}))
	output(t, g, "echo late >>file; sync")
	for range maxLayers {
		check(t, g.Checkpoint(t.Context(), Mark{Key: "last"}))
		if layers := g.record().Layers; len(layers) >= maxLayers {
			t.Fatalf("the running guest has %d layers", len(layers))
		}
	}
	check(t, g.Restore(t.Context(), "last"))
	expect(t, g, state, "early\nlate\n0")
	check(t, g.Restore(t.Context(), "first"))
	expect(t, g, state, "early\n0")
}

// An older QEMU's "pc" is a machine that this one knows only by its number.
func testOlderMachine(t *testing.T, r *rig) {
	g := r.up(t, "a")
	check(t, r.stopDaemon(g.name))
	check(t, g.addLayer(t.Context()))
	check(t, g.launch(t.Context(), func(l *libvirt.Libvirt, domain *libvirtxml.Domain) error {
		domain.OS.Type.Machine = "pc-i440fx-6.1"
		_, err := createDomain(l, domain)
		return err
	}))
	boot := output(t, g, bootID)
	check(t, g.Checkpoint(t.Context(), Mark{Key: "old"}))
	check(t, g.Restore(t.Context(), "old"))
	expect(t, g, bootID, boot)
}

const bootID = "cat /proc/sys/kernel/random/boot_id"

const crashKernel = "echo c | sudo tee /proc/sysrq-trigger"

// endBoot runs a command that brings the guest down, and waits until it is up again.
func endBoot(t *testing.T, g *Guest, command string) {
	t.Helper()
	before := output(t, g, bootID)
	output(t, g, "sync; (sleep 0.2; "+command+") >/dev/null 2>&1 &")
	check(t, g.poll(t.Context(), "boot again", patience, 200*time.Millisecond, func(ctx context.Context) error {
		g.disconnect()
		ctx, cancel := g.WithTimeout(ctx, 3*time.Second)
		defer cancel()
		if now, err := g.Run(ctx, bootID, nil); err != nil || strings.TrimSpace(now) != before {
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
	check(t, g.againAfterPanic(func() error {
		tries++
		if tries > 1 {
			return nil
		}
		endBoot(t, g, crashKernel)
		return errors.New("cut short")
	}))
	contains(t, r.said(), "kernel panicked")
}

func testDeaf(t *testing.T, r *rig) {
	g := r.up(t, "a")
	check(t, g.Checkpoint(t.Context(), Mark{Key: "hearing"}))
	output(t, g, "sudo systemctl stop ssh lab-noded")
	check(t, g.Checkpoint(t.Context(), Mark{Key: "deaf"}))
	check(t, g.Stop(t.Context()))
	rebooted, err := g.Resume(t.Context())
	if err != nil || rebooted || g.State() != Running {
		t.Fatalf("rebooted is %v and the state %s: %v", rebooted, g.State(), err)
	}
	contains(t, r.said(), "not all of it answers")
	check(t, g.CheckHost())
	check(t, g.Restore(t.Context(), "hearing"))
	expect(t, g, "echo back", "back")
}

func testWaitsItsTurn(t *testing.T, r *rig) {
	g := r.up(t, "a")
	r.said()
	release := r.fillQueue(t, startQueue)
	reset := make(chan error, 1)
	go func() { reset <- g.Reset(t.Context()) }()
	r.awaitSaid(t, startQueue.waiting)
	r.assertNoProcesses(t)
	release()
	check(t, <-reset)
	expect(t, g, "echo alive", "alive")
}

func testSilentSavedCluster(t *testing.T, r *rig) {
	g := r.up(t, "a")
	key := g.record().clusterKey()
	saved := r.savedMemory(key)
	s, err := g.pinSnapshot(key)
	check(t, err)
	err = g.restore(t.Context(), s, func(ctx context.Context) error {
		return g.poll(ctx, "wait", time.Millisecond, time.Millisecond, func(context.Context) error { return os.ErrNotExist })
	})
	if !errors.As(err, new(timeoutError)) || isUnusable(err) || r.savedMemory(key) != saved {
		t.Errorf("a time-out counts against the saved cluster: %v", err)
	}
	r.assertNoProcesses(t)
}

// fillQueue takes every place in a queue.
func (r *rig) fillQueue(t *testing.T, q queue) (release func()) {
	t.Helper()
	var unlocks []func() error
	for _, place := range q.places() {
		lock := r.lock(place)
		check(t, lock.Lock())
		unlocks = append(unlocks, lock.Close)
	}
	return func() {
		for _, unlock := range unlocks {
			check(t, unlock())
		}
	}
}

func (r *rig) awaitSaid(t *testing.T, want string) {
	t.Helper()
	said := ""
	check(t, poll(t.Context(), "wait for lab to speak", time.Minute, 20*time.Millisecond, func(context.Context) error {
		said += r.said()
		if !strings.Contains(said, want) {
			return fmt.Errorf("want %q in %q", want, said)
		}
		return nil
	}))
}
