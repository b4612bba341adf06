//go:build linux

// Package cachetest has what the tests of the cache's packages share.
package cachetest

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"example.com/lab/guest-images/internal/cachedir"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/progress"
)

// Must ends the test if there is an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Refused asserts that err is bad input, and says want.
func Refused(t *testing.T, err error, want string) {
	t.Helper()
	if !fault.IsInput(err) || !strings.Contains(err.Error()+"\n"+fault.Hint(err), want) {
		t.Errorf("got %v (bad input: %t), want bad input that says %q", err, fault.IsInput(err), want)
	}
}

// Put writes a file, and makes its folder.
func Put(t *testing.T, path, content string) {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(content), 0o644))
}

// Dir stands for one command that uses the cache at path.
func Dir(path string) *cachedir.Dir { return &cachedir.Dir{Path: path, Log: progress.New(io.Discard)} }

// EndCommands makes it as if every command that has used the cache at path had ended: their claims no longer count.
func EndCommands(t *testing.T, path string) {
	t.Helper()
	Must(t, os.RemoveAll(filepath.Join(path, "locks")))
}

// Generated is a container image of random bytes.
func Generated(t *testing.T, architecture string) v1.Image {
	t.Helper()
	image, err := random.Image(2000, 2)
	Must(t, err)
	config, err := image.ConfigFile()
	Must(t, err)
	config.OS, config.Architecture = "linux", architecture
	image, err = mutate.ConfigFile(image, config)
	Must(t, err)
	return image
}

// DockerArchive saves a container image as memcached:1.6.
func DockerArchive(t *testing.T, image v1.Image) []byte {
	t.Helper()
	tag, err := name.NewTag("memcached:1.6")
	Must(t, err)
	var buf bytes.Buffer
	Must(t, tarball.Write(tag, image, &buf))
	return buf.Bytes()
}

// Saved returns the path of a new file that holds data.
func Saved(t *testing.T, data []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "saved")
	Put(t, file, string(data))
	return file
}
