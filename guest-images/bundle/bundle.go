//go:build linux

// Package bundle is the file that carries a guest image, and container images, to another machine. It is a tar under
// zstd: a List, then exactly the files that it lists. It owes nothing to the recipes of the lab that reads it, so any
// later one can.
package bundle

import (
	"archive/tar"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/zstd"

	"example.com/lab/guest-images/internal/transfer"
	"example.com/lab/guest-images/oci"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/lazyregexp"
)

const (
	// Format is the newest. It adds extras, so Pack writes format 1 if there are none.
	Format     = 2
	listFile   = "bundle.json"
	blobFolder = "pulled/"
	zstdWindow = 128 << 20 // the most that the zstd command reads without being told to
)

// The files of a guest that are not booted from.
const (
	AgentFile     = "agent"
	InventoryFile = "inventory.json"
	ImageFile     = "image.json"
)

// GuestFiles are all that a guest is made from, in the order of a bundle.
var GuestFiles = []string{AgentFile, InventoryFile, ImageFile, "vmlinuz", "initrd", "disk.qcow2"}

var extraName = lazyregexp.New(`^[a-z0-9]+(-[a-z0-9]+){1,8}\.(tar|json)$`)

// IsExtra reports whether a bundle can hold a file of that name beside the GuestFiles: a tar of something that only
// some guests need, such as addon-storage.tar, or the JSON inventory of one.
func IsExtra(name string) bool { return len(name) < 100 && extraName().MatchString(name) }

// A List says what a bundle holds.
type List struct {
	Format     int    `json:"format"`
	Kubernetes string `json:"kubernetes"`
	// Containers maps the names of container images to their manifests or indexes.
	Containers map[string]v1.Descriptor `json:"pulled,omitempty"`
	// Files are the GuestFiles, and then the extras and the blobs of those container images.
	Files []File `json:"files"`
}

// ImageFiles are those that stay together in the cache: all but the blobs.
func (list List) ImageFiles() []File {
	return slices.DeleteFunc(slices.Clone(list.Files), func(f File) bool { return blobPath().MatchString(f.Path) })
}

// A File is one entry of a bundle.
type File struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// A Source says what is to go into a bundle.
type Source struct {
	Kubernetes string
	GuestFiles []string // their paths
	Extras     []string // their paths
	Containers oci.Images
	Store      oci.Store // that has the containers' blobs
}

// list returns the bundle's list, and the path of each file on it.
func (s Source) list() (List, []string, error) {
	list := List{Format: 1, Kubernetes: s.Kubernetes, Containers: map[string]v1.Descriptor{}}
	if len(s.Extras) > 0 {
		list.Format = Format
	}
	for whole, image := range s.Containers {
		list.Containers[whole] = image.Top
	}
	paths := slices.Concat(s.GuestFiles, s.Extras)
	firstBlob := len(paths)
	for digest := range s.Containers.Blobs() {
		paths = append(paths, s.Store.BlobPath(digest))
	}
	slices.Sort(paths[firstBlob:])
	for i, path := range paths {
		sum, size, err := transfer.Hash(path)
		if err != nil {
			return list, nil, err
		}
		name := filepath.Base(path)
		if i >= firstBlob {
			if name != sum.Hex {
				return list, nil, fault.WithHint(fmt.Errorf("%s is damaged", path), "pull or load your images again")
			}
			name = blobFolder + name
		}
		list.Files = append(list.Files, File{name, size, sum.Hex})
	}
	return list, paths, nil
}

// Pack writes a bundle.
func Pack(ctx context.Context, w io.Writer, from Source) error {
	list, paths, err := from.list()
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(list, "", "  ")
	if err != nil {
		return err
	}
	// The best level takes three times as long as the next, once, to make each learner's download 30% smaller.
	level := zstd.WithEncoderLevel(zstd.SpeedBestCompression)
	compressed, err := zstd.NewWriter(w, level, zstd.WithWindowSize(zstdWindow))
	if err != nil {
		return err
	}
	defer compressed.Close()
	archive := tar.NewWriter(compressed)
	if err := transfer.TarData(archive, listFile, 0o644, text); err != nil {
		return err
	}
	for i, f := range list.Files {
		if err := transfer.TarFile(ctx, archive, f.Path, f.Size, paths[i]); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return compressed.Close()
}
