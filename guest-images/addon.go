//go:build linux

package guestimages

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"

	"example.com/lab/guest-images/addons"
	"example.com/lab/guest-images/internal/parts"
	"example.com/lab/guest-images/licenses"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
	"example.com/lab/internal/program"
)

// An Addon is one that has been built, and is ready to be sent to a node.
type Addon struct {
	addons.Addon
	// ID changes with its recipes.
	ID string
	// Path is that of a tar of all that it needs, with the install.sh that sets it up.
	Path string
}

// addonLayout changes whenever the code in this file would put different files in an add-on.
const addonLayout = "1"

func addonFile(name, extension string) string { return "addon-" + name + extension }

// Addons returns those with the given names, for guests of an image. Unless one came with
// the image in a bundle, it is built on first need.
func (c *Cache) Addons(ctx context.Context, image *Image, names []string) ([]Addon, error) {
	var built []Addon
	for _, name := range names {
		addon, err := addons.Find(name)
		if err != nil {
			return nil, err
		}
		file, err := c.companion(ctx, image, addonFile(name, ".tar"), c.addonPart(addon))
		if err != nil {
			hint := fault.Hint(err) + "; or import a bundle that was exported with --addons " + name
			err = fmt.Errorf("build the add-on %s: %w", name, err)
			return nil, fault.WithHint(err, "%s", strings.TrimPrefix(hint, "; or "))
		}
		built = append(built, Addon{addon, filepath.Base(filepath.Dir(file)), file})
	}
	return built, nil
}

// addonsAmong names the add-ons whose tars are among some files.
func addonsAmong(files []string) []string {
	return slices.DeleteFunc(addons.Names(), func(name string) bool {
		isItsTar := func(file string) bool { return filepath.Base(file) == addonFile(name, ".tar") }
		return !slices.ContainsFunc(files, isItsTar)
	})
}

// mustFindAddon is for names that come from the embedded recipes.
func mustFindAddon(name string) addons.Addon {
	addon, err := addons.Find(name)
	if err != nil {
		panic(err)
	}
	return addon
}

func (c *Cache) addonParts() []*parts.Part {
	var all []*parts.Part
	for _, name := range addons.Names() {
		all = append(all, c.addonPart(mustFindAddon(name)))
	}
	return all
}

// An addonBuild puts one add-on together.
type addonBuild struct {
	addons.Addon
	program string // the folder of its compiled program
}

// addonPart holds an add-on's tar, and its inventory.
func (c *Cache) addonPart(addon addons.Addon) *parts.Part {
	compiled := addonProgramPart(addon)
	return &parts.Part{
		Name: "addon-" + addon.Name, Title: "Pack the add-on " + addon.Name,
		Costs:   parts.Costs{Programs: []string{"tar", "go"}, Disk: 300 << 20},
		Recipes: recipes("addons/install.sh", "addons/explain.sh", "addons/"+addon.Name),
		Inputs:  []string{addonLayout, addon.Program.Image},
		Needs:   []*parts.Part{compiled},
		Build:   addonBuild{addon, c.path(compiled)}.pack,
	}
}

func addonPin(addon addons.Addon) string { return "addons/" + addon.Name + "/pin" }

func addonProgramPart(addon addons.Addon) *parts.Part {
	prog := addon.Program
	build := goBuild{pin: addonPin(addon), packages: []string{prog.Package}}
	version := "v" + pinned(build.pin, prog.Module)
	if prog.VersionVariable != "" {
		build.stamps = []string{prog.VersionVariable + "=" + version}
	}
	return build.part(parts.Part{
		Name: "program-" + addon.Name, Title: "Compile " + path.Base(prog.Image),
		Estimate: time.Duration(prog.Seconds) * time.Second, Costs: parts.Costs{Disk: 200 << 20},
	})
}

// fetchModule returns the folder of one of a pin's modules, which Go has checked against the pin's sums.
func fetchModule(ctx context.Context, scratch, pin, module string) (string, error) {
	if err := parts.WriteFiles(scratch, moduleWithAllSums()); err != nil {
		return "", err
	}
	cmd := program.Command(ctx, "go", "mod", "download", "-json", module+"@v"+pinned(pin, module))
	cmd.Dir, cmd.Env = scratch, append(os.Environ(), "GOWORK=off", "GOFLAGS=-mod=mod")
	said, err := program.Output(cmd)
	if err != nil {
		return "", err
	}
	var fetched struct{ Dir string }
	err = json.Unmarshal([]byte(said), &fetched)
	return fetched.Dir, err
}

func (b addonBuild) pack(ctx context.Context, work, out string) error {
	node := filepath.Join(work, "addons", b.Name, "node")
	if err := copyMatching(os.DirFS(work), []string{"addons/*.sh"}, node); err != nil {
		return err
	}
	inventory, err := b.addProgram(ctx, filepath.Join(work, "scratch"), node)
	if err != nil {
		return err
	}
	if err := tarFolder(ctx, node, filepath.Join(out, addonFile(b.Name, ".tar"))); err != nil {
		return err
	}
	return jsonfile.Write(filepath.Join(out, addonFile(b.Name, ".json")), inventory)
}

func tarFolder(ctx context.Context, dir, file string) error {
	return program.Run(program.Command(ctx, "tar", "-C", dir, "--owner=0", "--group=0", "--mode=go+rX,go-w",
		"--dereference", "--force-local", "-cf", file, "."))
}

// addProgram writes the container image and upstream's manifests to the node's folder.
func (b addonBuild) addProgram(ctx context.Context, scratch, node string) ([]licenses.Component, error) {
	prog, pin := b.Program, addonPin(b.Addon)
	name := path.Base(prog.Package)
	recipe := containerRecipe{
		files:  map[string]string{"usr/local/bin/" + name: filepath.Join(b.program, name)},
		config: v1.Config{Entrypoint: []string{name}},
	}
	images, err := layout.Write(filepath.Join(scratch, "image"), empty.Index)
	if err != nil {
		return nil, err
	}
	if _, err := recipe.write(images, prog.Image, ""); err != nil {
		return nil, err
	}
	if err := tarFolder(ctx, string(images), filepath.Join(node, "image.tar")); err != nil {
		return nil, err
	}
	for module, patterns := range b.Upstream {
		dir, err := fetchModule(ctx, scratch, pin, module)
		if err != nil {
			return nil, err
		}
		if err := copyMatching(os.DirFS(dir), patterns, filepath.Join(node, "upstream")); err != nil {
			return nil, fmt.Errorf("%s: %w", module, err)
		}
	}

	modules, err := licenses.LinkedModules(b.program)
	if err != nil {
		return nil, err
	}
	slices.Sort(modules)
	if err := parts.WriteFiles(scratch, moduleWithAllSums()); err != nil {
		return nil, err
	}
	return licenses.OfModules(ctx, scratch, slices.Compact(modules))
}

// copyMatching copies files into one folder.
func copyMatching(from fs.FS, patterns []string, dir string) error {
	var files []parts.File
	for _, pattern := range patterns {
		names, err := fs.Glob(from, pattern)
		if err != nil || len(names) == 0 {
			return fmt.Errorf("no file is named %s", pattern)
		}
		for _, name := range names {
			data, err := fs.ReadFile(from, name)
			if err != nil {
				return err
			}
			files = append(files, parts.File{Path: path.Base(name), Data: data})
		}
	}
	return parts.WriteFiles(dir, files)
}
