package guestimages

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
	"example.com/lab/internal/userdir"
)

// DefaultKubernetes is the version that a lab gets when it names none.
const DefaultKubernetes = "1.37"

// readCached reads a JSON file of the cache in dir. With no dir, there is no such file.
func readCached(dir, file string, value any) error {
	if dir == "" {
		return fs.ErrNotExist
	}
	data, err := os.ReadFile(filepath.Join(dir, file))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, value); err != nil {
		return fault.WithHint(fmt.Errorf("%s cannot be read: %w", filepath.Join(dir, file), err),
			"use the lab that wrote it, or delete that file and import, pull or load again what it listed")
	}
	return nil
}

// A release is the one release of Kubernetes that a minor version stands for.
type release struct {
	Format jsonfile.Format1 `json:"format"`
	Number string           `json:"number"` // such as "1.37.2"
	// Source and Sums say where ready-made binaries came from, and their SHA-256 by name.
	Source string            `json:"source,omitempty"`
	Sums   map[string]string `json:"sums,omitempty"`
	// Bundle is the digest of an image that was imported whole.
	Bundle string `json:"bundle,omitempty"`
}

func (r release) upstream() bool { return len(r.Sums) > 0 }

// pinned reports whether the release is compiled from its pin.
func (r release) pinned() bool { return !r.upstream() && r.Bundle == "" }

// releasesFile holds, by minor version, the releases that are not compiled from a pin.
const releasesFile = "releases.json"

func isReleaseNumber(text string) bool {
	return regexp.MustCompile(`^1\.\d{1,3}\.\d{1,3}$`).MatchString(text)
}

func minorOf(release string) string { return strings.TrimSuffix(release, path.Ext(release)) }

func compareMinors(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }

func pinnedVersions() []string {
	pins, _ := fs.Glob(recipes, "pins/kubernetes-*.mod") // the pattern is valid
	for i, pin := range pins {
		pins[i] = strings.TrimSuffix(strings.TrimPrefix(pin, "pins/kubernetes-"), ".mod")
	}
	slices.SortFunc(pins, compareMinors)
	return pins
}

// releases lists those that the cache in dir can give, the oldest first. Ready-made
// binaries or a bundle take the place of the same minor version's pin. With an error
// come the pins alone.
func releases(dir string) ([]release, error) {
	all := map[string]release{}
	for _, minor := range pinnedVersions() {
		all[minor] = release{Number: pinned("kubernetes-"+minor, "k8s.io/kubernetes")}
	}
	var added map[string]release
	err := readCached(dir, releasesFile, &added)
	if err == nil {
		maps.Copy(all, added)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	byMinor := func(a, b release) int { return compareMinors(minorOf(a.Number), minorOf(b.Number)) }
	return slices.SortedFunc(maps.Values(all), byMinor), err
}

func (r release) is(version string) bool {
	version = strings.TrimPrefix(version, "v")
	return version == r.Number || version == minorOf(r.Number)
}

func findRelease(dir, version string) (release, error) {
	all, err := releases(dir)
	if err != nil {
		return release{}, err
	}
	var known []string
	for _, r := range all {
		if r.is(cmp.Or(version, DefaultKubernetes)) {
			return r, nil
		}
		known = append(known, fmt.Sprintf("%s (%s)", minorOf(r.Number), r.Number))
	}
	return release{}, fault.WithHint(fault.Inputf("unknown Kubernetes version %q", version),
		"the known versions are %s; `lab image build --from` adds others", strings.Join(known, ", "))
}

// Versions lists the minor versions of Kubernetes that the user's guests can have.
func Versions() []string {
	dir, _ := userdir.Cache() // without one, there are the pins
	all, _ := releases(dir)   // whatever asks for one of them reports the error
	var minors []string
	for _, r := range all {
		minors = append(minors, minorOf(r.Number))
	}
	return minors
}

// Release returns the release, such as "1.37.2", that version stands for in the user's
// guests. The version may be empty, a minor version, or that release itself.
func Release(version string) (string, error) {
	dir, _ := userdir.Cache() // without one, there are the pins
	r, err := findRelease(dir, version)
	return r.Number, err
}
