//go:build linux

package oci

import (
	"archive/tar"
	"bytes"
	"os"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"example.com/lab/guest-images/internal/cachetest"
)

func ociArchive(t *testing.T, reference string, index v1.ImageIndex) []byte {
	t.Helper()
	dir := t.TempDir()
	out, err := layout.Write(dir, empty.Index)
	cachetest.Must(t, err)
	named := layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": reference})
	cachetest.Must(t, out.AppendIndex(index, named))
	var buf bytes.Buffer
	archive := tar.NewWriter(&buf)
	cachetest.Must(t, archive.AddFS(os.DirFS(dir)))
	cachetest.Must(t, archive.Close())
	return buf.Bytes()
}

func indexOf(t *testing.T, architectures ...string) (index v1.ImageIndex) {
	index = empty.Index
	for _, architecture := range architectures {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add:        cachetest.Generated(t, architecture),
			Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}},
		})
	}
	return index
}

// storeIn stands for one command that uses the cache in dir.
func storeIn(dir string) Store { return Store{Dir: cachetest.Dir(dir)} }

func load(t *testing.T, s Store, archive []byte, as string) (Images, error) {
	return s.Load(t.Context(), cachetest.Saved(t, archive), as)
}

func TestLoadKeepsAnIndexAndOnePlatform(t *testing.T) {
	s, index := storeIn(t.TempDir()), indexOf(t, "arm64", "amd64")
	loaded, err := load(t, s, ociArchive(t, "7", index), "redis:7")
	cachetest.Must(t, err)
	digest, err := index.Digest()
	cachetest.Must(t, err)
	const indexManifestConfigAndLayers = 5
	blobs := s.Dir.Entries(storeID)
	if loaded["docker.io/library/redis:7"].Top.Digest != digest || len(blobs) != indexManifestConfigAndLayers {
		t.Errorf("loaded %v as %d blobs, want %s", loaded, len(blobs), digest)
	}
}

func TestLoadRefuses(t *testing.T) {
	good := ociArchive(t, "redis:7", indexOf(t, "amd64"))
	docker := cachetest.DockerArchive(t, cachetest.Generated(t, "amd64"))
	for want, archive := range map[string][]byte{
		"not a saved image":           []byte("text"),
		"cut short":                   docker[:len(docker)/2],
		"does not match its checksum": bytes.Replace(good, []byte(`"rootfs"`), []byte(`"ROOTFS"`), 1),
		"its config":                  bytes.Replace(docker, []byte(`"rootfs"`), []byte(`"ROOTFS"`), 1),
		"no variant for linux/amd64":  ociArchive(t, "redis:7", indexOf(t, "arm64")),
		`it is for "linux/arm64"`:     cachetest.DockerArchive(t, cachetest.Generated(t, "arm64")),
		"--as":                        ociArchive(t, "7", indexOf(t, "amd64")),
	} {
		s := storeIn(t.TempDir())
		_, err := load(t, s, archive, "")
		cachetest.Refused(t, err, want)
		if pulled, _ := s.List(); len(pulled) > 0 {
			t.Errorf("%s: kept %v", want, pulled)
		}
	}
}
