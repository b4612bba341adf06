//go:build linux

// Package virt runs guests' virtual machines: domains, daemons, disk layers and accelerators, under
// a libvirt daemon of the guest's own or an existing one. It knows nothing of what runs in them.
package virt

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"example.com/lab/internal/fault"
	"example.com/lab/provision/internal/store"
)

// A Host is this machine's QEMU and libvirt, for one user.
type Host struct {
	Store    store.Store
	CacheDir string // where the images are
	// emulating is said once, however many guests a command starts.
	emulating *sync.Once
}

// NewHost creates nothing.
func NewHost(s store.Store, cacheDir string) Host { return Host{s, cacheDir, new(sync.Once)} }

// RunRoot holds the sockets and process ids of guests. It is apart from the state folder
// because a socket's path may only be 108 bytes long, and so that guests can be found and
// ended when that folder has been deleted.
func (h Host) RunRoot() string {
	name := fmt.Sprintf("lab-%d-%s", os.Geteuid(), store.ShortHash(h.Store.Dir))
	return filepath.Join(cmp.Or(os.Getenv("LAB_RUN_DIR"), "/tmp"), name)
}

// RunDir is one guest's run folder. Each process with a pid file in it ends when the guest is halted.
func (h Host) RunDir(name string) string { return filepath.Join(h.RunRoot(), store.ShortHash(name)) }

// CheckSocketPaths refuses run folders whose paths are too long.
func (h Host) CheckSocketPaths() error {
	if len(h.RunDir("")+longestSocket) > socketPathMax {
		return fault.WithHint(fmt.Errorf("%s is too long a path to hold sockets", h.RunRoot()),
			"set LAB_RUN_DIR to a shorter one")
	}
	return nil
}

// checkRunRoot refuses a folder in a shared place that someone else could have prepared.
func (h Host) checkRunRoot() error {
	info, err := os.Lstat(h.RunRoot())
	if err != nil {
		return err
	}
	if !info.IsDir() || info.Mode().Perm() != 0o700 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
		return fault.WithHint(fmt.Errorf("%s is not a private folder of yours", h.RunRoot()),
			"remove it, or set LAB_RUN_DIR to another short path")
	}
	return nil
}

// makeRunDir gives a guest a new run folder, ending whatever was left in an old one.
func (h Host) makeRunDir(name string) (daemon, error) {
	d := daemon{h.RunDir(name)}
	if err := h.CheckSocketPaths(); err != nil {
		return d, err
	}
	if err := h.stopDaemon(name); err != nil {
		return d, err
	}
	// Under the lock, since the last guest's teardown removes the root.
	return d, h.Store.Locked(func() error {
		if err := os.MkdirAll(h.RunRoot(), 0o700); err != nil {
			return err
		}
		if err := h.checkRunRoot(); err != nil {
			return err
		}
		return os.Mkdir(d.dir, 0o700)
	})
}

// inRunDir calls do unless no guest has a run folder, or someone else could have made it.
func (h Host) inRunDir(name string, do func(dir string) error) error {
	if err := h.checkRunRoot(); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return do(h.RunDir(name))
}

// removeRunRoot works only once the last guest has gone.
func (h Host) removeRunRoot() error {
	return h.Store.Locked(func() error {
		_ = os.Remove(h.RunRoot())
		return nil
	})
}

// EndStrays ends the guests that have no record, as when the state folder was deleted
// under them, and returns how many there were.
func (h Host) EndStrays() (ended int, err error) {
	err = h.inRunDir("", func(string) error {
		return h.Store.Locked(func() error {
			strays, err := h.strays()
			for _, dir := range strays {
				err = errors.Join(err, endStray(dir))
			}
			ended = len(strays)
			_ = os.Remove(h.RunRoot()) // works only if no guest is left
			return err
		})
	})
	return ended, err
}

// strays lists the run folders that are neither a guest's nor a running probe's.
func (h Host) strays() ([]string, error) {
	names, err := h.Store.GuestNames()
	if err != nil {
		return nil, err
	}
	probing := h.Store.LockFile(probeLock)
	defer probing.Close()
	free, _ := probing.TryLock() // if unsure, leave it
	if !free {
		names = append(names, probeName)
	}
	entries, err := os.ReadDir(h.RunRoot())
	var strays []string
	for _, entry := range entries {
		dir := filepath.Join(h.RunRoot(), entry.Name())
		if !slices.ContainsFunc(names, func(name string) bool { return h.RunDir(name) == dir }) {
			strays = append(strays, dir)
		}
	}
	return strays, err
}
