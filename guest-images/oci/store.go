//go:build linux

package oci

import (
	"context"
	"errors"
	"maps"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"example.com/lab/guest-images/internal/cachedir"
	"example.com/lab/internal/fault"
)

// Claim is List for a command that needs the images' blobs to stay until it ends.
func (s Store) Claim() (Images, error) {
	s.Dir.Claim(storeID)
	return s.List()
}

// Add makes images, whose blobs Copy has stored, known by their names.
func (s Store) Add(ctx context.Context, images Images) error {
	for whole, image := range images {
		if _, digest, ok := strings.Cut(whole, "@"); ok && digest != image.Top.Digest.String() {
			return fault.Inputf("%s cannot name an image whose digest is %s", whole, image.Top.Digest)
		}
	}
	return cachedir.ChangeTable(ctx, s.Dir, storeID, func(all map[string]Image) error {
		maps.Copy(all, images)
		return nil
	})
}

// Remove forgets an image, and returns its whole name. Its blobs go at once unless a command
// is using them, and otherwise with the next Prune.
func (s Store) Remove(ctx context.Context, reference string) (string, error) {
	whole, err := WholeName(reference)
	if err != nil {
		return "", err
	}
	err = cachedir.ChangeTable(ctx, s.Dir, storeID, func(all map[string]Image) error {
		if _, ok := all[whole]; !ok {
			return fault.WithHint(fault.Inputf("%s has not been pulled or loaded", whole),
				"`lab image list` shows those that have")
		}
		delete(all, whole)
		return nil
	})
	if err != nil {
		return "", err
	}
	return whole, s.Prune(new(int64))
}

// Prune deletes the blobs that belong to no image, unless a command is using the store, and adds their size to freed.
func (s Store) Prune(freed *int64) error {
	if len(s.Dir.Entries(storeID)) == 0 {
		return nil
	}
	return s.Dir.IfUnused(storeID, func() error {
		all, err := s.List()
		if err != nil {
			return err
		}
		used := all.Blobs()
		for _, name := range s.Dir.Entries(storeID) {
			if digest := (v1.Hash{Algorithm: "sha256", Hex: name}); !used[digest] {
				err = errors.Join(err, s.Dir.Delete(s.BlobPath(digest), freed))
			}
		}
		return err
	})
}
