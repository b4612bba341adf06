//go:build linux

// Package transfer moves large files between servers, archives and the cache. What it reads is not trusted: each copy
// has a limit, and ends when its context does.
package transfer

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/renameio/v2"

	"example.com/lab/internal/fault"
)

const (
	// MaxDocument bounds what is read into memory: a manifest, a config, a list of checksums.
	MaxDocument = 16 << 20
	// MaxFile bounds a container image, a download, and a bundle once it is unpacked.
	MaxFile = 32 << 30
)

// ErrChecksum says that something does not have the SHA-256 that it should.
var ErrChecksum = fault.Input(errors.New("it does not match its checksum"))

// TooLarge refuses something for passing a limit.
func TooLarge(limit int64) error { return fault.Inputf("it is larger than %d MiB", limit>>20) }

// BlameContent marks an error in decoding a user's file as bad input. One from the file system is left as it is.
func BlameContent(err error) error {
	if errors.As(err, new(*fs.PathError)) {
		return err
	}
	return fault.Input(err)
}

// Open opens a file that the user has named, if it is a regular one.
func Open(path string) (*os.File, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, fault.Input(errors.Unwrap(err))
	} else if !info.Mode().IsRegular() {
		return nil, fault.Inputf("it is not a regular file")
	}
	f, err := os.Open(path)
	return f, fault.Input(err)
}

// Copy is io.Copy of at most limit bytes. It fails if there are more.
func Copy(ctx context.Context, w io.Writer, r io.Reader, limit int64) error {
	n, err := io.Copy(w, io.LimitReader(interruptible{ctx, r}, limit+1))
	if n > limit {
		return TooLarge(limit)
	}
	return err
}

// Save writes what r gives to path, which appears only if it has that SHA-256. It returns the size.
func Save(ctx context.Context, path string, r io.Reader, sum string) (int64, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return 0, err
	}
	f, err := Create(path)
	if err != nil {
		return 0, err
	}
	defer f.Cleanup() //nolint:errcheck // a file left behind is pruned
	got, size, err := v1.SHA256(io.TeeReader(interruptible{ctx, r}, f))
	if err != nil {
		return 0, err
	} else if got.Hex != sum {
		return 0, ErrChecksum
	}
	return size, f.CloseAtomicallyReplace()
}

// Create begins a file that is to appear at path whole or not at all.
func Create(path string) (*renameio.PendingFile, error) {
	return renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o644))
}

// Hash returns the SHA-256 and the size of a file.
func Hash(path string) (v1.Hash, int64, error) {
	f, err := os.Open(path)
	if err != nil {
		return v1.Hash{}, 0, err
	}
	defer f.Close()
	return v1.SHA256(f)
}

// TarData adds data to an archive.
func TarData(archive *tar.Writer, name string, mode int64, data []byte) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(data))}); err != nil {
		return err
	}
	_, err := archive.Write(data)
	return err
}

// TarFile adds the file at path to an archive.
func TarFile(ctx context.Context, archive *tar.Writer, name string, size int64, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: size}); err != nil {
		return err
	}
	return Copy(ctx, archive, f, size)
}

// An interruptible ends a long copy when its context does.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	if err := context.Cause(i.ctx); err != nil {
		return 0, err
	}
	return i.Reader.Read(p)
}
