//go:build linux

package provision

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/progress"
	"example.com/lab/provision/internal/must"
	"example.com/lab/provision/internal/store"
)

// A rig is a host with a state folder of its own, whose guests are small: Debian alone.
// Its image comes from the user's cache, where it is built on first need.
type rig struct {
	*Host
	mu  sync.Mutex
	log bytes.Buffer
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

// said returns the progress lines since the last call.
func (r *rig) said() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.log.Reset()
	return r.log.String()
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Setenv("LAB_STATE_DIR", filepath.Join(t.TempDir(), "état, with spaces"))
	r := &rig{}
	host, err := Open(progress.New(r))
	must.Work(t, err)
	r.Host = host
	t.Cleanup(func() {
		for _, g := range r.Guests() {
			must.Work(t, g.Destroy())
		}
		_, err := r.EndStrays()
		must.Work(t, err)
	})
	return r
}

func plain(name string) Spec { return Spec{Name: name, Kubernetes: guestimages.Plain} }

func (r *rig) up(t *testing.T, name string) *Guest {
	t.Helper()
	g, err := r.Up(t.Context(), plain(name))
	must.Work(t, err)
	t.Cleanup(func() { must.Work(t, g.Destroy()) })
	return g
}

func output(t *testing.T, g *Guest, command string) string {
	t.Helper()
	out, err := g.node.Run(t.Context(), command, nil)
	must.Work(t, err)
	return strings.TrimSpace(out)
}

func expect(t *testing.T, g *Guest, command, want string) {
	t.Helper()
	if got := output(t, g, command); got != want {
		t.Errorf("%s: got %q, want %q", command, got, want)
	}
}

// assertNoProcesses fails if anything that was started for the rig's guests lives.
func (r *rig) assertNoProcesses(t *testing.T) {
	t.Helper()
	cmdlines, err := filepath.Glob("/proc/[0-9]*/cmdline")
	must.Work(t, err)
	for _, path := range cmdlines {
		if cmdline, _ := os.ReadFile(path); bytes.Contains(cmdline, []byte(r.virt.RunRoot())) {
			t.Errorf("still running: %q", cmdline)
		}
	}
}

// assertNothingLeft allows only for saved clusters.
func (r *rig) assertNothingLeft(t *testing.T) {
	t.Helper()
	r.assertNoProcesses(t)
	if _, err := os.Stat(r.virt.RunRoot()); err == nil {
		t.Errorf("%s is left", r.virt.RunRoot())
	}
	if guests := r.Guests(); len(guests) > 0 {
		t.Errorf("the guest %s is left", guests[0].stored.Name)
	}
	var saved []string
	for _, s := range r.store.Snapshots() {
		if s.Kind() != store.SavedCluster {
			t.Errorf("the snapshot %s is left", s.Key)
		}
		saved = append(saved, s.Files()...)
	}
	files, _ := os.ReadDir(r.store.Path("store"))
	for _, file := range files {
		if !slices.Contains(saved, file.Name()) {
			t.Errorf("%s is left in the store", file.Name())
		}
	}
}

// damage flips one bit in the middle of a snapshot's memory.
func (r *rig) damage(t *testing.T, key string) {
	t.Helper()
	s, err := r.store.Snapshot(key)
	must.Work(t, err)
	f, err := os.OpenFile(r.store.File(s.Memory), os.O_RDWR, 0)
	must.Work(t, err)
	defer f.Close()
	b, middle := []byte{0}, s.Checksums[s.Memory].Size/2
	_, err = f.ReadAt(b, middle)
	must.Work(t, err)
	_, err = f.WriteAt([]byte{b[0] ^ 1}, middle)
	must.Work(t, err)
}
