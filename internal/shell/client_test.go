//go:build linux

package shell_test

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/shell/shelltest"
	"example.com/lab/internal/transcript"
)

// A frayedConn breaks once a number of bytes have crossed it.
type frayedConn struct {
	net.Conn
	left int
}

func (c *frayedConn) move(p []byte, do func([]byte) (int, error)) (int, error) {
	n, err := do(p[:min(len(p), c.left)])
	c.left -= n
	if c.left == 0 {
		c.Close()
		return n, io.ErrUnexpectedEOF
	}
	return n, err
}

func (c *frayedConn) Read(p []byte) (int, error)  { return c.move(p, c.Conn.Read) }
func (c *frayedConn) Write(p []byte) (int, error) { return c.move(p, c.Conn.Write) }

func TestCutConnectionRunsACommandOnce(t *testing.T) {
	g := start(t)
	cuts := 0
	for at := 60; at < 260; at += 5 {
		dials := 0
		g.Client = shell.New(func(ctx context.Context) (net.Conn, error) {
			conn, err := g.Dial(ctx)
			dials++
			if dials == 1 {
				conn = &frayedConn{conn, at}
			}
			return conn, err
		})
		g.prints("n+=x; echo $n", strings.Repeat("x", at/5-11)+"\n")
		cuts += dials - 1
	}
	if cuts < 20 {
		t.Errorf("only %d connections were cut", cuts)
	}
}

func (g guest) awaitFile(name string) {
	shelltest.Eventually(g.t, name+" exists", func() bool {
		_, err := os.Stat(filepath.Join(g.Home, name))
		return err == nil
	})
}

func TestNewClientTakesOverFromAKilledOne(t *testing.T) {
	g := start(t)
	ctx, kill := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := shell.New(g.Dial).Run(ctx,
			shell.Command{Shell: shell.Main, Text: "kept=1; >began; sleep 600", Timeout: time.Hour})
		done <- err
	}()
	g.awaitFile("began")
	kill()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	g.prints("echo $kept", "1\n")
}

func TestRestartedAgentIsNotAskedAgain(t *testing.T) {
	g := start(t)
	var dials atomic.Int32
	g.Client = shell.New(func(ctx context.Context) (net.Conn, error) {
		if dials.Add(1) == 2 {
			g.Restart()
		}
		return g.Dial(ctx)
	})
	r, err := g.Run(t.Context(),
		shell.Command{Shell: shell.Main, Text: "echo ran >>log; kill -9 $PPID", Timeout: time.Minute})
	if !errors.Is(err, shell.ErrRestarted) || r.Ended != transcript.Lost {
		t.Errorf("got %+v, %v", r, err)
	}
	g.prints("cat log", "ran\n")
}

func TestStoppingAgentReportsNoCommand(t *testing.T) {
	g := start(t)
	// The job keeps the agent for a while after its signal.
	const text = `(trap '' TERM HUP; >began; sleep 600) & until [[ -e began ]]; do :; done; kill $PPID; wait`
	r, err := g.Run(t.Context(), shell.Command{Shell: shell.Main, Text: text, Timeout: time.Minute})
	if err == nil || r.Ended != transcript.Lost {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestNonsenseFromTheGuestIsRefused(t *testing.T) {
	for name, reply := range map[string]string{
		"huge frame":   "m\xff\xff\xff\xff",
		"unknown kind": "?\x00\x00\x00\x00",
		"not JSON":     "m\x00\x00\x00\x01[",
		"no ending":    "m\x00\x00\x00\x02{}",
	} {
		client := shell.New(func(context.Context) (net.Conn, error) {
			host, guest := net.Pipe()
			go func() {
				conn := wire.NewConn(guest)
				_ = conn.Send(wire.Hello{Version: wire.Version})
				_ = conn.Receive(new(wire.Request))
				_, _ = io.WriteString(conn, reply)
			}()
			return host, nil
		})
		if r, err := client.Observe(t.Context()); !errors.Is(err, wire.ErrProtocol) || r.Ended != transcript.Lost {
			t.Errorf("%s: got %+v, %v", name, r, err)
		}
	}
}
