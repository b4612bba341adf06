//go:build linux

package provision

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/remote"
	"example.com/lab/provision/internal/must"
	"example.com/lab/provision/internal/process"
	"example.com/lab/provision/internal/store"
	"example.com/lab/provision/internal/virt"
)

// TestGuests runs real guests under real libvirt daemons. Its parts share one saved
// guest, which the first of them installs.
func TestGuests(t *testing.T) {
	must.HaveGuests(t)
	r := newRig(t)
	for _, part := range []struct {
		name string
		run  func(*testing.T, *rig)
	}{
		{"FreshGuest", testFreshGuest},
		{"CutOff", testCutOff},
		{"Twins", testTwins},
		{"HostSleeps", testHostSleeps},
		{"Reset", testReset},
		{"Checkpoint", testCheckpoint},
		{"StopAndResume", testStopAndResume},
		{"BrokenBoot", testBrokenBoot},
		{"OpenSSH", testOpenSSH},
		{"RaceForAName", testRaceForAName},
		{"Interrupted", testInterrupted},
		{"KilledProcesses", testKilledProcesses},
		{"KilledWhileRestoring", testKilledWhileRestoring},
		{"StaleHandleSaves", testStaleHandleSaves},
		{"StaleHandleFailsToRestore", testStaleHandleFailsToRestore},
		{"StaleHandleTearsDown", testStaleHandleTearsDown},
		{"FailedRestoreKeepsTheDisk", testFailedRestoreKeepsTheDisk},
		{"LongChains", testLongChains},
		{"PowerOff", testPowerOff},
		{"KernelPanic", testKernelPanic},
		{"Deaf", testDeaf},
		{"WaitsItsTurn", testWaitsItsTurn},
		{"SilentSavedCluster", testSilentSavedCluster},
		{"DamagedSavedCluster", testDamagedSavedCluster},
		{"WillNotBoot", testWillNotBoot},
		{"StateDeleted", testStateDeleted},
	} {
		t.Run(part.name, func(t *testing.T) {
			t.Cleanup(func() { r.assertNothingLeft(t) })
			part.run(t, r)
		})
	}
}

func testFreshGuest(t *testing.T, r *rig) {
	g := r.up(t, "first")
	said := r.said()
	must.Contain(t, said, "Boot the guest")
	if emulated := g.Info().Accelerator == Emulation; emulated != strings.Contains(said, "For KVM, ") {
		t.Errorf("the accelerator is %s, and lab said:\n%s", g.Info().Accelerator, said)
	}
	expect(t, g, `echo "$USER@$(ip -br -4 address show eth0 | awk '{print $3}') $(hostname) $(sudo id -u)"`,
		"zain@10.10.10.180/24 solo 0")
	expect(t, g, ". /etc/os-release; echo $VERSION_ID", "13")
	expect(t, g, "type curl jq python3 vi nano less tmux >/dev/null && systemctl is-system-running --wait", "running")

	key, err := r.store.Key()
	must.Work(t, err)
	impostor := remote.Target{
		Address: g.node.vm.Reach(virt.SSHPort).String(), User: User, Key: key, HostKey: key.PublicKey(),
		WithTimeout: g.node.WithTimeout,
	}
	if _, err := remote.Dial(t.Context(), impostor); !errors.Is(err, remote.ErrHostKey) {
		t.Errorf("with another host key pinned: %v", err)
	}
	for _, dir := range []string{r.Dir(), r.virt.RunRoot()} {
		if info, err := os.Stat(dir); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("%s is not private: %v, %v", dir, info.Mode(), err)
		}
	}
}

func testCutOff(t *testing.T, r *rig) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Work(t, err)
	defer listener.Close()
	var reached atomic.Bool
	go func() {
		if conn, err := listener.Accept(); err == nil {
			reached.Store(true)
			conn.Close()
		}
	}()
	g := r.up(t, "a")
	// In QEMU's open user network, the gateway's address is the host's loopback.
	port := listener.Addr().(*net.TCPAddr).Port
	expect(t, g, fmt.Sprintf("sudo curl -s -m 5 http://10.10.10.1:%d/; echo $?", port), "7")
	if reached.Load() {
		t.Error("the guest reached the host's loopback")
	}
	// Exit 2 with nothing else is a name that does not exist, rather than a time-out.
	expect(t, g, "timeout 4 getent hosts example.test; echo $?", "2")
}

func testTwins(t *testing.T, r *rig) {
	a, b := r.up(t, "a"), r.up(t, "b")
	if said := r.said(); strings.Contains(said, "Boot") || a.Info().Cluster != b.Info().Cluster {
		t.Errorf("both should come from the saved guest:\n%s", said)
	}
	const random = "cat /proc/sys/kernel/random/uuid"
	if output(t, a, random) == output(t, b, random) {
		t.Error("both draw the same random numbers")
	}
	output(t, a, "echo a >mine && sync")
	expect(t, b, "ls; hostname -I", "10.10.10.180")

	before := time.Now().Add(-2 * time.Second).Unix()
	clock, err := strconv.ParseInt(output(t, b, "date +%s"), 10, 64)
	if after := time.Now().Add(2 * time.Second).Unix(); err != nil || clock < before || clock > after {
		t.Errorf("the guest's clock says %d (%v), want %d to %d", clock, err, before, after)
	}
}

func testHostSleeps(t *testing.T, r *rig) {
	var slept atomic.Int64
	host := r.For("sleepy")
	host.slept = func() time.Duration { return time.Duration(slept.Load()) }
	g, err := host.Up(t.Context(), plain("a"))
	must.Work(t, err)
	defer func() { must.Work(t, g.Teardown()) }()
	// To the guest, an hour's sleep of its host is a clock that is an hour behind.
	output(t, g, "sudo date --set='1 hour ago'")
	slept.Store(int64(time.Hour))
	expect(t, g, fmt.Sprintf("timeout 30 sh -c 'until [ $(date +%%s) -ge %d ]; do sleep 0.2; done'; echo $?",
		time.Now().Unix()), "0")
}

func testReset(t *testing.T, r *rig) {
	g := r.up(t, "a")
	if clean, err := g.MarkUsed(); !clean || err != nil {
		t.Errorf("a new guest's MarkUsed: %v, %v", clean, err)
	}
	if clean, _ := g.MarkUsed(); clean {
		t.Error("a guest was clean twice")
	}
	output(t, g, "touch mess")
	// The port that it had is taken meanwhile.
	must.Work(t, g.node.vm.Halt())
	squatter, err := net.Listen("tcp", g.node.vm.Reach(virt.SSHPort).String())
	must.Work(t, err)
	defer squatter.Close()

	must.Work(t, g.Reset(t.Context()))
	expect(t, g, "ls", "")
	if !g.Info().Clean() {
		t.Errorf("not clean: %+v", g.Info())
	}
}

func testCheckpoint(t *testing.T, r *rig) {
	g := r.up(t, "a")
	output(t, g, "echo before >file; sleep 9999 >/dev/null 2>&1 &")
	must.Work(t, g.Checkpoint(t.Context(), CheckpointSpec{Key: "own"}))
	output(t, g, "echo between >file")
	must.Work(t, g.Checkpoint(t.Context(), CheckpointSpec{Key: "lasting", Data: []byte("note"), OutlivesGuest: true}))
	output(t, g, "echo after >file; killall sleep; sync")

	must.Work(t, g.Restore(t.Context(), "own"))
	expect(t, g, "cat file; pgrep -c sleep", "before\n1")
	if err := g.Restore(t.Context(), "never made"); !errors.Is(err, ErrNoCheckpoint) {
		t.Errorf("a missing checkpoint: %v", err)
	}
	output(t, g, "echo kept >file")
	r.damage(t, "own")
	must.Contain(t, fmt.Sprint(g.Restore(t.Context(), "own")), "damaged")
	expect(t, g, "cat file", "kept")
	must.Work(t, g.Teardown())

	if _, ok := r.FindCheckpoint("own"); ok {
		t.Error("a guest's own checkpoint outlived it")
	}
	if data, _ := r.FindCheckpoint("lasting"); string(data) != "note" {
		t.Errorf("the lasting checkpoint's data is %q", data)
	}
	spec := plain("b")
	spec.Checkpoint = "lasting"
	g, err := r.Up(t.Context(), spec)
	must.Work(t, err)
	defer func() { must.Work(t, g.Teardown()) }()
	must.Work(t, r.DropCheckpoints("last"))
	expect(t, g, "sync; echo 3 | sudo tee /proc/sys/vm/drop_caches >/dev/null; cat file", "between")
}

func testStopAndResume(t *testing.T, r *rig) {
	g := r.up(t, "a")
	output(t, g, "echo work >file; sleep 9999 >/dev/null 2>&1 &")
	for _, memoryLost := range []bool{false, true} {
		must.Work(t, g.Stop(t.Context()))
		r.assertNoProcesses(t)
		r.sweep()
		if state := g.Info().State; state != Stopped {
			t.Fatalf("the state is %s", state)
		}
		want := "work\n1"
		if memoryLost {
			r.damage(t, g.stopKey())
			want = "work\n0"
		}
		rebooted, err := g.Resume(t.Context())
		if err != nil || rebooted != memoryLost {
			t.Fatalf("rebooted is %v with memory lost %v: %v", rebooted, memoryLost, err)
		}
		expect(t, g, "cat file; pgrep -c sleep || true", want)
	}
}

func testOpenSSH(t *testing.T, r *rig) {
	g := r.up(t, "a")
	block, err := g.node.SSHConfig(t.Context())
	must.Work(t, err)
	// Were this missing, ssh would try the guest's address on the host's own network.
	if !strings.HasPrefix(block, "Host 10.10.10.180\n  HostName 127.0.0.1\n") {
		t.Fatal(block)
	}
	config := filepath.Join(t.TempDir(), "config")
	must.Work(t, os.WriteFile(config, []byte(block), 0o600))
	if out, err := exec.Command("scp", "-F", config, config, "zain@10.10.10.180:copy").CombinedOutput(); err != nil {
		t.Fatalf("scp: %v: %s", err, out)
	}
	out, err := exec.Command("ssh", "-F", config, "zain@10.10.10.180", "cat copy").CombinedOutput()
	if err != nil || string(out) != block {
		t.Errorf("ssh: %v: %s", err, out)
	}
	if g.Info().Clean() {
		t.Error("a guest that ssh can reach unseen counts as clean")
	}
}

func testRaceForAName(t *testing.T, r *rig) {
	results := make(chan error)
	for range 2 {
		go func() {
			_, err := r.Up(t.Context(), plain("same"))
			results <- err
		}()
	}
	first, second := <-results, <-results
	lost := errors.Join(first, second)
	if (first == nil) == (second == nil) || !errors.Is(lost, ErrBusy) && !errors.Is(lost, ErrExists) {
		t.Errorf("exactly one should win: %v; %v", first, second)
	}
	g, err := r.Find("same")
	must.Work(t, err)
	expect(t, g, "echo alive", "alive")
	must.Work(t, g.Teardown())
}

func testInterrupted(t *testing.T, r *rig) {
	for _, after := range []time.Duration{0, 20, 60, 120, 250, 500} {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(after*time.Millisecond, cancel)
		if g, err := r.Up(ctx, plain("a")); err == nil {
			must.Work(t, g.Teardown())
		}
		r.assertNothingLeft(t)
	}
	r.said()
	r.up(t, "a")
	if said := r.said(); strings.Contains(said, "Replacing") {
		t.Errorf("an interruption cost the saved guest:\n%s", said)
	}
}

func testKilledProcesses(t *testing.T, r *rig) {
	g := r.up(t, "a")
	kill := func(pidFile string) {
		dir := r.virt.RunDir("a")
		pid := process.LivePid(filepath.Join(dir, pidFile), dir)
		if pid == 0 {
			t.Fatalf("%s names no process", pidFile)
		}
		must.Work(t, process.Kill(pid))
	}
	kill("daemon.pid")
	must.Work(t, g.Checkpoint(t.Context(), CheckpointSpec{Key: "by a new daemon"}))

	kill("libvirt/qemu/run/solo.pid")
	_, _ = g.node.Run(t.Context(), "true", nil) // meets the old connection's end
	g.node.disconnect()
	_, err := g.node.Run(t.Context(), "true", nil)
	must.Contain(t, fmt.Sprint(err), "its QEMU has ended")
	if state := g.Info().State; state != Dead {
		t.Errorf("the state is %s", state)
	}
	expect(t, r.up(t, "a"), "echo next", "next")
}

func testKilledWhileRestoring(t *testing.T, r *rig) {
	g := r.up(t, "a")
	s, err := g.stored.Pin(clusterKey(g.stored.Record()))
	must.Work(t, err)
	must.Work(t, g.stored.Set(func(rec *store.Record) {
		rec.Layers = append([]string{store.NewFile("qcow2")}, s.Layers...)
	}))
	must.Work(t, g.node.vm.Halt())
	if rebooted, err := g.Resume(t.Context()); err != nil || !rebooted {
		t.Fatalf("rebooted is %v: %v", rebooted, err)
	}
	output(t, g, "echo work >file; sync")
	must.Work(t, r.store.Verify(s))
}

func testDamagedSavedCluster(t *testing.T, r *rig) {
	old := r.up(t, "old")
	r.damage(t, clusterKey(old.stored.Record()))
	r.said()
	if r.up(t, "new").Info().Cluster == old.Info().Cluster {
		t.Error("the damaged one was restored")
	}
	must.Contain(t, r.said(), "Replacing the saved cluster: its memory file has changed since it was saved.\n")
	for _, layer := range old.stored.Record().Layers {
		_, err := os.Stat(r.store.File(layer))
		must.Work(t, err)
	}
	expect(t, old, "echo alive", "alive")
}

func testWillNotBoot(t *testing.T, r *rig) {
	g := r.guest("broken")
	must.Work(t, g.create(plain("broken"))(t.Context()))
	defer func() { must.Work(t, g.Teardown()) }()
	must.Work(t, g.stored.Set(func(rec *store.Record) { rec.Machine.Cmdline += " rdinit=/bin/busybox" }))
	must.Work(t, g.node.vm.AddLayer(t.Context()))
	err := g.node.boot(t.Context())
	must.Contain(t, fmt.Sprint(err), "the guest did not boot: its kernel panicked")
	must.Contain(t, fmt.Sprint(err), "Attempted to kill init")
}

func testStateDeleted(t *testing.T, r *rig) {
	g, err := r.Up(t.Context(), Spec{Name: "a", Kubernetes: guestimages.Plain})
	must.Work(t, err)
	g.Close()
	must.Work(t, os.RemoveAll(r.Dir()))
	if ended, err := r.EndStrays(); ended != 1 || err != nil {
		t.Errorf("ended %d: %v", ended, err)
	}
}

func TestSleepIsTheWallClocksLeadOverTheMonotonicOne(t *testing.T) {
	start := time.Now().Add(-time.Hour)
	if slept := sleptSince(start); slept.Abs() > time.Second {
		t.Errorf("an hour on both clocks counts as %s of sleep", slept)
	}
	// Go has no way to move one of a time's two readings, so this reaches into it: an hour more on the monotonic one.
	type readings struct {
		wall      uint64
		monotonic time.Duration
	}
	(*readings)(unsafe.Pointer(&start)).monotonic += time.Hour
	if slept := sleptSince(start); (slept - time.Hour).Abs() > time.Second {
		t.Errorf("an hour on the wall clock alone counts as %s of sleep", slept)
	}
}
