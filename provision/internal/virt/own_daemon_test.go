//go:build linux

package virt

import (
	"errors"
	"io"
	"os"
	"syscall"
	"testing"

	"github.com/digitalocean/go-libvirt"

	"example.com/lab/internal/progress"
	"example.com/lab/provision/internal/must"
	"example.com/lab/provision/internal/process"
	"example.com/lab/provision/internal/store"
)

func TestIdleDaemonEndsAndIsStartedAgain(t *testing.T) {
	d, err := newHost(t).prepareDaemon("idle")
	must.Work(t, err)
	lockFolder := func() error {
		folder, err := os.Open(d.dir)
		must.Work(t, err)
		defer folder.Close()
		return syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) // as systemd-tmpfiles does
	}
	for range 2 {
		var pid int
		var cleaning error
		must.Work(t, d.call(t.Context(), func(*libvirt.Libvirt) error {
			pid, cleaning = d.pid(), lockFolder()
			return nil
		}))
		if pid == 0 || !errors.Is(cleaning, syscall.EWOULDBLOCK) {
			t.Fatalf("the daemon is process %d, and locking its folder gave %v", pid, cleaning)
		}
		must.Work(t, process.AwaitEnd(t.Context(), pid))
	}
}

// newHost has a state folder of its own, and ends what is left running in it.
func newHost(t *testing.T) Host {
	t.Helper()
	h := NewHost(store.New(t.TempDir(), progress.New(io.Discard)), t.TempDir())
	t.Cleanup(func() {
		_, err := h.EndStrays()
		must.Work(t, err)
	})
	return h
}
