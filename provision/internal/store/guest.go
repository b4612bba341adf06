//go:build linux

package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/filelock"
	"example.com/lab/internal/jsonfile"
)

const (
	recordFile = "guest.json"
	// A guest's folder comes and goes by a rename from or to this one, so that it is never seen
	// without its record. The store's lock guards it.
	transitDir = ".transit"
)

var (
	// ErrTornDown is wrapped by the error for a guest that has no folder, or whose name is another's now.
	ErrTornDown = errors.New("has been torn down")
	// ErrBusy is wrapped by the error for a guest that another command has locked.
	ErrBusy = errors.New("in use by another lab command")
)

// A Guest is one process's handle on a guest's folder, record and lock.
type Guest struct {
	Name  string
	Store Store
	held  atomic.Pointer[flock.Flock] // set while this handle has the lock

	// reading is held from a read of the record until the handle has it, so that no older one comes after.
	reading sync.Mutex

	mu  sync.Mutex
	rec Record
}

// Guest returns a handle that has read nothing yet.
func (s Store) Guest(name string) *Guest { return &Guest{Name: name, Store: s} }

// Path names something in the guest's folder.
func (g *Guest) Path(file ...string) string {
	return g.Store.Path("guests", g.Name, filepath.Join(file...))
}

// Exists reports whether any guest has this one's name.
func (g *Guest) Exists() bool {
	_, err := os.Lstat(g.Path())
	return !errors.Is(err, fs.ErrNotExist)
}

// Record returns it as it was last read or written.
func (g *Guest) Record() Record {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.rec
}

func (g *Guest) remember(rec Record) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.rec = rec
}

// Create makes the guest's folder, with its first record.
func (g *Guest) Create(rec Record) error {
	g.remember(rec)
	return g.Store.Locked(func() error {
		transit := g.Store.Path("guests", transitDir)
		if err := os.RemoveAll(transit); err != nil {
			return err
		}
		if err := os.Mkdir(transit, 0o700); err != nil {
			return err
		}
		if err := jsonfile.Write(filepath.Join(transit, recordFile), rec); err != nil {
			return err
		}
		return os.Rename(transit, g.Path())
	})
}

// Delete removes the guest's folder, if it has one, its own snapshots and the files that only those named.
func (g *Guest) Delete() error {
	return g.Store.Locked(func() error {
		if err := g.Store.removeSnapshots(g.Owns); err != nil {
			return err
		}
		transit := g.Store.Path("guests", transitDir)
		if err := os.RemoveAll(transit); err != nil {
			return err
		}
		if err := os.Rename(g.Path(), transit); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.RemoveAll(transit); err != nil {
			return err
		}
		_, err := g.Store.collect()
		return err
	})
}

// Owns reports whether a snapshot is to go when the guest does.
func (g *Guest) Owns(snap *Snapshot) bool { return snap.Owner == g.Name }

// Reload takes in what other processes have changed. A later guest of the same name is another guest.
func (g *Guest) Reload() error {
	g.reading.Lock()
	defer g.reading.Unlock()
	return g.reload()
}

func (g *Guest) reload() error {
	tornDown := fmt.Errorf("the guest %s %w", g.Name, ErrTornDown)
	if !g.Exists() {
		return tornDown
	}
	rec, err := readRecord[Record](g.Path(recordFile))
	known := g.Record()
	switch {
	case err != nil && !g.Exists():
		return tornDown
	case err != nil:
		err = fmt.Errorf("the record of the guest %s cannot be read: %w", g.Name, err)
		if known.Name == "" {
			g.remember(Record{Info: Info{Name: g.Name, State: Unreadable, Problem: err.Error()}})
		}
		return fault.WithHint(err, "its disk is kept: upgrade lab or repair that file, "+
			"or give the guest up with `lab teardown --force --name %s`", g.Name)
	case !known.Created.IsZero() && !known.Created.Equal(rec.Created):
		return tornDown
	}
	g.remember(rec)
	return nil
}

// Update changes the record as it is on disk, under the store's lock.
func (g *Guest) Update(change func(*Record) error) error {
	return g.Store.Locked(func() error {
		g.reading.Lock()
		defer g.reading.Unlock()
		if err := g.reload(); err != nil {
			return err
		}
		rec := g.Record()
		if err := change(&rec); err != nil {
			return err
		}
		if err := jsonfile.Write(g.Path(recordFile), rec); err != nil {
			return err
		}
		g.remember(rec)
		return nil
	})
}

// Set is Update for a change that cannot fail.
func (g *Guest) Set(change func(*Record)) error {
	return g.Update(func(rec *Record) error {
		change(rec)
		return nil
	})
}

// Pin reads a snapshot, and keeps its files for the guest whatever becomes of the snapshot.
func (g *Guest) Pin(key string) (snap *Snapshot, err error) {
	err = g.Update(func(rec *Record) error {
		snap, err = g.Store.Snapshot(key)
		if err == nil {
			rec.Pinned = snap.Files()
		}
		return err
	})
	return snap, err
}

func (g *Guest) lockName() string { return "guest-" + g.Name }

// Lock keeps other commands from changing the guest's life until unlock is called. It may be nested.
func (g *Guest) Lock() (unlock func(), err error) {
	if g.Held() {
		return func() {}, nil
	}
	if err := g.Store.MakeDirs(); err != nil {
		return nil, err
	}
	// A few tries, since Busy holds the lock for an instant.
	for range 5 {
		lock, err := filelock.Try(g.Store.LockFile(g.lockName()).Path())
		if err != nil {
			return nil, err
		}
		if lock != nil {
			g.held.Store(lock)
			return g.Unlock, nil
		}
		time.Sleep(5 * time.Millisecond)
	}
	return nil, fault.WithHint(fmt.Errorf("the guest %s is %w", g.Name, ErrBusy),
		"wait for it, or pick another guest with --name")
}

// Unlock lets go of the lock, if this handle has it.
func (g *Guest) Unlock() {
	lock := g.held.Swap(nil)
	if lock != nil {
		lock.Close()
	}
}

// Held reports whether this handle has the lock.
func (g *Guest) Held() bool { return g.held.Load() != nil }

// Busy reports whether another handle has the lock.
func (g *Guest) Busy() bool {
	if g.Held() {
		return false
	}
	lock := g.Store.LockFile(g.lockName())
	defer lock.Close()
	got, err := lock.TryRLock()
	return err == nil && !got
}
