//go:build linux

package oci

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/gzip"

	"example.com/lab/guest-images/internal/transfer"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/lazyregexp"
)

// A savedImage is one of the images in an archive.
type savedImage struct {
	names []string
	copy  func() (Image, error)
}

// Load keeps the images in a Docker or OCI archive, plain or gzipped, under their own
// names. If there is only one, as may name it.
func (s Store) Load(ctx context.Context, file, as string) (Images, error) {
	images := Images{}
	err := s.Dir.WithScratch(ctx, "load", func(scratch string) error {
		return s.Dir.Log.Stage("Load "+filepath.Base(file), 0, func() error {
			plain, err := gunzipped(ctx, file, filepath.Join(scratch, "image.tar"))
			if err != nil {
				return err
			}
			saved, err := s.savedImages(ctx, savedArchive(plain))
			if err != nil {
				return fault.Input(err)
			}
			return images.addSaved(saved, as)
		})
	})
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", file, transfer.BlameContent(err))
	}
	return images, s.Add(ctx, images)
}

func (all Images) addSaved(saved []savedImage, as string) error {
	if len(saved) == 0 {
		return fault.Inputf("it holds no image")
	} else if as != "" && len(saved) > 1 {
		return fault.Inputf("it holds %d images, and --as names one", len(saved))
	} else if as != "" {
		saved[0].names = []string{as}
	}
	for _, one := range saved {
		if len(one.names) == 0 {
			return fault.WithHint(fault.Inputf("an image in it has no name"),
				"save it by its name and tag, or name it with --as")
		}
		image, err := one.copy()
		if err != nil {
			return err
		}
		for _, reference := range one.names {
			whole, err := WholeName(reference)
			if err != nil {
				return err
			}
			all[whole] = image
		}
	}
	return nil
}

// gunzipped returns file, or target once file has been inflated into it.
func gunzipped(ctx context.Context, file, target string) (string, error) {
	f, err := transfer.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	inflated, notGzip := gzip.NewReader(f)
	if notGzip != nil {
		return file, nil
	}
	out, err := os.Create(target)
	if err != nil {
		return "", err
	}
	defer out.Close()
	return target, transfer.Copy(ctx, out, inflated, transfer.MaxFile)
}

// A savedArchive is the path of a tar. Its members are only ever read, never unpacked.
type savedArchive string

func (a savedArchive) open() (io.ReadCloser, error) { return os.Open(string(a)) }

func (a savedArchive) member(name string) (io.ReadCloser, error) {
	f, err := a.open()
	if err != nil {
		return nil, err
	}
	archive := tar.NewReader(f)
	for {
		entry, err := archive.Next()
		if err != nil {
			f.Close()
			return nil, fmt.Errorf("it lacks %s, or is cut short before it", name)
		}
		if path.Clean(entry.Name) == name {
			return struct {
				io.Reader
				io.Closer
			}{archive, f}, nil
		}
	}
}

// decode reads a JSON member, and reports whether there is one.
func (a savedArchive) decode(name string, value any) (bool, error) {
	r, missing := a.member(name)
	if missing != nil {
		return false, nil
	}
	defer r.Close()
	if err := json.NewDecoder(io.LimitReader(r, transfer.MaxDocument)).Decode(value); err != nil {
		return true, fmt.Errorf("its %s: %w", name, err)
	}
	return true, nil
}

// savedImages prefers an OCI index, which keeps an image's digests, to Docker's list.
func (s Store) savedImages(ctx context.Context, a savedArchive) (saved []savedImage, err error) {
	var index v1.IndexManifest
	found, err := a.decode("index.json", &index)
	if found {
		for _, top := range index.Manifests {
			saved = append(saved, savedImage{ociNames(top), func() (Image, error) {
				return s.Copy(ctx, top, func(blob v1.Descriptor) (io.ReadCloser, error) {
					return a.member("blobs/sha256/" + blob.Digest.Hex)
				})
			}})
		}
		return saved, err
	}
	var list tarball.Manifest
	found, err = a.decode("manifest.json", &list)
	if !found {
		return nil, fault.WithHint(errors.New("it is not a saved image, or is cut short"),
			"make one with `docker save`, `podman save` or `ctr images export`; a bundle is for `lab image import`")
	}
	for _, entry := range list {
		copyImage := func() (Image, error) { return s.copyDocker(ctx, a, entry) }
		saved = append(saved, savedImage{entry.RepoTags, copyImage})
	}
	return saved, err
}

// NameAnnotation gives containerd the whole name of an image in an index.
const NameAnnotation = "io.containerd.image.name"

func ociNames(top v1.Descriptor) []string {
	// The standard annotation is often a tag alone.
	name := cmp.Or(top.Annotations[NameAnnotation], top.Annotations["org.opencontainers.image.ref.name"])
	if !strings.ContainsAny(name, "/:") {
		return nil
	}
	return []string{name}
}

var sha256Hex = lazyregexp.New(`[0-9a-f]{64}`)

// copyDocker gives an image of Docker's older format, which has no manifest, one that
// lists its layers uncompressed: the config then holds their checksums.
func (s Store) copyDocker(ctx context.Context, a savedArchive, entry tarball.Descriptor) (Image, error) {
	var tag *name.Tag
	if len(entry.RepoTags) > 0 {
		first, err := name.NewTag(entry.RepoTags[0])
		if err != nil {
			return Image{}, err
		}
		tag = &first
	}
	image, err := tarball.Image(a.open, tag)
	if err != nil {
		return Image{}, err
	}
	config, err := image.RawConfigFile()
	if err != nil {
		return Image{}, err
	}
	if sum := sha256Hex().FindString(entry.Config); sum != "" && sum != Hash(config).Hex {
		return Image{}, fmt.Errorf("its config: %w", transfer.ErrChecksum)
	}
	parsed, err := image.ConfigFile()
	if err != nil {
		return Image{}, err
	} else if len(parsed.RootFS.DiffIDs) != len(entry.Layers) {
		return Image{}, errors.New("its config and its manifest.json list different layers")
	}
	made := map[v1.Hash][]byte{}
	describe := func(mediaType types.MediaType, data []byte) v1.Descriptor {
		made[Hash(data)] = data
		return v1.Descriptor{MediaType: mediaType, Digest: Hash(data), Size: int64(len(data))}
	}
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1}
	manifest.Config = describe(types.OCIConfigJSON, config)
	layers, err := image.Layers()
	if err != nil {
		return Image{}, err
	}
	for i, layer := range layers {
		blob := v1.Descriptor{MediaType: types.OCIUncompressedLayer, Digest: parsed.RootFS.DiffIDs[i]}
		blob.Size = transfer.MaxFile // until it is known
		open := func(v1.Descriptor) (io.ReadCloser, error) { return layer.Uncompressed() }
		blob.Size, err = s.copyBlob(ctx, blob, open)
		if err != nil {
			return Image{}, err
		}
		manifest.Layers = append(manifest.Layers, blob)
	}
	text, err := json.Marshal(manifest)
	if err != nil {
		return Image{}, err
	}
	return s.Copy(ctx, describe(manifest.MediaType, text), func(blob v1.Descriptor) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(made[blob.Digest])), nil
	})
}
