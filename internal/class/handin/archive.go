package handin

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"example.com/lab/internal/transcript"
)

// Limits on archives.
const (
	// MaxFoundFiles is for a zip that is found in a folder, and so may be one learner's.
	MaxFoundFiles = MaxFiles / 10
	// MaxInnerSize and MaxInnerFiles are for a zip inside a zip, and for any tar or gzip file once unpacked.
	MaxInnerSize  = 32 << 20
	MaxInnerFiles = 100
	// What unpacks to more than freeSize may be at most MaxRatio times its packed size.
	MaxRatio = 200
	freeSize = 16 << 20
)

var (
	errExplodes      = fmt.Errorf("unpacks to more than %d times its size, the limit for a zip", MaxRatio)
	errInnerTooLarge = fmt.Errorf("larger than %d MiB, the limit for a learner's archive", MaxInnerSize>>20)
	errEmpty         = errors.New("an empty archive")
	errTooDeep       = errors.New("an archive inside a learner's archive, which is not opened: unpack it")
	errOtherArchive  = errors.New("an archive of a kind that is not opened: unpack it, or use zip or tar.gz")
)

func hasExtension(name string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(path.Ext(name)))
}

// isZip goes by the name, as a .docx is a zip too.
func isZip(name string) bool { return hasExtension(name, ".zip") }

func isGzip(name string) bool { return hasExtension(name, ".gz", ".tgz") }

func isTarOrGzip(name string) bool { return isGzip(name) || hasExtension(name, ".tar") }

// IsArchive reports whether a file's name is that of an archive, whether or not it can be opened.
func IsArchive(name string) bool {
	return isZip(name) || isTarOrGzip(name) || hasExtension(name, ".7z", ".rar", ".xz", ".txz", ".bz2", ".tbz2", ".zst")
}

// member returns the file that has a name in the archive f, unless it is a folder or litter.
func (f File) member(name string) (File, bool) {
	name = strings.TrimPrefix(strings.ToValidUTF8(strings.ReplaceAll(name, `\`, "/"), "\uFFFD"), "./")
	if strings.HasSuffix(name, "/") || slices.ContainsFunc(strings.Split(name, "/"), isLitter) {
		return File{}, false
	}
	return File{
		Name:  f.Name + "/" + name,
		Short: strings.TrimPrefix(f.Short+"/"+name, "/"),
		Owner: cmp.Or(f.Owner, ownerOf(name)),
	}, true
}

// zipName reads a name that is not UTF-8 as Western Windows writes it. The zip's own flag
// is no guide, as macOS writes UTF-8 without it.
func zipName(entry *zip.File) string {
	if utf8.ValidString(entry.Name) {
		return entry.Name
	}
	name, _ := charmap.CodePage850.NewDecoder().String(entry.Name) // every byte is a character
	return name
}

func explodes(size, packed uint64) bool { return size > freeSize && size/MaxRatio > packed }

// zipMembers lists the files of the zip f. archive/zip holds each to the size that it declares.
func (f File) zipMembers(list []*zip.File, limit int, open func(int) (io.ReadCloser, error)) ([]File, error) {
	var files []File
	var dense []int // the files that pass the ratio, but are too small to be refused for it alone
	var total uint64
	for i, entry := range list {
		m, ok := f.member(zipName(entry))
		if !ok {
			continue
		}
		if len(files) == limit {
			return nil, tooManyMembers(limit)
		}
		switch size := entry.UncompressedSize64; {
		case entry.Flags&1 != 0:
			m = refused(m, errors.New("encrypted with a password"))
		case size > transcript.MaxSize:
			m = refused(m, errTooLarge)
		case explodes(size, entry.CompressedSize64):
			m = refused(m, errExplodes)
		default:
			m.Size = int64(size)
			m.Open = func() (io.ReadCloser, error) { return open(i) }
			total += size
			if size/MaxRatio > entry.CompressedSize64 {
				dense = append(dense, len(files))
			}
		}
		files = append(files, m)
	}
	// Some learners' files may put the class's zip over the limit. The rest are still graded.
	if explodes(total, uint64(f.Size)) {
		for _, i := range dense {
			total -= uint64(files[i].Size)
			files[i] = refused(files[i], errExplodes)
		}
	}
	if explodes(total, uint64(f.Size)) {
		return nil, errExplodes
	}
	if len(files) == 0 {
		return nil, errEmpty
	}
	return files, nil
}

func tooManyMembers(limit int) error {
	return fmt.Errorf("more than %d files, the limit for this archive", limit)
}

// unfold returns the files in a learner's own archive, or else f. It goes no deeper.
func unfold(f File) []File {
	var files []File
	var err error
	switch {
	case isZip(f.Name):
		files, err = f.innerZipMembers()
	case isTarOrGzip(f.Name):
		files, err = f.tarMembers()
	case IsArchive(f.Name):
		err = errOtherArchive
	default:
		return []File{f}
	}
	if err != nil {
		return []File{refused(f, err)}
	}
	for i, m := range files {
		if IsArchive(m.Name) {
			files[i] = refused(m, errTooDeep)
		}
	}
	return files
}

func (f File) innerZipMembers() ([]File, error) {
	z, err := f.loadZip()
	if err != nil {
		return nil, err
	}
	if len(z.File) > MaxFoundFiles { // with folders and litter, which are listed again at each reading
		return nil, tooManyMembers(MaxInnerFiles)
	}
	// The zip is read again when needed, since a class's worth might not fit in memory.
	files, err := f.zipMembers(z.File, MaxInnerFiles, func(i int) (io.ReadCloser, error) {
		z, err := f.loadZip()
		if err != nil {
			return nil, err
		}
		return z.File[i].Open()
	})
	var total int64
	for i := range files {
		total += files[i].Size
		files[i].Size += f.Size
	}
	if total > transcript.MaxSize {
		return nil, fmt.Errorf("unpacks to more than %d MiB, the limit for a zip inside a zip", transcript.MaxSize>>20)
	}
	return files, err
}

func (f File) loadZip() (*zip.Reader, error) {
	if f.Size > MaxInnerSize {
		return nil, errInnerTooLarge
	}
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	return zip.NewReader(bytes.NewReader(data), int64(len(data)))
}

// An unpacked is the content of a tar or gzip file. Reading past MaxInnerSize is an error.
type unpacked struct {
	io.Closer
	content *bufio.Reader
	size    int64 // so far
}

func (u *unpacked) Read(p []byte) (int, error) {
	n, err := u.content.Read(p)
	u.size += int64(n)
	if u.size > MaxInnerSize {
		return 0, errInnerTooLarge
	}
	return n, err
}

// isTar goes by the content, as Canvas renames a second work.tar.gz to work.tar-1.gz.
func (u *unpacked) isTar() bool {
	const magicAt, magic = 257, "ustar"
	head, _ := u.content.Peek(magicAt + len(magic)) // a short file is no tar
	return len(head) > magicAt && string(head[magicAt:]) == magic
}

func (f File) unpack() (*unpacked, error) {
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	if !isGzip(f.Name) {
		return &unpacked{Closer: r, content: bufio.NewReader(r)}, nil
	}
	content, err := gzip.NewReader(r)
	if err != nil {
		r.Close()
		return nil, damagedArchive(err)
	}
	return &unpacked{Closer: r, content: bufio.NewReader(content)}, nil
}

func damagedArchive(err error) error {
	if errors.Is(err, errInnerTooLarge) {
		return err
	}
	return fmt.Errorf("a damaged archive: %w", err)
}

// tarMembers lists the regular files of a tar, or the one file that a plain gzip holds.
func (f File) tarMembers() ([]File, error) {
	u, err := f.unpack()
	if err != nil {
		return nil, err
	}
	defer u.Close()
	if isGzip(f.Name) && !u.isTar() {
		return f.gzipMember(u)
	}
	var files []File
	archive := tar.NewReader(u)
	for position := 0; ; position++ {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && len(files) == 0:
			return nil, errEmpty
		case errors.Is(err, io.EOF):
			return files, nil
		case err != nil:
			return nil, damagedArchive(err)
		case header.Size > MaxInnerSize: // a sparse file is larger than the tar that holds it
			return nil, errInnerTooLarge
		}
		m, ok := f.member(header.Name)
		if !ok || header.Typeflag != tar.TypeReg {
			continue
		}
		if len(files) == MaxInnerFiles {
			return nil, tooManyMembers(MaxInnerFiles)
		}
		m.Size = header.Size
		m.Open = func() (io.ReadCloser, error) { return f.openInTar(position) }
		files = append(files, m)
	}
}

func (f File) gzipMember(u *unpacked) ([]File, error) {
	size, err := io.Copy(io.Discard, u)
	if err != nil {
		return nil, damagedArchive(err)
	}
	m, ok := f.member(strings.TrimSuffix(path.Base(f.Name), path.Ext(f.Name)))
	if !ok {
		return nil, errEmpty
	}
	m.Size = size
	m.Open = func() (io.ReadCloser, error) { return f.unpack() }
	return []File{m}, nil
}

func (f File) openInTar(position int) (io.ReadCloser, error) {
	u, err := f.unpack()
	if err != nil {
		return nil, err
	}
	archive := tar.NewReader(u)
	for range position + 1 {
		if _, err := archive.Next(); err != nil {
			u.Close()
			return nil, damagedArchive(err)
		}
	}
	return struct {
		io.Reader
		io.Closer
	}{archive, u}, nil
}
