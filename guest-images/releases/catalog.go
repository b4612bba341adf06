// Package releases says which release of Kubernetes each minor version stands for, and where its binaries come from.
package releases

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"example.com/lab/guest-images/internal/cachedir"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
)

// Default is the version that a lab gets when it names none.
const Default = "1.37"

// A Release is the one release of Kubernetes that a minor version stands for.
type Release struct {
	Format jsonfile.Format1 `json:"format"`
	Number string           `json:"number"` // such as "1.37.2"
	// Source and Sums say where ready-made binaries came from, and their SHA-256 by name.
	Source string            `json:"source,omitempty"`
	Sums   map[string]string `json:"sums,omitempty"`
	// Bundle is the digest of a guest image that was imported whole.
	Bundle string `json:"bundle,omitempty"`
}

// Upstream reports whether the release has ready-made binaries.
func (r Release) Upstream() bool { return len(r.Sums) > 0 }

// Pinned reports whether the release is compiled from its pin.
func (r Release) Pinned() bool { return !r.Upstream() && r.Bundle == "" }

// Minor returns the minor version, such as "1.37".
func (r Release) Minor() string { return minorOf(r.Number) }

// minorOf returns "" for what is not a version.
func minorOf(version string) string {
	return strings.TrimPrefix(semver.MajorMinor("v"+strings.TrimPrefix(version, "v")), "v")
}

// Compare orders versions, the oldest first.
func Compare(a, b string) int { return semver.Compare("v"+a, "v"+b) }

// IsNumber reports whether text is the number of a release, and not that of a minor version or a pre-release.
func IsNumber(text string) bool {
	v := "v" + text
	isV1 := semver.Major(v) == "v1" && len(text) <= len("1.999.999")
	return isV1 && semver.Canonical(v) == v && semver.Prerelease(v) == ""
}

// matches reports whether a version, as a user writes it, names the release with that number.
func matches(number, version string) bool {
	version = strings.TrimPrefix(version, "v")
	return version == number || version == minorOf(number)
}

// A Catalog holds the releases that one cache can give.
type Catalog struct {
	Dir  *cachedir.Dir
	Pins []Release
}

// tableID names the cache's table, by minor version, of the releases that are not compiled from a pin.
const tableID = "releases"

// List returns the releases, the oldest first. Ready-made binaries or a bundle take the place of
// the same minor version's pin. With an error come the pins alone.
func (c Catalog) List() ([]Release, error) {
	all := map[string]Release{}
	for _, pin := range c.Pins {
		all[pin.Minor()] = pin
	}
	added, err := cachedir.ReadTable[Release](c.Dir, tableID)
	maps.Copy(all, added)
	return slices.SortedFunc(maps.Values(all), ByAge), err
}

// ByAge orders releases, the oldest first.
func ByAge(a, b Release) int { return Compare(a.Number, b.Number) }

// Find returns the release that version stands for. The version may be empty, a minor version, or that release itself.
func (c Catalog) Find(version string) (Release, error) {
	all, err := c.List()
	if err != nil {
		return Release{}, err
	}
	var known []string
	for _, r := range all {
		if matches(r.Number, cmp.Or(version, Default)) {
			return r, nil
		}
		known = append(known, fmt.Sprintf("%s (%s)", r.Minor(), r.Number))
	}
	return Release{}, fault.WithHint(fault.Inputf("unknown Kubernetes version %q", version),
		"the known versions are %s; `lab image build --from` adds others", strings.Join(known, ", "))
}
