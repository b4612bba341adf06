//go:build linux

package guestimages

import (
	"maps"
	"slices"
	"time"

	"example.com/lab/guest-images/internal/cachedir"
	"example.com/lab/guest-images/internal/parts"
	"example.com/lab/guest-images/internal/transfer"
	"example.com/lab/guest-images/releases"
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

// List describes the image of each known version, and then the cache's other images.
func (c *Cache) List() ([]Listing, error) {
	all, err := c.releasesAndPlain()
	if err != nil {
		return nil, err
	}
	var list []Listing
	others := c.parts.IDs()
	for _, r := range all {
		p := c.imagePart(r)
		others = slices.DeleteFunc(others, func(id string) bool { return id == p.ID() })
		l := Listing{Kubernetes: r.Number, State: "not built"}
		if image, err := Open(c.path(p)); err == nil {
			l = image.listing("ready")
		} else if r.Number == Plain {
			continue
		}
		switch {
		case r.Number == Plain:
			l.Source = "Debian alone"
		case r.Pinned():
			l.Source = "pinned source"
		case r.Bundle != "":
			l.Source = "a bundle"
		default:
			l.Source = "binaries from " + transfer.Shown(r.Source)
		}
		list = append(list, l)
	}
	for _, id := range others {
		if image, err := Open(c.parts.Path(id)); err == nil {
			list = append(list, image.listing("outdated"))
		}
	}
	return list, nil
}

func (i *Image) listing(state string) Listing {
	size := cachedir.SizeOf(i.Dir)
	return Listing{Kubernetes: i.Kubernetes, State: state, Digest: i.Digest, Built: i.Built, Size: size}
}

// A StandInListing describes a stand-in.
type StandInListing struct {
	Name         string   `json:"name"`
	Repositories []string `json:"repositories"` // the upstream ones that it stands in for
	// State is "in every guest", "built" or "not built".
	State string `json:"state"`
}

// ListStandIns describes them all. One counts as built if it came in a bundle.
func (c *Cache) ListStandIns() (list []StandInListing) {
	var built []*standIn
	for _, id := range c.parts.IDs() {
		if image, err := Open(c.parts.Path(id)); err == nil {
			built = append(built, c.builtStandIns(image)...)
		}
	}
	for _, s := range standIns() {
		l := StandInListing{Name: s.Name, Repositories: slices.Sorted(maps.Keys(s.Tags)), State: "not built"}
		switch {
		case !s.needsBuild():
			l.State = "in every guest"
		case slices.Contains(built, s) || parts.Intact(c.path(c.standInPart(s))):
			l.State = "built"
		}
		list = append(list, l)
	}
	return list
}

// releasesAndPlain lists all that the cache can have an image of.
func (c *Cache) releasesAndPlain() ([]releases.Release, error) {
	all, err := c.Releases.List()
	return append(all, releases.Release{Number: Plain}), err
}

// Size returns that of all the cache's files.
func (c *Cache) Size() int64 { return cachedir.SizeOf(c.Dir) }
