//go:build linux

package virt

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
	"example.com/lab/internal/program"
	"example.com/lab/provision/internal/store"
)

// QEMUProgram runs the guests.
const QEMUProgram = "qemu-system-x86_64"

// CheckCanRun refuses at once what this host is known to be unable to do. wanted is as for Accelerator.
func (h Host) CheckCanRun(wanted, connect string) error {
	if _, _, err := FindDaemon(); err != nil {
		return err
	}
	for _, name := range []string{QEMUProgram, "qemu-img"} {
		if _, err := program.Find(name); err != nil {
			return err
		}
	}
	if wanted == KVM && !takesKVMOnTrust(connect) {
		return OpenKVM()
	}
	return nil
}

// Accelerator chooses KVM if it works and wanted, which may be empty, allows it. connect names
// an existing libvirt, if any.
func (h Host) Accelerator(ctx context.Context, wanted, connect string, image *guestimages.Image) (string, error) {
	if IsEmulated(wanted) {
		return wanted, nil
	}
	if takesKVMOnTrust(connect) {
		return KVM, nil
	}
	err := h.checkKVM(ctx, image)
	switch {
	case err == nil:
		return KVM, nil
	case wanted == KVM || !IsKVMFault(err):
		return "", err
	}
	h.emulating.Do(func() {
		reason, details, _ := strings.Cut(err.Error(), "\n")
		if details != "" {
			reason += " (`lab doctor` shows more)"
		}
		h.Store.Log.Notef("Emulating the guest, which is slower, because %s. For KVM, %s.", reason, fault.Hint(err))
	})
	return Emulation, nil
}

// takesKVMOnTrust is for the system's libvirt, which can have KVM where this user cannot try
// it, and says so if it has not.
func takesKVMOnTrust(connect string) bool {
	e, _ := parseEndpoint(connect) // none, for a daemon of the guest's own
	return e.isSystem() && errors.Is(OpenKVM(), errKVMForbidden)
}

// A kvmVerdict remembers whether KVM booted a guest, until the host, QEMU or the probe changes.
type kvmVerdict struct {
	Format jsonfile.Format1 `json:"format"`
	For    string           `json:"for"`
	// Fault is how QEMU or the kernel gave up.
	Fault string `json:"fault"`
}

const verdictFile = "kvm.json"

// checkKVM boots a kernel, since a /dev/kvm that opens may still be unable to run one.
func (h Host) checkKVM(ctx context.Context, image *guestimages.Image) error {
	if err := OpenKVM(); err != nil {
		return err
	}
	situation, err := kvmSituation()
	if err != nil {
		return err
	}
	lock, err := h.lockProbe(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	verdict, err := jsonfile.Read[kvmVerdict](h.Store.Path(verdictFile))
	if err != nil || verdict.For != situation {
		return h.judgeKVM(ctx, image, situation)
	}
	if verdict.Fault != "" {
		return bootsNoKernel(errors.New(verdict.Fault))
	}
	return nil
}

// judgeKVM probes KVM. It stores a verdict only for a boot or a crash: a time-out may be the host's.
func (h Host) judgeKVM(ctx context.Context, image *guestimages.Image, situation string) error {
	failure := h.probe(ctx, KVM, image, briefSilence)
	if failure != nil {
		// It is KVM's fault only if the same guest boots without it, which also shows how slow the host is.
		start := time.Now()
		if err := h.probe(ctx, Emulation, image, longSilence); err != nil {
			return fmt.Errorf("this host boots no guest: %w", err)
		}
		if silence := 2 * time.Since(start); silence > briefSilence && errors.As(failure, new(silenceError)) {
			failure = h.probe(ctx, KVM, image, silence)
		}
	}
	if failure == nil {
		return jsonfile.Write(h.Store.Path(verdictFile), kvmVerdict{For: situation})
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := OpenKVM(); err != nil { // another hypervisor has started meanwhile
		return err
	}
	if !errors.As(failure, new(crashError)) {
		return fault.WithHint(bootsNoKernel(failure), "%s; `--accel tcg` spares you this wait", nestingHint)
	}
	verdict := kvmVerdict{For: situation, Fault: failure.Error()}
	if err := jsonfile.Write(h.Store.Path(verdictFile), verdict); err != nil {
		return err
	}
	return bootsNoKernel(failure)
}

// ErrBootsNoKernel is said only of a host on which emulation has booted one.
var ErrBootsNoKernel = errors.New("KVM boots no kernel")

func bootsNoKernel(cause error) error {
	return blameKVM(fmt.Errorf("%w: %w", ErrBootsNoKernel, cause), nestingHint)
}

// kvmSituation is what a verdict holds for.
func kvmSituation() (string, error) {
	qemu, err := qemuIdentity()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, a reboot goes unnoticed
	return strings.Join([]string{qemu, strings.TrimSpace(string(boot)), store.ShortHash(probeArgs)}, " "), err
}

// qemuIdentity changes when QEMU is upgraded, and takes no process to find out.
func qemuIdentity() (string, error) {
	path, err := program.Find(QEMUProgram)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s %d %d", path, info.Size(), info.ModTime().Unix()), nil
}

// TryKVM boots a tiny guest with KVM, whatever was found before: in the libvirt that connect names, if any.
func (h Host) TryKVM(ctx context.Context, connect string, image *guestimages.Image) error {
	if takesKVMOnTrust(connect) {
		if err := h.TryBoot(ctx, KVM, connect, image); err != nil {
			return blameKVM(err, "give lab `--accel tcg`")
		}
		return nil
	}
	if err := store.Remove(h.Store.Path(verdictFile)); err != nil {
		return err
	}
	if err := h.checkKVM(ctx, image); err != nil || connect == "" {
		return err
	}
	return h.TryBoot(ctx, KVM, connect, image) // only a daemon of its own has booted one so far
}

// TryBoot boots a tiny guest, in the libvirt that connect names if any.
func (h Host) TryBoot(ctx context.Context, accelerator, connect string, image *guestimages.Image) error {
	lock, err := h.lockProbe(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	if connect != "" {
		return h.probeShared(ctx, connect, accelerator, image)
	}
	return h.probe(ctx, accelerator, image, longSilence)
}
