//go:build linux

package install

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"time"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/wait"
)

// A Probe is a health endpoint on the node's own loopback.
type Probe struct {
	What string
	URL  string
	Hint string // for when it never says that all is well
}

// Probes are those that a node with these settings must pass after a restore or a boot. They
// are asked afresh, since what a cluster last said of itself was saved along with it.
func Probes(s Settings) []Probe {
	if !s.hasCluster() {
		return nil
	}
	return []Probe{
		{
			What: "the API server", URL: "https://127.0.0.1:6443/readyz",
			Hint: "it or etcd has not started, which a host that is short of memory can cause",
		},
		{
			What: "the kubelet", URL: "http://127.0.0.1:10248/healthz",
			Hint: "it or containerd has not started, which a full disk in the guest can cause",
		},
	}
}

// A Dialer connects to an address from inside the node.
type Dialer func(ctx context.Context, network, address string) (net.Conn, error)

// Await asks until all is well, for as long as limit on the clock.
func (p Probe) Await(ctx context.Context, dial Dialer, limit time.Duration, clock wait.Clock) error {
	transport := &http.Transport{
		DialContext: dial,
		// SSH has already shown that this is the guest, and nothing secret is sent.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true, CurvePreferences: []tls.CurveID{tls.X25519}},
	}
	defer transport.CloseIdleConnections()
	asking := wait.Poll{What: "wait for " + p.What, Limit: limit, Gap: 100 * time.Millisecond, Clock: clock}
	err := asking.Until(ctx, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.URL, nil)
		if err != nil {
			return wait.Permanent(err)
		}
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return errors.New(response.Status)
		}
		return nil
	})
	if wait.TimedOut(err) {
		return fault.WithHint(err, "%s", p.Hint)
	}
	return err
}
