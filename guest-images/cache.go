// Package guestimages builds and caches guest images from the recipes that are embedded here: pinned Go modules,
// Debian packages, scripts and configuration files. In this package an image is a guest image: the kernel, initrd and
// disk that a guest boots. What pods run is always called a container image.
package guestimages

import (
	"example.com/lab/guest-images/internal/cachedir"
	"example.com/lab/guest-images/internal/parts"
	"example.com/lab/guest-images/oci"
	"example.com/lab/guest-images/releases"
	"example.com/lab/internal/progress"
)

// Plain stands in place of a Kubernetes version for a small image with Debian alone.
const Plain = "none"

// A Cache is a folder of images, and of all that they are made from. What it hands out is
// safe from Prune, in any process, until this one ends.
type Cache struct {
	Dir        string
	Releases   releases.Catalog // the Kubernetes versions that it has images for, or can build them for
	Containers oci.Store        // the container images that the user has pulled or loaded

	dir   *cachedir.Dir
	parts parts.Store
}

// NewCache returns the cache in a folder, which need not exist yet. With no folder,
// it knows the pinned releases and the stand-ins, and must not be asked to store anything.
func NewCache(path string, log *progress.Log) *Cache {
	dir := &cachedir.Dir{Path: path, Log: log}
	return &Cache{
		Dir:        path,
		Releases:   releases.Catalog{Dir: dir, Pins: pinnedReleases()},
		Containers: oci.Store{Dir: dir},
		dir:        dir,
		parts:      parts.Store{Dir: dir},
	}
}
