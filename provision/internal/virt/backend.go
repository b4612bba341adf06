//go:build linux

package virt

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

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/program"
	"example.com/lab/internal/wait"
	"example.com/lab/provision/internal/store"
)

// A backend is the libvirt that runs a guest: a daemon of its own, or one that was there before.
type backend interface {
	storage
	// checkVacant refuses a saved machine that cannot run here now.
	checkVacant(ctx context.Context, m store.Machine) error
	// prepare ends the guest's processes, and makes ready for a domain with an empty console.
	prepare(ctx context.Context) error
	describe(rec store.Record, image *guestimages.Image) *libvirtxml.Domain
	call(ctx context.Context, do libvirtCall) error
	// ask is call for a question. It starts nothing, and does not wait long.
	ask(do libvirtCall) error
	find(l *libvirt.Libvirt) (libvirt.Domain, error)
	// running is false only if the guest's QEMU is known to have gone.
	running() bool
	console() consoleReader
	// halt ends the guest's processes and keeps its disk.
	halt() error
	// remove deletes what the backend holds of the guest. It may be called again.
	remove() error
}

// A storage is where a backend's QEMU finds the files of the store: the store itself, or a pool
// with copies of them.
type storage interface {
	path(file string) string
	holds(ctx context.Context, file string) (bool, error)
	// upload puts the guest's image and these files of the store there.
	upload(ctx context.Context, files ...string) error
	// download brings to the store files that QEMU has finished writing.
	download(ctx context.Context, files ...string) error
	// deleteUnused deletes the copies that the guest has no more use for.
	deleteUnused(ctx context.Context) error
}

// A consoleReader returns what there is so far of one boot's console.
type consoleReader func() []byte

func consoleFile(path string) consoleReader {
	return func() []byte {
		output, _ := os.ReadFile(path) // none is shown as none
		return output
	}
}

// A libvirtCall asks something of libvirt, on a connection that lasts until it returns.
type libvirtCall func(*libvirt.Libvirt) error

// A domainCall asks something of libvirt about one domain.
type domainCall func(*libvirt.Libvirt, libvirt.Domain) error

// onDomain makes a call of libvirt from one that is about the domain which find returns.
func onDomain(find func(*libvirt.Libvirt) (libvirt.Domain, error), do domainCall) libvirtCall {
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

// withLibvirt runs do on a connection of its own. go-libvirt's calls take no context, so
// closing the connection is what cancels them.
func withLibvirt(ctx context.Context, limit time.Duration, dial func(context.Context) (net.Conn, error),
	uri libvirt.ConnectURI, do libvirtCall,
) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errors.New("libvirtd did not answer"))
	defer cancel()
	conn, err := dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return wait.OrAbandon(ctx, func() error {
		l := libvirt.NewWithDialer(dialers.NewAlreadyConnected(conn))
		if err := l.ConnectToURI(uri); err != nil {
			return err
		}
		defer l.Disconnect() //nolint:errcheck // only so that the daemon logs no error
		return do(l)
	})
}

// xmlOf spells a description that lab has made, and which therefore has nothing that XML cannot hold.
func xmlOf(description libvirtxml.Document) string {
	xml, err := description.Marshal()
	if err != nil {
		panic(err)
	}
	return xml
}

func createDomain(l *libvirt.Libvirt, description *libvirtxml.Domain) error {
	if _, err := l.DomainCreateXML(xmlOf(description), 0); err != nil {
		return fmt.Errorf("start the guest: %w", err)
	}
	return nil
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
