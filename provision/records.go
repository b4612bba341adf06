//go:build linux

package provision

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

// A storedRecord is a guest's or a snapshot's.
type storedRecord interface {
	// complete is false for JSON that parses, but is not such a record.
	complete() bool
}

func (rec record) complete() bool { return rec.Name != "" && rec.State != "" }

func (s snapshot) complete() bool { return s.Key != "" && s.Memory != "" }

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
func (h *Host) entries(dir string) ([]string, error) {
	all, err := os.ReadDir(h.path(dir))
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

// records reads the record of each entry of a folder: the entry itself, or file within it.
// It returns those that it could read, and an error for the others.
func records[T storedRecord](h *Host, dir, file string) ([]T, error) {
	names, failures := h.entries(dir)
	var all []T
	for _, name := range names {
		found, err := readRecord[T](h.path(dir, name, file))
		if err == nil {
			all = append(all, found)
		}
		failures = errors.Join(failures, err)
	}
	return all, failures
}

// references are what the records name.
type references struct {
	files     []string // of the store
	imageDirs []string
}

// references fails unless every record can be read. The caller holds the store's lock.
func (h *Host) references() (references, error) {
	guests, guestsErr := records[record](h, "guests", recordFile)
	snapshots, snapshotsErr := records[snapshot](h, "snapshots", "")
	var all references
	for _, g := range guests {
		all.files = append(all.files, g.files()...)
		all.imageDirs = append(all.imageDirs, g.Machine.ImageDir)
	}
	for _, s := range snapshots {
		all.files = append(all.files, s.files()...)
		all.imageDirs = append(all.imageDirs, s.Machine.ImageDir)
	}
	return all, errors.Join(guestsErr, snapshotsErr)
}

// checkRecords fails unless every record can be read.
func (h *Host) checkRecords() error {
	return h.locked(func() error {
		_, err := h.references()
		return err
	})
}

// A guest's folder comes and goes by a rename from or to this one, so that it is never seen
// without its record. The store's lock guards it.
const transitDir = ".transit"

// writeFirstRecord makes the guest's folder.
func (g *Guest) writeFirstRecord(rec record) error {
	g.remember(rec)
	return g.host.locked(func() error {
		transit := g.host.path("guests", transitDir)
		if err := os.RemoveAll(transit); err != nil {
			return err
		}
		if err := os.Mkdir(transit, 0o700); err != nil {
			return err
		}
		if err := jsonfile.Write(g.host.path("guests", transitDir, recordFile), rec); err != nil {
			return err
		}
		return os.Rename(transit, g.path())
	})
}

// removeFolder deletes the guest's folder, if it has one. The caller holds the store's lock.
func (g *Guest) removeFolder() error {
	transit := g.host.path("guests", transitDir)
	if err := os.RemoveAll(transit); err != nil {
		return err
	}
	if err := os.Rename(g.path(), transit); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(transit)
}
