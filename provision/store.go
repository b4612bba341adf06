//go:build linux

package provision

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"example.com/lab/internal/jsonfile"
	"example.com/lab/internal/program"
)

// The store is one folder of disk layers and memory images, each under a random name. A
// file is named in a guest's or a snapshot's record before it is made, and is deleted
// once no record names it. Records change, and files are collected, under one lock.

// locked runs do under the store's lock, which is only ever held briefly.
func (h *Host) locked(do func() error) error {
	if err := h.makeDirs(); err != nil {
		return err
	}
	lock := h.lock("store")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return do()
}

func (h *Host) lock(name string) *flock.Flock { return flock.New(h.path("locks", name)) }

// waitFor takes a lock that may be held for long, saying so if it has to wait.
func (h *Host) waitFor(ctx context.Context, name, waiting string) (*flock.Flock, error) {
	if err := h.makeDirs(); err != nil {
		return nil, err
	}
	lock := h.lock(name)
	if got, err := lock.TryLock(); got || err != nil {
		return lock, err
	}
	return lock, h.Log.Stage(waiting, 0, func() error {
		_, err := lock.TryLockContext(ctx, 50*time.Millisecond)
		return err
	})
}

func newFile(kind string) string { return strings.ToLower(rand.Text()) + "." + kind }

func (h *Host) stored(file string) string { return h.path("store", file) }

// makeLayer creates an empty disk layer on top of another, which is not opened: a layer that
// was made in a pool names files that are gone, or not the user's to read.
func (h *Host) makeLayer(ctx context.Context, file, below string, size uint64) error {
	if err := os.WriteFile(h.stored(file), nil, 0o600); err != nil {
		return err
	}
	return program.Run(program.Command(ctx, "qemu-img", "create", "-q", "-u", "-f", "qcow2", "-F", "qcow2", "-b", below, h.stored(file), fmt.Sprint(size)))
}

// records reads the record of each entry of a folder: the entry itself, or file within it.
func records[T any](h *Host, dir, file string) (found map[string]T, unreadable []string) {
	entries, _ := os.ReadDir(h.path(dir)) // no folder, no records
	found = map[string]T{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") { // a record in the making
			continue
		}
		if record, err := jsonfile.Read[T](h.path(dir, entry.Name(), file)); err == nil {
			found[entry.Name()] = record
		} else {
			unreadable = append(unreadable, entry.Name())
		}
	}
	return found, unreadable
}

// collect deletes the files of the store that nothing refers to, and returns their size.
// The caller holds the lock.
func (h *Host) collect() (freed int64, err error) {
	var used []string
	guests, _ := records[record](h, "guests", recordFile)
	for _, g := range guests {
		used = append(used, g.files()...)
	}
	snapshots, unreadable := records[snapshot](h, "snapshots", "")
	for _, s := range snapshots {
		used = append(used, s.files()...)
	}
	for _, name := range unreadable {
		err = errors.Join(err, os.Remove(h.path("snapshots", name)))
	}
	entries, _ := os.ReadDir(h.path("store")) // no folder, no files
	for _, entry := range entries {
		if slices.Contains(used, entry.Name()) {
			continue
		}
		if info, err := entry.Info(); err == nil {
			freed += info.Size()
		}
		err = errors.Join(err, removeFile(h.stored(entry.Name())))
	}
	return freed, err
}

func removeFile(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// A seal is what a file of a snapshot was when it was saved.
type seal struct {
	Size int64  `json:"size"`
	CRC  uint32 `json:"crc32c"`
}

func sealOf(path string) (seal, error) {
	f, err := os.Open(path)
	if err != nil {
		return seal{}, err
	}
	defer f.Close()
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	size, err := io.CopyBuffer(sum, struct{ io.Reader }{f}, make([]byte, 256<<10))
	return seal{size, sum.Sum32()}, err
}

// verify checks every file of a snapshot against its seal.
func (h *Host) verify(s *snapshot) error {
	for file, want := range s.Seals {
		if got, err := sealOf(h.stored(file)); err != nil {
			return err
		} else if got != want {
			return fmt.Errorf("its %s file has changed since it was saved", strings.TrimPrefix(filepath.Ext(file), "."))
		}
	}
	return nil
}

// flush makes files of the store survive a crash of the host.
func (h *Host) flush(files []string) error {
	for _, file := range files {
		f, err := os.Open(h.stored(file))
		if err != nil {
			return err
		}
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	return nil
}
