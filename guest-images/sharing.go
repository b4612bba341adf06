//go:build linux

package guestimages

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"example.com/lab/guest-images/bundle"
	"example.com/lab/guest-images/internal/parts"
	"example.com/lab/guest-images/internal/transfer"
	"example.com/lab/guest-images/oci"
	"example.com/lab/guest-images/releases"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
	"example.com/lab/internal/lazyregexp"
)

// A Shared describes a bundle that has been exported or imported.
type Shared struct {
	Kubernetes string
	Containers oci.Images
	Addons     []string
	StandIns   []string // of those that are built on first need
	// SHA256 and Size are those of an exported file.
	SHA256 string
	Size   int64
}

// Omit says what to leave out of a bundle.
type Omit struct {
	Pulled bool // the container images that were pulled or loaded
	Extras bool // what has been built on first need, such as add-ons
}

// Export writes to file all that another machine needs to run guests of a release.
// It holds nothing of the state folder, where keys and saved clusters are.
func (c *Cache) Export(ctx context.Context, file string, r releases.Release, omit Omit) (Shared, error) {
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return Shared{}, fault.Inputf("%s is not a regular file", file)
	}
	out, err := transfer.Create(file)
	if err != nil {
		return Shared{}, fault.Inputf("write %s: %w", file, errors.Unwrap(err))
	}
	defer out.Cleanup() //nolint:errcheck // nothing more can be done about it
	image, inventory, err := c.imageAndInventory(ctx, r)
	if err != nil {
		return Shared{}, err
	}
	agent, err := c.Agent(ctx, image)
	if err != nil {
		return Shared{}, err
	}
	from := bundle.Source{Kubernetes: r.Number, Store: c.Containers, GuestFiles: []string{
		agent.Path, inventory, filepath.Join(image.Dir, bundle.ImageFile), image.Kernel(), image.Initrd(), image.Disk(),
	}}
	if !omit.Extras {
		from.Extras = c.extras(image)
	}
	if !omit.Pulled {
		from.Containers, err = c.Containers.Claim()
		if err != nil {
			return Shared{}, err
		}
	}
	sum := sha256.New()
	err = c.dir.Log.Stage("Write "+filepath.Base(file), 0, func() error {
		return bundle.Pack(ctx, io.MultiWriter(out, sum), from)
	})
	if err != nil {
		return Shared{}, err
	}
	size, err := out.Seek(0, io.SeekCurrent)
	if err != nil {
		return Shared{}, err
	}
	shared := Shared{
		Kubernetes: r.Number, Containers: from.Containers,
		Addons: addonsAmong(from.Extras), StandIns: standInsAmong(from.Extras),
		SHA256: hex.EncodeToString(sum.Sum(nil)), Size: size,
	}
	return shared, out.CloseAtomicallyReplace()
}

var isSHA256 = lazyregexp.New(`^[[:xdigit:]]{64}$`)

// Import puts a bundle, from a file or a URL, in the cache. Nothing is put there until all
// of it has been verified, against sum too unless that is empty. Its minor version of
// Kubernetes stands for its image from then on.
func (c *Cache) Import(ctx context.Context, source, sum string) (imported Shared, err error) {
	if sum != "" && !isSHA256().MatchString(sum) {
		return imported, fault.Inputf("%q is not a SHA-256, which is 64 hexadecimal digits", sum)
	}
	err = c.withFile(ctx, source, func(file string) error {
		return c.dir.WithScratch(ctx, "import", func(scratch string) error {
			return c.dir.Log.Stage("Verify and unpack the bundle", 0, func() error {
				list, err := bundle.Unpack(ctx, file, strings.ToLower(sum), scratch)
				if err != nil {
					return err
				}
				imported, err = c.moveIn(ctx, list, scratch)
				return err
			})
		})
	})
	if err != nil {
		return imported, fmt.Errorf("import %s: %w", transfer.Shown(source), err)
	}
	return imported, nil
}

// withFile gives use the file at source, downloading it if that is a URL. What has been
// downloaded is kept for the next try, unless use succeeds or refuses it.
func (c *Cache) withFile(ctx context.Context, source string, use func(file string) error) error {
	if !transfer.IsURL(source) {
		return use(source)
	}
	id := "download-" + oci.Hash([]byte(transfer.Shown(source))).Hex[:16]
	lock, err := c.dir.Lock(ctx, id)
	if err != nil {
		return err
	}
	defer lock.Close()
	scratch := c.dir.Scratch(id)
	if err := os.MkdirAll(scratch, 0o755); err != nil {
		return err
	}
	file := filepath.Join(scratch, "bundle")
	err = c.dir.Log.Stage("Download "+transfer.Shown(source), 0, func() error {
		return transfer.Download(ctx, source, file, transfer.MaxFile)
	})
	if err == nil {
		err = use(file)
	}
	if err != nil && (ctx.Err() != nil || !fault.IsInput(err)) {
		return fault.WithHint(err, "the same command goes on from what has been downloaded")
	}
	return errors.Join(err, os.RemoveAll(scratch))
}

// moveIn moves a bundle that was unpacked in dir into the cache.
func (c *Cache) moveIn(ctx context.Context, list bundle.List, dir string) (Shared, error) {
	image, err := jsonfile.Read[Image](filepath.Join(dir, bundle.ImageFile))
	if err != nil || image.Kubernetes != list.Kubernetes || image.Build == "" {
		return Shared{}, bundle.Damaged(errors.New("its image is not the one that it lists"))
	}
	image.Dir = dir
	if header, err := image.diskHeader(); err != nil || !header.standsAlone() {
		return Shared{}, fault.Inputf("its disk is not a qcow2 file that stands alone")
	}
	containers, err := list.CopyContainers(ctx, dir, c.Containers)
	if err != nil {
		return Shared{}, err
	}
	var names []string
	for _, f := range list.ImageFiles() {
		names = append(names, f.Path)
	}
	digest := parts.DigestOf(nil, fmt.Sprint(list.ImageFiles()))
	r := releases.Release{Number: list.Kubernetes, Bundle: digest}
	err = c.parts.Put(ctx, importedPart(r), func(_, out string) (err error) {
		for _, name := range names {
			err = errors.Join(err, os.Rename(filepath.Join(dir, name), filepath.Join(out, name)))
		}
		return err
	})
	if err != nil {
		return Shared{}, err
	}
	if err := c.Releases.Adopt(ctx, r); err != nil {
		return Shared{}, err
	}
	imported := Shared{
		Kubernetes: r.Number, Containers: containers, Addons: addonsAmong(names), StandIns: standInsAmong(names),
	}
	return imported, c.Containers.Add(ctx, containers)
}

// importedPart holds the guest's files from a bundle. It cannot be built again.
func importedPart(r releases.Release) *parts.Part {
	return &parts.Part{
		Name: "image-" + r.Minor(), Title: "Look for the imported image", Digest: r.Bundle,
		Build: func(context.Context, string, string) error {
			return fault.WithHint(fmt.Errorf("the imported image for Kubernetes %s is missing or damaged", r.Number),
				"import its bundle again, or forget it with `lab image remove --kubernetes %s`", r.Minor())
		},
	}
}
