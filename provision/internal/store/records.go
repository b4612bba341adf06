//go:build linux

package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"example.com/lab/internal/jsonfile"
)

// An unreadableError is about a record that is there, and cannot be read. It may stand for a
// learner's work, so nothing that it could name is deleted.
type unreadableError struct{ error }

func (e unreadableError) Unwrap() error { return e.error }

// IsUnreadable reports whether err is about such a record.
func IsUnreadable(err error) bool { return errors.As(err, new(unreadableError)) }

// A storedRecord is a guest's or a snapshot's.
type storedRecord interface {
	// complete is false for JSON that parses, but is not such a record.
	complete() bool
}

func (rec Record) complete() bool { return rec.Name != "" && rec.State != "" }

func (snap Snapshot) complete() bool { return snap.Key != "" && snap.Memory != "" }

// readRecord's error is an unreadableError, which wraps fs.ErrNotExist if there is no such file.
func readRecord[T storedRecord](path string) (T, error) {
	found, err := jsonfile.Read[T](path)
	if err == nil && !found.complete() {
		err = fmt.Errorf("%s: it is not one of lab's records", path)
	}
	if err != nil {
		return found, unreadableError{err}
	}
	return found, nil
}

// entries lists one of the state's folders, without the records that are being made or deleted.
func (s Store) entries(dir string) ([]string, error) {
	all, err := os.ReadDir(s.Path(dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unreadableError{err}
	}
	var names []string
	for _, entry := range all {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

// GuestNames lists the guests that have a folder, whatever is in it.
func (s Store) GuestNames() ([]string, error) { return s.entries("guests") }

// records reads the record of each entry of a folder: the entry itself, or file within it.
// It returns those that it could read, and an error for the others.
func records[T storedRecord](s Store, dir, file string) ([]T, error) {
	names, failures := s.entries(dir)
	var all []T
	for _, name := range names {
		found, err := readRecord[T](s.Path(dir, name, file))
		if err == nil {
			all = append(all, found)
		}
		failures = errors.Join(failures, err)
	}
	return all, failures
}

// References are what the records name.
type References struct {
	Files     []string
	ImageDirs []string
}

// References fails unless every record can be read.
func (s Store) References() (all References, err error) {
	err = s.Locked(func() error {
		all, err = s.references()
		return err
	})
	return all, err
}

// references is References for a caller that holds the store's lock.
func (s Store) references() (References, error) {
	guests, guestsErr := records[Record](s, "guests", recordFile)
	snapshots, snapshotsErr := records[Snapshot](s, "snapshots", "")
	var all References
	for _, rec := range guests {
		all.Files = append(all.Files, rec.Files()...)
		all.ImageDirs = append(all.ImageDirs, rec.Machine.ImageDir)
	}
	for _, snap := range snapshots {
		all.Files = append(all.Files, snap.Files()...)
		all.ImageDirs = append(all.ImageDirs, snap.Machine.ImageDir)
	}
	return all, errors.Join(guestsErr, snapshotsErr)
}
