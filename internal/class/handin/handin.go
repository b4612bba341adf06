// Package handin lists what a class handed in: files, folders, and the zips of
// Canvas and Moodle. An archive is read in place, so no entry's name is ever written to.
package handin

import (
	"archive/zip"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/transcript"
)

// MaxFiles is the most files in a class.
const MaxFiles = 100_000

// A File is one thing that was handed in.
type File struct {
	// Name is a path, which goes on through any zips with slashes.
	Name string
	// Short is the part of Name below the folder or zip that was asked for.
	Short string
	Owner Owner
	// Size is how many bytes are read into memory with the file: its own, and those of a learner's zip round it.
	Size int64
	// Asked means that the file was named itself, and not found in a folder or zip.
	Asked bool
	// Open may be called at any time until the Batch is closed, and by several goroutines.
	Open func() (io.ReadCloser, error)
}

// A Batch is every file under some paths, sorted by name.
type Batch struct {
	Files []File

	zips []io.Closer
	seen map[string]bool
}

// Find lists paths. What cannot be read below them is a File whose Open says why.
func Find(paths ...string) (*Batch, error) {
	b := &Batch{seen: map[string]bool{}}
	for _, path := range paths {
		if err := b.addPath(path, len(paths) == 1); err != nil {
			b.Close()
			return nil, fault.Input(err)
		}
	}
	slices.SortStableFunc(b.Files, func(x, y File) int { return cmp.Compare(x.Name, y.Name) })
	return b, nil
}

// Close releases the zips.
func (b *Batch) Close() {
	for _, z := range b.zips {
		z.Close()
	}
}

var errTooMany = fmt.Errorf("more than %d files, the limit for a class", MaxFiles)

func (b *Batch) addPath(root string, alone bool) error {
	info, err := os.Stat(root)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		f := onDisk(root, filepath.Base(root))
		f.Asked = true
		if alone && IsArchive(root) {
			f.Owner, f.Short = Owner{}, "" // the class's archive, whatever it is called
		}
		return b.addFile(root, f)
	}
	return fs.WalkDir(os.DirFS(root), ".", func(short string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, filepath.FromSlash(short))
		switch {
		case err != nil:
			return b.add(refused(onDisk(path, short), err))
		case short != "." && isLitter(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir() || isLitter(entry.Name()):
			return nil
		case !entry.Type().IsRegular():
			// Reading a pipe or a device might never end.
			if target, err := os.Stat(path); err != nil || !target.Mode().IsRegular() {
				return b.add(refused(onDisk(path, short), fmt.Errorf("%w: not a regular file", transcript.ErrForeign)))
			}
		}
		return b.addFile(path, onDisk(path, short))
	})
}

// isLitter knows what operating systems and tools leave beside people's files.
func isLitter(name string) bool {
	return strings.HasPrefix(name, "._") ||
		slices.Contains([]string{"__MACOSX", ".DS_Store", ".git", "Thumbs.db", "desktop.ini"}, name)
}

func onDisk(path, short string) File {
	name := strings.ToValidUTF8(filepath.ToSlash(path), "\uFFFD")
	f := File{Name: name, Short: strings.ToValidUTF8(short, "\uFFFD"), Owner: ownerOf(name)}
	info, err := os.Stat(path)
	if err != nil {
		return refused(f, err)
	}
	f.Size = info.Size()
	f.Open = func() (io.ReadCloser, error) {
		if info.Size() > transcript.MaxSize {
			return nil, errTooLarge
		}
		return os.Open(path)
	}
	return f
}

var errTooLarge = fmt.Errorf("larger than %d MiB, the limit for a transcript", transcript.MaxSize>>20)

func refused(f File, err error) File {
	f.Size = 0
	f.Open = func() (io.ReadCloser, error) { return nil, err }
	return f
}

func (b *Batch) add(files ...File) error {
	if len(b.Files)+len(files) > MaxFiles {
		return errTooMany
	}
	b.Files = append(b.Files, files...)
	return nil
}

func (b *Batch) addFile(path string, f File) error {
	whole, err := filepath.Abs(path)
	if err != nil || b.seen[whole] {
		return err
	}
	b.seen[whole] = true
	if !isZip(path) {
		return b.add(unfold(f)...)
	}
	z, err := zip.OpenReader(path)
	if z == nil {
		return b.add(refused(f, err))
	}
	b.zips = append(b.zips, z)
	limit := MaxFoundFiles
	if f.Asked {
		limit = MaxFiles
	}
	members, err := f.zipMembers(z.File, limit, func(i int) (io.ReadCloser, error) { return z.File[i].Open() })
	if err != nil {
		return b.add(refused(f, err))
	}
	for _, m := range members {
		if err := b.add(unfold(m)...); err != nil {
			return err
		}
	}
	return nil
}

// Transcript reads the file as a transcript.
func (f File) Transcript() (*transcript.Transcript, error) {
	r, err := f.Open()
	if err != nil {
		return nil, fault.WithoutPath(err) // the row names the file
	}
	defer r.Close()
	return transcript.Read(r)
}
