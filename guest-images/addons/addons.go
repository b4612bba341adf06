// Package addons describes what a lab can have added to its cluster. Each add-on is a folder of data:
//
//	addon.json        an Addon
//	pin.mod, pin.sum  the Go modules of its program
//	node/             goes to the node. install.sh runs its setup.sh once, and its ready.sh until that succeeds
package addons

import (
	"embed"
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strings"

	"example.com/lab/internal/fault"
)

// Files are the add-ons' folders, and the scripts that they share.
//
//go:embed *.sh */addon.json */node */pin.*
var Files embed.FS

// An Addon is what addon.json says.
type Addon struct {
	Name string `json:"-"`
	// Hint is the likely cause, and what to try, if it does not become ready.
	Hint string `json:"hint"`
	// Program is what its pod runs.
	Program *Program `json:"program"`
	// Upstream lists, for modules of the program's pin, patterns of the manifests to take from them.
	// The node has those in upstream/.
	Upstream map[string][]string `json:"upstream"`
}

// A Program is compiled from a pinned module, and is the whole of a container image.
type Program struct {
	Module  string `json:"module"`
	Package string `json:"package"`
	// Image is the container image's whole name.
	Image string `json:"image"`
	// VersionVariable is set to the module's version, if it is named.
	VersionVariable string `json:"version_variable"`
	// Seconds is about how long it takes to compile, after Kubernetes has been.
	Seconds int `json:"seconds"`
}

// Names lists the add-ons, in order.
func Names() []string {
	files, _ := fs.Glob(Files, "*/addon.json") // the pattern is valid
	for i, file := range files {
		files[i] = path.Dir(file)
	}
	return files
}

// Check refuses a name that is no add-on's.
func Check(names ...string) error {
	for _, name := range names {
		if !slices.Contains(Names(), name) {
			return fault.WithHint(fault.Inputf("there is no add-on named %.64q", name), "%s", Offer())
		}
	}
	return nil
}

// Offer is the hint for a name that is no add-on's.
func Offer() string {
	return "the add-ons are " + strings.Join(Names(), ", ") + "; NetworkPolicy needs none"
}

// Find returns the add-on of that name.
func Find(name string) (Addon, error) {
	addon := Addon{Name: name}
	if err := Check(name); err != nil {
		return addon, err
	}
	data, err := Files.ReadFile(name + "/addon.json")
	if err != nil {
		return addon, err
	}
	err = json.Unmarshal(data, &addon)
	return addon, err
}
