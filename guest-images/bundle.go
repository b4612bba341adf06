//go:build linux

package guestimages

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/renameio/v2"
	"github.com/klauspost/compress/zstd"

	"example.com/lab/internal/fault"
)

// A bundle is a tar under zstd: a packingList, then exactly the files that it lists. It owes
// nothing to the recipes of the lab that reads it, so any later one can.
const (
	bundleFormat    = 1
	packingListFile = "bundle.json"
	bundleWindow    = 128 << 20 // the most that the zstd command reads without being told to
)

type packingList struct {
	Format     int    `json:"format"`
	Kubernetes string `json:"kubernetes"`
	// Pulled maps the names of workload images to their manifests or indexes.
	Pulled map[string]v1.Descriptor `json:"pulled,omitempty"`
	// Files are the guestFiles, and then the blobs of those images.
	Files []packedFile `json:"files"`
}

type packedFile struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// guestFiles are all that a guest is made from. Once imported, they are one part.
var guestFiles = []string{agentFile, inventoryFile, imageFile, "vmlinuz", "initrd", "disk.qcow2"}

// release is the one whose image is the bundle's.
func (list packingList) release() release {
	return release{Number: list.Kubernetes, Bundle: digestOf(nil, fmt.Sprint(list.Files[:len(guestFiles)]))}
}

// bundlePart is the image of a release that was imported.
func bundlePart(r release) *part {
	return &part{
		name: "image-" + minorOf(r.Number), title: "Look for the imported image", digest: r.Bundle,
		build: func(context.Context, string, string) error {
			return fault.WithHint(fmt.Errorf("the imported image for Kubernetes %s is missing or damaged", r.Number),
				"import its bundle again, or forget it with `lab image remove --kubernetes %s`", minorOf(r.Number))
		},
	}
}

// companion returns the path of a file that goes with an image: the one that came in its
// bundle, or else that of the part.
func (c *Cache) companion(ctx context.Context, image *Image, file string, p *part) (string, error) {
	bundled := filepath.Join(image.Dir, file)
	if _, err := os.Stat(bundled); err == nil {
		return bundled, nil
	}
	return filepath.Join(c.path(p), file), c.ensure(ctx, p)
}

// A Bundle describes a file that has been exported or imported.
type Bundle struct {
	Kubernetes string
	Pulled     []Workload
	// SHA256 and Size are those of an exported file.
	SHA256 string
	Size   int64
}

// Export writes to file all that another machine needs to run guests of a Kubernetes
// version. It holds nothing of the state folder, where keys and saved clusters are.
func (c *Cache) Export(ctx context.Context, file, version string, withPulled bool) (Bundle, error) {
	r, err := findRelease(c.Dir, version)
	if err != nil {
		return Bundle{}, err
	}
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return Bundle{}, fault.Inputf("%s is not a regular file", file)
	}
	out, err := renameio.NewPendingFile(file, renameio.WithTempDir(filepath.Dir(file)), renameio.WithPermissions(0o644))
	if err != nil {
		return Bundle{}, fault.Inputf("write %s: %w", file, errors.Unwrap(err))
	}
	defer out.Cleanup() //nolint:errcheck // nothing more can be done about it
	image, err := c.imageOf(ctx, r)
	if err != nil {
		return Bundle{}, err
	}
	agent, err := c.Agent(ctx, image)
	if err != nil {
		return Bundle{}, err
	}
	inventory, err := c.inventoryOf(ctx, r, image)
	if err != nil {
		return Bundle{}, err
	}
	paths := []string{agent.Path, inventory, filepath.Join(image.Dir, imageFile), image.Kernel(), image.Initrd(), image.Disk()}
	list := packingList{Format: bundleFormat, Kubernetes: r.Number, Pulled: map[string]v1.Descriptor{}}
	pulled := pulledImages{}
	if withPulled {
		c.claim(pulledID)
		if pulled, err = readPulled(c.Dir); err != nil {
			return Bundle{}, err
		}
	}
	blobs := map[string]bool{}
	for whole, image := range pulled {
		list.Pulled[whole] = image.Top
		for _, blob := range image.Blobs {
			blobs[blobPath(c.Dir, blob.Digest)] = true
		}
	}
	sum := sha256.New()
	err = c.Log.Stage("Write "+filepath.Base(file), 0, func() error {
		return pack(ctx, io.MultiWriter(out, sum), list, append(paths, slices.Sorted(maps.Keys(blobs))...))
	})
	if err != nil {
		return Bundle{}, err
	}
	size, err := out.Seek(0, io.SeekCurrent)
	if err != nil {
		return Bundle{}, err
	}
	return Bundle{r.Number, pulled.workloads(), hex.EncodeToString(sum.Sum(nil)), size}, out.CloseAtomicallyReplace()
}

// pack writes a bundle of the files at paths: the guestFiles, and then blobs.
func pack(ctx context.Context, w io.Writer, list packingList, paths []string) error {
	for i, source := range paths {
		sum, size, err := hashFile(source)
		if err != nil {
			return err
		}
		name := filepath.Base(source)
		if i >= len(guestFiles) {
			if name != sum.Hex {
				return fault.WithHint(fmt.Errorf("%s is damaged", source), "pull or load your images again")
			}
			name = blobPath("", sum)
		}
		list.Files = append(list.Files, packedFile{name, size, sum.Hex})
	}
	text, err := json.MarshalIndent(list, "", "  ")
	if err != nil {
		return err
	}
	// The best level takes three times as long as the next, once, to make each learner's download 30% smaller.
	compressed, err := zstd.NewWriter(untilDone{ctx, w},
		zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithWindowSize(bundleWindow))
	if err != nil {
		return err
	}
	defer compressed.Close()
	archive := tar.NewWriter(compressed)
	if err := addFile(archive, packingListFile, 0o644, text); err != nil {
		return err
	}
	for i, f := range list.Files {
		if err := copyFile(archive, f.Path, f.Size, paths[i]); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

// An untilDone takes writes until its context ends.
type untilDone struct {
	ctx context.Context
	io.Writer
}

func (u untilDone) Write(p []byte) (int, error) {
	if err := u.ctx.Err(); err != nil {
		return 0, err
	}
	return u.Writer.Write(p)
}
