package guestimages

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"strings"

	"example.com/lab/guest-images/addons"
	"example.com/lab/guest-images/internal/parts"
	"example.com/lab/guest-images/releases"
)

//go:embed pins programs agent debian workloads all:rootfs disk.sh configure.sh import.toml
var embedded embed.FS

// recipes returns the embedded files at or under the given paths, tests aside.
func recipes(paths ...string) []parts.File {
	var files []parts.File
	for _, root := range paths {
		// The add-ons' package has their files, since the parser of labs needs their names.
		from, folder := embedded, ""
		if rest, ok := strings.CutPrefix(root, "addons/"); ok {
			from, folder, root = addons.Files, "addons/", rest
		}
		err := fs.WalkDir(from, root, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.Name() == "testdata":
				return fs.SkipDir
			case entry.IsDir() || strings.HasSuffix(name, "_test.go"):
				return nil
			}
			data, err := from.ReadFile(name)
			files = append(files, parts.File{Path: folder + name, Data: data})
			return err
		})
		if err != nil {
			panic(err) // the paths are this package's own, and embedded
		}
	}
	return files
}

// pinPath returns the path of a pin's two files, less their extensions. Those in pins/ go by their names alone.
func pinPath(pin string) string {
	if strings.Contains(pin, "/") {
		return pin
	}
	return "pins/" + pin
}

// pinned returns the version of module in a pin file, without its "v".
func pinned(pin, module string) string {
	data := recipes(pinPath(pin) + ".mod")[0].Data
	_, rest, _ := strings.Cut(string(data), "\t"+module+" v")
	line, _, _ := strings.Cut(rest, "\n")
	version, _, _ := strings.Cut(line, " ")
	return version
}

// pinnedReleases lists the releases of Kubernetes that have a pin file, the oldest first.
func pinnedReleases() []releases.Release {
	var all []releases.Release
	files, _ := fs.Glob(embedded, "pins/kubernetes-*.mod") // the pattern is valid
	for _, file := range files {
		pin := strings.TrimSuffix(path.Base(file), ".mod")
		all = append(all, releases.Release{Number: pinned(pin, "k8s.io/kubernetes")})
	}
	slices.SortFunc(all, releases.ByAge)
	return all
}
