//go:build linux

// Package store is the user's state folder: the records of guests and snapshots, the disk layers
// and memory images that those name, and the locks between commands. It runs no guest.
package store

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/google/renameio/v2"
	"golang.org/x/crypto/ssh"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/progress"
)

// A Store is one state folder, which is for its owner alone.
type Store struct {
	Dir string
	Log *progress.Log
	// keepingAll is said once, however often collection is put off.
	keepingAll *sync.Once
}

// New creates nothing.
func New(dir string, log *progress.Log) Store { return Store{dir, log, new(sync.Once)} }

// Path names something in the state folder.
func (s Store) Path(elements ...string) string {
	return filepath.Join(append([]string{s.Dir}, elements...)...)
}

// MakeDirs makes the state folder, if need be.
func (s Store) MakeDirs() error {
	for _, dir := range []string{"guests", "locks", "snapshots", "store", "qemu"} {
		if err := os.MkdirAll(s.Path(dir), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// ShortHash makes a name of ten characters from any text.
func ShortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:5])
}

// KeyFile holds the user's SSH key for all guests.
func (s Store) KeyFile() string { return s.Path("id_ed25519") }

// Key returns that key, making it on first need.
func (s Store) Key() (ssh.Signer, error) {
	if err := s.Locked(s.makeKey); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(s.KeyFile())
	if err != nil {
		return nil, err
	}
	key, err := ssh.ParsePrivateKey(data)
	if err != nil {
		return nil, fault.WithHint(fmt.Errorf("%s: %w", s.KeyFile(), err),
			"run `lab teardown --all` and delete that file")
	}
	return key, nil
}

func (s Store) makeKey() error {
	if _, err := os.Stat(s.KeyFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	block, err := ssh.MarshalPrivateKey(private, "lab")
	if err != nil {
		return err
	}
	return renameio.WriteFile(s.KeyFile(), pem.EncodeToMemory(block), 0o600, renameio.WithTempDir(s.Dir))
}
