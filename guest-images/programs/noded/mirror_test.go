//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/guest-images/oci"
	"example.com/lab/internal/progress"
)

func got[T any](value T, err error) T {
	must(err)
	return value
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// A guest is a mirror whose disk holds generated images under the stand-ins' names.
type guest struct {
	mirror
	image   guestimages.Image
	cache   *guestimages.Cache
	address string
	disk    map[string]v1.Image
}

func generated() v1.Image {
	image := got(random.Image(1000, 1))
	config := got(image.ConfigFile())
	config.OS, config.Architecture = "linux", "amd64"
	return got(mutate.ConfigFile(image, config))
}

func newGuest(t *testing.T) *guest {
	g := &guest{mirror: mirror{t.TempDir()}, disk: map[string]v1.Image{}}
	g.cache = guestimages.NewCache(t.TempDir(), progress.New(io.Discard))
	must(os.Mkdir(filepath.Join(g.dir, "blobs"), 0o755))
	containers := map[string]map[string]string{}
	for _, whole := range guestimages.CommonNames() {
		if strings.HasSuffix(whole, "busybox:latest") {
			continue
		}
		image := generated()
		manifest, config := got(image.RawManifest()), got(image.RawConfigFile())
		for _, blob := range [][]byte{manifest, config, got(io.ReadAll(got(got(image.Layers())[0].Compressed())))} {
			must(os.WriteFile(g.blob(oci.Hash(blob).String()), blob, 0o644))
		}
		g.disk[whole] = image
		containers[whole] = map[string]string{"manifest": string(manifest), "config": string(config)}
	}
	must(json.Unmarshal(got(json.Marshal(containers)), &g.image.Containers))
	server := httptest.NewServer(g.mirror)
	t.Cleanup(server.Close)
	g.address = server.Listener.Addr().String()
	return g
}

// serve does as the host does, and returns how many bytes of pulled images it sent.
func (g *guest) serve(t *testing.T, names ...guestimages.Name) (*guestimages.Mirror, int64) {
	status := func(method, path string, body io.Reader) int {
		w := httptest.NewRecorder()
		controlHandler(g.mirror).ServeHTTP(w, httptest.NewRequest(method, path, body))
		return w.Code
	}
	m := got(g.cache.Mirror(t.Context(), &g.image, names))
	sent := m.Omit(func(digest string) bool { return status(http.MethodHead, "/blobs/"+digest, nil) == http.StatusOK })
	var body bytes.Buffer
	must(m.WriteTar(&body))
	if code := status(http.MethodPut, "/mirror", &body); code != http.StatusOK {
		t.Fatalf("PUT /mirror: %d", code)
	}
	return m, sent
}

// A namespace asks a mirror for one registry's images, as containerd does.
type namespace string

func (ns namespace) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Scheme, r.URL.RawQuery = "http", "ns="+string(ns)
	return http.DefaultTransport.RoundTrip(r)
}

// pull returns an image's id and that of its layer, once the client has verified both,
// or zeros if it is not found.
func (g *guest) pull(whole string) (id, layer v1.Hash) {
	registry, rest, _ := strings.Cut(whole, "/")
	image, err := remote.Image(got(name.ParseReference(g.address+"/"+rest)), remote.WithTransport(namespace(registry)))
	if answer, ok := errors.AsType[*transport.Error](err); ok && answer.StatusCode == http.StatusNotFound {
		return id, layer
	}
	must(err)
	got(io.ReadAll(got(got(image.Layers())[0].Compressed())))
	return idsOf(image)
}

func idsOf(image v1.Image) (id, layer v1.Hash) {
	return got(image.ConfigName()), got(image.ConfigFile()).RootFS.DiffIDs[0]
}

const nginx, web = "docker.io/library/nginx:latest", "ghcr.io/acme/web:1"

func TestStandInsAreServedUnderALabsNames(t *testing.T) {
	g := newGuest(t)
	m, _ := g.serve(t, guestimages.Name{Name: "nginx:1.25"}, guestimages.Name{Name: web, From: "nginx"})
	_, want := idsOf(g.disk[nginx])
	ids := map[v1.Hash]bool{}
	for _, whole := range []string{nginx, "docker.io/library/nginx:1.25", web} {
		id, layer := g.pull(whole)
		if layer != want || ids[id] || !slices.Contains(m.StandIns, whole) || m.Replaces {
			t.Errorf("%s has the id %s and the layer %s; the stand-ins are %v", whole, id, layer, m.StandIns)
		}
		ids[id] = true
	}
	g.serve(t)
	for _, whole := range []string{web, "docker.io/library/nginx:1.25", "quay.io/library/nginx:latest"} {
		if id, _ := g.pull(whole); id != (v1.Hash{}) {
			t.Errorf("%s is served with no lab asking for it", whole)
		}
	}
}

func TestGuestWithNoLabPullsPlausibleTags(t *testing.T) {
	g := newGuest(t)
	g.serve(t, guestimages.AnyTag)
	ids := map[v1.Hash]bool{}
	for _, tag := range []string{"nginx:1.25", "nginx:alpine", "busybox:1.35", "busybox:1.28", "alpine:3.20"} {
		id, _ := g.pull("docker.io/library/" + tag)
		again, _ := g.pull("docker.io/library/" + tag)
		if id == (v1.Hash{}) || ids[id] || again != id {
			t.Errorf("%s has the id %s, and then %s", tag, id, again)
		}
		ids[id] = true
	}
	for _, name := range []string{"library/nginx:1.91", "library/nginx:none", "acme/nginx:1.25", "library/redis:99"} {
		if id, _ := g.pull("docker.io/" + name); id != (v1.Hash{}) {
			t.Errorf("%s is served", name)
		}
	}
	answer := got(http.Head("http://" + g.address + "/v2/library/redis/manifests/7?ns=docker.io"))
	defer answer.Body.Close()
	if !strings.Contains(answer.Status, "lab up --images redis") {
		t.Errorf("a stand-in that was not sent gives %q", answer.Status)
	}

	// Under a lab, a tag has the id that it had before, or is gone.
	g.serve(t, guestimages.Name{Name: "nginx:1.25"})
	if id, _ := g.pull("docker.io/library/nginx:1.25"); !ids[id] {
		t.Errorf("nginx:1.25 has become %s", id)
	}
	if id, _ := g.pull("docker.io/library/nginx:alpine"); id != (v1.Hash{}) {
		t.Error("a lab's guest serves a tag that the lab does not list")
	}
}

func TestLoadedImageComesBeforeAPattern(t *testing.T) {
	g, file, own := newGuest(t), filepath.Join(t.TempDir(), "saved.tar"), generated()
	must(tarball.WriteToFile(file, got(name.NewTag("nginx:1.25")), own))
	got(g.cache.Containers.Load(t.Context(), file, ""))
	g.serve(t, guestimages.AnyTag)
	if id, _ := g.pull("docker.io/library/nginx:1.25"); id != got(own.ConfigName()) {
		t.Errorf("nginx:1.25 is %s, not the loaded image", id)
	}
}

func TestRegistryMayBeInThePath(t *testing.T) {
	g := newGuest(t)
	g.serve(t)
	image := got(remote.Image(got(name.ParseReference(g.address + "/" + nginx))))
	if got(image.ConfigName()) != got(g.disk[nginx].ConfigName()) {
		t.Errorf("nginx is %s", got(image.ConfigName()))
	}
}

func TestLoadedImageReplacesItsStandIn(t *testing.T) {
	g, file, own := newGuest(t), filepath.Join(t.TempDir(), "saved.tar"), generated()
	must(tarball.WriteToFile(file, got(name.NewTag("redis:7")), generated()))
	got(g.cache.Containers.Load(t.Context(), file, ""))
	must(tarball.WriteToFile(file, got(name.NewTag("nginx")), own))
	loaded := guestimages.WorkloadsOf(got(g.cache.Containers.Load(t.Context(), file, "")))[0]
	wantID, wantLayer := idsOf(own)
	standIn := got(g.disk[nginx].Digest()).String()

	m, sent := g.serve(t, guestimages.Name{Name: web, From: "nginx"})
	if id, layer := g.pull(nginx); id != wantID || layer != wantLayer || sent != loaded.Size {
		t.Errorf("nginx is %s, after %d bytes; want %s, after %d", id, sent, wantID, loaded.Size)
	}
	if id, layer := g.pull(web); id == wantID || layer != wantLayer {
		t.Errorf("%s has the id %s and the layer %s", web, id, layer)
	}
	if slices.Contains(m.StandIns, nginx) || slices.Contains(m.StandIns, web) || !m.Replaces ||
		!m.Outdated(nginx, standIn) || m.Outdated(nginx, loaded.Digest) {
		t.Errorf("the stand-in still counts: %v", m.StandIns)
	}
	if _, sent := g.serve(t); sent != 0 {
		t.Errorf("sent %d bytes again", sent)
	}

	got(g.cache.Containers.Remove(t.Context(), "nginx"))
	m, _ = g.serve(t)
	id, _ := g.pull(nginx)
	if id != got(g.disk[nginx].ConfigName()) || !slices.Contains(m.StandIns, nginx) ||
		!m.Outdated(nginx, loaded.Digest) {
		t.Errorf("the stand-in is not back: nginx is %s", id)
	}
}

func TestOnlineGuestIsSentToTheRealRegistryForWhatTheMirrorLacks(t *testing.T) {
	g := newGuest(t)
	g.serve(t, guestimages.AnyTag)
	const hub = "https://registry-1.docker.io"
	for path, want := range map[string]string{
		"/v2/library/nginx/manifests/latest?ns=docker.io": "200 ",
		"/v2/library/redis/manifests/7?ns=docker.io":      "307 " + hub + "/v2/library/redis/manifests/7",
		"/v2/library/nginx/manifests/1?ns=docker.io":      "307 " + hub + "/v2/library/nginx/manifests/1",
		"/v2/a/b/manifests/1?ns=example.com:5000":         "307 https://example.com:5000/v2/a/b/manifests/1",
		"/v2/a/b/blobs/sha256:0?ns=example.com":           "404 ",
	} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodHead, path, nil)
		r.Header.Set(onlineHeader, "yes")
		g.ServeHTTP(w, r)
		if fmt.Sprint(w.Code, " ", w.Header().Get("Location")) != want {
			t.Errorf("%s: got %d %s", path, w.Code, w.Header().Get("Location"))
		}
	}
}
