package labs

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"example.com/lab/internal/fault"
)

// Limits on what a lab's `files` come to.
const (
	MaxFiles     = 1000 // folders count too
	MaxFilesSize = 16 << 20
)

// A File is a file or a folder that goes with a lab.
type File struct {
	Path    string // from the lab's folder, with slashes
	Mode    fs.FileMode
	Content []byte
}

// ReadFiles returns what Files names, with all that is in its folders, sorted by path. Nothing else reads
// them, so that grading needs none. Its error is Problems, marked as bad input.
func (lab *Lab) ReadFiles() ([]File, error) {
	if len(lab.Files) == 0 {
		return nil, nil
	}
	if lab.builtIn {
		return lab.readFilesIn(bundled)
	}
	root, err := os.OpenRoot(filepath.Dir(lab.File)) // which no link can lead out of
	if err != nil {
		return nil, lab.filesProblem(err)
	}
	defer root.Close()
	return lab.readFilesIn(root.FS())
}

func (lab *Lab) readFilesIn(folder fs.FS) ([]File, error) {
	r := fileReader{lab: lab, folder: folder, found: map[string]File{}, room: MaxFilesSize}
	for _, name := range lab.Files {
		if err := r.add(path.Clean(name)); err != nil {
			return nil, lab.filesProblem(err)
		}
	}
	var files []File
	for _, name := range slices.Sorted(maps.Keys(r.found)) {
		files = append(files, r.found[name])
	}
	return files, nil
}

func (lab *Lab) filesProblem(err error) error {
	hint := fault.Hint(err)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%s: %w", quote(pathErr.Path), pathErr.Err)
		hint = "it must be in the lab file's folder, and so must whatever a link leads to, by a relative path"
	}
	return fault.Input(Problems{{lab.File, lab.FilesLine, "`files`: " + err.Error(), hint}})
}

// A fileReader gathers a lab's files, and stops as soon as they are past a limit.
type fileReader struct {
	lab    *Lab
	folder fs.FS
	found  map[string]File
	room   int64 // what is left of MaxFilesSize
}

func (r *fileReader) add(name string) error {
	if _, seen := r.found[name]; seen {
		return nil
	}
	if len(r.found) == MaxFiles {
		return fault.WithHint(fmt.Errorf("there are more than %d files and folders, the limit", MaxFiles),
			"pack them into an archive, and unpack that in `setup`")
	}
	info, err := fs.Stat(r.folder, name)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return r.addFolder(name)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is neither a file nor a folder", quote(name))
	}
	return r.addFile(name, info.Mode())
}

func (r *fileReader) addFolder(name string) error {
	entries, err := fs.ReadDir(r.folder, name)
	if err != nil {
		return err
	}
	r.found[name] = File{Path: name, Mode: fs.ModeDir | 0o755}
	for _, entry := range entries {
		if err := r.add(path.Join(name, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (r *fileReader) addFile(name string, mode fs.FileMode) error {
	f, err := r.folder.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, r.room+1))
	if err != nil {
		return err
	}
	r.room -= int64(len(content))
	if r.room < 0 {
		return fault.WithHint(
			fmt.Errorf("with %s they come to more than %d MiB, the limit", quote(name), MaxFilesSize>>20),
			"have `setup` make what is large")
	}
	if r.lab.isSource(content) {
		return fault.WithHint(fmt.Errorf("%s is the lab itself, solutions and all", quote(name)),
			"name only what a learner is to have")
	}
	if r.lab.builtIn && bytes.HasPrefix(content, []byte("#!")) { // embedding keeps no modes
		mode = 0o755
	}
	r.found[name] = File{Path: name, Mode: mode.Perm() | 0o600, Content: content}
	return nil
}

func (lab *Lab) isSource(content []byte) bool {
	text, err := PlainText(lab.File, content)
	return err == nil && trimSource(text) == lab.source
}

// FilesDigest changes with the files' names and contents, and with which of them can be run. It is empty for none.
func FilesDigest(files []File) string {
	if len(files) == 0 {
		return ""
	}
	sum := sha256.New()
	for _, f := range files {
		fmt.Fprintf(sum, "%q %v %x\n", f.Path, f.Mode&(fs.ModeDir|0o100), sha256.Sum256(f.Content))
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}
