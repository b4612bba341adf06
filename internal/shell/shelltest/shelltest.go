//go:build linux

// Package shelltest runs the real agent on the host, for tests against a real bash.
package shelltest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// binary is the agent that Main built.
var binary string

// Main builds the agent, then runs the package's tests. Call it from TestMain.
func Main(m *testing.M) int {
	dir, err := os.MkdirTemp("", "lab-agent")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "lab")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", binary,
		"example.com/lab/guest-images/agent")
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "build the agent: %v\n%s", err, out)
		return 1
	}
	return m.Run()
}

// An Agent is a running agent whose home directory is new and empty.
type Agent struct {
	Home string
	// Root stands for / where the lab's own commands look for kubeadm's files and keep theirs.
	Root string

	t      testing.TB
	socket string
	cmd    *exec.Cmd
}

// Start starts an agent, which ends with the test.
func Start(t testing.TB) *Agent {
	t.Helper()
	dir, err := os.MkdirTemp("", "lab") // t.TempDir can be too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	a := &Agent{Home: filepath.Join(dir, "home"), Root: dir, t: t, socket: filepath.Join(dir, "agent.sock")}
	t.Cleanup(func() {
		a.Stop()
		_ = os.RemoveAll(dir)
	})
	if err := os.Mkdir(a.Home, 0o700); err != nil {
		t.Fatal(err)
	}
	a.Restart()
	return a
}

// Restart puts a new agent in the place of the running one, as a reboot would.
func (a *Agent) Restart() {
	a.t.Helper()
	a.Stop()
	a.cmd = exec.Command(binary, "agent", "--socket", a.socket)
	a.cmd.Env = []string{
		"HOME=" + a.Home, "LAB_ROOT=" + a.Root, "LANG=C.UTF-8",
		"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH"),
	}
	a.cmd.Stderr = os.Stderr
	if err := a.cmd.Start(); err != nil {
		a.t.Fatal(err)
	}
	Eventually(a.t, "the agent listens", func() bool {
		conn, err := a.Dial(context.Background())
		return err == nil && conn.Close() == nil
	})
}

// Stop ends the agent and all that it started.
func (a *Agent) Stop() {
	if a.cmd != nil && a.cmd.Process != nil {
		_ = a.cmd.Process.Signal(syscall.SIGTERM)
		_ = a.cmd.Wait()
	}
	a.cmd = nil
}

// PID is the agent's process.
func (a *Agent) PID() int { return a.cmd.Process.Pid }

// Dial connects to the agent.
func (a *Agent) Dial(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "unix", a.socket)
}

// Eventually waits for a condition, and fails the test if it never comes.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
