//go:build linux

package guestimages

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"example.com/lab/internal/fault"
)

// A description is a container image less its layers, byte for byte.
type description struct {
	Manifest string `json:"manifest"`
	Config   string `json:"config"`
}

// A catalog describes container images by their whole names.
type catalog map[string]description

// renamed gives an image an id of its own. With a shared id, the kubelet would report
// every container of the image under whichever name was pulled first.
func (d description) renamed(to string) (description, error) {
	manifest, err1 := v1.ParseManifest(strings.NewReader(d.Manifest))
	config, err2 := v1.ParseConfigFile(strings.NewReader(d.Config))
	if err := errors.Join(err1, err2); err != nil {
		return d, err
	}
	if config.Config.Labels == nil {
		config.Config.Labels = map[string]string{}
	}
	config.Config.Labels["lab.served-as"] = to
	configJSON, err := json.Marshal(config)
	if err != nil {
		return d, err
	}
	manifest.Config.Digest, manifest.Config.Size, manifest.Config.Data = hash(configJSON), int64(len(configJSON)), nil
	manifestJSON, err := json.Marshal(manifest)
	return description{string(manifestJSON), string(configJSON)}, err
}

func hash(data []byte) v1.Hash {
	h, _, _ := v1.SHA256(bytes.NewReader(data)) // reading memory cannot fail
	return h
}

// A Mirror is what a guest's registry mirror is to serve.
type Mirror struct {
	// StandIns are the workload names that are not the upstream images.
	StandIns []string
	// Replaces is set if a name may mean another image than the guest's containerd holds
	// under it: a pulled one, or one that a lab chose.
	Replaces bool

	dir   string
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
	m := &Mirror{dir: c.Dir, names: map[string]target{}, small: map[v1.Hash][]byte{}, files: map[v1.Hash]int64{}}
	if len(image.Containers) == 0 {
		return m, nil
	}
	for whole, d := range image.Containers {
		m.names[whole] = target{hash([]byte(d.Manifest)), types.OCIManifestSchema1}
	}
	sources, err := c.sources(names)
	if err != nil {
		return nil, err
	}
	for _, whole := range slices.Sorted(maps.Keys(sources)) {
		s := sources[whole]
		onDisk, preloaded := image.Containers[whole]
		m.Replaces = m.Replaces || s.pulled != nil || baseName(s.own) != baseName(whole) && preloaded
		if s.standsInForOldBusybox() {
			c.Log.Notef("busybox:1.28 is a stand-in, whose nslookup needs whole names such as " +
				"kubernetes.default.svc.cluster.local. `lab image pull busybox:1.28` fetches the real one.")
		}
		if s.pulled != nil {
			err = m.addPulled(s)
		} else if m.StandIns = append(m.StandIns, whole); onDisk != image.Containers[s.own] {
			err = m.addRenamed(whole, image.Containers[s.own], types.OCIManifestSchema1)
		}
		if err != nil {
			return nil, fmt.Errorf("serve %s: %w", whole, err)
		}
	}
	return m, nil
}

// sources says what is served under each common name and each of names, which come first.
func (c *Cache) sources(names []Name) (map[string]source, error) {
	c.claim(pulledID)
	pulled, err := readPulled(c.Dir)
	if err != nil {
		return nil, err
	}
	var wanted []Name
	for _, common := range CommonNames() {
		wanted = append(wanted, Name{Name: common})
	}
	sources := map[string]source{}
	for _, n := range append(wanted, names...) {
		s, err := pulled.sourceOf(n)
		if err != nil {
			return nil, err
		}
		sources[s.as] = s
	}
	return sources, nil
}

func (m *Mirror) addRenamed(whole string, d description, mediaType types.MediaType) error {
	d, err := d.renamed(whole)
	for _, blob := range []string{d.Manifest, d.Config} {
		m.small[hash([]byte(blob))] = []byte(blob)
	}
	m.names[whole] = target{hash([]byte(d.Manifest)), mediaType}
	return err
}

func (m *Mirror) addPulled(s source) error {
	for _, blob := range s.pulled.Blobs {
		if info, err := os.Stat(blobPath(m.dir, blob.Digest)); err != nil || info.Size() != blob.Size {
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
	manifest, err := os.ReadFile(blobPath(m.dir, s.pulled.Manifest.Digest))
	if err != nil {
		return err
	}
	parsed, err := v1.ParseManifest(bytes.NewReader(manifest))
	if err != nil {
		return err
	}
	config, err := os.ReadFile(blobPath(m.dir, parsed.Config.Digest))
	if err != nil {
		return err
	}
	return m.addRenamed(s.as, description{string(manifest), string(config)}, s.pulled.Manifest.MediaType)
}

// Outdated reports whether the mirror serves another image under a whole name than the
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

// Mark adds a small blob, whose presence the guest can be asked about later by Digest(data).
func (m *Mirror) Mark(data string) { m.small[hash([]byte(data))] = []byte(data) }

// Digest returns the name of the blob that holds data.
func Digest(data string) string { return hash([]byte(data)).String() }

// WriteTar writes what the mirror's PUT /mirror takes: the blobs that the image's disk
// lacks, and then the names.
func (m *Mirror) WriteTar(w io.Writer) error {
	archive := tar.NewWriter(w)
	for digest, blob := range m.small {
		if err := addFile(archive, digest.String(), 0o644, blob); err != nil {
			return err
		}
	}
	for digest, size := range m.files {
		if err := copyFile(archive, digest.String(), size, blobPath(m.dir, digest)); err != nil {
			return err
		}
	}
	names, err := json.Marshal(m.names)
	if err != nil {
		return err
	}
	return errors.Join(addFile(archive, "names", 0o644, names), archive.Close())
}

func addFile(archive *tar.Writer, name string, mode int64, data []byte) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(data))}); err != nil {
		return err
	}
	_, err := archive.Write(data)
	return err
}

func copyFile(archive *tar.Writer, name string, size int64, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: size}); err != nil {
		return err
	}
	_, err = io.Copy(archive, f)
	return err
}
