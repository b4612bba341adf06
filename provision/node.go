//go:build linux

package provision

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/remote"
	"example.com/lab/internal/wait"
	"example.com/lab/provision/internal/store"
	"example.com/lab/provision/internal/virt"
)

// A Node is one machine of a guest, as it is reached over SSH. It is safe for concurrent use.
type Node struct {
	host  *Host
	guest *store.Guest
	vm    *virt.VM

	mu     sync.Mutex
	client *remote.Client
}

const (
	// patience is how long a node whose QEMU lives may fail to answer: it may be rebooting,
	// paused or overloaded.
	patience = 3 * time.Minute
	// briefWait is for what is worth asking of a node, though one that does not answer must not hold lab up.
	briefWait = 10 * time.Second
)

// WithTimeout is like context.WithTimeout, but counts only the time for which the host lets the node
// run, and gives a slow host longer. When the limit is reached, the cause is context.DeadlineExceeded.
func (n *Node) WithTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return n.vm.WithTimeout(ctx, limit)
}

// Disk returns the file that takes the node's writes until it is next saved or restored.
func (n *Node) Disk() (string, error) {
	rec := n.guest.Record()
	if len(rec.Layers) == 0 || rec.Shared != nil {
		return "", fmt.Errorf("the guest %s writes to no disk in the state folder", rec.Name)
	}
	return n.host.store.File(rec.Layers[0]), nil
}

// SSH returns a connection to the node, making a new one if the last has ended. It stays
// the node's to close.
func (n *Node) SSH(ctx context.Context) (*remote.Client, error) {
	if client := n.connection(); client != nil {
		return client, nil
	}
	key, err := n.host.store.Key()
	if err != nil {
		return nil, err
	}
	var client *remote.Client
	err = n.awaitAnswer(ctx, "reach the guest over SSH", func(ctx context.Context) error {
		if err := n.checkAlive(); err != nil {
			return err
		}
		client, err = n.dial(ctx, key)
		return err
	})
	return client, err
}

func (n *Node) connect(ctx context.Context) error {
	_, err := n.SSH(ctx)
	return err
}

// connection returns the one that is open, or nil.
func (n *Node) connection() *remote.Client {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.client == nil || n.client.Closed() {
		return nil
	}
	return n.client
}

func (n *Node) disconnect() {
	n.mu.Lock()
	client := n.client
	n.client = nil
	n.mu.Unlock()
	if client != nil {
		client.Close()
	}
}

// dial makes one try at a connection. No lock is held meanwhile, so that a node that is slow
// to answer one caller keeps no other from giving up.
func (n *Node) dial(ctx context.Context, key ssh.Signer) (*remote.Client, error) {
	rec := n.guest.Record()
	hostKey, _, _, _, err := ssh.ParseAuthorizedKey([]byte(rec.HostKey))
	if err != nil {
		return nil, fmt.Errorf("its host key is not known yet: %w", err)
	}
	target := remote.Target{
		Address: n.vm.Reach(virt.SSHPort).String(), User: User, Key: key, HostKey: hostKey, WithTimeout: n.WithTimeout,
	}
	if rec.Accelerator == Emulation {
		target.Ciphers = virt.EmulationCiphers
	}
	client, err := remote.Dial(ctx, target)
	if errors.Is(err, remote.ErrHostKey) {
		return nil, wait.Permanent(fmt.Errorf("%w: %w", ErrUnreachable, err))
	}
	if err != nil {
		return nil, err
	}
	// The node's clock stands still while it is saved, and while the host sleeps.
	slept := n.host.slept()
	clockSet := n.setClock(ctx, client) == nil
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.client != nil && !n.client.Closed() { // another caller was quicker
		client.Close()
		return n.client, nil
	}
	n.client = client
	go n.watch(client, slept, clockSet)
	return client, nil
}

// watch ends the connection to a node that a full disk has paused, so that whoever is
// waiting on it learns why. It also sets the node's clock if that has failed so far, and after
// the host has slept, which the connection outlasts.
func (n *Node) watch(client *remote.Client, slept time.Duration, clockSet bool) {
	for range time.Tick(3 * time.Second) {
		if client.Closed() {
			return
		}
		if n.vm.CheckWrites() != nil {
			client.Close()
			return
		}
		now := n.host.slept()
		if !clockSet || (now-slept).Abs() > time.Second {
			slept = now
			clockSet = n.setClock(context.Background(), client) == nil
		}
	}
}

// dialInside connects to an address as a program on the node would. If SSH is what fails, no Poll tries again.
func (n *Node) dialInside(ctx context.Context, network, address string) (net.Conn, error) {
	client, err := n.SSH(ctx)
	if err != nil {
		return nil, wait.Permanent(err)
	}
	return client.DialContext(ctx, network, address)
}

// DialAgent connects to the agent that owns the node's shells.
func (n *Node) DialAgent(ctx context.Context) (conn net.Conn, err error) {
	err = n.awaitAnswer(ctx, "reach the guest's agent", func(ctx context.Context) error {
		conn, err = n.dialInside(ctx, "unix", wire.Socket)
		return err
	})
	return conn, err
}

// Run runs a command on the node and returns what it printed.
func (n *Node) Run(ctx context.Context, command string, stdin io.Reader) (string, error) {
	client, err := n.SSH(ctx)
	if err != nil {
		return "", err
	}
	output, err := client.Run(ctx, command, stdin)
	if err != nil && ctx.Err() == nil && !errors.As(err, new(*ssh.ExitError)) {
		err = errors.Join(n.checkAlive(), err)
	}
	return output, err
}

// awaitAnswer polls for something that a working node does at once.
func (n *Node) awaitAnswer(ctx context.Context, what string, try func(context.Context) error) error {
	err := wait.Poll{What: what, Limit: patience, Gap: 50 * time.Millisecond, Clock: n.WithTimeout}.Until(ctx, try)
	if !wait.TimedOut(err) || errors.Is(err, ErrUnreachable) {
		return err
	}
	if hostErr := n.CheckHost(); hostErr != nil {
		return fmt.Errorf("%s: %w", what, hostErr)
	}
	return fmt.Errorf("%w: %w", ErrUnreachable, err)
}

// checkAlive returns a permanent error for a node that will not answer however long we wait.
func (n *Node) checkAlive() error {
	err := n.guest.Reload()
	switch {
	case err != nil:
	case n.vm.Running():
		err = n.vm.CheckWrites()
	case n.guest.Busy():
		return errors.New("another command is restarting it")
	case n.guest.Record().State == Stopped:
		err = fault.WithHint(errors.New("it is stopped"), "`lab start` goes on with it")
	default:
		err = fault.WithHint(n.vm.Ended(), "`lab up` starts a new guest")
	}
	return wait.Permanent(err)
}

// CheckHost says what on the host keeps the node from running, if anything does.
func (n *Node) CheckHost() error {
	if err := n.checkAlive(); err != nil {
		return err
	}
	return n.vm.CheckPaused()
}
