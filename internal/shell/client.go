// Package shell drives bash in a guest, through the guest's agent.
//
// Shells and jobs belong to the agent, so a connection can be cut at any point:
// the client dials again and repeats its request, which the agent knows by its
// number and answers from its spool. Nothing that the guest sends is trusted.
package shell

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/wait"
)

const (
	// Patience is how long past a command's own time-out the guest may stay
	// silent. It allows for a guest that was paused for a minute, or is rebooting.
	Patience = 3 * time.Minute
	// maxRedials bounds the connections in a row that the agent does not answer.
	maxRedials  = 8
	redialPause = 250 * time.Millisecond
)

// ErrBroken is wrapped by each error that lies with the guest: the host lets it run,
// and yet it is silent, or its agent cannot do what is asked.
var ErrBroken = errors.New("the guest is not working")

type brokenError struct{ error }

func (e brokenError) Unwrap() []error { return []error{e.error, ErrBroken} }

// ErrRestarted means that the agent is not the one that a request was sent to,
// so nobody can say whether it was carried out.
var ErrRestarted = errors.New("the guest rebooted or its agent restarted, and its shells were lost")

// ErrSilent is wrapped by the error for a guest that has had its time to answer, whoever is at fault.
var ErrSilent = errors.New("the guest does not answer")

// A Client talks to one guest's agent. It is safe for concurrent use.
type Client struct {
	dial        func(context.Context) (net.Conn, error)
	withTimeout wait.Clock
	checkHost   func() error
	name        string
	requests    atomic.Int64

	mu    sync.Mutex
	idle  []*agentConn
	epoch string
}

// An agentConn is a connection on which the agent has greeted.
type agentConn struct {
	*wire.Conn
	epoch string
}

// New returns a Client that reaches the agent's socket with dial, which must
// fail if the guest is gone. Nothing is dialled until it is needed.
func New(dial func(context.Context) (net.Conn, error)) *Client {
	hostIsWell := func() error { return nil }
	return &Client{dial: dial, withTimeout: context.WithTimeout, checkHost: hostIsWell, name: rand.Text()}
}

// WithTimeout is like context.WithTimeout, but counts only time in which the guest could run.
func (c *Client) WithTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return c.withTimeout(ctx, limit)
}

// Epoch names the agent that greeted last. It changes when the guest reboots, and is empty at first.
func (c *Client) Epoch() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.epoch
}

// blame puts err down to the guest, unless something on the host keeps that from running.
func (c *Client) blame(err error) error {
	if hostErr := c.checkHost(); hostErr != nil {
		return fmt.Errorf("%w: %w", err, hostErr)
	}
	return brokenError{err}
}

// Within runs do, and takes the guest to be silent if that outlasts limit.
func (c *Client) Within(ctx context.Context, limit time.Duration, do func(context.Context) error) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	limited, cancel := c.withTimeout(ctx, limit)
	defer cancel()
	err := do(limited)
	switch {
	case err == nil || limited.Err() == nil:
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return c.blame(ErrSilent)
}

// Close drops the client's connections. Shells and jobs go on, and the client
// can be used again.
func (c *Client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.idle {
		conn.Close()
	}
	c.idle = nil
	return nil
}

// connect returns a new connection on which the agent has spoken.
func (c *Client) connect(ctx context.Context) (*agentConn, error) {
	for try := 1; ; try++ {
		raw, err := c.dial(ctx)
		if err != nil {
			return nil, fmt.Errorf("reach the guest's agent: %w", err)
		}
		conn := &agentConn{Conn: wire.NewConn(raw)}
		stop := context.AfterFunc(ctx, func() { raw.Close() })
		conn.epoch, err = conn.Greeted()
		stillOpen := stop()
		if stillOpen && err == nil {
			c.greeted(conn.epoch)
			return conn, nil
		}
		raw.Close()
		if errors.Is(err, wire.ErrProtocol) || try == maxRedials {
			return nil, c.blame(fmt.Errorf("greet the guest's agent: %w", err))
		}
		if err := wait.Sleep(ctx, redialPause); err != nil {
			return nil, err
		}
	}
}

// greeted drops the connections to any earlier agent.
func (c *Client) greeted(epoch string) {
	if c.Epoch() != epoch {
		c.Close()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.epoch = epoch
}

// idleOrNew returns a connection that nothing else is using.
func (c *Client) idleOrNew(ctx context.Context) (*agentConn, error) {
	c.mu.Lock()
	if n := len(c.idle); n > 0 {
		conn := c.idle[n-1]
		c.idle = c.idle[:n-1]
		c.mu.Unlock()
		return conn, nil
	}
	c.mu.Unlock()
	return c.connect(ctx)
}

// call has the agent carry out req exactly once, which may take as long as lasts.
func (c *Client) call(ctx context.Context, req wire.Request, lasts time.Duration) (wire.Reply, error) {
	req.ID = c.name + "-" + strconv.FormatInt(c.requests.Add(1), 10)
	return c.send(ctx, req, lasts+Patience)
}

// do is call for a quick request whose reply says nothing.
func (c *Client) do(ctx context.Context, req wire.Request) error {
	_, err := c.call(ctx, req, 0)
	return err
}

// send repeats req until it is answered. A request with no ID must do no harm if it is
// carried out twice: it takes no room in the agent's spool, and goes on to a new agent.
func (c *Client) send(ctx context.Context, req wire.Request, limit time.Duration) (reply wire.Reply, err error) {
	err = c.Within(ctx, limit, func(ctx context.Context) error {
		conn, err := c.idleOrNew(ctx)
		for pause := time.Duration(0); err == nil; pause = redialPause {
			reply, err = conn.exchange(ctx, req)
			if err == nil {
				c.putIdle(conn)
				return c.refusal(reply)
			}
			conn.Close()
			if errors.Is(err, wire.ErrProtocol) {
				return c.blame(err)
			}
			if err := wait.Sleep(ctx, pause); err != nil {
				return err
			}
			epoch := conn.epoch
			conn, err = c.connect(ctx)
			if err == nil && conn.epoch != epoch && req.ID != "" {
				c.putIdle(conn)
				return brokenError{ErrRestarted}
			}
		}
		return err
	})
	return reply, err
}

// Ping waits for the agent to answer, for at most that much of the guest's running time.
func (c *Client) Ping(ctx context.Context, limit time.Duration) error {
	_, err := c.send(ctx, wire.Request{Op: wire.Look}, limit) // at no job, which every agent answers
	return err
}

func (c *Client) putIdle(conn *agentConn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = append(c.idle, conn)
}

// exchange sends req and reads its reply. If ctx ends first, the connection is closed.
func (conn *agentConn) exchange(ctx context.Context, req wire.Request) (reply wire.Reply, err error) {
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if err := conn.Send(req); err != nil {
		return reply, err
	}
	err = conn.Receive(&reply)
	return reply, err
}

func (c *Client) refusal(reply wire.Reply) error {
	if reply.Error != "" {
		return c.blame(fmt.Errorf("the guest's agent: %.300q", reply.Error))
	}
	return nil
}
