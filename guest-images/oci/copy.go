//go:build linux

package oci

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"example.com/lab/guest-images/internal/transfer"
	"example.com/lab/internal/fault"
)

// An Opener gives a blob from wherever an image is coming. Nothing it gives is trusted.
type Opener func(v1.Descriptor) (io.ReadCloser, error)

// maxNesting is how many indexes may lead to a manifest.
const maxNesting = 4

// Copy stores what a linux/amd64 guest needs of the image or index at top, byte for byte,
// so that its digests stay those of its registry.
func (s Store) Copy(ctx context.Context, top v1.Descriptor, open Opener) (Image, error) {
	image := Image{Top: bare(top)}
	store := func(blob v1.Descriptor, limit int64) error {
		if blob.Size < 0 || blob.Size > limit || image.Size()+blob.Size > transfer.MaxFile {
			return fault.Inputf("its blob %s is too large, at %d bytes", blob.Digest, blob.Size)
		}
		image.Blobs = append(image.Blobs, bare(blob))
		size, err := s.copyBlob(ctx, blob, open)
		if err == nil && size != blob.Size {
			return fault.Inputf("its blob %s has %d bytes, not %d", blob.Digest, size, blob.Size)
		}
		return err
	}
	read := func(blob v1.Descriptor) (io.Reader, error) {
		if err := store(blob, transfer.MaxDocument); err != nil {
			return nil, err
		}
		data, err := os.ReadFile(s.BlobPath(blob.Digest))
		return bytes.NewReader(data), err
	}
	for top.MediaType.IsIndex() && len(image.Blobs) < maxNesting {
		index, err := read(top)
		if err != nil {
			return image, err
		}
		top, err = manifestForGuests(index)
		if err != nil {
			return image, err
		}
	}
	if !top.MediaType.IsImage() {
		return image, fault.Inputf("it is of the type %q, not a container image that containerd runs", top.MediaType)
	}
	image.Manifest = bare(top)
	text, err := read(top)
	if err != nil {
		return image, err
	}
	manifest, err := v1.ParseManifest(text)
	if err != nil {
		return image, fault.Inputf("its manifest: %w", err)
	}
	text, err = read(manifest.Config)
	if err != nil {
		return image, err
	}
	if config, err := v1.ParseConfigFile(text); err != nil {
		return image, fault.Inputf("its config: %w", err)
	} else if config.OS != "linux" || config.Architecture != "amd64" {
		return image, fault.Inputf("it is for %q, and guests are linux/amd64", config.OS+"/"+config.Architecture)
	}
	for _, layer := range manifest.Layers {
		if err := store(layer, transfer.MaxFile); err != nil {
			return image, err
		}
	}
	return image, nil
}

// bare leaves out a descriptor's annotations, platform and inline data.
func bare(d v1.Descriptor) v1.Descriptor {
	return v1.Descriptor{MediaType: d.MediaType, Digest: d.Digest, Size: d.Size}
}

// manifestForGuests picks from an index as the guest's containerd will: the first entry for
// plain linux/amd64, or else the first that names no platform.
func manifestForGuests(r io.Reader) (v1.Descriptor, error) {
	index, err := v1.ParseIndexManifest(r)
	if err != nil {
		return v1.Descriptor{}, fault.Inputf("its index: %w", err)
	}
	i := slices.IndexFunc(index.Manifests, func(d v1.Descriptor) bool {
		p := d.Platform
		return p != nil && p.OS == "linux" && p.Architecture == "amd64" && (p.Variant == "" || p.Variant == "v1")
	})
	if i < 0 {
		i = slices.IndexFunc(index.Manifests, func(d v1.Descriptor) bool { return d.Platform == nil })
	}
	if i < 0 {
		return v1.Descriptor{}, fault.Inputf("it has no variant for linux/amd64, which guests are")
	}
	return index.Manifests[i], nil
}

// copyBlob fetches a blob, of at most blob.Size bytes, unless a sound copy is there, and
// returns its size.
func (s Store) copyBlob(ctx context.Context, blob v1.Descriptor, open Opener) (int64, error) {
	if blob.Digest.Algorithm != "sha256" {
		return 0, fault.Inputf("it names a blob by %q, not by sha256", blob.Digest.Algorithm)
	}
	s.Dir.Claim(storeID)
	path := s.BlobPath(blob.Digest)
	if sum, size, err := transfer.Hash(path); err == nil && sum == blob.Digest {
		return size, nil
	}
	from, err := open(blob)
	if err != nil {
		return 0, err
	}
	defer from.Close()
	size, err := transfer.Save(ctx, path, io.LimitReader(from, blob.Size), blob.Digest.Hex)
	if err != nil {
		return 0, fmt.Errorf("its blob %s: %w", blob.Digest, err)
	}
	return size, nil
}
