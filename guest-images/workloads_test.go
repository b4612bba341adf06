//go:build linux

package guestimages

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"

	"example.com/lab/guest-images/internal/cachetest"
	"example.com/lab/internal/progress"
)

// cacheIn stands for one command that uses the cache in dir.
func cacheIn(dir string) *Cache { return NewCache(dir, progress.New(io.Discard)) }

func load(t *testing.T, c *Cache, archive []byte, as string) ([]Workload, error) {
	loaded, err := c.Containers.Load(t.Context(), cachetest.Saved(t, archive), as)
	return WorkloadsOf(loaded), err
}

func TestLoadedImageIsKnownUntilRemoved(t *testing.T) {
	c := cacheIn(t.TempDir())
	memcached := Name{Name: "memcached:1.6"}
	cachetest.Refused(t, c.CheckName(memcached), "lab image pull memcached:1.6")

	plain := cachetest.DockerArchive(t, cachetest.Generated(t, "amd64"))
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := w.Write(plain)
	cachetest.Must(t, err)
	cachetest.Must(t, w.Close())
	first, err := load(t, c, plain, "")
	cachetest.Must(t, err)
	second, err := load(t, c, zipped.Bytes(), "")
	cachetest.Must(t, err)
	if first[0].Name != "docker.io/library/memcached:1.6" || first[0] != second[0] {
		t.Errorf("loaded %v, and %v when gzipped", first, second)
	}
	cachetest.Must(t, c.CheckName(memcached))
	cachetest.Must(t, c.CheckName(Name{Name: "acme/cache:1", From: "memcached:1.6"}))
	cachetest.Must(t, c.CheckName(Name{Name: "memcached@" + first[0].Digest}))
	cachetest.Refused(t, c.CheckName(Name{Name: "memcached:1.5"}), "no image to serve")
	cachetest.Refused(t, c.CheckName(Name{Name: "memcached@" + first[0].Digest, From: "nginx"}), "by its digest")

	// While a command may be sending the blobs, they stay.
	other := cacheIn(c.Dir)
	_, err = other.Containers.Remove(t.Context(), "memcached:1.6")
	cachetest.Must(t, err)
	cachetest.Refused(t, c.CheckName(memcached), "no image to serve")
	if c.dir.Entries("pulled") == nil {
		t.Error("blobs in use were deleted")
	}
	cachetest.EndCommands(t, c.Dir)
	freed, err := other.Prune(nil)
	if err != nil || freed != first[0].Size || c.dir.Entries("pulled") != nil {
		t.Errorf("freed %d of %d: %v", freed, first[0].Size, err)
	}
}
