//go:build linux

package provision

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/google/uuid"
	"libvirt.org/go/libvirtxml"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
)

// A Spec asks for a guest.
type Spec struct {
	Name       string
	Kubernetes string // empty for the default, or guestimages.Plain for Debian alone
	Variant    Variant
	Images     []guestimages.Name
	// Accelerator is KVM, Emulation, or empty for KVM where it works.
	Accelerator string
	// Online opens a way out to the network, through a proxy on the host.
	Online bool
	// Connect is the URI of an existing libvirt to run the guest in, or empty for a daemon
	// of its own.
	Connect string
	// Bridge puts the guest's address on the host. It needs the system's libvirt.
	Bridge bool
	// Fresh installs over SSH even if there is a saved cluster, and replaces that.
	Fresh bool
	// Temporary has the guest held until Teardown, and torn down by a later command
	// if this one is killed first.
	Temporary bool
	// Checkpoint is the key of a checkpoint to start from in place of the clean cluster.
	Checkpoint string
}

func (s Spec) network() string {
	switch {
	case s.Online && s.Bridge:
		return BridgedOnline
	case s.Online:
		return Online
	case s.Bridge:
		return Bridged
	}
	return Restricted
}

const (
	memoryMiB = 4096
	maxCPUs   = 4
)

// ErrExists is wrapped by Up's error when the name is taken.
var ErrExists = errors.New("already exists")

// Up brings a new guest up and returns it once it is ready for use. If it fails, or ctx
// ends, it leaves nothing of the guest.
func (h *Host) Up(ctx context.Context, spec Spec) (_ *Guest, err error) {
	if err := CheckName(spec.Name); err != nil {
		return nil, err
	}
	if spec.Connect == "" {
		if err := h.checkDaemonsReach(); err != nil {
			return nil, err
		}
	}
	h.sweep()
	g := &Guest{host: h, name: spec.Name}
	release, err := g.lock()
	if err != nil {
		return nil, err
	}
	if g.exists() {
		release()
		return nil, fmt.Errorf("the guest %s %w", spec.Name, ErrExists)
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, g.Teardown())
		} else if !spec.Temporary {
			release()
		}
	}()
	if err := g.site().remove(); err != nil { // a guest of this name whose record was deleted
		return nil, err
	}
	if err := g.create(ctx, spec); err != nil {
		return nil, err
	}
	if spec.Checkpoint != "" {
		err = g.Restore(ctx, spec.Checkpoint)
	} else {
		err = g.startClean(ctx, spec.Fresh)
	}
	if err != nil {
		return nil, err
	}
	return g, g.set(func(rec *record) { rec.State = Running })
}

// plan works out the guest that spec stands for on this host, building its image if need be.
func (h *Host) plan(ctx context.Context, spec Spec) (record, error) {
	if err := checkPrograms(); err != nil {
		return record{}, err
	}
	onTrust := !isEmulated(spec.Accelerator) && takesKVMOnTrust(spec.Connect)
	if spec.Accelerator == KVM && !onTrust { // before an image is built for nothing
		if err := openKVM(); err != nil {
			return record{}, err
		}
	}
	image, err := h.Images.Image(ctx, spec.Kubernetes)
	if err != nil {
		return record{}, err
	}
	accelerator := KVM
	if !onTrust {
		if accelerator, err = h.accelerator(ctx, spec.Accelerator, image); err != nil {
			return record{}, err
		}
	}
	key, err := h.key()
	if err != nil {
		return record{}, err
	}
	m := machine{
		Accelerator: accelerator, CPUs: min(maxCPUs, runtime.NumCPU()), MemoryMiB: memoryMiB,
		UUID: uuid.NewString(), ImageDir: image.Dir, ImageBuild: image.Build, Cmdline: kernelArgs + rebootOnPanic,
	}
	if accelerator == Emulation {
		m.Cmdline += emulationKernelArgs
	}
	m.Cmdline += " lab.key=" + base64.StdEncoding.EncodeToString(key.PublicKey().Marshal())
	return record{
		Info: Info{
			Name: spec.Name, State: Starting, Created: time.Now().UTC(), Kubernetes: image.Kubernetes,
			Variant: spec.Variant, Image: image.Digest, Accelerator: accelerator, Network: spec.network(), Connect: spec.Connect,
		},
		contents:  contents{Machine: m},
		Served:    spec.Images,
		Temporary: spec.Temporary,
	}, nil
}

func (g *Guest) create(ctx context.Context, spec Spec) error {
	tenancy, err := planTenancy(ctx, spec) // before an image is built for nothing
	if err != nil {
		return err
	}
	rec, err := g.host.plan(ctx, spec)
	if err != nil {
		return err
	}
	rec.Tenancy = tenancy
	if err := g.host.checkRoom(rec.Kubernetes); err != nil {
		return err
	}
	return g.writeFirstRecord(rec)
}

func (g *Guest) startClean(ctx context.Context, fresh bool) error {
	if err := g.makeClean(ctx, fresh); err != nil {
		return err
	}
	return g.openNetwork(ctx) // only now, so that no saved cluster is online
}

// Reset returns the guest to the clean cluster, and ends a learner's attempt in it.
func (g *Guest) Reset(ctx context.Context) error {
	release, err := g.Hold()
	if err != nil {
		return err
	}
	defer release()
	old := g.record()
	planned, err := g.host.plan(ctx, Spec{Kubernetes: minor(old.Kubernetes), Accelerator: old.Accelerator, Connect: old.Connect})
	if err != nil {
		return err
	}
	err = g.set(func(rec *record) {
		rec.State, rec.Attempt, rec.Machine, rec.Kubernetes, rec.Image = Starting, "", planned.Machine, planned.Kubernetes, planned.Image
	})
	if err != nil {
		return err
	}
	if err := g.startOver(ctx); err != nil {
		return errors.Join(err, g.Teardown())
	}
	return g.set(func(rec *record) { rec.State, rec.Touched = Running, false })
}

func (g *Guest) startOver(ctx context.Context) error {
	if err := g.site().halt(); err != nil { // it would only take processors from others
		return err
	}
	if _, err := g.host.dropSnapshots(g.owns); err != nil {
		return err
	}
	return g.startClean(ctx, false)
}

func minor(release string) string {
	return regexp.MustCompile(`^(\d+\.\d+)\.\d+$`).ReplaceAllString(release, "$1")
}

// launch has start run the guest's domain, in place of any that it had. The guest keeps
// its ports unless something else has taken them.
func (g *Guest) launch(ctx context.Context, start func(*libvirt.Libvirt, *libvirtxml.Domain) error) error {
	g.disconnect()
	site := g.site()
	for try := 1; ; try++ {
		if err := site.prepare(ctx); err != nil {
			return err
		}
		if err := g.update(func(rec *record) error { return rec.Ports.pick() }); err != nil {
			return err
		}
		domain, err := site.describe()
		if err != nil {
			return err
		}
		err = site.call(ctx, func(l *libvirt.Libvirt) error { return start(l, domain) })
		// Another program can take a port between our look and QEMU's.
		if err == nil || try == 3 || !strings.Contains(err.Error(), "host forwarding rule") {
			return err
		}
	}
}

// pick keeps each port if it is free, and otherwise finds one that is.
func (p *ports) pick() error {
	for _, port := range []*int{&p.SSH, &p.API} {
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

// boot starts the guest's kernel on its disks, and pins the host key that it shows. It
// returns the running time that this took.
func (g *Guest) boot(ctx context.Context) (time.Duration, error) {
	// Another guest of an existing libvirt may be running under the one that it was restored with.
	if err := g.set(func(rec *record) { rec.Machine.UUID = uuid.NewString() }); err != nil {
		return 0, err
	}
	err := g.launch(ctx, func(l *libvirt.Libvirt, description *libvirtxml.Domain) error {
		_, err := createDomain(l, description)
		return err
	})
	if err != nil {
		return 0, err
	}
	site, watch := g.site(), g.startStopwatch()
	console, sign := site.console(), regexp.MustCompile(`lab: host key (ssh-ed25519 [\w+/=]+) ?;`)
	var shown [][]byte
	err = g.poll(ctx, "the guest did not boot", bootLimit, 100*time.Millisecond, func(context.Context) error {
		watch.lap()
		output := console()
		shown = sign.FindSubmatch(output)
		switch {
		case shown != nil:
			return nil
		case panicked(output):
			return permanent(errors.New("its kernel panicked"))
		case !site.running():
			return permanent(errors.New("its QEMU has ended"))
		}
		if err := g.checkWrites(); err != nil {
			return permanent(err)
		}
		return errors.New("it is silent")
	})
	if err != nil {
		return 0, withConsole(err, console)
	}
	if err := g.set(func(rec *record) { rec.HostKey = string(shown[1]) }); err != nil {
		return 0, err
	}
	return watch.total, g.updateKnownHosts()
}
