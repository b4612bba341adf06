// Package outfile writes the files that a user names as output, and says which must not be written over.
package outfile

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2/maybe"

	"example.com/lab/internal/fault"
)

// Write writes a file whole or not at all, except on Windows. A file that is replaced keeps its
// permissions, and a link stays a link. A device or a pipe is written to as it is.
func Write(path string, data []byte, perm fs.FileMode) error {
	if err := write(path, data, perm); err != nil {
		return fmt.Errorf("write %s: %w", path, fault.WithoutPath(err)) // which may be that of a temporary file
	}
	return nil
}

// Prepare makes the folder of a file that is to be written, and tries a file in it.
func Prepare(path string) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil // it is not replaced, and so needs nothing of its folder
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	probe, err := os.CreateTemp(dir, ".lab-")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	probe.Close()
	return os.Remove(probe.Name())
}

func write(path string, data []byte, perm fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, data, perm) // there is no content to lose
	}
	return maybe.WriteFile(path, data, perm)
}

// Create writes a new file, and leaves none if it fails. If the path is taken, its error is fs.ErrExist.
func Create(path string, data []byte, perm fs.FileMode) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, writeErr := f.Write(data)
	closeErr := f.Close()
	if writeErr != nil || closeErr != nil {
		os.Remove(path)
	}
	return cmp.Or(writeErr, closeErr)
}
