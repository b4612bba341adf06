//go:build linux

package oci

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Hash returns the digest of a blob.
func Hash(data []byte) v1.Hash {
	h, _, _ := v1.SHA256(bytes.NewReader(data)) // reading memory cannot fail
	return h
}

// A Description is an image less its layers, byte for byte.
type Description struct {
	Manifest string `json:"manifest"`
	Config   string `json:"config"`
}

// Describe returns the description of an image in memory.
func Describe(image v1.Image) (Description, error) {
	manifest, err := image.RawManifest()
	if err != nil {
		return Description{}, err
	}
	config, err := image.RawConfigFile()
	return Description{string(manifest), string(config)}, err
}

// Describe returns the description of a stored image.
func (s Store) Describe(image Image) (Description, error) {
	manifest, err := os.ReadFile(s.BlobPath(image.Manifest.Digest))
	if err != nil {
		return Description{}, err
	}
	parsed, err := v1.ParseManifest(bytes.NewReader(manifest))
	if err != nil {
		return Description{}, err
	}
	config, err := os.ReadFile(s.BlobPath(parsed.Config.Digest))
	return Description{string(manifest), string(config)}, err
}

// Stack describes the image that has the layers of base, which may be nil, and then an uncompressed layer.
func Stack(base *Description, layer v1.Descriptor, config v1.Config) (Description, error) {
	manifest := v1.Manifest{SchemaVersion: 2, MediaType: types.OCIManifestSchema1}
	file := v1.ConfigFile{Architecture: "amd64", OS: "linux", Config: config, RootFS: v1.RootFS{Type: "layers"}}
	if base != nil {
		baseManifest, baseFile, err := base.parse()
		if err != nil {
			return Description{}, err
		}
		manifest.Layers, file.RootFS = baseManifest.Layers, baseFile.RootFS
	}
	manifest.Config.MediaType = types.OCIConfigJSON
	manifest.Layers = append(manifest.Layers, layer)
	file.RootFS.DiffIDs = append(file.RootFS.DiffIDs, layer.Digest)
	return describe(&manifest, &file)
}

// Renamed gives an image an id of its own. With a shared id, the kubelet would report
// every container of the image under whichever name was pulled first.
func (d Description) Renamed(to string) (Description, error) {
	manifest, config, err := d.parse()
	if err != nil {
		return d, err
	}
	if config.Config.Labels == nil {
		config.Config.Labels = map[string]string{}
	}
	config.Config.Labels["lab.served-as"] = to
	return describe(manifest, config)
}

func (d Description) parse() (*v1.Manifest, *v1.ConfigFile, error) {
	manifest, err := v1.ParseManifest(strings.NewReader(d.Manifest))
	if err != nil {
		return nil, nil, err
	}
	config, err := v1.ParseConfigFile(strings.NewReader(d.Config))
	return manifest, config, err
}

// describe points a manifest at a config.
func describe(manifest *v1.Manifest, config *v1.ConfigFile) (Description, error) {
	configJSON, err := json.Marshal(config)
	if err != nil {
		return Description{}, err
	}
	manifest.Config.Digest, manifest.Config.Size, manifest.Config.Data = Hash(configJSON), int64(len(configJSON)), nil
	manifestJSON, err := json.Marshal(manifest)
	return Description{string(manifestJSON), string(configJSON)}, err
}
