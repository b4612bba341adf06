// Package oci keeps the container images that a user pulls from registries or loads from archives. In this package an
// image is always a container image, and a whole name is a reference as containerd spells it.
package oci

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"example.com/lab/guest-images/internal/cachedir"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
)

func parseReference(reference string) (name.Reference, error) {
	ref, err := name.ParseReference(reference)
	if err != nil {
		return nil, fault.Inputf("%q is not an image reference", reference)
	}
	return ref, nil
}

// WholeName returns "docker.io/library/nginx:latest" for "nginx".
func WholeName(reference string) (string, error) {
	ref, err := parseReference(reference)
	if err != nil {
		return "", err
	}
	if rest, ok := strings.CutPrefix(ref.Name(), name.DefaultRegistry+"/"); ok {
		return "docker.io/" + rest, nil
	}
	return ref.Name(), nil
}

// BaseName returns "nginx" for "docker.io/library/nginx:1.24".
func BaseName(reference string) string {
	base, _, _ := strings.Cut(path.Base(reference), ":")
	return base
}

// An Image is one that is in a Store.
type Image struct {
	Format jsonfile.Format1 `json:"format"`
	// Top is what its name points to: Manifest, or an index that leads to it.
	Top      v1.Descriptor `json:"top"`
	Manifest v1.Descriptor `json:"manifest"` // for linux/amd64
	// Blobs are all that it takes to serve it, these two included.
	Blobs []v1.Descriptor `json:"blobs"`
}

// Size returns that of all its blobs.
func (i Image) Size() (size int64) {
	for _, blob := range i.Blobs {
		size += blob.Size
	}
	return size
}

// Images are keyed by their whole names.
type Images map[string]Image

// Find takes a whole name. One with a digest finds that image under whatever name it came.
func (all Images) Find(whole string) (Image, bool) {
	_, digest, byDigest := strings.Cut(whole, "@")
	if image, ok := all[whole]; ok || !byDigest {
		return image, ok
	}
	for _, image := range all {
		if digest == image.Manifest.Digest.String() {
			image.Top = image.Manifest
		}
		if digest == image.Top.Digest.String() {
			return image, true
		}
	}
	return Image{}, false
}

// Blobs returns the set of their blobs' digests.
func (all Images) Blobs() map[v1.Hash]bool {
	digests := map[v1.Hash]bool{}
	for _, image := range all {
		for _, blob := range image.Blobs {
			digests[blob.Digest] = true
		}
	}
	return digests
}

// A Store holds the images of one cache.
type Store struct{ Dir *cachedir.Dir }

// storeID names the table of images, the folder of their blobs, and the locks of both.
const storeID = "pulled"

// List returns all the images. To read their blobs, use Claim.
func (s Store) List() (Images, error) { return cachedir.ReadTable[Image](s.Dir, storeID) }

// BlobPath returns where a blob is stored.
func (s Store) BlobPath(digest v1.Hash) string { return filepath.Join(s.Dir.Path, storeID, digest.Hex) }
