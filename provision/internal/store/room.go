//go:build linux

package store

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/text"
)

// What a guest and one save of it take of the disk in practice. Both are sparse.
const (
	GuestRoom = 1 << 30
	SaveRoom  = 2 << 30
)

// checkpointBudget bounds the memory images of one guest's checkpoints, and those of all
// ownerless ones together. The oldest go first.
const checkpointBudget = 16 << 30

// CheckDisk fails unless the state folder's disk has that much room.
func (s Store) CheckDisk(need int64) error {
	var stat unix.Statfs_t
	if err := unix.Statfs(s.Dir, &stat); err != nil {
		return fmt.Errorf("%s: %w", s.Dir, err)
	}
	free := int64(stat.Bavail) * int64(stat.Bsize) //nolint:unconvert // Bsize is narrower on some processors
	if free < need {
		err := fmt.Errorf("%s needs %s of free disk, and has %s", s.Dir, text.Size(need), text.Size(free))
		return fault.WithHint(err, "run `lab image prune`, or set LAB_STATE_DIR to a folder on a larger disk")
	}
	return nil
}

// checkpointsOf lists a guest's own checkpoints, or with "" the ownerless ones, the oldest first.
func (s Store) checkpointsOf(owner string) []Snapshot {
	return slices.DeleteFunc(s.Snapshots(), func(snap Snapshot) bool {
		return snap.Kind() != Checkpoint || snap.Owner != owner
	})
}

// MakeRoom drops old checkpoints until next fits on the disk, and if it is a checkpoint, in its
// owner's budget. Ownerless ones can be made again, and go first. A guest's own are a learner's
// work: they go only for a newer one of its own, and its newest does not go at all.
func (s Store) MakeRoom(next *Snapshot) error {
	if next.Kind() != Checkpoint {
		return s.freeDisk(SaveRoom, s.checkpointsOf(""))
	}
	own := s.checkpointsOf(next.Owner)
	used := int64(SaveRoom)
	for _, snap := range own {
		used += snap.Checksums[snap.Memory].Size
	}
	own = own[:max(len(own)-1, 0)]
	for len(own) > 0 && used > checkpointBudget {
		if err := s.DropSnapshot(own[0].Key); err != nil {
			return err
		}
		used -= own[0].Checksums[own[0].Memory].Size
		own = own[1:]
	}
	return s.freeDisk(2*SaveRoom, append(s.checkpointsOf(""), own...))
}

// freeDisk drops checkpoints, in their order, until the disk has that much room.
func (s Store) freeDisk(room int64, checkpoints []Snapshot) error {
	for _, snap := range checkpoints {
		if s.CheckDisk(room) == nil {
			break
		}
		if _, err := s.References(); err != nil { // dropping one would free nothing
			break
		}
		if err := s.DropSnapshot(snap.Key); err != nil {
			return err
		}
	}
	return nil
}
