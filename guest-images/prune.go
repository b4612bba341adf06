//go:build linux

package guestimages

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"

	"example.com/lab/guest-images/bundle"
	"example.com/lab/guest-images/internal/parts"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
)

// current lists the parts that this program's recipes lead to, and those about which
// nothing is known because a record cannot be read.
func (c *Cache) current() []string {
	all, err := c.releasesAndPlain()
	if err != nil {
		return c.parts.IDs()
	}
	ids := slices.DeleteFunc(c.parts.IDs(), func(id string) bool { return c.checkPart(id) == nil })
	ids = append(ids, agentPart().ID())
	for _, p := range c.extraParts() {
		for _, need := range append(p.Needs, p) {
			ids = append(ids, need.ID())
		}
	}
	for _, r := range all {
		p := c.imagePart(r)
		for _, need := range append(p.Needs, p) {
			ids = append(ids, need.ID())
		}
		if image, err := Open(c.path(p)); err == nil && r.Number != Plain {
			ids = append(ids, c.inventoryPart(r, image.Build).ID())
		}
	}
	return ids
}

// checkPart returns an error if a part has a record that cannot be read.
func (c *Cache) checkPart(id string) error {
	dir := c.parts.Path(id)
	_, sizesErr := parts.ReadSizes(dir)
	_, imageErr := jsonfile.Read[Image](filepath.Join(dir, bundle.ImageFile))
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
	_, err := c.Releases.List()
	for _, id := range c.parts.IDs() {
		err = errors.Join(err, c.checkPart(id))
	}
	return err
}

// Current reports whether a new guest would get this image.
func (c *Cache) Current(image *Image) bool {
	return slices.Contains(c.current(), filepath.Base(image.Dir))
}

// Prune deletes parts of other recipes, scratch folders and the blobs of removed container images,
// unless a command is making or using them, and returns their size. inUse lists the folders
// of images that must stay; it is called once no command can start to use those at stake.
func (c *Cache) Prune(inUse func() ([]string, error)) (freed int64, err error) {
	current := c.current()
	for _, id := range c.parts.IDs() {
		if slices.Contains(current, id) {
			continue
		}
		err = errors.Join(err, c.dir.IfUnused(id, func() error {
			// A command that has just ended may have made it current, or left a guest on it.
			if slices.Contains(c.current(), id) {
				return nil
			}
			used, err := inUse()
			if err != nil || slices.ContainsFunc(used, func(dir string) bool { return filepath.Base(dir) == id }) {
				return err
			}
			return c.dir.Delete(c.parts.Path(id), &freed)
		}))
	}
	scratchErr := c.dir.PruneScratch(&freed)
	blobsErr := c.Containers.Prune(&freed)
	return freed, errors.Join(err, scratchErr, blobsErr, c.checkRecords())
}
