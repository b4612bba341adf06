package guestimages

import (
	"bytes"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"gopkg.in/yaml.v3"

	"example.com/lab/guest-images/oci"
)

// standInRecipe is the file in workloads/NAME that describes a stand-in.
const standInRecipe = "recipe.yaml"

// A standIn is a container image that is made here in place of an upstream one. It is of one of three kinds:
// preloaded on the guest's disk; built from Debian's packages on first need; or, with neither, just the
// files/ of its folder on top of busybox.
type standIn struct {
	Name string `yaml:"-"` // of its folder
	// Tags has, for each upstream repository, a regular expression for the tags that it may well have.
	Tags map[string]string `yaml:"tags"`

	// Preloaded is the whole name under which the guest's containerd holds it.
	Preloaded string   `yaml:"preloaded"`
	Packages  []string `yaml:"packages"`
	// WholeRoot installs the packages in a root of their own, where others are unpacked on top of busybox.
	WholeRoot bool `yaml:"whole_root"`

	Entrypoint []string `yaml:"entrypoint"`
	Cmd        []string `yaml:"cmd"`
	Env        []string `yaml:"env"`
	Path       string   `yaml:"path"` // a folder to put first in PATH
	User       string   `yaml:"user"`
	Workdir    string   `yaml:"workdir"`
	Ports      []string `yaml:"ports"`
	Volumes    []string `yaml:"volumes"`
	StopSignal string   `yaml:"stop_signal"`
}

// distros is what DISTRO stands for in Tags.
const distros = `(alpine(3\.\d\d?)?(-slim)?|stretch|buster|bullseye|bookworm|trixie)`

// standIns returns them all, in the order of their names.
var standIns = sync.OnceValue(func() (all []*standIn) {
	files, _ := fs.Glob(embedded, "workloads/*/"+standInRecipe) // the pattern is valid
	for _, file := range files {
		s := &standIn{Name: path.Base(path.Dir(file))}
		decoder := yaml.NewDecoder(bytes.NewReader(recipes(file)[0].Data))
		decoder.KnownFields(true)
		if err := decoder.Decode(s); err != nil {
			panic(file + ": " + err.Error()) // it is embedded, and tested
		}
		all = append(all, s)
	}
	return all
})

func (s *standIn) needsBuild() bool { return len(s.Packages) > 0 }

func (s *standIn) tagPattern(repository string) string {
	return "(" + strings.ReplaceAll(s.Tags[repository], "DISTRO", distros) + ")"
}

// pattern is a regular expression for the whole names that its upstream may well have.
func (s *standIn) pattern() string {
	var names []string
	for _, repository := range slices.Sorted(maps.Keys(s.Tags)) {
		names = append(names, regexp.QuoteMeta(repository)+":"+s.tagPattern(repository))
	}
	return "^(" + strings.Join(names, "|") + ")$"
}

// standInFor goes by the last part of a reference's path, whatever its registry. The tag only chooses between
// two stand-ins for one repository. It returns nil if there is none.
func standInFor(reference string) (found *standIn) {
	if strings.Contains(reference, "@") {
		return nil
	}
	base, tag, _ := strings.Cut(path.Base(reference), ":")
	for _, s := range standIns() {
		if s.Name == base {
			found = s
		}
		for repository := range s.Tags {
			switch {
			case path.Base(repository) != base:
			case regexp.MustCompile("^" + s.tagPattern(repository) + "$").MatchString(tag):
				return s
			case found == nil:
				found = s
			}
		}
	}
	return found
}

// StandInNames lists the stand-ins, as a lab's `from` names them.
func StandInNames() (names []string) {
	for _, s := range standIns() {
		names = append(names, s.Name)
	}
	return names
}

// StandInFor returns the stand-in that a lab gets by listing a reference with no `from`.
func StandInFor(reference string) (name string, ok bool) {
	s := standInFor(reference)
	if s == nil {
		return "", false
	}
	return s.Name, true
}

// Plausible reports whether a reference has a stand-in and may well exist upstream, as nginx:1.25
// does and nginx:1.91 does not. These are the references that a guest with no lab can pull.
func Plausible(reference string) bool {
	whole, err := oci.WholeName(reference)
	if err != nil {
		return false
	}
	s := standInFor(whole)
	return s != nil && regexp.MustCompile(s.pattern()).MatchString(whole)
}

// preloadedNames lists the whole names of the stand-ins that are on a guest's disk.
func preloadedNames() (names []string) {
	for _, s := range standIns() {
		if s.Preloaded != "" {
			names = append(names, s.Preloaded)
		}
	}
	slices.Sort(names)
	return names
}
