//go:build linux

package provision

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/gofrs/flock"
	"github.com/google/uuid"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
	"example.com/lab/internal/program"
)

const qemuProgram = "qemu-system-x86_64"

// A kvmVerdict remembers whether KVM booted a guest, until the host or QEMU changes.
type kvmVerdict struct {
	For   string `json:"for"`
	Fault string `json:"fault"`
}

// accelerator chooses KVM if it works and wanted allows it. wanted may be empty.
func (h *Host) accelerator(ctx context.Context, wanted string, image *guestimages.Image) (string, error) {
	if wanted == Emulation {
		return Emulation, nil
	}
	err := h.checkKVM(ctx, image)
	switch {
	case err == nil:
		return KVM, nil
	case wanted == KVM || fault.Hint(err) == "" || ctx.Err() != nil:
		return "", err
	}
	h.emulating.Do(func() {
		h.Log.Notef("Emulating the guest, which is slower, because %v. For KVM, %s.", err, fault.Hint(err))
	})
	return Emulation, nil
}

var errKVMForbidden = errors.New("you may not open /dev/kvm")

// takesKVMOnTrust is for the system's libvirt, which can have KVM where this user cannot try
// it, and says so if it has not.
func takesKVMOnTrust(connect string) bool {
	e, _ := parseEndpoint(connect) // none, for a daemon of the guest's own
	return e.Driver == libvirt.QEMUSystem && errors.Is(openKVM(), errKVMForbidden)
}

// openKVM says why this user cannot open /dev/kvm, if so.
func openKVM() error {
	device, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return fault.WithHint(errKVMForbidden, "run `sudo usermod -aG kvm $USER` and log in again")
	case err != nil:
		return fault.WithHint(errors.New("this host has no usable /dev/kvm"),
			"turn on virtualisation in the firmware or the outer hypervisor, and run `sudo modprobe kvm_intel` or `kvm_amd`")
	}
	return device.Close()
}

// checkKVM boots a kernel, since a /dev/kvm that opens may still be unable to run one. An
// error that is KVM's own has a hint.
func (h *Host) checkKVM(ctx context.Context, image *guestimages.Image) error {
	if err := openKVM(); err != nil {
		return err
	}
	qemu, err := qemuIdentity()
	if err != nil {
		return err
	}
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, a reboot goes unnoticed
	situation := qemu + " " + strings.TrimSpace(string(boot))
	lock, err := h.lockProbe(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	verdict, err := jsonfile.Read[kvmVerdict](h.path("kvm.json"))
	if err != nil || verdict.For != situation {
		verdict = kvmVerdict{For: situation}
		if err := h.probe(ctx, KVM, image, kvmLimit); err != nil {
			// It is KVM's fault only if the same guest boots without it.
			if err := h.probe(ctx, Emulation, image, emulationLimit); err != nil {
				return fmt.Errorf("this host boots no guest: %w", err)
			}
			verdict.Fault = err.Error()
		}
		if err := jsonfile.Write(h.path("kvm.json"), verdict); err != nil {
			return err
		}
	}
	if verdict.Fault != "" {
		return fault.WithHint(errors.New("/dev/kvm opens but a kernel does not boot in it"),
			"turn on nested virtualisation in the outer hypervisor (there: `sudo modprobe kvm_intel nested=1`, or `kvm_amd`)")
	}
	return nil
}

// probe boots a guest that has no disk and only says that it has booted.
func (h *Host) probe(ctx context.Context, accelerator string, image *guestimages.Image, limit time.Duration) (err error) {
	defer func() { err = errors.Join(err, h.stopDaemon(probeName)) }()
	d, err := h.startDaemon(ctx, probeName)
	if err != nil {
		return err
	}
	console := filepath.Join(d.dir, "console.log")
	return d.call(ctx, func(l *libvirt.Libvirt) error {
		domain := newDomain(probeMachine(accelerator, image), nil, ports{}, console)
		return bootDomain(ctx, l, domain, consoleFile(console), regexp.MustCompile(probeSign), limit)
	})
}

// What a probe says, and how long it has to say it.
const (
	probeSign      = "lab: probe booted"
	kvmLimit       = 10 * time.Second
	emulationLimit = 2 * time.Minute
)

func probeMachine(accelerator string, image *guestimages.Image) machine {
	return machine{Accelerator: accelerator, CPUs: 1, MemoryMiB: 256, UUID: uuid.NewString(), ImageDir: image.Dir, Cmdline: kernelArgs + " lab_probe=1"}
}

// probeTenant is probe in an existing libvirt, with the pool that any guest there needs.
func (h *Host) probeTenant(ctx context.Context, uri, accelerator string, image *guestimages.Image, limit time.Duration) (err error) {
	t, err := planTenancy(ctx, Spec{Name: "probe", Connect: uri})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, h.inRunDir(probeName, endStray)) }()
	if err := t.register(h, probeName); err != nil {
		return err
	}
	m := probeMachine(accelerator, image)
	kernel, initrd, _ := imageVolumes(m)
	return t.inPool(ctx, func(l *libvirt.Libvirt, pool libvirt.StoragePool) error {
		if err := errors.Join(upload(l, pool, kernel, image.Kernel()), upload(l, pool, initrd, image.Initrd()), t.emptyConsole(l)); err != nil {
			return err
		}
		domain := t.domain(contents{Machine: m}, ports{})
		domain.Devices.Disks, domain.QEMUCommandline.Args = nil, nil
		return bootDomain(ctx, l, domain, t.console(), regexp.MustCompile(probeSign), limit)
	})
}

// lockProbe must be held around probe.
func (h *Host) lockProbe(ctx context.Context) (*flock.Flock, error) {
	lock, err := h.waitFor(ctx, "kvm", "Wait for another command's test of this host")
	if err == nil {
		_ = h.inRunDir(probeName, endStray) // what a killed probe left is no reason to refuse the next
	}
	return lock, err
}

// probeName cannot be a guest's.
const probeName = ".probe"

// qemuIdentity changes when QEMU is upgraded, and takes no process to find out.
func qemuIdentity() (string, error) {
	path, err := program.Find(qemuProgram)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s %d %d", path, info.Size(), info.ModTime().Unix()), nil
}
