//go:build linux

package attempt_test

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/shell/shelltest"
	"example.com/lab/provision"
)

// A localGuest is the real agent on this machine. Its checkpoints hold the home
// directory but no memory, so going back to one is a boot from an earlier disk.
// The tests under e2e use a real guest.
type localGuest struct {
	*shelltest.Agent
	dir, saved string
	// These are set before the commands that they are to affect.
	keepsMemory  bool         // a restore leaves the agent, its shells and its lines, as a real one does
	afterRestore func() error // what it returns, Restore does
	hostErr      error
	saveErr      error
	teardownErr  error
	// silent has the guest answer nothing, and its limits run out sooner. A restore mends it.
	silent atomic.Bool

	mu    sync.Mutex
	state provision.State
	conns []net.Conn
}

func (g *localGuest) Dir() string { return g.dir }

func (g *localGuest) Busy() bool { return false }

func (g *localGuest) CheckHost() error { return g.hostErr }

func (g *localGuest) WithTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	if g.silent.Load() {
		limit /= 10
	}
	return context.WithTimeout(ctx, limit)
}

func (g *localGuest) State() provision.State {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.state
}

func (g *localGuest) become(state provision.State) {
	g.cutConnections()
	g.Agent.Stop()
	if state == provision.Running {
		g.Restart()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.state = state
}

func (g *localGuest) fallSilent() {
	g.silent.Store(true)
	g.cutConnections()
}

func (g *localGuest) DialAgent(ctx context.Context) (net.Conn, error) {
	for ctx.Err() == nil {
		if conn, err := g.dial(ctx); err == nil {
			return conn, nil
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil, ctx.Err()
}

func (g *localGuest) dial(ctx context.Context) (net.Conn, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.silent.Load() {
		return nil, os.ErrDeadlineExceeded
	}
	conn, err := g.Dial(ctx)
	if err == nil {
		g.conns = append(g.conns, conn)
	}
	return conn, err
}

func (g *localGuest) cutConnections() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, conn := range g.conns {
		conn.Close()
	}
}

func replace(to, from string) error {
	if err := os.RemoveAll(to); err != nil {
		return err
	}
	return exec.Command("cp", "-a", from, to).Run()
}

func (g *localGuest) Checkpoint(_ context.Context, mark provision.CheckpointSpec) error {
	if g.saveErr != nil {
		return g.saveErr
	}
	return replace(filepath.Join(g.saved, mark.Key), g.Home)
}

func (g *localGuest) HasCheckpoint(key string) bool {
	_, err := os.Stat(filepath.Join(g.saved, key))
	return err == nil
}

func (g *localGuest) Restore(_ context.Context, key string) error {
	defer g.silent.Store(false)
	if g.keepsMemory {
		g.cutConnections()
		return g.afterRestore()
	}
	g.become(provision.Dead)
	defer g.become(provision.Running)
	return replace(g.Home, filepath.Join(g.saved, key))
}

func (g *localGuest) Stop(context.Context) error {
	g.become(provision.Stopped)
	return nil
}

func (g *localGuest) Resume(context.Context) (bool, error) {
	if g.hostErr != nil {
		return false, g.hostErr
	}
	g.become(provision.Running)
	return true, nil
}

func (g *localGuest) Teardown() error {
	if g.teardownErr != nil {
		return g.teardownErr
	}
	g.become(provision.Dead)
	// As a real guest's, the folder goes at once, so that a command that waits for its lock adds no file to it.
	gone := g.dir + "-gone"
	if err := os.Rename(g.dir, gone); err != nil {
		return err
	}
	return os.RemoveAll(gone)
}

// awaitLines waits until the agent has recorded that many.
func (g *localGuest) awaitLines(t *testing.T, count int) {
	client := shell.New(g.Dial)
	defer client.Close()
	shelltest.Eventually(t, "the agent has the lines", func() bool {
		lines, first, err := client.Lines(t.Context(), wire.Cursor{}, false)
		return err == nil && int(first.Line)+len(lines) >= count
	})
}
