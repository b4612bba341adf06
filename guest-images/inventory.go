//go:build linux

package guestimages

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"example.com/lab/guest-images/bundle"
	"example.com/lab/guest-images/internal/parts"
	"example.com/lab/guest-images/licenses"
	"example.com/lab/guest-images/releases"
	"example.com/lab/internal/jsonfile"
)

// Inventory lists what the image for a Kubernetes version holds, with the guest's agent and the stand-ins
// and add-ons that have been built.
func (c *Cache) Inventory(ctx context.Context, version string) ([]licenses.Component, error) {
	r, err := c.Releases.Find(version)
	if err != nil {
		return nil, err
	}
	image, inventory, err := c.imageAndInventory(ctx, r)
	if err != nil {
		return nil, err
	}
	all, err := jsonfile.Read[[]licenses.Component](inventory)
	if err != nil {
		return nil, err
	}
	for _, s := range c.builtStandIns(image) {
		built, layer, err := c.ensureStandIn(ctx, image, s)
		if err != nil {
			return nil, err
		}
		packages, err := licenses.OfDebian(built.Packages, layer)
		if err != nil {
			return nil, err
		}
		all = withNew(all, packages)
	}
	for _, file := range c.extras(image) {
		if matches, _ := path.Match(addonFile("*", ".json"), filepath.Base(file)); !matches { // the pattern is valid
			continue
		}
		components, err := jsonfile.Read[[]licenses.Component](file)
		if err != nil {
			return nil, err
		}
		all = withNew(all, components)
	}
	return all, nil
}

// withNew adds to a list those of more that it lacks.
func withNew(list, more []licenses.Component) []licenses.Component {
	for _, c := range more {
		same := func(listed licenses.Component) bool { return listed.Name == c.Name && listed.Version == c.Version }
		if !slices.ContainsFunc(list, same) {
			list = append(list, c)
		}
	}
	return list
}

// imageAndInventory returns the image of a release, and the path of its inventory.
func (c *Cache) imageAndInventory(ctx context.Context, r releases.Release) (*Image, string, error) {
	image, err := c.imageOf(ctx, r)
	if err != nil {
		return nil, "", err
	}
	inventory, err := c.companion(ctx, image, bundle.InventoryFile, c.inventoryPart(r, image.Build))
	return image, inventory, err
}

// inventoryPart belongs to one build of an image, since Debian's versions move on.
func (c *Cache) inventoryPart(r releases.Release, build string) *parts.Part {
	p := &parts.Part{Name: "inventory", Title: "List the image's packages and licences", Inputs: []string{build}}
	p.Needs = append(c.imagePart(r).Needs, agentPart())
	p.Build = func(ctx context.Context, work, out string) error {
		debian := c.path(c.debianPart())
		list, err := os.ReadFile(filepath.Join(debian, "packages.tsv"))
		if err != nil {
			return err
		}
		packages, err := licenses.OfDebian(string(list), filepath.Join(debian, "rootfs.tar"))
		if err != nil {
			return err
		}
		found := []string{"k8s.io/kubernetes@v" + r.Number}
		for _, need := range p.Needs {
			linked, err := licenses.LinkedModules(c.path(need))
			if err != nil {
				return err
			}
			found = append(found, linked...)
		}
		slices.Sort(found)
		if err := parts.WriteFiles(work, moduleWithAllSums()); err != nil {
			return err
		}
		modules, err := licenses.OfModules(ctx, work, slices.Compact(found))
		if err != nil {
			return err
		}
		return jsonfile.Write(filepath.Join(out, bundle.InventoryFile), append(packages, modules...))
	}
	return p
}

// moduleWithAllSums is an empty Go module that knows the checksums in every pin.
func moduleWithAllSums() []parts.File {
	var sums []byte
	for _, pin := range recipes("pins", "addons/.") {
		if path.Ext(pin.Path) == ".sum" {
			sums = append(sums, pin.Data...)
		}
	}
	return []parts.File{{Path: "go.mod", Data: []byte("module lab.invalid/inventory\n")}, {Path: "go.sum", Data: sums}}
}
