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
	g.dialing.Lock()
	defer g.dialing.Unlock()
	if g.client != nil && !g.client.Closed() {
		return g.client, nil
	}
	key, err := g.host.key()
	if err != nil {
		return nil, err
	}
	err = poll(ctx, "reach the guest over SSH", patience, 50*time.Millisecond, func(ctx context.Context) error {
		if err := g.checkAlive(); err != nil {
			return err
		}
		rec := g.record()
		hostKey, _, _, _, err := ssh.ParseAuthorizedKey([]byte(rec.HostKey))
		if err != nil {
			return fmt.Errorf("its host key is not known yet: %w", err)
		}
		target := remote.Target{Address: rec.reach(sshPort, rec.Ports.SSH).String(), User: User, Key: key, HostKey: hostKey}
		if rec.Accelerator == Emulation {
			target.Ciphers = emulationCiphers
		}
		client, err := remote.Dial(ctx, target)
		if errors.Is(err, remote.ErrHostKey) {
			return permanent(err)
		} else if err != nil {
			return err
		}
		// The guest's clock stands still while it is saved, and while the host sleeps.
		slept := g.host.slept()
		if err := setClock(ctx, client); err != nil {
			client.Close()
			return err
		}
		g.client = client
		go g.watch(client, slept)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return g.client, nil
}

// watch ends the connection to a guest that a full disk has paused, so that whoever is
// waiting on it learns why. It also sets the guest's clock after the host has slept, which
// the connection outlasts.
func (g *Guest) watch(client *remote.Client, slept time.Duration) {
	for range time.Tick(3 * time.Second) {
		if client.Closed() {
			return
		} else if g.checkWrites() != nil {
			client.Close()
		} else if now := g.host.slept(); (now-slept).Abs() > time.Second && setClock(context.Background(), client) == nil {
			slept = now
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

func (g *Guest) disconnect() {
	g.dialing.Lock()
	defer g.dialing.Unlock()
	if g.client != nil {
		g.client.Close()
		g.client = nil
	}
}

// DialAgent connects to the agent that owns the guest's shells.
func (g *Guest) DialAgent(ctx context.Context) (net.Conn, error) {
	var conn net.Conn
	err := poll(ctx, "reach the guest's agent", patience, 50*time.Millisecond, func(ctx context.Context) error {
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

func setClock(ctx context.Context, client *remote.Client) error {
	return control(ctx, client, http.MethodPut, fmt.Sprint("/clock/", time.Now().UnixNano()), nil)
}

// image returns the image under the guest's disks.
func (g *Guest) image() (*guestimages.Image, error) {
	m := g.record().Machine
	image, err := guestimages.Open(m.ImageDir)
	if err == nil && image.Build != m.ImageBuild {
		return nil, errors.New("the image under this guest has been deleted and built again")
	}
	return image, err
}

// agent returns the one that goes with the guest's image.
func (g *Guest) agent(ctx context.Context) (guestimages.Agent, error) {
	image, err := g.image()
	if err != nil {
		return guestimages.Agent{}, err
	}
	return g.host.Images.Agent(ctx, image)
}
