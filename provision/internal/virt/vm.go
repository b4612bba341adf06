//go:build linux

package virt

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/digitalocean/go-libvirt"

	"example.com/lab/internal/fault"
	"example.com/lab/provision/internal/process"
	"example.com/lab/provision/internal/store"
)

// A VM is the virtual machine of a guest's node. All that lasts of it is in the guest's record.
type VM struct {
	host  Host
	guest *store.Guest
	// lastQEMU is the process that was last found to run it in an existing libvirt.
	lastQEMU atomic.Int64
}

// VM returns a handle on one, whether or not it runs.
func (h Host) VM(guest *store.Guest) *VM { return &VM{host: h, guest: guest} }

func (vm *VM) daemon() daemon { return daemon{vm.host.RunDir(vm.guest.Name)} }

func (vm *VM) backend() backend {
	if shared := vm.guest.Record().Shared; shared != nil {
		return sharedDaemon{sharedResources{shared}, vm}
	}
	return ownDaemon{vm.daemon(), vm}
}

// Running is false only if its QEMU is known to have gone.
func (vm *VM) Running() bool { return vm.backend().running() }

// Console returns what it has printed since its QEMU started.
func (vm *VM) Console() []byte { return vm.backend().console()() }

// Halt ends its processes, and keeps its disk.
func (vm *VM) Halt() error { return vm.backend().halt() }

// Remove ends its processes, and deletes what libvirt has of it. It may be called again.
func (vm *VM) Remove() error {
	if err := vm.backend().remove(); err != nil {
		return err
	}
	return vm.host.removeRunRoot()
}

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// Reach returns where on the host its SSHPort or APIPort is.
func (vm *VM) Reach(port uint16) netip.AddrPort {
	rec := vm.guest.Record()
	switch {
	case rec.Shared != nil && rec.Shared.Bridge != "":
		return netip.AddrPortFrom(netip.MustParseAddr(Address), port)
	case port == SSHPort:
		return netip.MustParseAddrPort(loopback(rec.Ports.SSH))
	}
	return netip.MustParseAddrPort(loopback(rec.Ports.API))
}

// qemuPid is 0 if its QEMU is not running, or cannot be seen.
func (vm *VM) qemuPid() int {
	rec := vm.guest.Record()
	if rec.Shared == nil {
		return process.LivePid(vm.daemon().qemuPidFile(), vm.daemon().dir)
	}
	// An existing libvirt does not say which process it is.
	if !process.HasArgument(int(vm.lastQEMU.Load()), rec.Machine.UUID) {
		vm.lastQEMU.Store(int64(process.Find(rec.Machine.UUID)))
	}
	return int(vm.lastQEMU.Load())
}

// WithTimeout is like context.WithTimeout, but counts QEMU's running time, and gives a slow host longer.
func (vm *VM) WithTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return process.WithTimeout(ctx, stretch(limit, vm.guest.Record().BootTime), vm.qemuPid)
}

// Limits suit a host on which a guest boots within usualBoot.
const (
	usualBoot   = 15 * time.Second
	maxSlowness = 20
)

// stretch lengthens a limit by as much as the guest was slow to boot.
func stretch(limit, boot time.Duration) time.Duration {
	slowness := min(max(float64(boot)/float64(usualBoot), 1), maxSlowness)
	return time.Duration(float64(limit) * slowness)
}

var (
	errEnded    = errors.New("its QEMU has ended")
	errPaused   = errors.New("libvirt has paused it")
	errDiskFull = errors.New("the guest is paused because the host's disk is full")
)

// Ended returns the error for one that is not Running, with the end of its console.
func (vm *VM) Ended() error { return withConsole(errEnded, vm.Console) }

// CheckPaused finds one that someone has paused on the host.
func (vm *VM) CheckPaused() error {
	if pid := vm.qemuPid(); process.Suspended(pid) {
		return fault.WithHint(errors.New("its QEMU has been suspended"), "`kill -CONT %d` lets it go on", pid)
	}
	return vm.inspectFor(errPaused, func(l *libvirt.Libvirt, domain libvirt.Domain) error {
		if isPaused, _ := paused(l, domain); isPaused {
			return errPaused
		}
		return nil
	})
}

// CheckWrites finds one that QEMU has paused for want of disk, and lets it go on if there is room again.
func (vm *VM) CheckWrites() error {
	return vm.inspectFor(errDiskFull, func(l *libvirt.Libvirt, domain libvirt.Domain) error {
		if _, forDisk := paused(l, domain); !forDisk {
			return nil
		}
		// QEMU tries the write again at once, and pauses again if it fails.
		_ = l.DomainResume(domain) // whether it worked is seen below
		time.Sleep(500 * time.Millisecond)
		if _, forDisk := paused(l, domain); !forDisk {
			return nil
		}
		return fault.WithHint(errDiskFull,
			"free some space (`lab image prune` may help); a guest that is still up then goes on where it was")
	})
}

// inspectFor returns no error but the wanted one, since a guest runs on without its daemon.
func (vm *VM) inspectFor(wanted error, look domainCall) error {
	backend := vm.backend()
	if err := backend.ask(onDomain(backend.find, look)); errors.Is(err, wanted) {
		return err
	}
	return nil
}

func paused(l *libvirt.Libvirt, domain libvirt.Domain) (isPaused, forDisk bool) {
	state, reason, err := l.DomainGetState(domain, 0)
	isPaused = err == nil && libvirt.DomainState(state) == libvirt.DomainPaused
	return isPaused, isPaused && libvirt.DomainPausedReason(reason) == libvirt.DomainPausedIoerror
}
