//go:build linux

// Package provision looks after a guest's life: its libvirtd, its disks, the install of
// Kubernetes, saved clusters and checkpoints, and teardown. It never sees a lab.
package provision

import (
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/crypto/ssh"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/progress"
	"example.com/lab/internal/userdir"
)

// What the one node of the solo topology is to itself.
const (
	Address  = "10.10.10.180"
	User     = "zain"
	HostName = "solo"
)

// A Host is this machine, as a place for one user's guests.
type Host struct {
	Images *guestimages.Cache
	Log    *progress.Log
	// dir holds keys, guests, saved clusters and checkpoints, for its owner alone.
	dir string
	// emulating is said once, however many guests a command starts.
	emulating *sync.Once
	// keepingAll is said once, however often collection is put off.
	keepingAll *sync.Once
	// slept is how long the host has been suspended since Open.
	slept func() time.Duration
}

// Open finds the user's folders. It creates nothing.
func Open(log *progress.Log) (*Host, error) {
	if runtime.GOARCH != "amd64" {
		return nil, fmt.Errorf("guests need an x86-64 Linux host, and this one is %s", runtime.GOARCH)
	}
	state, err1 := userdir.State()
	cache, err2 := userdir.Cache()
	if err := cmp.Or(err1, err2); err != nil {
		return nil, err
	}
	opened := time.Now()
	return &Host{
		Images: &guestimages.Cache{Dir: cache, Log: log}, Log: log, dir: state, emulating: new(sync.Once),
		slept: func() time.Duration { return sleptSince(opened) }, keepingAll: new(sync.Once),
	}, nil
}

// For returns the same host with progress lines that start with name.
func (h *Host) For(name string) *Host {
	named := *h
	named.Log = h.Log.For(name)
	return &named
}

// Dir returns the folder in which the user's guests are kept.
func (h *Host) Dir() string { return h.dir }

func (h *Host) path(elements ...string) string {
	return filepath.Join(append([]string{h.dir}, elements...)...)
}

func (h *Host) makeDirs() error {
	for _, dir := range []string{"guests", "locks", "snapshots", "store", "qemu"} {
		if err := os.MkdirAll(h.path(dir), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// runRoot holds the sockets and process ids of guests. It is apart from the state folder
// because a socket's path may only be 108 bytes long, and so that guests can be found and
// ended when that folder has been deleted.
func (h *Host) runRoot() string {
	return filepath.Join(cmp.Or(os.Getenv("LAB_RUN_DIR"), "/tmp"), fmt.Sprintf("lab-%d-%s", os.Geteuid(), short(h.dir)))
}

func (h *Host) runDir(name string) string { return filepath.Join(h.runRoot(), short(name)) }

// checkRunRoot refuses a folder in a shared place that someone else could have prepared.
func (h *Host) checkRunRoot() error {
	info, err := os.Lstat(h.runRoot())
	if err != nil {
		return err
	}
	if !info.IsDir() || info.Mode().Perm() != 0o700 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return fault.WithHint(fmt.Errorf("%s is not a private folder of yours", h.runRoot()),
			"remove it, or set LAB_RUN_DIR to another short path")
	}
	return nil
}

func short(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:5])
}

func (h *Host) keyFile() string { return h.path("id_ed25519") }

// key returns the user's SSH key for all guests, making it on first need.
func (h *Host) key() (ssh.Signer, error) {
	var data []byte
	err := h.locked(func() (err error) {
		if data, err = os.ReadFile(h.keyFile()); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		_, private, err := ed25519.GenerateKey(nil)
		if err != nil {
			return err
		}
		block, err := ssh.MarshalPrivateKey(private, "lab")
		if err != nil {
			return err
		}
		data = pem.EncodeToMemory(block)
		return renameio.WriteFile(h.keyFile(), data, 0o600, renameio.WithTempDir(h.dir))
	})
	if err != nil {
		return nil, err
	}
	key, err := ssh.ParsePrivateKey(data)
	if err != nil {
		return nil, fault.WithHint(fmt.Errorf("%s: %w", h.keyFile(), err), "run `lab teardown --all` and delete that file")
	}
	return key, nil
}
