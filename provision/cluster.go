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
	"time"

	"golang.org/x/sync/errgroup"

	guestimages "example.com/lab/guest-images"
)

// maxAge keeps a saved cluster well inside the year that its certificates last.
const maxAge = 30 * 24 * time.Hour

// wakeLimit is long because running out of it costs the saved cluster, and a crowded host
// is no reason for that.
const wakeLimit = 5 * time.Minute

// needs are what a snapshot was made with, in the order in which a change is worth naming.
type needs struct {
	Image   string `json:"image"`
	QEMU    string `json:"qemu"`
	CPU     string `json:"cpu"`
	Install string `json:"install"` // the recipe, the domain and the user's key
}

func (g *Guest) needs() (needs, error) {
	m := g.record().Machine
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
	h, planned := g.host, g.record()
	agent, err := g.agent(ctx)
	if err != nil {
		return err
	}
	tried := "" // the saved cluster that was no good
	if !fresh {
		tried, err = g.restoreCluster(ctx, agent)
		if errors.Is(err, errTaken) {
			h.Log.Notef("Installing afresh, because %v.", err)
			if err := g.install(ctx, planned.Machine, agent); err != nil {
				return err
			}
			return errors.Join(g.unpin(), g.Serve(ctx, planned.Served))
		} else if err == nil || blameless(ctx, err) {
			return err
		}
	}
	// One command installs; the others wait and restore what it saves.
	lock, lockErr := h.waitFor(ctx, "install-"+short(planned.clusterKey()), "Wait for another command to install this cluster")
	if lockErr != nil {
		return lockErr
	}
	defer lock.Close()
	if s, readErr := h.readSnapshot(planned.clusterKey()); !fresh && readErr == nil && s.Memory != tried {
		if err := g.set(func(rec *record) { rec.Machine = planned.Machine }); err != nil {
			return err
		}
		lock.Close()
		return g.makeClean(ctx, false)
	}
	if err != nil && !errors.Is(err, ErrNoCheckpoint) {
		h.Log.Notef("Replacing the saved cluster: %s.", regexp.MustCompile(`\n(?s:.*)`).ReplaceAllString(err.Error(), ""))
	}
	if err := g.install(ctx, planned.Machine, agent); err != nil {
		return err
	}
	return g.saveCluster(ctx, planned.Served)
}

// restoreCluster returns the memory file of the saved cluster that it found, if any.
func (g *Guest) restoreCluster(ctx context.Context, agent guestimages.Agent) (found string, err error) {
	now, err := g.needs()
	if err != nil {
		return "", err
	}
	s, err := g.adopt(g.record().clusterKey(), func(s *snapshot) error {
		found = s.Memory
		return s.staleness(now)
	})
	if err == nil {
		err = g.site().checkVacant(ctx, s.Machine)
	}
	if err != nil {
		return found, err
	}
	err = g.host.Log.Stage("Restore the saved cluster", 0, func() error {
		if _, err := g.restore(ctx, s); err != nil {
			return err
		}
		return g.wake(ctx)
	})
	if err != nil || s.Agent == agent.ID {
		return found, err
	}
	if err := g.host.Log.Stage("Update the guest's agent", 0, func() error { return g.installAgent(ctx, agent) }); err != nil {
		return found, err
	}
	return found, g.saveCluster(ctx, g.record().Served)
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

// wake readies a guest that has just been restored. What its cluster last said of itself
// was saved along with it, so the API server and the kubelet are asked afresh.
func (g *Guest) wake(ctx context.Context) error {
	rec := g.record()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return g.Serve(ctx, rec.Served) })
	if rec.Kubernetes != guestimages.Plain && !rec.Variant.NoCluster {
		group.Go(func() error {
			return g.await(ctx, "the API server", fmt.Sprintf("https://127.0.0.1:%d/readyz", apiPort))
		})
		group.Go(func() error { return g.await(ctx, "the kubelet", "http://127.0.0.1:10248/healthz") })
	}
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
	return poll(ctx, "wait for "+what, wakeLimit, 100*time.Millisecond, func(ctx context.Context) error {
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
