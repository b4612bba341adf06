//go:build linux

package shell

import (
	"context"
	"errors"
	"net"
	"time"

	"example.com/lab/provision"
)

// A Guest is the machine that an agent runs in, as provision.Node describes it.
type Guest interface {
	DialAgent(context.Context) (net.Conn, error)
	WithTimeout(context.Context, time.Duration) (context.Context, context.CancelFunc)
	CheckHost() error
}

// For returns a Client whose limits go by the guest's running time, and whose errors
// tell a guest that is broken from a host that is.
func For(guest Guest) *Client {
	c := New(func(ctx context.Context) (net.Conn, error) {
		conn, err := guest.DialAgent(ctx)
		if errors.Is(err, provision.ErrUnreachable) {
			return nil, brokenError{ErrSilent}
		}
		return conn, err
	})
	c.withTimeout, c.checkHost = guest.WithTimeout, guest.CheckHost
	return c
}
