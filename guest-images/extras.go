//go:build linux

package guestimages

import (
	"maps"
	"path/filepath"
	"slices"

	"example.com/lab/guest-images/bundle"
	"example.com/lab/guest-images/internal/parts"
)

// extraParts are built on first need. Once they are, their files travel in bundles, where
// they have names that bundle.IsExtra accepts, and companion finds them.
func (c *Cache) extraParts() []*parts.Part {
	all := c.addonParts()
	for _, s := range standIns() {
		if s.needsBuild() {
			all = append(all, c.standInPart(s))
		}
	}
	return all
}

// extras returns the paths of those files that are at hand for an image, in the order of their names.
func (c *Cache) extras(image *Image) []string {
	var dirs []string
	for _, p := range c.extraParts() {
		c.dir.Claim(p.ID())
		dirs = append(dirs, c.path(p))
	}
	paths := map[string]string{}
	for _, dir := range append(dirs, image.Dir) { // what came with the image counts, as in companion
		if !parts.Intact(dir) {
			continue
		}
		sizes, _ := parts.ReadSizes(dir) // Intact has just read them
		for name := range sizes {
			if bundle.IsExtra(name) {
				paths[name] = filepath.Join(dir, name)
			}
		}
	}
	var sorted []string
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		sorted = append(sorted, paths[name])
	}
	return sorted
}
