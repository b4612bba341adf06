// Package cachedir is the cache's folder, which many commands use at once. Each thing in it has an id, and under that
// id a lock, held while it is made or deleted; a claim, held while it is used; and a scratch folder.
package cachedir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/progress"
)

// A Dir is one command's view of the cache's folder, which need not exist yet.
type Dir struct {
	Path string // empty for a user who has no such folder; its tables are then empty
	Log  *progress.Log

	claims sync.Map // an id -> *flock.Flock
}

// Entries lists the names in one of the cache's folders.
func (d *Dir) Entries(folder string) []string {
	entries, _ := os.ReadDir(filepath.Join(d.Path, folder)) // no folder, no entries
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// SizeOf adds up the files at or under root. What cannot be read is not counted.
func SizeOf(root string) (size int64) {
	_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

// ReadTable returns the map that is stored as ID.json. It is empty if there is no such file.
func ReadTable[T any](d *Dir, id string) (map[string]T, error) {
	table := map[string]T{}
	data, err := os.ReadFile(d.tablePath(id))
	if d.Path == "" || errors.Is(err, fs.ErrNotExist) {
		return table, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &table); err != nil {
		return nil, fault.WithHint(fmt.Errorf("%s cannot be read: %w", d.tablePath(id), err),
			"use the lab that wrote it, or delete that file and import, pull or load again what it listed")
	}
	return table, nil
}

func (d *Dir) tablePath(id string) string { return filepath.Join(d.Path, id+".json") }
