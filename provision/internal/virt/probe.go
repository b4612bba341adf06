//go:build linux

package virt

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/gofrs/flock"
	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/program"
	"example.com/lab/internal/wait"
	"example.com/lab/provision/internal/process"
	"example.com/lab/provision/internal/store"
)

// A probe is a guest that has no disk, and only shows how far its kernel gets.
const (
	// probeName cannot be a guest's.
	probeName = ".probe"
	probeLock = "kvm"
	// probeArgs have the kernel tell of its progress from the start.
	probeArgs = kernelArgs + " earlyprintk=serial loglevel=7 lab_probe=1"
	probeSign = "lab: probe booted"
	// How long a probe may run and show no progress: at first, with KVM, and when there is no other way to try.
	briefSilence = 30 * time.Second
	longSilence  = 3 * time.Minute
)

// A crashError says that QEMU or the kernel gave up. Any other failure may be a slow host's.
type crashError struct{ error }

func (e crashError) Unwrap() error { return e.error }

// A silenceError says for how long a probe ran and showed no progress.
type silenceError struct{ lasted time.Duration }

func (e silenceError) Error() string {
	return fmt.Sprintf("it ran for %s and showed no progress", e.lasted.Round(time.Second))
}

// lockProbe must be held around a probe.
func (h Host) lockProbe(ctx context.Context) (*flock.Flock, error) {
	lock, err := h.Store.WaitForLock(ctx, "Wait for another command's test of this host", probeLock)
	if err == nil {
		_ = h.endProbe() // what a killed probe left is no reason to refuse the next
	}
	return lock, err
}

// endProbe leaves nothing of one.
func (h Host) endProbe() error {
	if err := h.inRunDir(probeName, endStray); err != nil {
		return err
	}
	return h.removeRunRoot()
}

func probeMachine(accelerator string, image *guestimages.Image) store.Machine {
	m := store.Machine{
		Accelerator: accelerator, CPUs: 1, MemoryMiB: 256, UUID: uuid.NewString(), ImageDir: image.Dir,
		Cmdline: probeArgs,
	}
	if accelerator == Emulation {
		m.Cmdline += emulationKernelArgs
	}
	return m
}

// probe boots one in a daemon of its own.
func (h Host) probe(
	ctx context.Context, accelerator string, image *guestimages.Image, silence time.Duration,
) (err error) {
	if err := h.CheckDaemonsReach(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.endProbe()) }()
	d, err := h.prepareDaemon(probeName)
	if err != nil {
		return err
	}
	console := filepath.Join(d.dir, "console.log")
	domain := newDomain(probeMachine(accelerator, image), nil, store.Ports{}, console)
	err = h.bootProbe(ctx, d.call, domain, consoleFile(console), silence)
	if said := d.qemuComplaints(); errors.Is(err, errStopped) && said != "" {
		return fmt.Errorf("%w\n  QEMU says:%s", err, said)
	}
	return err
}

// qemuComplaints returns what QEMU has printed. In its log, that follows the command line.
func (d daemon) qemuComplaints() string {
	log, _ := os.ReadFile(filepath.Join(d.dir, "cache/libvirt/qemu/log", domainName+".log")) // it may have none
	_, said, _ := strings.Cut(string(log), "-msg timestamp=on\n")
	// The cause comes first, and then a dump of registers.
	lines := strings.SplitAfter(said, "\n")
	return program.Tail(strings.Join(lines[:min(len(lines), 6)], ""))
}

// probeShared boots one in an existing libvirt, with the pool that any guest there needs.
func (h Host) probeShared(ctx context.Context, uri, accelerator string, image *guestimages.Image) (err error) {
	planned, err := PlanShared(ctx, "probe", uri, false)
	if err != nil {
		return err
	}
	shared := sharedResources{planned}
	defer func() { err = errors.Join(err, h.endProbe()) }()
	if err := shared.register(h, probeName); err != nil {
		return err
	}
	m := probeMachine(accelerator, image)
	kernel, initrd, _ := imageVolumes(m)
	err = shared.inPool(ctx, func(l *libvirt.Libvirt, pool libvirt.StoragePool) error {
		if err := upload(l, pool, kernel, image.Kernel()); err != nil {
			return err
		}
		if err := upload(l, pool, initrd, image.Initrd()); err != nil {
			return err
		}
		return shared.emptyConsole(l)
	})
	if err != nil {
		return err
	}
	domain := shared.domain(store.NodeState{Machine: m}, store.Ports{})
	domain.Devices.Disks, domain.QEMUCommandline.Args = nil, nil
	return h.bootProbe(ctx, shared.call, domain, shared.console(), longSilence)
}

// A caller runs do on a connection to some libvirt.
type caller func(ctx context.Context, do libvirtCall) error

var errStopped = errors.New("QEMU stopped running it")

// bootProbe starts a probe's domain, and waits until it has booted.
func (h Host) bootProbe(
	ctx context.Context, call caller, description *libvirtxml.Domain, console consoleReader, silence time.Duration,
) error {
	title := "Boot a tiny guest with KVM"
	if description.Type != "kvm" {
		title = "Boot a tiny emulated guest"
	}
	return h.Store.Log.Stage(title, 0, func() error {
		err := call(ctx, func(l *libvirt.Libvirt) error { return createDomain(l, description) })
		if errors.As(err, new(libvirt.Error)) {
			return crashError{err}
		}
		if err != nil {
			return err
		}
		qemu := process.Find(description.UUID)
		watch := process.StartStopwatch(func() int { return qemu })
		running := func() error {
			return call(ctx, func(l *libvirt.Libvirt) error { return checkRunning(l, description.Name) })
		}
		return withConsole(followProbe(ctx, console, watch.Lap, running, silence), console)
	})
}

func checkRunning(l *libvirt.Libvirt, name string) error {
	var state int32
	domain, err := l.DomainLookupByName(name)
	if err == nil {
		state, _, err = l.DomainGetState(domain, 0)
	}
	if absent(err) || err == nil && libvirt.DomainState(state) != libvirt.DomainRunning {
		return crashError{errStopped}
	}
	return err
}

// followProbe waits for the sign for as long as the console keeps growing, up to the limit on
// any boot. elapsed returns the probe's running time, and running says why it has stopped.
func followProbe(
	ctx context.Context, console consoleReader, elapsed func() time.Duration, running func() error,
	silence time.Duration,
) error {
	var heard int
	var heardAt time.Duration
	for wait.Sleep(ctx, 100*time.Millisecond) == nil {
		now, output := elapsed(), console()
		switch {
		case bytes.Contains(output, []byte(probeSign)):
			return nil
		case bytes.Contains(output, []byte("end Kernel panic")):
			return crashError{errors.New("its kernel panicked")}
		case now > bootLimit:
			return fmt.Errorf("it had not booted after running for %s", bootLimit)
		case len(output) > heard:
			heard, heardAt = len(output), now
			continue
		}
		if err := running(); err != nil {
			return err
		}
		if now-heardAt > silence {
			return silenceError{silence}
		}
	}
	return context.Cause(ctx)
}
