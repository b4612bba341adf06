//go:build linux

package provision

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"example.com/lab/internal/program"
	"example.com/lab/internal/remote"
	"example.com/lab/internal/wait"
)

// nodedSocket is where lab-noded listens on a node. It sets the clock and fills the registry mirror.
const nodedSocket = "/run/lab-noded.sock"

// askNoded makes a request of it.
func askNoded(ctx context.Context, client *remote.Client, method, path string, body io.Reader) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://noded"+path, body)
	if err != nil {
		return err
	}
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return client.DialContext(ctx, "unix", nodedSocket)
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: dial}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("lab-noded: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		said, _ := io.ReadAll(io.LimitReader(response.Body, 4096)) // the status says enough without it
		return fmt.Errorf("lab-noded: %s %s: %s%s", method, path, response.Status, program.Tail(string(said)))
	}
	return nil
}

func (n *Node) setClock(ctx context.Context, client *remote.Client) error {
	ctx, cancel := n.WithTimeout(ctx, briefWait)
	defer cancel()
	return askNoded(ctx, client, http.MethodPut, fmt.Sprint("/clock/", time.Now().UnixNano()), nil)
}

// awaitClock waits until lab-noded has started and has set the node's clock.
func (n *Node) awaitClock(ctx context.Context) error {
	return n.awaitAnswer(ctx, "set the guest's clock", func(ctx context.Context) error {
		client, err := n.SSH(ctx)
		if err != nil {
			return wait.Permanent(err)
		}
		return n.setClock(ctx, client)
	})
}

// catchUpClock follows a save, during which the clock stood still. Without a connection, the next one sets it.
func (n *Node) catchUpClock(ctx context.Context) error {
	if client := n.connection(); client != nil {
		_ = n.setClock(ctx, client) // a node that does not answer stays a moment behind
	}
	return nil
}

// sleptSince returns how far the host's wall clock has moved beyond the time that its programs have seen pass.
func sleptSince(start time.Time) time.Duration {
	now := time.Now()
	return now.Round(0).Sub(start) - now.Sub(start)
}
