//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"time"
)

// A mirror is a read-only registry that stands in for every other one. Its folder holds
// blobs/, by the hex of their digest, and names.json.
type mirror struct{ dir string }

// A manifest is an entry of names.json, whose keys are whole references such as
// "docker.io/library/nginx:latest", or patterns for them.
type manifest struct {
	Digest    string `json:"digest"`
	MediaType string `json:"media_type"`
	// Refusal, in place of those, tells the user how to get the image.
	Refusal string `json:"refusal,omitempty"`
}

var (
	route  = regexp.MustCompile(`^/v2/(.+)/(manifests|blobs)/([^/]+)$`)
	digest = regexp.MustCompile(`^sha256:([0-9a-f]{64})$`)
)

// onlineHeader is sent by the containerd of a guest that has a way out.
const onlineHeader = "X-Lab-Online"

func (m mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/v2/" { // podman asks whether this is a registry
		return
	}
	parts := route.FindStringSubmatch(r.URL.Path)
	if parts == nil {
		http.NotFound(w, r)
		return
	}
	repository, kind, reference := parts[1], parts[2], parts[3]
	registry := r.URL.Query().Get("ns") // where containerd names the one that it means
	online := r.Header.Get(onlineHeader) != ""
	found := manifest{Digest: reference, MediaType: "application/octet-stream"}
	if kind == "manifests" {
		repository = path.Join(registry, repository) // podman puts the registry in the path
		found = m.resolve(repository, reference)
	}
	if found.Digest == "" && !online {
		var err error
		found, err = m.resolveByPattern(repository + ":" + reference)
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
	}
	if found.Refusal != "" {
		refuse(w, found.Refusal)
		return
	}
	blob, err := os.Open(m.blob(found.Digest))
	switch {
	case err != nil && kind == "manifests" && online:
		// containerd would ask the registry next, but report our "not found" over its refusal or silence.
		if registry == "docker.io" {
			registry = "registry-1.docker.io"
		}
		http.Redirect(w, r, "https://"+registry+r.URL.EscapedPath(), http.StatusTemporaryRedirect)
		return
	case err != nil:
		http.NotFound(w, r)
		return
	}
	defer blob.Close()
	w.Header().Set("Content-Type", found.MediaType)
	w.Header().Set("Docker-Content-Digest", found.Digest)
	http.ServeContent(w, r, "", time.Time{}, blob)
}

// resolve finds a manifest by tag or by digest. It is zero if there is none.
func (m mirror) resolve(repository, reference string) manifest {
	names := m.readNames()
	for _, found := range names {
		if found.Digest == reference {
			return found
		}
	}
	return names[repository+":"+reference]
}

// refuse puts the reason in the status line, which is all of an answer that reaches a pod's events.
func refuse(w http.ResponseWriter, reason string) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, reason, http.StatusFailedDependency)
		return
	}
	defer conn.Close()
	fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nContent-Length: 0\r\nConnection: close\r\n\r\n",
		http.StatusFailedDependency, reason)
}

// readNames returns none until the host has sent them.
func (m mirror) readNames() (names map[string]manifest) {
	data, err := os.ReadFile(m.names())
	if err != nil || json.Unmarshal(data, &names) != nil {
		return nil
	}
	return names
}

func (m mirror) names() string { return filepath.Join(m.dir, "names.json") }

// blob is where a blob is kept, or "" for what is not a digest.
func (m mirror) blob(d string) string {
	hex := digest.FindStringSubmatch(d)
	if hex == nil {
		return ""
	}
	return filepath.Join(m.dir, "blobs", hex[1])
}

// replace writes a file so that no reader sees half of it.
func replace(path string, content io.Reader, mode os.FileMode) error {
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := io.Copy(f, content); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
