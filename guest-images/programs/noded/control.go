//go:build linux

package main

import (
	"archive/tar"
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"syscall"
)

// controlHandler does for the host what it needs after each start, with no process to
// fork: under emulation a restored guest is slowest at running a program for the first time.
func controlHandler(m mirror) http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, do func(*http.Request) error) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := do(r); errors.Is(err, os.ErrNotExist) {
				http.NotFound(w, r)
			} else if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
			}
		})
	}
	handle("PUT /clock/{nanoseconds}", func(r *http.Request) error {
		now, err := strconv.ParseInt(r.PathValue("nanoseconds"), 10, 64)
		if err != nil {
			return err
		}
		tv := syscall.NsecToTimeval(now)
		return syscall.Settimeofday(&tv)
	})
	handle("HEAD /blobs/{digest}", func(r *http.Request) error {
		_, err := os.Stat(m.blob(r.PathValue("digest")))
		return err
	})
	handle("PUT /mirror", func(r *http.Request) error { return m.load(r.Body) })
	return mux
}

// load takes a tar of blobs, each named by its digest, and then "names".
func (m mirror) load(r io.Reader) error {
	changingNames.Lock()
	defer changingNames.Unlock()
	archive := tar.NewReader(r)
	for {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		path := m.names()
		if entry.Name != "names" {
			if path = m.blob(entry.Name); path == "" {
				return errors.New("not a digest: " + entry.Name)
			}
		}
		if err := replace(path, archive, 0o644); err != nil {
			return err
		}
	}
}
