//go:build linux

package guestimages

import (
	"archive/tar"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"example.com/lab/guest-images/internal/transfer"
	"example.com/lab/guest-images/oci"
	"example.com/lab/internal/fault"
)

// A Mirror is what a guest's registry mirror is to serve.
type Mirror struct {
	// StandIns are the workload names that are not the upstream container images.
	StandIns []string
	// Replaces is set if a name may mean another container image than the guest's containerd holds
	// under it: a pulled one, or one that a lab chose.
	Replaces bool

	cache *Cache
	image *Image
	names map[string]target
	small map[v1.Hash][]byte   // blobs made here
	files map[v1.Hash]blobFile // blobs of pulled images and of built stand-ins
}

type blobFile struct {
	path string
	size int64
}

// A target is what a name, or a pattern for names, resolves to.
type target struct {
	Digest    v1.Hash         `json:"digest,omitzero"`
	MediaType types.MediaType `json:"media_type"`
	// Refusal, in place of those, is shown as the reason why the pull failed.
	Refusal string `json:"refusal,omitempty"`
}

// namePlaceholder is what lab-noded replaces with each name that matches a pattern.
const namePlaceholder = "lab.invalid/any-name"

// Mirror returns what a guest of image is to serve: the control plane, the common names and names.
// It builds the stand-ins that they need.
func (c *Cache) Mirror(ctx context.Context, image *Image, names []Name) (*Mirror, error) {
	m := &Mirror{
		cache: c, image: image,
		names: map[string]target{}, small: map[v1.Hash][]byte{}, files: map[v1.Hash]blobFile{},
	}
	if len(image.Containers) == 0 {
		return m, nil
	}
	for whole, d := range image.Containers {
		m.names[whole] = target{Digest: oci.Hash([]byte(d.Manifest)), MediaType: types.OCIManifestSchema1}
	}
	sources, err := c.sources(names)
	if err != nil {
		return nil, err
	}
	asked := map[string]bool{} // by stand-ins' names
	for _, n := range names {
		asked[n.Name] = true // even if its latest tag has been pulled
	}
	for _, whole := range slices.Sorted(maps.Keys(sources)) {
		s := sources[whole]
		if s.pulled != nil {
			err = m.addPulled(s)
		} else {
			asked[s.standIn.Name] = true
			err = m.addStandIn(ctx, s)
		}
		if err != nil {
			return nil, fmt.Errorf("serve %s: %w", whole, err)
		}
	}
	if slices.Contains(names, AnyTag) {
		return m, m.addPatterns(ctx, asked)
	}
	return m, nil
}

// sources says what is served under each common name and each of names, which come first.
func (c *Cache) sources(names []Name) (map[string]source, error) {
	pulled, err := c.Containers.Claim()
	if err != nil {
		return nil, err
	}
	var wanted []Name
	for _, common := range CommonNames() {
		wanted = append(wanted, Name{Name: common})
	}
	if slices.Contains(names, AnyTag) { // no pattern may put a stand-in in the place of what was pulled
		for whole := range pulled {
			if Plausible(whole) {
				wanted = append(wanted, Name{Name: whole})
			}
		}
	}
	sources := map[string]source{}
	for _, n := range append(wanted, names...) {
		if n == AnyTag {
			continue
		}
		s, err := sourceOf(n, pulled)
		if err != nil {
			return nil, err
		}
		sources[s.as] = s
	}
	return sources, nil
}

func (m *Mirror) addStandIn(ctx context.Context, s source) error {
	m.StandIns = append(m.StandIns, s.as)
	d, err := m.addLayers(ctx, s.standIn)
	if err != nil {
		return err
	}
	there, ok := m.image.Containers[s.as]
	if ok && s.standIn.Name != oci.BaseName(s.as) {
		m.Replaces = true
	}
	if there == d {
		return nil
	}
	return m.addRenamed(s.as, s.as, d, types.OCIManifestSchema1)
}

// addLayers adds what the image's disk lacks of a stand-in, and describes the whole.
func (m *Mirror) addLayers(ctx context.Context, s *standIn) (oci.Description, error) {
	if s.Preloaded != "" {
		return m.image.Containers[s.Preloaded], nil
	}
	busybox := m.image.Containers[standInFor("busybox").Preloaded]
	if !s.needsBuild() {
		data, err := s.filesLayer()
		if err != nil {
			return oci.Description{}, err
		}
		layer := v1.Descriptor{MediaType: types.OCIUncompressedLayer, Digest: oci.Hash(data), Size: int64(len(data))}
		m.small[layer.Digest] = data
		return oci.Stack(&busybox, layer, s.config())
	}
	built, path, err := m.cache.ensureStandIn(ctx, m.image, s)
	if err != nil {
		return oci.Description{}, err
	}
	m.files[built.Layer.Digest] = blobFile{path, built.Layer.Size}
	if built.OnBusybox {
		return oci.Stack(&busybox, built.Layer, built.Config)
	}
	return oci.Stack(nil, built.Layer, built.Config)
}

// addPatterns serves each stand-in under all its plausible names. One that is built on first need takes a
// while to send, so unless it was asked for, its names only say how to ask.
func (m *Mirror) addPatterns(ctx context.Context, asked map[string]bool) error {
	for _, s := range standIns() {
		if s.needsBuild() && !asked[s.Name] {
			m.names[s.pattern()] = target{Refusal: "Not in this guest yet: on the host, run lab up --images " + s.Name}
			continue
		}
		d, err := m.addLayers(ctx, s)
		if err != nil {
			return err
		}
		if err := m.addRenamed(s.pattern(), namePlaceholder, d, types.OCIManifestSchema1); err != nil {
			return err
		}
	}
	return nil
}

// addRenamed serves an image under key, which is a whole name or a pattern, with name in its config.
func (m *Mirror) addRenamed(key, name string, d oci.Description, mediaType types.MediaType) error {
	d, err := d.Renamed(name)
	for _, blob := range []string{d.Manifest, d.Config} {
		m.small[oci.Hash([]byte(blob))] = []byte(blob)
	}
	m.names[key] = target{Digest: oci.Hash([]byte(d.Manifest)), MediaType: mediaType}
	return err
}

func (m *Mirror) addPulled(s source) error {
	m.Replaces = true
	for _, blob := range s.pulled.Blobs {
		if info, err := os.Stat(m.cache.Containers.BlobPath(blob.Digest)); err != nil || info.Size() != blob.Size {
			return fault.WithHint(fmt.Errorf("the cached copy of %s is damaged", s.own),
				"pull or load it again, or run `lab image remove %s`", s.own)
		}
		m.files[blob.Digest] = blobFile{m.cache.Containers.BlobPath(blob.Digest), blob.Size}
		if blob.MediaType.IsImage() || blob.MediaType.IsIndex() { // an index leads on by digest
			m.names[blob.Digest.String()] = target{Digest: blob.Digest, MediaType: blob.MediaType}
		}
	}
	if s.as == s.own {
		m.names[s.as] = target{Digest: s.pulled.Top.Digest, MediaType: s.pulled.Top.MediaType}
		return nil
	}
	d, err := m.cache.Containers.Describe(*s.pulled)
	if err != nil {
		return err
	}
	return m.addRenamed(s.as, s.as, d, s.pulled.Manifest.MediaType)
}

// Outdated reports whether the mirror serves another container image under a whole name than the
// one with that digest.
func (m *Mirror) Outdated(whole, digest string) bool {
	served, ok := m.names[whole]
	return ok && served.Digest.String() != digest
}

// Omit leaves out the large blobs that a guest has already, and returns the size of the rest.
func (m *Mirror) Omit(has func(digest string) bool) (left int64) {
	for digest, file := range m.files {
		if has(digest.String()) {
			delete(m.files, digest)
		} else {
			left += file.size
		}
	}
	return left
}

// WriteTar writes what the mirror's PUT /mirror takes: the blobs that the image's disk
// lacks, and then the names.
func (m *Mirror) WriteTar(w io.Writer) error {
	archive := tar.NewWriter(w)
	for digest, blob := range m.small {
		if err := transfer.TarData(archive, digest.String(), 0o644, blob); err != nil {
			return err
		}
	}
	for digest, file := range m.files {
		err := transfer.TarFile(context.Background(), archive, digest.String(), file.size, file.path)
		if err != nil {
			return err
		}
	}
	names, err := json.Marshal(m.names)
	if err != nil {
		return err
	}
	if err := transfer.TarData(archive, "names", 0o644, names); err != nil {
		return err
	}
	return archive.Close()
}
