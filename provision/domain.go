//go:build linux

package provision

import (
	"fmt"
	"strings"

	"libvirt.org/go/libvirtxml"

	guestimages "example.com/lab/guest-images"
)

// The accelerators.
const (
	KVM       = "kvm"
	Emulation = "tcg"
	// Untuned is for tests on a host without KVM: a KVM guest's settings on an emulated processor.
	Untuned = "tcg-untuned"
)

func isEmulated(accelerator string) bool { return accelerator == Emulation || accelerator == Untuned }

// A machine is all that a guest's saved memory depends on: restoring needs the same one.
type machine struct {
	Accelerator string `json:"accelerator"`
	CPUs        int    `json:"cpus"`
	MemoryMiB   int    `json:"memory_mib"`
	UUID        string `json:"uuid"`
	ImageDir    string `json:"image_dir"`
	ImageBuild  string `json:"image_build"`
	// Cmdline is the kernel's command line, which carries the user's public key.
	Cmdline string `json:"cmdline"`
}

// The ports are those on the host's loopback that lead to the guest.
type ports struct {
	SSH int `json:"ssh"`
	API int `json:"api"`
}

const (
	sshPort = 22
	apiPort = 6443
	// diskName is what libvirt and the guest call its disk.
	diskName = "vda"
	// The kernel's defences against its own users guard nothing here: they all have sudo.
	kernelArgs = "console=ttyS0 quiet net.ifnames=0 audit=0 lsm=capability systemd.ssh_auto=no"
)

// newDomain describes a guest. disks is its chain of qcow2 files, the writable one first.
func newDomain(m machine, disks []string, p ports, console string) *libvirtxml.Domain {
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
	if isEmulated(m.Accelerator) {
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
func networkArgs(p ports) []libvirtxml.DomainQEMUCommandlineArg {
	forward := func(from, to int) string { return fmt.Sprintf("hostfwd=tcp:127.0.0.1:%d-%s:%d", from, Address, to) }
	netdev := strings.Join([]string{
		"user,id=lab0,restrict=on,ipv6=off", "net=" + subnet, "host=" + gateway, forward(p.SSH, sshPort), forward(p.API, apiPort),
	}, ",")
	return []libvirtxml.DomainQEMUCommandlineArg{
		{Value: "-netdev"}, {Value: netdev},
		{Value: "-device"}, {Value: "virtio-net-pci,netdev=lab0,addr=0x10,romfile="},
	}
}

// snapshotXML asks for the guest's memory in one file and for its writes to go to a new disk.
func snapshotXML(memory, newDisk string) (string, error) {
	snapshot := libvirtxml.DomainSnapshot{
		Memory: &libvirtxml.DomainSnapshotMemory{Snapshot: "external", File: memory},
		Disks: &libvirtxml.DomainSnapshotDisks{Disks: []libvirtxml.DomainSnapshotDisk{{
			Name: diskName, Snapshot: "external", Driver: &libvirtxml.DomainDiskDriver{Type: "qcow2"}, Source: fileSource(newDisk),
		}}},
	}
	return snapshot.Marshal()
}
