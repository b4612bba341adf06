//go:build linux

package guestimages

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
)

// A Listing describes a guest image that is in the cache, or could be built.
type Listing struct {
	Kubernetes string `json:"kubernetes"`
	// State is "ready", "not built", or "outdated" for an image of other recipes.
	State  string    `json:"state"`
	Source string    `json:"source,omitempty"` // of its Kubernetes, unless it is outdated
	Digest string    `json:"digest,omitempty"`
	Built  time.Time `json:"built,omitzero"`
	Size   int64     `json:"size"`
}

func (c *Cache) entries(dir string) []string {
	entries, _ := os.ReadDir(filepath.Join(c.Dir, dir)) // no folder, no entries
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// List describes the image of each known version, and then the cache's other images.
func (c *Cache) List() ([]Listing, error) {
	all, err := c.releases()
	if err != nil {
		return nil, err
	}
	var list []Listing
	others := c.entries("parts")
	for _, r := range all {
		p := c.imagePart(r)
		others = slices.DeleteFunc(others, func(id string) bool { return id == p.id() })
		l := Listing{Kubernetes: r.Number, State: "not built"}
		if image, err := Open(c.path(p)); err == nil {
			l = image.listing("ready")
		} else if r.Number == Plain {
			continue
		}
		switch {
		case r.Number == Plain:
			l.Source = "Debian alone"
		case r.pinned():
			l.Source = "pinned source"
		case r.Bundle != "":
			l.Source = "a bundle"
		default:
			l.Source = "binaries from " + shown(r.Source)
		}
		list = append(list, l)
	}
	for _, id := range others {
		if image, err := Open(filepath.Join(c.Dir, "parts", id)); err == nil {
			list = append(list, image.listing("outdated"))
		}
	}
	return list, nil
}

func (i *Image) listing(state string) Listing {
	return Listing{Kubernetes: i.Kubernetes, State: state, Digest: i.Digest, Built: i.Built, Size: sizeOf(i.Dir)}
}

func (c *Cache) releases() ([]release, error) {
	all, err := releases(c.Dir)
	return append(all, release{Number: Plain}), err
}

// Size returns that of all the cache's files.
func (c *Cache) Size() int64 { return sizeOf(c.Dir) }

func sizeOf(root string) (size int64) {
	_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error { // what cannot be read is not counted
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}

// current lists the parts that this program's recipes lead to, and those about which
// nothing is known because a record cannot be read.
func (c *Cache) current() []string {
	all, err := c.releases()
	if err != nil {
		return c.entries("parts")
	}
	ids := slices.DeleteFunc(c.entries("parts"), func(id string) bool { return c.checkPart(id) == nil })
	ids = append(ids, agentPart().id())
	for _, r := range all {
		p := c.imagePart(r)
		for _, need := range append(p.needs, p) {
			ids = append(ids, need.id())
		}
		if image, err := Open(c.path(p)); err == nil && r.Number != Plain {
			ids = append(ids, c.inventoryPart(r, image.Build).id())
		}
	}
	return ids
}

// checkPart returns an error if a part has a record that cannot be read.
func (c *Cache) checkPart(id string) error {
	dir := filepath.Join(c.Dir, "parts", id)
	_, sizesErr := jsonfile.Read[map[string]int64](filepath.Join(dir, sizesFile))
	_, imageErr := jsonfile.Read[Image](filepath.Join(dir, imageFile))
	for _, err := range []error{sizesErr, imageErr} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return fault.WithHint(fmt.Errorf("%s is kept, since it cannot be read: %w", id, err),
				"use the lab that made it, or delete that folder if no guest stands on it")
		}
	}
	return nil
}

// checkRecords names each record that keeps parts from being pruned.
func (c *Cache) checkRecords() error {
	_, err := c.releases()
	for _, id := range c.entries("parts") {
		err = errors.Join(err, c.checkPart(id))
	}
	return err
}

// Current reports whether a new guest would get this image.
func (c *Cache) Current(image *Image) bool {
	return slices.Contains(c.current(), filepath.Base(image.Dir))
}

// Prune deletes parts of other recipes, scratch folders and the blobs of removed images,
// unless a command is making or using them, and returns their size. inUse lists the folders
// of images that must stay; it is called once no command can start to use those at stake.
func (c *Cache) Prune(inUse func() ([]string, error)) (freed int64, err error) {
	current := c.current()
	for _, id := range c.entries("parts") {
		if slices.Contains(current, id) {
			continue
		}
		err = errors.Join(err, c.ifUnlocked([]string{id, id + claimSuffix}, func() error {
			// A command that has just ended may have made it current, or left a guest on it.
			if slices.Contains(c.current(), id) {
				return nil
			}
			used, err := inUse()
			if err != nil || slices.ContainsFunc(used, func(dir string) bool { return filepath.Base(dir) == id }) {
				return err
			}
			return c.free(filepath.Join(c.Dir, "parts", id), &freed)
		}))
	}
	for _, id := range c.entries("scratch") {
		err = errors.Join(err, c.ifUnlocked([]string{id}, func() error { return c.free(c.scratch(id), &freed) }))
	}
	blobs, blobsErr := c.pruneBlobs()
	return freed + blobs, errors.Join(err, blobsErr, c.checkRecords())
}

func (c *Cache) pruneBlobs() (freed int64, err error) {
	if len(c.entries(pulledID)) == 0 {
		return 0, nil
	}
	err = c.ifUnlocked([]string{pulledID + claimSuffix}, func() error {
		pulled, err := readPulled(c.Dir)
		if err != nil {
			return err
		}
		used := map[string]bool{}
		for _, image := range pulled {
			for _, blob := range image.Blobs {
				used[blob.Digest.Hex] = true
			}
		}
		for _, name := range c.entries(pulledID) {
			if !used[name] {
				err = errors.Join(err, c.free(filepath.Join(c.Dir, pulledID, name), &freed))
			}
		}
		return err
	})
	return freed, err
}

// ifUnlocked runs do under the locks, or not at all if one of them is held.
func (c *Cache) ifUnlocked(locks []string, do func() error) error {
	if err := os.MkdirAll(filepath.Join(c.Dir, "locks"), 0o755); err != nil {
		return err
	}
	for _, id := range locks {
		lock := c.lockFile(id)
		defer lock.Close()
		if got, err := lock.TryLock(); !got {
			return err
		}
	}
	return do()
}

func (c *Cache) free(path string, freed *int64) error {
	size := sizeOf(path)
	err := c.remove(path)
	if err == nil {
		*freed += size
	}
	return err
}
