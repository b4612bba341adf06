//go:build linux

package oci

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

	"example.com/lab/guest-images/internal/cachetest"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/progress"
)

// servedImage returns the reference of an image in a registry on the loopback, and has
// Docker's configuration be config.
func servedImage(t *testing.T, handler http.Handler, config string) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	docker := t.TempDir()
	cachetest.Put(t, filepath.Join(docker, "config.json"), config)
	t.Setenv("DOCKER_CONFIG", docker)
	return server.Listener.Addr().String() + "/public/app:1"
}

func TestAPublicImageNeedsNoWorkingCredentials(t *testing.T) {
	for _, config := range []string{`{"credsStore": "not-installed.exe"}`, `{"auths": `} {
		reference := servedImage(t, registry.New(registry.Logger(log.New(io.Discard, "", 0))), config)
		ref, err := parseReference(reference)
		cachetest.Must(t, err)
		cachetest.Must(t, remote.Write(ref, cachetest.Generated(t, "amd64")))
		var notes strings.Builder
		s := storeIn(t.TempDir())
		s.Dir.Log = progress.New(&notes)
		added, err := s.Pull(t.Context(), reference, "")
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
	_, err := storeIn(t.TempDir()).Pull(t.Context(), reference, "")
	if fault.IsInput(err) || !strings.Contains(fault.Hint(err), "limits pulls") {
		t.Errorf("got %v, with the hint %q", err, fault.Hint(err))
	}
}
