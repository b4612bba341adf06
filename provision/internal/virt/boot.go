//go:build linux

package virt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
	"example.com/lab/internal/wait"
	"example.com/lab/provision/internal/process"
	"example.com/lab/provision/internal/store"
)

// launch has start run the guest's domain, in place of any that it had. The guest keeps
// its ports unless something else has taken them.
func (vm *VM) launch(ctx context.Context, start func(*libvirt.Libvirt, *libvirtxml.Domain) error) error {
	backend := vm.backend()
	image, err := vm.guest.Record().Machine.Image()
	if err != nil {
		return err
	}
	for try := 1; ; try++ {
		if err := backend.prepare(ctx); err != nil {
			return err
		}
		if err := vm.guest.Update(pickPorts); err != nil {
			return err
		}
		domain := backend.describe(vm.guest.Record(), image)
		err := backend.call(ctx, func(l *libvirt.Libvirt) error { return start(l, domain) })
		// Another program can take a port between our look and QEMU's.
		if err == nil || try == 3 || !strings.Contains(err.Error(), "host forwarding rule") {
			return err
		}
	}
}

// pickPorts keeps each port if it is free, and otherwise finds one that is.
func pickPorts(rec *store.Record) error {
	for _, port := range []*int{&rec.Ports.SSH, &rec.Ports.API} {
		listener, err := net.Listen("tcp", loopback(*port))
		if err != nil {
			listener, err = net.Listen("tcp", loopback(0))
		}
		if err != nil {
			return fault.WithHint(err, "guests are reached through the host's loopback interface, which must be up")
		}
		defer listener.Close() // only at the end, so that the two differ
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return nil
}

// bootLimit is several times what a boot takes on the slowest host known, KVM inside an emulator.
const bootLimit = 5 * time.Minute

var hostKeyLine = lazyregexp.New(`lab: host key (ssh-ed25519 [\w+/=]+) ?;`)

// A BootError is from a guest that the host let run, and that crashed or hung as it booted.
type BootError struct{ error }

func (e BootError) Unwrap() error { return e.error }

// Boot starts the guest's kernel on its disk, and pins the host key that it shows. The
// running time of a first boot goes on record.
func (vm *VM) Boot(ctx context.Context) error {
	// Another guest of an existing libvirt may be running under the one that it was restored with.
	if err := vm.guest.Set(func(rec *store.Record) { rec.Machine.UUID = uuid.NewString() }); err != nil {
		return err
	}
	if err := vm.launch(ctx, createDomain); err != nil {
		return err
	}
	watch := process.StartStopwatch(vm.qemuPid)
	console := vm.backend().console()
	var shown []string
	booting := wait.Poll{
		What: "the guest did not boot", Limit: bootLimit, Gap: 100 * time.Millisecond, Clock: vm.WithTimeout,
	}
	err := booting.Until(ctx, func(context.Context) error {
		watch.Lap()
		output := console()
		shown = hostKeyLine().FindStringSubmatch(string(output))
		cause := panicLine().FindSubmatch(output)
		switch {
		case shown != nil:
			return nil
		case cause != nil:
			return wait.Permanent(fmt.Errorf("its kernel panicked: %s", text.SafeLine(string(cause[1]))))
		case !vm.Running():
			return wait.Permanent(errEnded)
		}
		return cmp.Or(wait.Permanent(vm.CheckWrites()), errors.New("it is silent"))
	})
	if err != nil && (wait.TimedOut(err) || vm.Panicked()) {
		return BootError{withConsole(err, console)}
	}
	if err != nil {
		return withConsole(err, console)
	}
	return vm.guest.Set(func(rec *store.Record) {
		if rec.HostKey == "" {
			rec.BootTime = watch.Lap()
		}
		rec.HostKey = shown[1]
	})
}

// rebootOnPanic has a guest come back from a kernel panic, as a node does once its kubelet has started.
const rebootOnPanic = " panic=1"

var panicLine = lazyregexp.New(`Kernel panic - not syncing: (.*)\n`)

// Panicked reports whether the kernel has panicked since its QEMU started.
func (vm *VM) Panicked() bool { return panicLine().Match(vm.Console()) }
