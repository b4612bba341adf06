//go:build linux

// Package remote is an SSH client for a guest: its host key is pinned, its handshake is
// bounded, and a dead connection closes itself.
package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"time"

	"golang.org/x/crypto/ssh"

	"example.com/lab/guest-images/agent/capture"
	"example.com/lab/internal/program"
	"example.com/lab/internal/wait"
)

const (
	handshakeTimeout = 30 * time.Second
	keepaliveEvery   = 10 * time.Second
	// An emulated guest under load can be slow to answer without being dead.
	keepaliveTimeout = 45 * time.Second
)

// ErrHostKey means that whatever answered is not the guest.
var ErrHostKey = errors.New("the SSH host key is not the guest's")

// A Target is an account on a guest.
type Target struct {
	Address string
	User    string
	Key     ssh.Signer
	HostKey ssh.PublicKey
	Ciphers []string // nil for the library's order
	// WithTimeout sets the limits on the guest's answers, as context.WithTimeout does.
	WithTimeout wait.Clock
}

// A Client is one connection.
type Client struct {
	*ssh.Client
	open context.Context // ends with the connection
}

// Dial makes one try at connecting.
func Dial(ctx context.Context, t Target) (*Client, error) {
	// A forwarded port accepts before sshd is up, so the deadline covers the handshake.
	ctx, cancel := t.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", t.Address)
	if err != nil {
		return nil, err
	}
	disarm := context.AfterFunc(ctx, func() { conn.Close() })
	sshConn, channels, requests, err := ssh.NewClientConn(conn, t.Address, &ssh.ClientConfig{
		Config:            ssh.Config{Ciphers: t.Ciphers, KeyExchanges: []string{ssh.KeyExchangeCurve25519}},
		User:              t.User,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(t.Key)},
		HostKeyAlgorithms: []string{t.HostKey.Type()},
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			if !bytes.Equal(key.Marshal(), t.HostKey.Marshal()) {
				return ErrHostKey
			}
			return nil
		},
	})
	inTime := disarm()
	if !inTime {
		return nil, fmt.Errorf("ssh handshake: %w", context.Cause(ctx))
	} else if err != nil {
		conn.Close()
		return nil, err
	}
	open, closed := context.WithCancel(context.Background())
	c := &Client{ssh.NewClient(sshConn, channels, requests), open}
	go func() {
		_ = c.Wait() // why it closed reaches those who were using it
		closed()
	}()
	go c.keepAlive(t)
	return c, nil
}

func (c *Client) keepAlive(t Target) {
	for wait.Sleep(c.open, keepaliveEvery) == nil {
		limit, cancel := t.WithTimeout(context.Background(), keepaliveTimeout)
		disarm := context.AfterFunc(limit, func() { c.Close() })
		_, _, _ = c.SendRequest("keepalive@openssh.com", true, nil) // any answer will do
		disarm()
		cancel()
	}
}

// Closed reports whether the connection has ended.
func (c *Client) Closed() bool { return c.open.Err() != nil }

// Run runs a command and returns all that it printed, which its error also ends with.
func (c *Client) Run(ctx context.Context, command string, stdin io.Reader) (string, error) {
	session, err := c.NewSession()
	if err != nil {
		return "", fmt.Errorf("%s: %w", command, err)
	}
	defer session.Close()
	whole := &capture.Ends{Keep: math.MaxInt}
	session.Stdin, session.Stdout, session.Stderr = stdin, whole, whole
	// A session of a stalled guest never finishes closing.
	err = wait.OrAbandon(ctx, func() error { return session.Run(command) })
	output, _ := whole.Bytes()
	if err != nil {
		return "", fmt.Errorf("%s: %w%s", command, err, program.Tail(string(output)))
	}
	return string(output), nil
}
