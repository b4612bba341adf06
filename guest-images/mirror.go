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

	store oci.Store
	names map[string]target
	small map[v1.Hash][]byte // blobs made here
	files map[v1.Hash]int64  // blobs of pulled images, with their sizes
}

// A target is what a name resolves to.
type target struct {
	Digest    v1.Hash         `json:"digest"`
	MediaType types.MediaType `json:"media_type"`
}

// Mirror returns what a guest of image is to serve: the control plane, the common names and names.
func (c *Cache) Mirror(image *Image, names []Name) (*Mirror, error) {
	m := &Mirror{
		store: c.Containers, names: map[string]target{}, small: map[v1.Hash][]byte{}, files: map[v1.Hash]int64{},
	}
	if len(image.Containers) == 0 {
		return m, nil
	}
	for whole, d := range image.Containers {
		m.names[whole] = target{oci.Hash([]byte(d.Manifest)), types.OCIManifestSchema1}
	}
	sources, err := c.sources(names)
	if err != nil {
		return nil, err
	}
	for _, whole := range slices.Sorted(maps.Keys(sources)) {
		s := sources[whole]
		if s.standsInForOldBusybox() {
			c.dir.Log.Notef("busybox:1.28 is a stand-in, whose nslookup needs whole names such as " +
				"kubernetes.default.svc.cluster.local. `lab image pull busybox:1.28` fetches the real one.")
		}
		if s.pulled != nil {
			err = m.addPulled(s)
		} else {
			err = m.addStandIn(s, image.Containers)
		}
		if err != nil {
			return nil, fmt.Errorf("serve %s: %w", whole, err)
		}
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
	sources := map[string]source{}
	for _, n := range append(wanted, names...) {
		s, err := sourceOf(n, pulled)
		if err != nil {
			return nil, err
		}
		sources[s.as] = s
	}
	return sources, nil
}

func (m *Mirror) addStandIn(s source, onDisk preloaded) error {
	m.StandIns = append(m.StandIns, s.as)
	there, ok := onDisk[s.as]
	if ok && oci.BaseName(s.own) != oci.BaseName(s.as) {
		m.Replaces = true
	}
	if there == onDisk[s.own] {
		return nil
	}
	return m.addRenamed(s.as, onDisk[s.own], types.OCIManifestSchema1)
}

func (m *Mirror) addRenamed(whole string, d oci.Description, mediaType types.MediaType) error {
	d, err := d.Renamed(whole)
	for _, blob := range []string{d.Manifest, d.Config} {
		m.small[oci.Hash([]byte(blob))] = []byte(blob)
	}
	m.names[whole] = target{oci.Hash([]byte(d.Manifest)), mediaType}
	return err
}

func (m *Mirror) addPulled(s source) error {
	m.Replaces = true
	for _, blob := range s.pulled.Blobs {
		if info, err := os.Stat(m.store.BlobPath(blob.Digest)); err != nil || info.Size() != blob.Size {
			return fault.WithHint(fmt.Errorf("the cached copy of %s is damaged", s.own),
				"pull or load it again, or run `lab image remove %s`", s.own)
		}
		m.files[blob.Digest] = blob.Size
		if blob.MediaType.IsImage() || blob.MediaType.IsIndex() { // an index leads on by digest
			m.names[blob.Digest.String()] = target{blob.Digest, blob.MediaType}
		}
	}
	if s.as == s.own {
		m.names[s.as] = target{s.pulled.Top.Digest, s.pulled.Top.MediaType}
		return nil
	}
	d, err := m.store.Describe(*s.pulled)
	if err != nil {
		return err
	}
	return m.addRenamed(s.as, d, s.pulled.Manifest.MediaType)
}

// Outdated reports whether the mirror serves another container image under a whole name than the
// one with that digest.
func (m *Mirror) Outdated(whole, digest string) bool {
	served, ok := m.names[whole]
	return ok && served.Digest.String() != digest
}

// Omit leaves out the pulled images' blobs that a guest has already, and returns the size of the rest.
func (m *Mirror) Omit(has func(digest string) bool) (left int64) {
	for digest, size := range m.files {
		if has(digest.String()) {
			delete(m.files, digest)
		} else {
			left += size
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
	for digest, size := range m.files {
		err := transfer.TarFile(context.Background(), archive, digest.String(), size, m.store.BlobPath(digest))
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
