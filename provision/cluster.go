//go:build linux

package provision

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
)

// maxAge keeps a saved cluster well inside the year that its certificates last.
const maxAge = 30 * 24 * time.Hour

// needs are what a snapshot was made with, in the order in which a change is worth naming.
type needs struct {
	Image   string `json:"image"`
	QEMU    string `json:"qemu"`
	CPU     string `json:"cpu"`
	Install string `json:"install"` // the recipe, the domain and the user's key
}

func (m machine) needs() (needs, error) {
	qemu, err := qemuIdentity()
	if err != nil {
		return needs{}, err
	}
	n := needs{Image: m.ImageBuild, QEMU: qemu, CPU: fmt.Sprint(m.CPUs)}
	if m.Accelerator == KVM { // the guest has seen the host's own processor
		cpuinfo, _ := os.ReadFile("/proc/cpuinfo") // without it, the restore itself finds a change
		n.CPU += short(fmt.Sprintf("%s", regexp.MustCompile(`(?m)^(model name|flags)\s.*`).FindAll(cpuinfo, 2)))
	}
	m.UUID, m.CPUs = "", 0
	xml, err := newDomain(m, []string{"disk"}, ports{}, "console").Marshal()
	n.Install = short(xml + installDigest())
	return n, err
}

// staleness says why a snapshot is of no use to a guest with these needs, or is nil.
func (s *snapshot) staleness(now needs) error {
	switch {
	case s.Needs.Image != now.Image:
		return errors.New("it is of another guest image")
	case s.Needs.QEMU != now.QEMU:
		return errors.New("it is from another QEMU")
	case s.Needs.CPU != now.CPU:
		return errors.New("it is from other processors")
	case s.Needs.Install != now.Install:
		return errors.New("it was installed with other settings")
	case time.Since(s.Installed) > maxAge:
		return errors.New("it is more than 30 days old")
	case time.Until(s.Installed) > time.Hour: // its certificates are not valid yet
		return errors.New("it is dated after the host's clock")
	}
	return nil
}

const clusterPrefix = "cluster "

// clusterKey names the one saved cluster of a kind.
func (rec record) clusterKey() string {
	key := fmt.Sprint(clusterPrefix, minor(rec.Kubernetes), " ", rec.Accelerator, " ", rec.Variant.key())
	if rec.Connect != "" { // its domain has another name, and on a bridge another network card
		key += fmt.Sprint(" ", rec.Connect, " ", rec.Network == Bridged || rec.Network == BridgedOnline)
	}
	return key
}

// makeClean gives the guest a clean cluster: the saved one if it can, a new one otherwise.
func (g *Guest) makeClean(ctx context.Context, fresh bool) error {
	planned := g.record()
	agent, err := g.host.agent(ctx, planned.Machine)
	if err != nil {
		return err
	}
	key := planned.clusterKey()
	// Each further round is for a cluster that another command has saved meanwhile.
	for {
		tried := g.host.savedMemory(key)
		var reason error
		if !fresh {
			reason = g.restoreCluster(ctx, planned, agent)
			if errors.Is(reason, errTaken) {
				g.host.Log.Notef("Installing afresh, because %v.", reason)
				return g.installUnsaved(ctx, planned, agent)
			}
			if !isUnusable(reason) && !errors.Is(reason, ErrNoCheckpoint) {
				return reason
			}
		}
		// One command installs; the others wait, with no QEMU, and restore what it saves.
		lock, err := g.host.waitFor(ctx, "install-"+short(key), "Wait for another command to install this cluster")
		if err != nil {
			return err
		}
		if fresh || g.host.savedMemory(key) == tried {
			defer lock.Close()
			return g.replaceCluster(ctx, planned, agent, reason)
		}
		lock.Close()
	}
}

// savedMemory tells one snapshot of a key from the next. It is empty if none can be read.
func (h *Host) savedMemory(key string) string {
	if s, err := h.readSnapshot(key); err == nil {
		return s.Memory
	}
	return ""
}

// replaceCluster installs and saves. The old saved cluster stays until the new one is whole.
func (g *Guest) replaceCluster(ctx context.Context, planned record, agent guestimages.Agent, reason error) error {
	if isUnusable(reason) {
		firstLine, _, _ := strings.Cut(reason.Error(), "\n")
		g.host.Log.Notef("Replacing the saved cluster: %s.", firstLine)
	}
	if err := g.install(ctx, planned.Machine, agent); err != nil {
		return err
	}
	return g.saveCluster(ctx, planned.Served)
}

// installUnsaved gives the guest a cluster of its own.
func (g *Guest) installUnsaved(ctx context.Context, planned record, agent guestimages.Agent) error {
	if err := g.install(ctx, planned.Machine, agent); err != nil {
		return err
	}
	return g.Serve(ctx, planned.Served)
}

func (g *Guest) restoreCluster(ctx context.Context, planned record, agent guestimages.Agent) error {
	now, err := planned.Machine.needs()
	if err != nil {
		return err
	}
	s, err := g.pinSnapshot(planned.clusterKey())
	if errors.As(err, new(unreadableError)) { // it holds nobody's work
		return unusableError{err, damaged}
	} else if err != nil {
		return err
	}
	if err := s.staleness(now); err != nil {
		return g.thenUnpin(unusableError{err, stale})
	}
	err = g.host.Log.Stage("Restore the saved cluster", 0, func() error { return g.restore(ctx, s, g.wake) })
	if errors.As(err, new(timeoutError)) {
		err = fault.WithHint(err, "the saved cluster is kept: try again, and if it still does not answer, replace it with --fresh")
	}
	if err := g.thenUnpin(err); err != nil || s.Agent == agent.ID {
		return err
	}
	if err := g.host.Log.Stage("Update the guest's agent", 0, func() error { return g.installAgent(ctx, agent) }); err != nil {
		return err
	}
	return g.saveCluster(ctx, planned.Served)
}

// saveCluster saves a guest that no lab has been near, and only then tells it a lab's images.
func (g *Guest) saveCluster(ctx context.Context, served []guestimages.Name) error {
	if err := g.Serve(ctx, nil); err != nil {
		return err
	}
	err := g.host.Log.Stage("Save the cluster for next time", 0, func() error {
		// A connection in the saved memory would be a dead one in every guest restored from it.
		g.disconnect()
		return g.save(ctx, snapshot{Mark: Mark{Key: g.record().clusterKey()}, Kept: true})
	})
	if err != nil && g.site().running() && ctx.Err() == nil {
		g.host.Log.Notef("The cluster is ready, but will have to be installed again next time: %v", err)
	} else if err != nil {
		return err
	}
	return g.Serve(ctx, served)
}

// wake readies a clean guest that has just been restored.
func (g *Guest) wake(ctx context.Context) error {
	if _, err := g.SSH(ctx); err != nil { // one connection, for all that follows
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return g.Serve(ctx, g.record().Served) })
	group.Go(func() error { return g.awaitCluster(ctx) })
	return group.Wait()
}

// awaitCluster asks the API server and the kubelet afresh, since what a cluster last said of
// itself was saved along with it.
func (g *Guest) awaitCluster(ctx context.Context) error {
	if rec := g.record(); rec.Kubernetes == guestimages.Plain || rec.Variant.NoCluster {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return g.await(ctx, "the API server", fmt.Sprintf("https://127.0.0.1:%d/readyz", apiPort))
	})
	group.Go(func() error { return g.await(ctx, "the kubelet", "http://127.0.0.1:10248/healthz") })
	return group.Wait()
}

// await asks a health endpoint on the guest's own loopback until it says that all is well.
func (g *Guest) await(ctx context.Context, what, url string) error {
	transport := &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			client, err := g.SSH(ctx)
			if err != nil {
				return nil, permanent(err)
			}
			return client.DialContext(ctx, network, address)
		},
		// SSH has already shown that this is the guest, and nothing secret is sent.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true, CurvePreferences: []tls.CurveID{tls.X25519}},
	}
	defer transport.CloseIdleConnections()
	return g.poll(ctx, "wait for "+what, patience, 100*time.Millisecond, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return permanent(err)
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
}
