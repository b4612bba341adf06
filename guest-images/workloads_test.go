//go:build linux

package guestimages

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"example.com/lab/guest-images/internal/cachetest"
	"example.com/lab/guest-images/oci"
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
	redis := Name{Name: "redis:7"}
	cachetest.Refused(t, c.CheckName(redis), "lab image pull redis:7")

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
	if first[0].Name != "docker.io/library/redis:7" || first[0] != second[0] {
		t.Errorf("loaded %v, and %v when gzipped", first, second)
	}
	cachetest.Must(t, c.CheckName(redis))
	cachetest.Must(t, c.CheckName(Name{Name: "acme/cache:1", From: "redis:7"}))
	cachetest.Must(t, c.CheckName(Name{Name: "redis@" + first[0].Digest}))
	cachetest.Refused(t, c.CheckName(Name{Name: "redis:8"}), "no image to serve")
	cachetest.Refused(t, c.CheckName(Name{Name: "redis@" + first[0].Digest, From: "nginx"}), "by its digest")

	// While a command may be sending the blobs, they stay.
	other := cacheIn(c.Dir)
	_, err = other.Containers.Remove(t.Context(), "redis:7")
	cachetest.Must(t, err)
	cachetest.Refused(t, c.CheckName(redis), "no image to serve")
	if c.dir.Entries("pulled") == nil {
		t.Error("blobs in use were deleted")
	}
	cachetest.EndCommands(t, c.Dir)
	freed, err := other.Prune(nil)
	if err != nil || freed != first[0].Size || c.dir.Entries("pulled") != nil {
		t.Errorf("freed %d of %d: %v", freed, first[0].Size, err)
	}
}

func TestOnlyAStandInForOldBusyboxIsRemarkedOn(t *testing.T) {
	image := &Image{Containers: preloaded{}}
	for _, whole := range standIns {
		d, err := oci.Describe(cachetest.Generated(t, "amd64"))
		cachetest.Must(t, err)
		image.Containers[whole] = d
	}
	c := cacheIn(t.TempDir())
	remarked := func(reference string) bool {
		var notes strings.Builder
		c.dir.Log = progress.New(&notes)
		_, err := c.Mirror(image, []Name{{Name: reference}})
		cachetest.Must(t, err)
		return strings.Contains(notes.String(), "nslookup")
	}
	if !remarked("busybox:1.28") || !remarked("busybox:1.28.4") || remarked("busybox:1.35") || remarked("nginx:1.28") {
		t.Error("the note is not for busybox 1.28 alone")
	}
	_, err := load(t, c, cachetest.DockerArchive(t, cachetest.Generated(t, "amd64")), "busybox:1.28")
	cachetest.Must(t, err)
	if remarked("busybox:1.28") {
		t.Error("a loaded image is called a stand-in")
	}
}
