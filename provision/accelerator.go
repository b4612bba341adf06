//go:build linux

package provision

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
	"example.com/lab/internal/program"
)

const qemuProgram = "qemu-system-x86_64"

// accelerator chooses KVM if it works and wanted allows it. wanted may be empty.
func (h *Host) accelerator(ctx context.Context, wanted string, image *guestimages.Image) (string, error) {
	if isEmulated(wanted) {
		return wanted, nil
	}
	err := h.checkKVM(ctx, image, wanted == KVM)
	switch {
	case err == nil:
		return KVM, nil
	case wanted == KVM || !isKVMs(err):
		return "", err
	}
	h.emulating.Do(func() {
		reason, details, _ := strings.Cut(err.Error(), "\n")
		if details != "" {
			reason += " (`lab doctor` shows more)"
		}
		h.Log.Notef("Emulating the guest, which is slower, because %s. For KVM, %s.", reason, fault.Hint(err))
	})
	return Emulation, nil
}

// takesKVMOnTrust is for the system's libvirt, which can have KVM where this user cannot try
// it, and says so if it has not.
func takesKVMOnTrust(connect string) bool {
	e, _ := parseEndpoint(connect) // none, for a daemon of the guest's own
	return e.Driver == libvirt.QEMUSystem && errors.Is(openKVM(), errKVMForbidden)
}

// A kvmVerdict remembers whether KVM booted a guest, until the host, QEMU or the probe changes.
type kvmVerdict struct {
	Format jsonfile.Format1 `json:"format"`
	For    string           `json:"for"`
	// Fault is how QEMU or the kernel gave up.
	Fault string `json:"fault"`
	// Outrun says that KVM got nowhere in more time than emulation needs for a whole boot. That is
	// a reason to prefer emulation, and none to refuse KVM to someone who asks for it.
	Outrun string `json:"outrun,omitempty"`
}

const verdictFile = "kvm.json"

// checkKVM boots a kernel, since a /dev/kvm that opens may still be unable to run one.
// insist is for when emulation will not do.
func (h *Host) checkKVM(ctx context.Context, image *guestimages.Image, insist bool) error {
	if err := openKVM(); err != nil {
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
	verdict, err := jsonfile.Read[kvmVerdict](h.path(verdictFile))
	switch {
	case err != nil || verdict.For != situation || verdict.Outrun != "" && insist:
		return h.judgeKVM(ctx, image, kvmVerdict{For: situation})
	case verdict.Fault != "" || verdict.Outrun != "":
		return bootsNoKernel(errors.New(verdict.Fault + verdict.Outrun))
	}
	return nil
}

// judgeKVM probes KVM, and fills in and stores the verdict unless the host may only have been busy.
func (h *Host) judgeKVM(ctx context.Context, image *guestimages.Image, verdict kvmVerdict) error {
	failure := h.probe(ctx, KVM, image, briefSilence)
	if failure == nil {
		return jsonfile.Write(h.path(verdictFile), verdict)
	}
	// It is KVM's fault only if the same guest boots without it, which also shows how slow the host is.
	start := time.Now()
	if err := h.probe(ctx, Emulation, image, longSilence); err != nil {
		return fmt.Errorf("this host boots no guest: %w", err)
	}
	emulated := time.Since(start)
	if errors.As(failure, new(silenceError)) && 2*emulated > briefSilence {
		failure = h.probe(ctx, KVM, image, 2*emulated)
	}
	if err := openKVM(); err != nil { // another hypervisor has started meanwhile
		return err
	}
	switch {
	case errors.As(failure, new(crashError)):
		verdict.Fault = failure.Error()
	case errors.As(failure, new(silenceError)):
		failure = fmt.Errorf("emulation boots one in %s, but with KVM %w", emulated.Round(time.Second), failure)
		verdict.Outrun = failure.Error()
	case failure != nil:
		return bootsNoKernel(failure)
	}
	if err := jsonfile.Write(h.path(verdictFile), verdict); err != nil || failure == nil {
		return err
	}
	return bootsNoKernel(failure)
}

func bootsNoKernel(cause error) error {
	return blameKVM(fmt.Errorf("KVM boots no kernel: %w", cause), nestingHint)
}

// kvmSituation is what a verdict holds for.
func kvmSituation() (string, error) {
	qemu, err := qemuIdentity()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, a reboot goes unnoticed
	return strings.Join([]string{qemu, strings.TrimSpace(string(boot)), short(probeArgs)}, " "), err
}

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
