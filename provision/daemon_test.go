//go:build linux

package provision

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/digitalocean/go-libvirt"

	"example.com/lab/internal/fault"
)

func TestIdleDaemonEndsAndIsStartedAgain(t *testing.T) {
	r := newRig(t)
	check(t, r.makeDirs())
	d, err := r.prepareDaemon("idle")
	check(t, err)
	lockFolder := func() error {
		folder, err := os.Open(d.dir)
		check(t, err)
		defer folder.Close()
		return syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) // as systemd-tmpfiles does
	}
	for range 2 {
		var pid int
		var cleaning error
		check(t, d.call(t.Context(), func(*libvirt.Libvirt) error {
			pid, cleaning = d.pid(), lockFolder()
			return nil
		}))
		if pid == 0 || !errors.Is(cleaning, syscall.EWOULDBLOCK) {
			t.Fatalf("the daemon is process %d, and locking its folder gave %v", pid, cleaning)
		}
		check(t, awaitEnd(t.Context(), pid))
	}
}

func TestRootIsRefusedAnotherUsersHome(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root's daemons lose privileges")
	}
	r := newRig(t)
	home := t.TempDir()
	check(t, os.Chown(home, 1000, 1000))
	check(t, os.Chmod(home, 0o750))
	host := *r.Host
	host.dir = filepath.Join(home, ".local/state/lab")
	_, err := host.Up(t.Context(), plain("a"))
	if !errors.Is(err, os.ErrPermission) {
		t.Fatalf("got %v", err)
	}
	contains(t, err.Error(), home)
	contains(t, fault.Hint(err), "without sudo")
	if made, _ := os.ReadDir(home); len(made) > 0 {
		t.Errorf("root made %s there", made[0].Name())
	}
	check(t, os.Chmod(home, 0o755))
	check(t, host.checkDaemonsReach())
}
