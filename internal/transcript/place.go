package transcript

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/lab/internal/fault"
)

// CheckPlace returns the error that Create would for that path, and leaves nothing behind.
func CheckPlace(path string) error {
	if path == "" {
		return checkFolder(DefaultDir, DefaultDir)
	}
	_, err := os.Lstat(path)
	switch {
	case err == nil:
		return taken(path)
	case !errors.Is(err, fs.ErrNotExist):
		return cannotCreate(path, err)
	case strings.HasSuffix(path, string(filepath.Separator)):
		return cannotCreate(path, errors.New("that names a folder"))
	}
	return checkFolder(path, filepath.Dir(path))
}

// checkFolder writes a file in dir, or in the folder that dir would be made in.
func checkFolder(path, dir string) error {
	_, err := os.Lstat(dir)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		return checkFolder(path, parent)
	}
	f, err := os.CreateTemp(dir, ".lab-")
	if err != nil {
		return cannotCreate(path, err)
	}
	defer os.Remove(f.Name())
	defer f.Close()
	if _, err := f.WriteString("\n"); err != nil { // a full disk still takes an empty file
		return cannotCreate(path, err)
	}
	return nil
}

func taken(path string) error {
	err := fault.Inputf("%s exists, and a transcript is never overwritten", path)
	return fault.WithHint(err, "name another file with --transcript")
}

func cannotCreate(path string, err error) error {
	err = fault.Inputf("cannot create the transcript in %s: %w", path, fault.WithoutPath(err))
	return fault.WithHint(err, "run lab in a folder that you can write to, or name another file with --transcript")
}
