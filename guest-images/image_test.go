//go:build linux

package guestimages

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"example.com/lab/guest-images/internal/cachetest"
	"example.com/lab/guest-images/oci"
	"example.com/lab/guest-images/releases"
)

func TestUpstreamChecksums(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "release/v1.34.3/bin/linux/amd64")
	cachetest.Put(t, filepath.Join(root, "release/stable-1.34.txt"), "v1.34.3\n")
	want, windows := map[string]string{}, "\ufeff"
	for _, name := range releases.Programs {
		want[name] = oci.Hash([]byte(name)).Hex
		cachetest.Put(t, filepath.Join(dir, name), name)
		cachetest.Put(t, filepath.Join(dir, name+".sha256"), want[name])
		windows += strings.ToUpper(want[name]) + " *bin/" + name + "\r\n"
	}
	cachetest.Put(t, filepath.Join(root, "own/SHA256SUMS"), windows)
	server := httptest.NewServer(http.FileServer(http.Dir(root)))
	defer server.Close()
	c := cacheIn(t.TempDir())
	places := []string{
		server.URL + "/release", server.URL + "/release/v1.34.3", server.URL + "/own", root + "/own", dir,
	}
	for _, place := range places {
		if got, err := c.Releases.Locate(t.Context(), place, "1.34"); err != nil || !maps.Equal(got.Sums, want) {
			t.Errorf("%s: got %v, %v", place, got, err)
		}
	}

	build := func(source, version string) error {
		_, err := c.ImageFrom(t.Context(), source, version)
		return err
	}
	cachetest.Refused(t, build(server.URL+"/release/", "1.34"), "not a program for linux/amd64")
	cachetest.Put(t, filepath.Join(dir, "kubeadm"), "changed")
	cachetest.Refused(t, build(server.URL+"/release", "1.34"), "kubeadm: it does not match its checksum")
	cachetest.Refused(t, build(server.URL+"/release", "1.33"), "stable-1.33.txt: the server says 404")
	cachetest.Refused(t, build(root, ""), "no SHA-256 for kubeadm")
	_, err := c.Releases.Find("1.34")
	cachetest.Refused(t, err, "unknown Kubernetes version")
	if parts := c.parts.IDs(); parts != nil {
		t.Errorf("kept %v", parts)
	}
}

func TestUpstreamReleaseReplacesPinUntilRemoved(t *testing.T) {
	c := cacheIn(t.TempDir())
	pin, err := c.Releases.Find("")
	cachetest.Must(t, err)
	own := releases.Release{Number: releases.Default + ".99", Sums: map[string]string{"kubeadm": "0"}}
	cachetest.Must(t, c.Releases.Adopt(t.Context(), own))
	got, _ := c.Releases.Find("")
	if got.Number != own.Number || c.imagePart(got).ID() == c.imagePart(pin).ID() {
		t.Errorf("the default is %v", got)
	}
	_, err = c.Releases.Remove(t.Context(), releases.Default)
	cachetest.Must(t, err)
	_, err = c.Releases.Remove(t.Context(), releases.Default)
	cachetest.Refused(t, err, pin.Number+" comes with lab")
}

func TestKubernetesThatNeedsIptablesIsRefusedBeforeItIsFetched(t *testing.T) {
	c := cacheIn(t.TempDir())
	for version, want := range map[string]string{
		"1.9": "the oldest", "1.31": "the oldest", "v1.32.13": "is 1.33, and this is 1.32",
		"1.33": "no SHA-256", "1.100.1": "no SHA-256",
	} {
		_, err := c.ImageFrom(t.Context(), t.TempDir(), version)
		cachetest.Refused(t, err, want)
	}
}
