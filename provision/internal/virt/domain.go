//go:build linux

package virt

import (
	"encoding/base64"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/google/uuid"
	"golang.org/x/crypto/ssh"
	"libvirt.org/go/libvirtxml"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/provision/internal/store"
)

// The accelerators.
const (
	KVM       = "kvm"
	Emulation = "tcg"
	// Untuned is for tests on a host without KVM: a KVM guest's settings on an emulated processor.
	Untuned = "tcg-untuned"
)

// IsEmulated reports whether an accelerator does without KVM.
func IsEmulated(accelerator string) bool { return accelerator == Emulation || accelerator == Untuned }

// What the one node of the solo topology is to itself.
const (
	Address  = guestimages.Address
	HostName = guestimages.HostName
)

// The node's ports that the host can reach.
const (
	SSHPort = 22
	APIPort = 6443
)

const (
	// MemoryMiB is what a node has.
	MemoryMiB = 4096
	maxCPUs   = 4
	// diskName is what libvirt and the guest call its disk.
	diskName = "vda"
	// The kernel's defences against its own users guard nothing here: they all have sudo.
	kernelArgs = "console=ttyS0 quiet net.ifnames=0 audit=0 lsm=capability systemd.ssh_auto=no"
)

// NewMachine plans a node that the holder of key can log in to.
func NewMachine(accelerator string, image *guestimages.Image, key ssh.PublicKey) store.Machine {
	cmdline := kernelArgs + rebootOnPanic
	switch accelerator {
	case Emulation:
		cmdline += emulationKernelArgs
	case Untuned:
		cmdline += emulatedClockArgs // in place of kvm-clock, which is as cheap to read
	}
	cmdline += " lab.key=" + base64.StdEncoding.EncodeToString(key.Marshal())
	return store.Machine{
		Accelerator: accelerator, CPUs: min(maxCPUs, runtime.NumCPU()), MemoryMiB: MemoryMiB,
		UUID: uuid.NewString(), ImageDir: image.Dir, ImageBuild: image.Build, Cmdline: cmdline,
	}
}

var processorLine = lazyregexp.New(`(?m)^(model name|flags)\s.*`)

// Requirements returns what a snapshot of m would be made with now. recipe is the install's digest.
func Requirements(m store.Machine, recipe string) (store.Requirements, error) {
	qemu, err := qemuIdentity()
	if err != nil {
		return store.Requirements{}, err
	}
	now := store.Requirements{Image: m.ImageBuild, QEMU: qemu, CPU: fmt.Sprint(m.CPUs)}
	if m.Accelerator == KVM { // the guest has seen the host's own processor
		cpuinfo, _ := os.ReadFile("/proc/cpuinfo") // without it, the restore itself finds a change
		model := processorLine().FindAll(cpuinfo, 2)
		now.CPU += store.ShortHash(fmt.Sprintf("%s", model))
	}
	m.UUID, m.CPUs = "", 0
	xml := xmlOf(newDomain(m, []string{"disk"}, store.Ports{}, "console"))
	now.Install = store.ShortHash(xml + recipe)
	return now, nil
}

// newDomain describes a guest. disks is its chain of qcow2 files, the writable one first.
func newDomain(m store.Machine, disks []string, p store.Ports, console string) *libvirtxml.Domain {
	image := guestimages.Image{Dir: m.ImageDir}
	off := &libvirtxml.DomainFeatureState{State: "off"}
	domain := libvirtxml.Domain{
		Type:   "kvm",
		Name:   domainName,
		UUID:   m.UUID,
		Memory: &libvirtxml.DomainMemory{Value: uint(m.MemoryMiB), Unit: "MiB"},
		VCPU:   &libvirtxml.DomainVCPU{Value: uint(m.CPUs)},
		// A new generation id at each restore makes the kernel reseed its random numbers.
		GenID: &libvirtxml.DomainGenID{},
		// Nobody is there to press the power button again.
		OnPoweroff: "restart",
		OS: &libvirtxml.DomainOS{
			Type:   &libvirtxml.DomainOSType{Type: "hvm", Arch: "x86_64", Machine: "pc"},
			Kernel: image.Kernel(), Initrd: image.Initrd(), Cmdline: m.Cmdline,
		},
		Features: &libvirtxml.DomainFeatureList{
			ACPI: &libvirtxml.DomainFeature{}, APIC: &libvirtxml.DomainFeatureAPIC{}, VMPort: off,
		},
		CPU:             &libvirtxml.DomainCPU{Mode: "host-passthrough"},
		QEMUCommandline: &libvirtxml.DomainQEMUCommandline{},
		Devices: &libvirtxml.DomainDeviceList{
			Controllers: []libvirtxml.DomainController{{Type: "usb", Model: "none"}},
			Serials: []libvirtxml.DomainSerial{{Source: &libvirtxml.DomainChardevSource{
				File: &libvirtxml.DomainChardevSourceFile{Path: console, Append: "on"},
			}}},
			// Pages that the guest frees go back to the host, and stay out of saved images.
			MemBalloon: &libvirtxml.DomainMemBalloon{Model: "virtio", FreePageReporting: "on"},
		},
	}
	if len(disks) > 0 {
		domain.Devices.Disks = []libvirtxml.DomainDisk{diskXML(disks)}
		domain.QEMUCommandline.Args = networkArgs(p)
	}
	if IsEmulated(m.Accelerator) {
		emulate(&domain)
	}
	return &domain
}

func fileSource(path string) *libvirtxml.DomainDiskSource {
	return &libvirtxml.DomainDiskSource{File: &libvirtxml.DomainDiskSourceFile{File: path}}
}

func diskXML(chain []string) libvirtxml.DomainDisk {
	backing := &libvirtxml.DomainDiskBackingStore{}
	for i := len(chain) - 1; i > 0; i-- {
		backing = &libvirtxml.DomainDiskBackingStore{
			Format: &libvirtxml.DomainDiskFormat{Type: "qcow2"}, Source: fileSource(chain[i]), BackingStore: backing,
		}
	}
	return libvirtxml.DomainDisk{
		Device: "disk",
		// The guest's flushes are not passed on. What must last is flushed when it is saved.
		Driver:       &libvirtxml.DomainDiskDriver{Name: "qemu", Type: "qcow2", Cache: "unsafe"},
		Source:       fileSource(chain[0]),
		BackingStore: backing,
		Target:       &libvirtxml.DomainDiskTarget{Dev: diskName, Bus: "virtio"},
	}
}

// networkArgs gives the guest a network that exists only inside its QEMU. libvirt's own
// user networking can neither restrict it nor forward ports.
func networkArgs(p store.Ports) []libvirtxml.DomainQEMUCommandlineArg {
	forward := func(from, to int) string { return fmt.Sprintf("hostfwd=tcp:127.0.0.1:%d-%s:%d", from, Address, to) }
	netdev := strings.Join([]string{
		"user,id=lab0,restrict=on,ipv6=off", "net=" + subnet, "host=" + gateway, forward(p.SSH, SSHPort),
		forward(p.API, APIPort),
	}, ",")
	return []libvirtxml.DomainQEMUCommandlineArg{
		{Value: "-netdev"}, {Value: netdev},
		{Value: "-device"}, {Value: "virtio-net-pci,netdev=lab0,addr=0x10,romfile="},
	}
}

// snapshotXML asks for the guest's memory in one file and for its writes to go to a new disk.
func snapshotXML(memory, newDisk string) string {
	return xmlOf(&libvirtxml.DomainSnapshot{
		Memory: &libvirtxml.DomainSnapshotMemory{Snapshot: "external", File: memory},
		Disks: &libvirtxml.DomainSnapshotDisks{Disks: []libvirtxml.DomainSnapshotDisk{{
			Name: diskName, Snapshot: "external", Driver: &libvirtxml.DomainDiskDriver{Type: "qcow2"},
			Source: fileSource(newDisk),
		}}},
	})
}
