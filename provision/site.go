//go:build linux

package provision

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"
	"libvirt.org/go/libvirtxml"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
)

// A site is the libvirt that runs a guest: a daemon of its own, or one that was there before.
type site interface {
	shelf
	// checkVacant refuses a saved machine that cannot run here now.
	checkVacant(ctx context.Context, m machine) error
	// prepare ends the guest's processes, and makes ready for a domain with an empty console.
	prepare(ctx context.Context) error
	describe() (*libvirtxml.Domain, error)
	call(ctx context.Context, do func(*libvirt.Libvirt) error) error
	find(l *libvirt.Libvirt) (libvirt.Domain, error)
	// inspect is call for the guest's domain. It starts nothing, and does not wait long.
	inspect(do func(*libvirt.Libvirt, libvirt.Domain) error) error
	// running is false only if the guest's QEMU is known to have gone.
	running() bool
	console() consoleReader
	// halt ends the guest's processes and keeps its disk.
	halt() error
	// remove deletes what the site holds of the guest. It may be called again.
	remove() error
}

// A shelf is where a site's QEMU finds the files of the store: the store itself, or a pool
// with copies of them.
type shelf interface {
	path(file string) string
	// holds reports whether there is such a file on the shelf.
	holds(ctx context.Context, file string) (bool, error)
	// shelve puts the guest's image and these files of the store there.
	shelve(ctx context.Context, files ...string) error
	// fetch brings to the store files that QEMU has finished writing.
	fetch(ctx context.Context, files ...string) error
	// tidy deletes the copies that the guest has no more use for.
	tidy(ctx context.Context) error
}

func (g *Guest) site() site {
	if t := g.record().Tenancy; t != nil {
		return tenant{t, g}
	}
	return private{g.daemon(), g}
}

// private is the site of a guest with its own daemon, whose disks are in the store.
type private struct {
	daemon
	g *Guest
}

func (p private) path(file string) string { return p.g.host.stored(file) }

func (p private) holds(_ context.Context, file string) (bool, error) {
	return p.g.host.sizeOf([]string{file}) > 0, nil
}

func (private) shelve(context.Context, ...string) error    { return nil }
func (private) fetch(context.Context, ...string) error     { return nil }
func (private) tidy(context.Context) error                 { return nil }
func (private) checkVacant(context.Context, machine) error { return nil }

func (private) find(l *libvirt.Libvirt) (libvirt.Domain, error) {
	return l.DomainLookupByName(domainName)
}

func (p private) prepare(context.Context) error {
	if _, err := p.g.host.prepareDaemon(p.g.name); err != nil {
		return err
	}
	return os.WriteFile(p.g.console(), nil, 0o600)
}

func (p private) describe() (*libvirtxml.Domain, error) {
	image, err := p.g.image()
	if err != nil {
		return nil, err
	}
	rec := p.g.record()
	return newDomain(rec.Machine, chain(p.path, rec.Layers, image.Disk()), rec.Ports, p.g.console()), nil
}

func (p private) inspect(do func(*libvirt.Libvirt, libvirt.Domain) error) error {
	return converse(context.Background(), briefCall, p.dial, libvirt.QEMUSession, onDomain(p.find, do))
}

func (p private) console() consoleReader { return consoleFile(p.g.console()) }

func (p private) halt() error { return p.g.host.stopDaemon(p.g.name) }

// remove also serves a guest whose record is unreadable, and which may have been a tenant.
func (p private) remove() error { return p.g.host.inRunDir(p.g.name, endStray) }

// A consoleReader returns what there is so far of one boot's console.
type consoleReader func() []byte

func consoleFile(path string) consoleReader {
	return func() []byte {
		output, _ := os.ReadFile(path) // none is shown as none
		return output
	}
}

// onDomain makes a call of libvirt from one that is about the domain which find returns.
func onDomain(find func(*libvirt.Libvirt) (libvirt.Domain, error), do func(*libvirt.Libvirt, libvirt.Domain) error) func(*libvirt.Libvirt) error {
	return func(l *libvirt.Libvirt) error {
		domain, err := find(l)
		if err != nil {
			return err
		}
		return do(l, domain)
	}
}

// How long libvirt may take over a question, and over a piece of work.
const (
	briefCall = 3 * time.Second
	longCall  = 5 * time.Minute
)

// converse runs do on a connection of its own. go-libvirt's calls take no context, so
// closing the connection is what cancels them.
func converse(ctx context.Context, limit time.Duration, dial func(context.Context) (net.Conn, error),
	uri libvirt.ConnectURI, do func(*libvirt.Libvirt) error,
) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errors.New("libvirtd did not answer"))
	defer cancel()
	conn, err := dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	done := make(chan error, 1)
	go func() {
		l := libvirt.NewWithDialer(dialers.NewAlreadyConnected(conn))
		err := l.ConnectToURI(uri)
		if err == nil {
			err = do(l)
			_ = l.Disconnect() // only so that the daemon logs no error
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func createDomain(l *libvirt.Libvirt, description *libvirtxml.Domain) (libvirt.Domain, error) {
	xml, err := description.Marshal()
	if err != nil {
		return libvirt.Domain{}, err
	}
	domain, err := l.DomainCreateXML(xml, 0)
	if err != nil {
		return domain, fmt.Errorf("start the guest: %w", err)
	}
	return domain, nil
}

func withConsole(err error, console consoleReader) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	tail := program.Tail(string(console()))
	if tail == "" {
		return fmt.Errorf("%w; its console is empty", err)
	}
	return fmt.Errorf("%w\n  the guest's console ends:%s", err, tail)
}

var errDiskFull = errors.New("the guest is paused because the host's disk is full")

// checkWrites finds a guest that QEMU has paused for want of disk, and lets it go on if
// there is room again. It has no other error.
func checkWrites(l *libvirt.Libvirt, domain libvirt.Domain) error {
	stalled := func() bool {
		state, reason, err := l.DomainGetState(domain, 0)
		return err == nil && libvirt.DomainState(state) == libvirt.DomainPaused && libvirt.DomainPausedReason(reason) == libvirt.DomainPausedIoerror
	}
	if !stalled() {
		return nil
	}
	// QEMU tries the write again at once, and pauses again if it fails.
	_ = l.DomainResume(domain) // whether it worked is seen below
	time.Sleep(500 * time.Millisecond)
	if !stalled() {
		return nil
	}
	return fault.WithHint(errDiskFull, "free some space (`lab image prune` may help); a guest that is still up then goes on where it was")
}

// checkWrites is nil, too, when libvirt cannot say: a guest runs on without its daemon.
func (g *Guest) checkWrites() error {
	if err := g.site().inspect(checkWrites); errors.Is(err, errDiskFull) {
		return err
	}
	return nil
}
