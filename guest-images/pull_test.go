//go:build linux

package guestimages

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/progress"
)

// servedImage returns the reference of an image in a registry on the loopback, and has
// Docker's configuration be config.
func servedImage(t *testing.T, handler http.Handler, config string) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	docker := t.TempDir()
	put(t, filepath.Join(docker, "config.json"), config)
	t.Setenv("DOCKER_CONFIG", docker)
	return server.Listener.Addr().String() + "/public/app:1"
}

func TestAPublicImageNeedsNoWorkingCredentials(t *testing.T) {
	for _, config := range []string{`{"credsStore": "not-installed.exe"}`, `{"auths": `} {
		reference := servedImage(t, registry.New(registry.Logger(log.New(io.Discard, "", 0))), config)
		ref, err := parseReference(reference)
		must(t, err)
		must(t, remote.Write(ref, generated(t, "amd64")))
		var notes strings.Builder
		c := cacheIn(t, t.TempDir())
		c.Log = progress.New(&notes)
		added, err := c.Pull(t.Context(), reference, "")
		if err != nil || len(added) != 1 || !strings.Contains(notes.String(), "without Docker's credentials") {
			t.Errorf("with %s: pulled %v, %v, and said %q", config, added, err, &notes)
		}
	}
}

func TestARateLimitIsExplained(t *testing.T) {
	reference := servedImage(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v2/" {
			w.WriteHeader(http.StatusTooManyRequests)
		}
	}), "{}")
	_, err := cacheIn(t, t.TempDir()).Pull(t.Context(), reference, "")
	if fault.IsInput(err) || !strings.Contains(fault.Hint(err), "limits pulls") {
		t.Errorf("got %v, with the hint %q", err, fault.Hint(err))
	}
}

func TestOnlyAStandInForOldBusyboxIsRemarkedOn(t *testing.T) {
	image := &Image{Containers: catalog{}}
	for _, whole := range standIns {
		d, err := describe(generated(t, "amd64"))
		must(t, err)
		image.Containers[whole] = d
	}
	c := cacheIn(t, t.TempDir())
	remarked := func(reference string) bool {
		var notes strings.Builder
		c.Log = progress.New(&notes)
		_, err := c.Mirror(image, []Name{{Name: reference}})
		must(t, err)
		return strings.Contains(notes.String(), "nslookup")
	}
	if !remarked("busybox:1.28") || !remarked("busybox:1.28.4") || remarked("busybox:1.35") || remarked("nginx:1.28") {
		t.Error("the note is not for busybox 1.28 alone")
	}
	_, err := load(t, c, dockerArchive(t, generated(t, "amd64")), "busybox:1.28")
	must(t, err)
	if remarked("busybox:1.28") {
		t.Error("a loaded image is called a stand-in")
	}
}
