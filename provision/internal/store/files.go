//go:build linux

package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// Disk layers and memory images are files in one folder, each under a random name. A file is
// named in a guest's or a snapshot's record before it is made, and is deleted once no record
// names it. Records change, and files are collected, under the store's lock.

// NewFile picks a name, with kind for its extension.
func NewFile(kind string) string { return strings.ToLower(rand.Text()) + "." + kind }

// File returns where the file of that name is.
func (s Store) File(name string) string { return s.Path("store", name) }

// SizeOf adds up those of the files that are there.
func (s Store) SizeOf(files ...string) (size int64) {
	for _, file := range files {
		if info, err := os.Stat(s.File(file)); err == nil {
			size += info.Size()
		}
	}
	return size
}

// Collect deletes the files that nothing refers to. While any record cannot be read, it deletes none.
func (s Store) Collect() error {
	return s.Locked(func() error {
		_, err := s.collect()
		return err
	})
}

// collect is Collect for a caller that holds the store's lock.
func (s Store) collect() (freed int64, err error) {
	used, err := s.references()
	if err != nil {
		s.keepingAll.Do(func() { s.Log.Notef("No disk space is freed while a record cannot be read: %v", err) })
		return 0, nil
	}
	entries, _ := os.ReadDir(s.Path("store")) // no folder, no files
	for _, entry := range entries {
		if !slices.Contains(used.Files, entry.Name()) {
			freed += s.SizeOf(entry.Name())
			err = errors.Join(err, Remove(s.File(entry.Name())))
		}
	}
	return freed, err
}

// Remove deletes what is at path, if anything is.
func Remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// A Checksum is what a file of a snapshot was when it was saved.
type Checksum struct {
	Size int64  `json:"size"`
	CRC  uint32 `json:"crc32c"`
}

func (s Store) checksum(file string) (Checksum, error) {
	f, err := os.Open(s.File(file))
	if err != nil {
		return Checksum{}, err
	}
	defer f.Close()
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	size, err := io.CopyBuffer(sum, struct{ io.Reader }{f}, make([]byte, 256<<10))
	return Checksum{size, sum.Sum32()}, err
}

// Flush makes files survive a crash of the host.
func (s Store) Flush(files []string) error {
	for _, file := range files {
		f, err := os.Open(s.File(file))
		if err != nil {
			return err
		}
		err = f.Sync()
		f.Close()
		if err != nil {
			return fmt.Errorf("flush %s: %w", file, err)
		}
	}
	return nil
}
