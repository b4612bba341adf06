//go:build linux

package provision

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/digitalocean/go-libvirt"
	"github.com/prometheus/procfs"
	"golang.org/x/crypto/ssh"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
	"example.com/lab/internal/remote"
)

// The sockets in the guest that the host reaches over SSH.
const (
	agentSocket   = "/run/lab/agent.sock"
	controlSocket = "/run/lab-noded.sock"
)

// patience is how long a guest whose QEMU lives may fail to answer: it may be rebooting,
// paused or overloaded.
const patience = 3 * time.Minute

// ErrUnreachable is wrapped by the error for a guest that has had its time to answer, while
// nothing was wrong with the host. What was done in the guest is then the likely cause.
var ErrUnreachable = errors.New("the guest does not answer")

func loopback(port int) string { return fmt.Sprint("127.0.0.1:", port) }

// reach returns where on the host a port of the guest is, given the one forwarded to it.
func (rec record) reach(port, forwarded int) netip.AddrPort {
	if rec.Tenancy != nil && rec.Tenancy.Bridge != "" {
		return netip.AddrPortFrom(netip.MustParseAddr(Address), uint16(port))
	}
	return netip.MustParseAddrPort(loopback(forwarded))
}

// SSH returns a connection to the guest, making a new one if the last has ended. It stays
// the guest's to close.
func (g *Guest) SSH(ctx context.Context) (*remote.Client, error) {
	if client := g.connection(); client != nil {
		return client, nil
	}
	key, err := g.host.key()
	if err != nil {
		return nil, err
	}
	var client *remote.Client
	err = g.awaitAnswer(ctx, "reach the guest over SSH", func(ctx context.Context) error {
		if err := g.checkAlive(); err != nil {
			return err
		}
		client, err = g.dial(ctx, key)
		return err
	})
	return client, err
}

// awaitAnswer polls for something that a working guest does at once.
func (g *Guest) awaitAnswer(ctx context.Context, what string, try func(context.Context) error) error {
	err := g.poll(ctx, what, patience, 50*time.Millisecond, try)
	if !errors.As(err, new(timeoutError)) || errors.Is(err, ErrUnreachable) {
		return err
	}
	if hostErr := g.CheckHost(); hostErr != nil {
		return fmt.Errorf("%s: %w", what, hostErr)
	}
	return fmt.Errorf("%w: %w", ErrUnreachable, err)
}

// connection returns the one that is open, or nil.
func (g *Guest) connection() *remote.Client {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.client == nil || g.client.Closed() {
		return nil
	}
	return g.client
}

// dial makes one try at a connection. No lock is held meanwhile, so that a guest that is slow
// to answer one caller keeps no other from giving up.
func (g *Guest) dial(ctx context.Context, key ssh.Signer) (*remote.Client, error) {
	rec := g.record()
	hostKey, _, _, _, err := ssh.ParseAuthorizedKey([]byte(rec.HostKey))
	if err != nil {
		return nil, fmt.Errorf("its host key is not known yet: %w", err)
	}
	target := remote.Target{
		Address: rec.reach(sshPort, rec.Ports.SSH).String(), User: User, Key: key, HostKey: hostKey,
		WithTimeout: g.WithTimeout,
	}
	if rec.Accelerator == Emulation {
		target.Ciphers = emulationCiphers
	}
	client, err := remote.Dial(ctx, target)
	if errors.Is(err, remote.ErrHostKey) {
		return nil, permanent(fmt.Errorf("%w: %w", ErrUnreachable, err))
	} else if err != nil {
		return nil, err
	}
	// The guest's clock stands still while it is saved, and while the host sleeps.
	slept := g.host.slept()
	clockSet := g.setClock(ctx, client) == nil
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.client != nil && !g.client.Closed() { // another caller was quicker
		client.Close()
		return g.client, nil
	}
	g.client = client
	go g.watch(client, slept, clockSet)
	return client, nil
}

// watch ends the connection to a guest that a full disk has paused, so that whoever is
// waiting on it learns why. It also sets the guest's clock if that has failed so far, and after
// the host has slept, which the connection outlasts.
func (g *Guest) watch(client *remote.Client, slept time.Duration, clockSet bool) {
	for range time.Tick(3 * time.Second) {
		if client.Closed() {
			return
		}
		if g.checkWrites() != nil {
			client.Close()
			return
		}
		now := g.host.slept()
		if !clockSet || (now-slept).Abs() > time.Second {
			slept, clockSet = now, g.setClock(context.Background(), client) == nil
		}
	}
}

// sleptSince returns how far the host's clock has moved beyond the time that its programs have seen pass.
func sleptSince(start time.Time) time.Duration {
	now := time.Now()
	return now.Round(0).Sub(start) - now.Sub(start)
}

// checkAlive returns a permanent error for a guest that will not answer however long we wait.
func (g *Guest) checkAlive() error {
	err := g.reload()
	switch {
	case err != nil:
		return permanent(err)
	case g.site().running():
		if err := g.checkWrites(); err != nil {
			return permanent(err)
		}
		return nil
	case g.Busy():
		return errors.New("another command is restarting it")
	case g.record().State == Stopped:
		return permanent(fault.WithHint(errors.New("it is stopped"), "`lab start` goes on with it"))
	}
	return permanent(fault.WithHint(withConsole(errors.New("its QEMU has ended"), g.site().console()), "`lab up` starts a new guest"))
}

// CheckHost says what on the host keeps the guest from running, if anything does.
func (g *Guest) CheckHost() error {
	if err := g.checkAlive(); err != nil {
		return err
	}
	if qemu, err := procfs.NewProc(g.qemuPid()); err == nil {
		if stat, err := qemu.Stat(); err == nil && stat.State == "T" {
			return fault.WithHint(errors.New("its QEMU has been suspended"), "`kill -CONT %d` lets it go on", qemu.PID)
		}
	}
	err := g.site().inspect(func(l *libvirt.Libvirt, domain libvirt.Domain) error {
		state, _, err := l.DomainGetState(domain, 0)
		if err == nil && libvirt.DomainState(state) == libvirt.DomainPaused {
			return errPaused
		}
		return nil
	})
	if errors.Is(err, errPaused) { // a guest runs on without its daemon
		return err
	}
	return nil
}

var errPaused = errors.New("libvirt has paused it")

func (g *Guest) disconnect() {
	if client := g.connection(); client != nil {
		client.Close()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.client = nil
}

// DialAgent connects to the agent that owns the guest's shells.
func (g *Guest) DialAgent(ctx context.Context) (net.Conn, error) {
	var conn net.Conn
	err := g.awaitAnswer(ctx, "reach the guest's agent", func(ctx context.Context) error {
		client, err := g.SSH(ctx)
		if err != nil {
			return permanent(err)
		}
		conn, err = client.DialContext(ctx, "unix", agentSocket)
		return err
	})
	return conn, err
}

// Run runs a command in the guest and returns what it printed.
func (g *Guest) Run(ctx context.Context, command string, stdin io.Reader) (string, error) {
	client, err := g.SSH(ctx)
	if err != nil {
		return "", err
	}
	output, err := client.Run(ctx, command, stdin)
	if err != nil && ctx.Err() == nil && !errors.As(err, new(*ssh.ExitError)) {
		err = errors.Join(g.checkAlive(), err)
	}
	return output, err
}

// control makes a request of lab-noded in the guest.
func control(ctx context.Context, client *remote.Client, method, path string, body io.Reader) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://noded"+path, body)
	if err != nil {
		return err
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return client.DialContext(ctx, "unix", controlSocket)
	}}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("lab-noded: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 4096)) // the status says enough without it
		return fmt.Errorf("lab-noded: %s %s: %s%s", method, path, response.Status, program.Tail(string(text)))
	}
	return nil
}

// briefWait is for what is worth asking of a guest, though one that does not answer must not hold lab up.
const briefWait = 10 * time.Second

func (g *Guest) setClock(ctx context.Context, client *remote.Client) error {
	ctx, cancel := g.WithTimeout(ctx, briefWait)
	defer cancel()
	return control(ctx, client, http.MethodPut, fmt.Sprint("/clock/", time.Now().UnixNano()), nil)
}

// awaitClock waits until lab-noded has started and has set the guest's clock.
func (g *Guest) awaitClock(ctx context.Context) error {
	return g.awaitAnswer(ctx, "set the guest's clock", func(ctx context.Context) error {
		client, err := g.SSH(ctx)
		if err != nil {
			return permanent(err)
		}
		return g.setClock(ctx, client)
	})
}

// image returns the image under the machine's disks.
func (m machine) image() (*guestimages.Image, error) {
	image, err := guestimages.Open(m.ImageDir)
	if err == nil && image.Build != m.ImageBuild {
		return nil, errors.New("the image under this guest has been deleted and built again")
	}
	return image, err
}

func (g *Guest) image() (*guestimages.Image, error) { return g.record().Machine.image() }

// agent returns the one that goes with a machine's image.
func (h *Host) agent(ctx context.Context, m machine) (guestimages.Agent, error) {
	image, err := m.image()
	if err != nil {
		return guestimages.Agent{}, err
	}
	return h.Images.Agent(ctx, image)
}
