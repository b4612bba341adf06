//go:build linux

package guestimages

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/zstd"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
)

// Import puts a bundle, from a file or a URL, in the cache. Nothing is put there until all
// of it has been verified, against sum too unless that is empty. Its minor version of
// Kubernetes stands for its image from then on.
func (c *Cache) Import(ctx context.Context, source, sum string) (bundle Bundle, err error) {
	if sum != "" && !regexp.MustCompile(`^[[:xdigit:]]{64}$`).MatchString(sum) {
		return bundle, fault.Inputf("%q is not a SHA-256, which is 64 hexadecimal digits", sum)
	}
	importFile := func(file string) error {
		return c.withScratch(ctx, "import", func(scratch string) error {
			return c.Log.Stage("Verify and unpack the bundle", 0, func() error {
				list, err := unpackBundle(ctx, file, strings.ToLower(sum), scratch)
				if err == nil {
					bundle, err = c.adoptBundle(ctx, list, scratch)
				}
				return err
			})
		})
	}
	if isURL(source) {
		err = c.withDownload(ctx, source, importFile)
	} else {
		err = importFile(source)
	}
	if err != nil {
		return bundle, fmt.Errorf("import %s: %w", shown(source), err)
	}
	return bundle, nil
}

// withDownload keeps what it has fetched for the next try, unless use succeeds or refuses it.
func (c *Cache) withDownload(ctx context.Context, address string, use func(file string) error) error {
	id := "download-" + hash([]byte(shown(address))).Hex[:16]
	lock, err := c.lock(ctx, id)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := os.MkdirAll(c.scratch(id), 0o755); err != nil {
		return err
	}
	file := filepath.Join(c.scratch(id), "bundle")
	if err = c.Log.Stage("Download "+shown(address), 0, func() error { return download(ctx, address, file, maxFile) }); err == nil {
		err = use(file)
	}
	if err != nil && (ctx.Err() != nil || !fault.IsInput(err)) {
		return fault.WithHint(err, "the same command goes on from what has been downloaded")
	}
	return errors.Join(err, os.RemoveAll(c.scratch(id)))
}

func damaged(err error) error {
	if err = blameContent(err); !fault.IsInput(err) {
		return err
	}
	return fault.WithHint(fmt.Errorf("the bundle is damaged: %w", err), "copy or download it again")
}

// unpackBundle checks a bundle and writes its files under dir.
func unpackBundle(ctx context.Context, file, sum, dir string) (list packingList, err error) {
	f, err := openRegular(file)
	if err != nil {
		return list, err
	}
	defer f.Close()
	if sum != "" {
		if got, _, err := hashFile(file); err != nil {
			return list, err
		} else if got.Hex != sum {
			return list, fault.Inputf("its SHA-256 is %s, not %s", got.Hex, sum)
		}
	}
	inflated, err := zstd.NewReader(f, zstd.WithDecoderMaxWindow(bundleWindow), zstd.WithDecoderLowmem(false))
	if err != nil {
		return list, err
	}
	defer inflated.Close()
	archive := tar.NewReader(inflated)
	if first, err := archive.Next(); err != nil || first.Name != packingListFile {
		return list, fault.WithHint(fault.Inputf("it is not a bundle, or its start is damaged"),
			"`lab image export` makes bundles; a saved container image is for `lab image load`")
	}
	if err := json.NewDecoder(io.LimitReader(archive, maxDocument)).Decode(&list); err != nil {
		return list, damaged(err)
	}
	if err := list.check(); err != nil {
		return list, err
	}
	for _, want := range list.Files {
		entry, err := archive.Next()
		if err != nil {
			return list, damaged(fmt.Errorf("before %s: %w", want.Path, err))
		} else if entry.Name != want.Path || entry.Size != want.Size || entry.Typeflag != tar.TypeReg {
			return list, damaged(fmt.Errorf("its entry %q is not the file that it lists", entry.Name))
		}
		if _, err := writeChecked(ctx, filepath.Join(dir, want.Path), archive, want.SHA256); err != nil {
			return list, damaged(fmt.Errorf("%s: %w", want.Path, err))
		}
	}
	if entry, err := archive.Next(); err == nil {
		return list, damaged(fmt.Errorf("its entry %q is not a file that it lists", entry.Name))
	} else if !errors.Is(err, io.EOF) {
		return list, damaged(err)
	}
	// zstd's own checksum, which covers the packing list too, comes last.
	if err := copyAtMost(io.Discard, inflated, maxDocument); err != nil {
		return list, damaged(err)
	}
	return list, checkImage(dir, list)
}

// check allows only the very paths that an export has, so that no entry can land anywhere else.
func (list packingList) check() error {
	switch {
	case list.Format > bundleFormat:
		return fault.WithHint(fault.Inputf("it is a bundle of format %d, and this lab reads format %d", list.Format, bundleFormat),
			"use a lab as new as the one that exported it (`lab version`)")
	case list.Format != bundleFormat || len(list.Files) < len(guestFiles):
		return damaged(errors.New("its list of files is not whole"))
	case !isReleaseNumber(list.Kubernetes):
		return damaged(fmt.Errorf("%q is not a Kubernetes release", list.Kubernetes))
	}
	var total int64
	blob := regexp.MustCompile(`^` + pulledID + `/[0-9a-f]{64}$`)
	for i, f := range list.Files {
		if i < len(guestFiles) && f.Path != guestFiles[i] || i >= len(guestFiles) && !blob.MatchString(f.Path) {
			return fault.Inputf("its entry %q would land outside the cache's places for a bundle", f.Path)
		} else if total += f.Size; f.Size < 0 || f.Size > maxFile || total > maxFile {
			return tooLarge(maxFile)
		}
	}
	return nil
}

// checkImage refuses an image that is not what the list says, or whose disk would have
// QEMU open another of the host's files for the guest.
func checkImage(dir string, list packingList) error {
	image, err := jsonfile.Read[Image](filepath.Join(dir, imageFile))
	if err != nil || image.Kubernetes != list.Kubernetes || image.Build == "" {
		return damaged(errors.New("its image is not the one that it lists"))
	}
	image.Dir = dir
	header, err := image.diskHeader()
	if err != nil || string(header.Magic[:]) != "QFI\xfb" || header.Version != 3 || header.BackingFile != 0 || header.Incompatible != 0 {
		return fault.Inputf("its disk is not a qcow2 file that stands alone")
	}
	return nil
}

// adoptBundle moves a verified bundle from dir into the cache.
func (c *Cache) adoptBundle(ctx context.Context, list packingList, dir string) (Bundle, error) {
	pulled := pulledImages{}
	for reference, top := range list.Pulled {
		whole, err := canonical(reference)
		if err != nil {
			return Bundle{}, err
		}
		pulled[whole], err = c.keep(ctx, top, func(blob v1.Descriptor) (io.ReadCloser, error) {
			return openRegular(blobPath(dir, blob.Digest))
		})
		if err != nil {
			return Bundle{}, fmt.Errorf("%s: %w", whole, err)
		}
	}
	r := list.release()
	p := bundlePart(r)
	c.claim(p.id())
	err := c.replace(ctx, p, func(_, out string) (err error) {
		for _, name := range guestFiles {
			err = errors.Join(err, os.Rename(filepath.Join(dir, name), filepath.Join(out, name)))
		}
		return err
	})
	if err != nil {
		return Bundle{}, err
	}
	if err := c.adoptRelease(ctx, r); err != nil {
		return Bundle{}, err
	}
	workloads, err := c.addPulled(ctx, pulled)
	return Bundle{Kubernetes: r.Number, Pulled: workloads}, err
}
