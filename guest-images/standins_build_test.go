//go:build linux

package guestimages

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"

	"example.com/lab/guest-images/internal/cachetest"
	"example.com/lab/guest-images/oci"
)

func TestBuiltStandInTravelsInABundle(t *testing.T) {
	from, _ := exported(t, diskHeader)
	redis := standInFor("redis")
	cachetest.Must(t, from.parts.Put(t.Context(), from.standInPart(redis), func(_, out string) error {
		cachetest.Put(t, filepath.Join(out, "layer.tar"), "the layer of redis")
		cachetest.Put(t, filepath.Join(out, "packages.tsv"), "redis-tools\t8\n")
		cachetest.Put(t, filepath.Join(out, "env"), "REDIS_VERSION=8\n")
		return redis.writeRecord(out)
	}))
	r, err := from.Releases.Find("")
	cachetest.Must(t, err)
	file := filepath.Join(t.TempDir(), "bundle")
	_, err = from.Export(t.Context(), file, r, Omit{})
	cachetest.Must(t, err)

	c := cacheIn(t.TempDir())
	imported, err := c.Import(t.Context(), file, "")
	cachetest.Must(t, err)
	if !slices.Equal(imported.StandIns, []string{"redis"}) {
		t.Errorf("the bundle has the stand-ins %q", imported.StandIns)
	}
	t.Setenv("PATH", "")
	image, err := c.Image(t.Context(), "")
	cachetest.Must(t, err)
	image.Containers = preloaded{}
	for _, whole := range preloadedNames() {
		image.Containers[whole], err = oci.Describe(cachetest.Generated(t, "amd64"))
		cachetest.Must(t, err)
	}
	mirror, err := c.Mirror(t.Context(), image, []Name{{Name: "redis:7"}})
	cachetest.Must(t, err)
	var sent bytes.Buffer
	cachetest.Must(t, mirror.WriteTar(&sent))
	for _, want := range []string{"the layer of redis", "REDIS_VERSION=8", "docker.io/library/redis:7"} {
		if !bytes.Contains(sent.Bytes(), []byte(want)) {
			t.Errorf("the guest is not sent %q", want)
		}
	}
	if !slices.Contains(mirror.StandIns, "docker.io/library/redis:7") {
		t.Errorf("redis is not among the stand-ins %q", mirror.StandIns)
	}
}
