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
)

// Write writes a file whole or not at all, except on Windows. A file that is replaced keeps its
// permissions, and a link stays a link. A device or a pipe is written to as it is.
func Write(path string, data []byte, perm fs.FileMode) error {
	err := write(path, data, perm)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // its path may be that of a temporary file
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return nil
}

func write(path string, data []byte, perm fs.FileMode) error {
	link, err := os.Lstat(path)
	if err != nil || link.Mode().IsRegular() {
		return maybe.WriteFile(path, data, perm)
	}
	target, err := os.Stat(path)
	if err != nil || !target.Mode().IsRegular() {
		return os.WriteFile(path, data, perm) // there is no content to lose
	}
	path, err = filepath.EvalSymlinks(path)
	if err != nil {
		return err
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
