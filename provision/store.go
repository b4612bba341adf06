//go:build linux

package provision

import (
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

	"github.com/gofrs/flock"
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

func newFile(kind string) string { return strings.ToLower(rand.Text()) + "." + kind }

func (h *Host) stored(file string) string { return h.path("store", file) }

// collect deletes the files of the store that nothing refers to, and returns their size. While
// any record cannot be read, it deletes none. The caller holds the lock.
func (h *Host) collect() (freed int64, err error) {
	used, err := h.references()
	if err != nil {
		h.keepingAll.Do(func() {
			h.Log.Notef("No disk space is freed while a record cannot be read: %v", err)
		})
		return 0, nil
	}
	entries, _ := os.ReadDir(h.path("store")) // no folder, no files
	for _, entry := range entries {
		if slices.Contains(used.files, entry.Name()) {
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
		kind := strings.TrimPrefix(filepath.Ext(file), ".")
		got, err := sealOf(h.stored(file))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return unusableError{fmt.Errorf("its %s file is gone", kind), damaged}
		case err != nil:
			return err
		case got != want:
			return unusableError{fmt.Errorf("its %s file has changed since it was saved", kind), damaged}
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
