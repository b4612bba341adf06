//go:build linux

package provision

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/progress"
	"example.com/lab/provision/internal/must"
	"example.com/lab/provision/internal/store"
)

// unreadableAttempt is what `lab stop` leaves, with a record from a later lab.
func (r *rig) unreadableAttempt(t *testing.T) {
	t.Helper()
	stored := r.store.Guest("learner")
	must.Work(t, stored.Create(store.Record{}))
	must.Work(t, os.WriteFile(stored.Path("guest.json"), []byte(`{"format": 2, "layers": ["layer"]}`), 0o600))
	must.Work(t, os.WriteFile(r.store.File("layer"), []byte("x"), 0o600))
}

func TestAnUnreadableGuestGoesOnlyByForce(t *testing.T) {
	r := newRig(t)
	r.Images = guestimages.NewCache(t.TempDir(), r.Log)
	r.unreadableAttempt(t)
	listed := r.Guests()[0]
	if info := listed.Info(); info.State != Unreadable || info.Clean() {
		t.Errorf("it is listed as %+v", info)
	}
	if err := listed.Teardown(); !store.IsUnreadable(err) {
		t.Errorf("teardown: %v", err)
	}
	if _, err := r.Up(t.Context(), plain("learner")); !errors.Is(err, ErrExists) {
		t.Errorf("a new guest of its name: %v", err)
	}
	_, err := r.EndStrays()
	must.Work(t, err)
	_, err = r.Prune(true)
	must.Contain(t, fmt.Sprint(err), "guest.json")
	if r.store.SizeOf("layer") == 0 {
		t.Error("its disk is gone")
	}
	must.Work(t, listed.Destroy())
	r.assertNothingLeft(t)
}

func TestRootIsRefusedAnotherUsersHome(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root's daemons lose privileges")
	}
	home := t.TempDir()
	must.Work(t, os.Chown(home, 1000, 1000))
	must.Work(t, os.Chmod(home, 0o750))
	t.Setenv("LAB_STATE_DIR", filepath.Join(home, ".local/state/lab"))
	host, err := Open(progress.New(io.Discard))
	must.Work(t, err)
	_, err = host.Up(t.Context(), plain("a"))
	if !errors.Is(err, os.ErrPermission) {
		t.Fatalf("got %v", err)
	}
	must.Contain(t, err.Error(), home)
	must.Contain(t, fault.Hint(err), "without sudo")
	if made, _ := os.ReadDir(home); len(made) > 0 {
		t.Errorf("root made %s there", made[0].Name())
	}
	must.Work(t, os.Chmod(home, 0o755))
	must.Work(t, host.virt.CheckDaemonsReach())
}
