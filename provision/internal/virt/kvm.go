//go:build linux

package virt

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"example.com/lab/internal/fault"
)

const (
	// KVMDevice is how programs reach KVM.
	KVMDevice = "/dev/kvm"
	// kvmCreateVM is KVM_CREATE_VM, of linux/kvm.h.
	kvmCreateVM = 0xAE01

	nestingHint = "if this host is a virtual machine, turn on nested virtualisation in its hypervisor " +
		"(for KVM: `sudo modprobe kvm_intel nested=1`, or `kvm_amd`)"
)

// A kvmError says that KVM is of no use here, and nothing against emulation.
type kvmError struct{ error }

func (e kvmError) Unwrap() error { return e.error }

func blameKVM(err error, hint string) error { return kvmError{fault.WithHint(err, "%s", hint)} }

// IsKVMFault reports whether emulation is worth trying after err.
func IsKVMFault(err error) bool { return errors.As(err, new(kvmError)) }

var errKVMForbidden = errors.New("you may not open " + KVMDevice)

// OpenKVM says why this user cannot have KVM make a virtual machine just now, if so. QEMU
// would meet the same error, but libvirt says only that it lacks KVM.
func OpenKVM() error {
	device, err := os.OpenFile(KVMDevice, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrPermission) {
		return blameKVM(errKVMForbidden, accessTo(KVMDevice).hint())
	}
	if err != nil {
		return blameKVM(fmt.Errorf("this host has no usable KVM (%w)", err),
			"turn on virtualisation in the firmware or the outer hypervisor, and run `sudo modprobe kvm_intel` or "+
				"`kvm_amd`")
	}
	defer device.Close()
	for {
		vm, err := unix.IoctlRetInt(int(device.Fd()), kvmCreateVM)
		switch {
		case err == nil:
			return unix.Close(vm)
		case errors.Is(err, unix.EINTR):
			continue
		case errors.Is(err, unix.EBUSY):
			return blameKVM(fmt.Errorf("another hypervisor is using the processor (KVM says: %w)", err),
				"shut down the machines that VirtualBox or VMware is running")
		}
		return blameKVM(fmt.Errorf("KVM makes no virtual machine (%w)", err), nestingHint)
	}
}

// A deviceAccess is what decides whether the user may open a device that is root's.
type deviceAccess struct {
	group     string
	groupMay  bool // read and write
	member    bool // in the system's list of groups
	memberNow bool // in this login
}

// accessTo leaves out what cannot be found out.
func accessTo(device string) deviceAccess {
	info, err := os.Stat(device)
	if err != nil {
		return deviceAccess{}
	}
	gid := int(info.Sys().(*syscall.Stat_t).Gid)
	access := deviceAccess{groupMay: info.Mode().Perm()&0o060 == 0o060}
	if group, err := user.LookupGroupId(strconv.Itoa(gid)); err == nil {
		access.group = group.Name
	}
	if me, err := user.Current(); err == nil {
		listed, _ := me.GroupIds()
		access.member = slices.Contains(listed, strconv.Itoa(gid))
	}
	groups, _ := os.Getgroups()
	access.memberNow = slices.Contains(append(groups, os.Getegid()), gid)
	return access
}

func (a deviceAccess) hint() string {
	switch {
	case !a.groupMay || a.group == "" || a.group == "root":
		return "open it to the kvm group with `sudo chgrp kvm /dev/kvm && sudo chmod g+rw /dev/kvm`, " +
			"which a host without udev, such as WSL, needs at each start, and be in that group"
	case a.memberNow:
		return "run lab outside this container or sandbox, or pass the device in: " +
			"its group, " + a.group + ", is yours already"
	case a.member:
		return "log in again, since this login is from before you joined the group " + a.group
	}
	return "run `sudo usermod -aG " + a.group + " $USER` and log in again"
}
