//go:build linux

package bundle

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/zstd"

	"example.com/lab/guest-images/internal/transfer"
	"example.com/lab/guest-images/oci"
	"example.com/lab/guest-images/releases"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/lazyregexp"
)

// Damaged explains an error in a bundle's content.
func Damaged(err error) error {
	err = transfer.BlameContent(err)
	if !fault.IsInput(err) {
		return err
	}
	return fault.WithHint(fmt.Errorf("the bundle is damaged: %w", err), "copy or download it again")
}

// Unpack checks a bundle, against sum too unless that is empty, and writes its files under dir.
func Unpack(ctx context.Context, file, sum, dir string) (list List, err error) {
	f, err := transfer.Open(file)
	if err != nil {
		return list, err
	}
	defer f.Close()
	if sum != "" {
		if got, _, err := transfer.Hash(file); err != nil {
			return list, err
		} else if got.Hex != sum {
			return list, fault.Inputf("its SHA-256 is %s, not %s", got.Hex, sum)
		}
	}
	inflated, err := zstd.NewReader(f, zstd.WithDecoderMaxWindow(zstdWindow), zstd.WithDecoderLowmem(false))
	if err != nil {
		return list, err
	}
	defer inflated.Close()
	archive := tar.NewReader(inflated)
	first, err := archive.Next()
	if err != nil || first.Name != listFile {
		return list, fault.WithHint(fault.Inputf("it is not a bundle, or its start is damaged"),
			"`lab image export` makes bundles; a saved container image is for `lab image load`")
	}
	if err := json.NewDecoder(io.LimitReader(archive, transfer.MaxDocument)).Decode(&list); err != nil {
		return list, Damaged(err)
	}
	if err := list.check(); err != nil {
		return list, err
	}
	if err := list.extract(ctx, archive, dir); err != nil {
		return list, Damaged(err)
	}
	// zstd's own checksum, which covers the list too, comes last.
	return list, Damaged(transfer.Copy(ctx, io.Discard, inflated, transfer.MaxDocument))
}

var blobPath = lazyregexp.New(`^` + blobFolder + `[0-9a-f]{64}$`)

// check allows only the very paths that Pack writes, so that no entry can land anywhere else.
func (list List) check() error {
	switch {
	case list.Format > Format:
		err := fault.Inputf("it is a bundle of format %d, and this lab reads format %d", list.Format, Format)
		return fault.WithHint(err, "use a lab as new as the one that exported it (`lab version`)")
	case list.Format < 1 || len(list.Files) < len(GuestFiles):
		return Damaged(errors.New("its list of files is not whole"))
	case !releases.IsNumber(list.Kubernetes):
		return Damaged(fmt.Errorf("%q is not a Kubernetes release", list.Kubernetes))
	}
	var total int64
	listed := map[string]bool{}
	for i, f := range list.Files {
		isGuestFile := i < len(GuestFiles)
		mayFollow := blobPath().MatchString(f.Path) || list.Format >= 2 && IsExtra(f.Path)
		if isGuestFile && f.Path != GuestFiles[i] || !isGuestFile && !mayFollow {
			return fault.Inputf("its entry %q would land outside the cache's places for a bundle", f.Path)
		}
		if listed[f.Path] {
			return Damaged(fmt.Errorf("it lists %s twice", f.Path))
		}
		listed[f.Path] = true
		total += f.Size
		if f.Size < 0 || f.Size > transfer.MaxFile || total > transfer.MaxFile {
			return transfer.TooLarge(transfer.MaxFile)
		}
	}
	return nil
}

// extract writes the listed files, which must be all that is left of the archive, under dir.
func (list List) extract(ctx context.Context, archive *tar.Reader, dir string) error {
	for _, want := range list.Files {
		entry, err := archive.Next()
		if err != nil {
			return fmt.Errorf("before %s: %w", want.Path, err)
		} else if entry.Name != want.Path || entry.Size != want.Size || entry.Typeflag != tar.TypeReg {
			return fmt.Errorf("its entry %q is not the file that it lists", entry.Name)
		}
		if _, err := transfer.Save(ctx, filepath.Join(dir, want.Path), archive, want.SHA256); err != nil {
			return fmt.Errorf("%s: %w", want.Path, err)
		}
	}
	extra, err := archive.Next()
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	return fmt.Errorf("its entry %q is not a file that it lists", extra.Name)
}

// CopyContainers copies the container images of a bundle that was unpacked in dir to a store.
func (list List) CopyContainers(ctx context.Context, dir string, to oci.Store) (oci.Images, error) {
	images := oci.Images{}
	for reference, top := range list.Containers {
		whole, err := oci.WholeName(reference)
		if err != nil {
			return nil, err
		}
		images[whole], err = to.Copy(ctx, top, func(blob v1.Descriptor) (io.ReadCloser, error) {
			return transfer.Open(filepath.Join(dir, blobFolder, blob.Digest.Hex))
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", whole, err)
		}
	}
	return images, nil
}
