//go:build linux

package guestimages

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"time"

	"example.com/lab/guest-images/bundle"
	"example.com/lab/guest-images/internal/parts"
	"example.com/lab/guest-images/oci"
	"example.com/lab/guest-images/releases"
	"example.com/lab/internal/jsonfile"
)

// An Image is a kernel, an initrd and a disk from which guests boot.
type Image struct {
	Format jsonfile.Format1 `json:"format"`
	Dir    string           `json:"-"`
	// Digest identifies the inputs. Two builds from the same inputs lay their disks out
	// differently, so whatever is stacked on a disk goes by Build.
	Digest     string    `json:"digest"`
	Build      string    `json:"build"`
	Built      time.Time `json:"built"`
	Kubernetes string    `json:"kubernetes"` // such as "1.37.2", or Plain
	Containers preloaded `json:"containers"`
	// EnforcesPolicies is false for the images of bundles from before NetworkPolicy was enforced.
	EnforcesPolicies bool `json:"enforces_policies,omitempty"`
}

// preloaded describes the container images on a guest's disk, by their whole names.
type preloaded map[string]oci.Description

// Kernel returns the path of the image's kernel.
func (i *Image) Kernel() string { return filepath.Join(i.Dir, "vmlinuz") }

// Initrd returns the path of the image's initrd.
func (i *Image) Initrd() string { return filepath.Join(i.Dir, "initrd") }

// Disk returns the path of the image's disk, a qcow2 file that nothing may write to.
func (i *Image) Disk() string { return filepath.Join(i.Dir, "disk.qcow2") }

// A qcow2Header is the start of a disk's file.
type qcow2Header struct {
	Magic        [4]byte
	Version      uint32
	BackingFile  uint64
	_            [8]byte
	Size         uint64
	_            [40]byte
	Incompatible uint64 // features, an external data file among them
}

func (i *Image) diskHeader() (header qcow2Header, err error) {
	f, err := os.Open(i.Disk())
	if err != nil {
		return header, err
	}
	defer f.Close()
	err = binary.Read(f, binary.BigEndian, &header)
	return header, err
}

// standsAlone reports whether the disk is a qcow2 file that has QEMU open no other of the host's files.
func (h qcow2Header) standsAlone() bool {
	return string(h.Magic[:]) == "QFI\xfb" && h.Version == 3 && h.BackingFile == 0 && h.Incompatible == 0
}

// DiskSize returns the size of the disk as a guest sees it.
func (i *Image) DiskSize() (uint64, error) {
	header, err := i.diskHeader()
	return header.Size, err
}

// Open reads the image in a folder of the cache.
func Open(dir string) (*Image, error) {
	if !parts.Intact(dir) {
		return nil, errors.New("the guest image " + dir + " is missing or damaged")
	}
	image, err := jsonfile.Read[Image](filepath.Join(dir, bundle.ImageFile))
	image.Dir = dir
	return &image, err
}

// Image returns the image for a Kubernetes version, building on first need whichever of
// its parts are not cached.
func (c *Cache) Image(ctx context.Context, version string) (*Image, error) {
	if version == Plain {
		return c.imageOf(ctx, releases.Release{Number: Plain})
	}
	r, err := c.Releases.Find(version)
	if err != nil {
		return nil, err
	}
	return c.imageOf(ctx, r)
}

// ImageFrom builds an image of the ready-made Kubernetes binaries at source, a folder or a URL,
// and has their minor version stand for it from then on.
func (c *Cache) ImageFrom(ctx context.Context, source, version string) (*Image, error) {
	r, err := c.Releases.Locate(ctx, source, version)
	if err != nil {
		return nil, err
	}
	binaries, err := c.parts.Ensure(ctx, upstreamPart(r))
	if err != nil {
		return nil, err
	}
	r.Number, err = releases.Identify(ctx, binaries, version)
	if err != nil {
		return nil, err
	}
	image, err := c.imageOf(ctx, r)
	if err != nil {
		return nil, err
	}
	return image, c.Releases.Adopt(ctx, r)
}

func (c *Cache) imageOf(ctx context.Context, r releases.Release) (*Image, error) {
	dir, err := c.parts.Ensure(ctx, c.imagePart(r))
	if err != nil {
		return nil, err
	}
	// A saved cluster goes by the image's path, so caches that link to one image share it.
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	return Open(dir)
}

// AnyImage returns an image that is in the cache, of whatever version, or nil.
func (c *Cache) AnyImage() *Image {
	for _, id := range c.parts.IDs() {
		if image, err := Open(c.parts.Path(id)); err == nil {
			return image
		}
	}
	return nil
}

// companion returns the path of a file that goes with an image: the one that came in its
// bundle, or else that of the part.
func (c *Cache) companion(ctx context.Context, image *Image, file string, p *parts.Part) (string, error) {
	bundled := filepath.Join(image.Dir, file)
	if _, err := os.Stat(bundled); err == nil {
		return bundled, nil
	}
	dir, err := c.parts.Ensure(ctx, p)
	return filepath.Join(dir, file), err
}
