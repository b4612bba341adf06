//go:build linux

package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
)

// A Snapshot is a guest's memory and disk at one instant. Its files never change.
type Snapshot struct {
	Format jsonfile.Format1 `json:"format"`
	// Key names it among all of the user's, and starts with its kind's prefix. A new one replaces the old.
	Key string `json:"key"`
	// Data is its maker's to use.
	Data []byte `json:"data,omitempty"`
	NodeState
	Memory     string              `json:"memory"`
	Checksums  map[string]Checksum `json:"seals"`
	Kubernetes string              `json:"kubernetes"`
	Cluster    string              `json:"cluster"`
	Variant    Variant             `json:"variant"`
	Connect    string              `json:"connect,omitempty"`
	Installed  time.Time           `json:"installed"` // when its cluster was
	Saved      time.Time           `json:"saved"`
	Requires   Requirements        `json:"needs"`
	// Owner is the guest whose teardown deletes it, if any.
	Owner string `json:"owner,omitempty"`
}

// A Kind is what a snapshot is for.
type Kind string

// The kinds of snapshot.
const (
	SavedCluster Kind = "cluster"
	StoppedGuest Kind = "stopped guest"
	Checkpoint   Kind = "checkpoint"
)

// The keys of saved clusters and of stopped guests start with these. A checkpoint's starts with neither.
const (
	ClusterPrefix = "cluster "
	StoppedPrefix = "stopped "
)

// Kind goes by the key.
func (snap *Snapshot) Kind() Kind {
	switch {
	case strings.HasPrefix(snap.Key, ClusterPrefix):
		return SavedCluster
	case strings.HasPrefix(snap.Key, StoppedPrefix):
		return StoppedGuest
	}
	return Checkpoint
}

// Files are its memory and its layers.
func (snap *Snapshot) Files() []string { return append([]string{snap.Memory}, snap.Layers...) }

// ErrNoSnapshot is wrapped by the error for one that was never made, or has been dropped.
var ErrNoSnapshot = errors.New("no such checkpoint")

func (s Store) snapshotFile(key string) string {
	sum := sha256.Sum256([]byte(key))
	return s.Path("snapshots", hex.EncodeToString(sum[:16])+".json")
}

// Snapshot reads the record of one.
func (s Store) Snapshot(key string) (*Snapshot, error) {
	snap, err := readRecord[Snapshot](s.snapshotFile(key))
	if errors.Is(err, fs.ErrNotExist) {
		return &snap, ErrNoSnapshot
	}
	return &snap, fault.WithHint(err, "upgrade lab or repair that file; deleting it gives up what it saved")
}

// Snapshots returns all that can be read, the oldest first.
func (s Store) Snapshots() []Snapshot {
	all, _ := records[Snapshot](s, "snapshots", "")
	slices.SortFunc(all, func(a, b Snapshot) int { return a.Saved.Compare(b.Saved) })
	return all
}

// Commit puts on record a snapshot whose files are whole, with their checksums.
func (s Store) Commit(snap Snapshot) (err error) {
	snap.Saved = time.Now().UTC()
	snap.Checksums = map[string]Checksum{}
	for _, file := range snap.Files() {
		snap.Checksums[file], err = s.checksum(file)
		if err != nil {
			return err
		}
	}
	return s.Locked(func() error { return jsonfile.Write(s.snapshotFile(snap.Key), snap) })
}

// Verify checks every file of a snapshot against its checksum.
func (s Store) Verify(snap *Snapshot) error {
	for file, want := range snap.Checksums {
		kind := strings.TrimPrefix(filepath.Ext(file), ".")
		got, err := s.checksum(file)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return Unusable(Damaged, fmt.Errorf("its %s file is gone", kind))
		case err != nil:
			return err
		case got != want:
			return Unusable(Damaged, fmt.Errorf("its %s file has changed since it was saved", kind))
		}
	}
	return nil
}

// DropSnapshots deletes those that drop picks. Files that a guest uses outlast them.
func (s Store) DropSnapshots(drop func(*Snapshot) bool) (freed int64, err error) {
	err = s.Locked(func() error {
		if err := s.removeSnapshots(drop); err != nil {
			return err
		}
		freed, err = s.collect()
		return err
	})
	return freed, err
}

// DropSnapshot deletes one, if it is there.
func (s Store) DropSnapshot(key string) error {
	_, err := s.DropSnapshots(func(snap *Snapshot) bool { return snap.Key == key })
	return err
}

// removeSnapshots deletes the records of those that drop picks. The caller holds the store's lock.
func (s Store) removeSnapshots(drop func(*Snapshot) bool) error {
	for _, snap := range s.Snapshots() {
		if !drop(&snap) {
			continue
		}
		if err := Remove(s.snapshotFile(snap.Key)); err != nil {
			return err
		}
	}
	return nil
}
