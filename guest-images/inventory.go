//go:build linux

package guestimages

import (
	"archive/tar"
	"cmp"
	"context"
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"example.com/lab/internal/jsonfile"
	"example.com/lab/internal/program"
)

// A Component is a Debian package or a Go module in an image.
type Component struct {
	Kind    string `json:"kind"` // "debian" or "go"
	Name    string `json:"name"`
	Version string `json:"version"`
	// Licenses are the names recognised in Notice, which is what counts.
	Licenses []string `json:"licenses"`
	Notice   string   `json:"notice,omitempty"`
}

const inventoryFile = "inventory.json"

// Inventory lists what the image for a Kubernetes version holds, with the guest's agent.
func (c *Cache) Inventory(ctx context.Context, version string) ([]Component, error) {
	r, err := findRelease(c.Dir, version)
	if err != nil {
		return nil, err
	}
	image, err := c.imageOf(ctx, r)
	if err != nil {
		return nil, err
	}
	path, err := c.inventoryOf(ctx, r, image)
	if err != nil {
		return nil, err
	}
	return jsonfile.Read[[]Component](path)
}

func (c *Cache) inventoryOf(ctx context.Context, r release, image *Image) (string, error) {
	return c.companion(ctx, image, inventoryFile, c.inventoryPart(r, image.Build))
}

// inventoryPart belongs to one build of an image, since Debian's versions move on.
func (c *Cache) inventoryPart(r release, build string) *part {
	p := &part{name: "inventory", title: "List the image's packages and licences", inputs: []string{build}}
	p.needs = append(c.imagePart(r).needs, agentPart())
	p.build = func(ctx context.Context, work, out string) error {
		packages, err := debianPackages(c.path(c.debianPart()))
		if err != nil {
			return err
		}
		found := map[string]bool{"k8s.io/kubernetes@v" + r.Number: true}
		for _, need := range p.needs {
			if err := addModules(found, c.path(need)); err != nil {
				return err
			}
		}
		modules, err := goModules(ctx, work, slices.Sorted(maps.Keys(found)))
		if err != nil {
			return err
		}
		return jsonfile.Write(filepath.Join(out, inventoryFile), append(packages, modules...))
	}
	return p
}

// debianPackages reads the debian part: its list of packages, and their copyright files.
func debianPackages(dir string) ([]Component, error) {
	list, err := os.ReadFile(filepath.Join(dir, "packages.tsv"))
	if err != nil {
		return nil, err
	}
	notices, err := copyrightFiles(filepath.Join(dir, "rootfs.tar"))
	if err != nil {
		return nil, err
	}
	var packages []Component
	for line := range strings.Lines(string(list)) {
		name, version, _ := strings.Cut(strings.TrimSpace(line), "\t")
		packages = append(packages, Component{"debian", name, version, debianLicenses(notices[name]), notices[name]})
	}
	return packages, nil
}

// copyrightFiles returns their text by package. A package's folder may be a link to another's.
func copyrightFiles(rootfs string) (map[string]string, error) {
	const docs = "usr/share/doc"
	f, err := os.Open(rootfs)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	notices, links := map[string]string{}, map[string]string{}
	for archive := tar.NewReader(f); ; {
		entry, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		dir, name := path.Dir(path.Clean(entry.Name)), path.Base(entry.Name)
		switch {
		case dir == docs && entry.Typeflag == tar.TypeSymlink:
			links[name] = path.Base(entry.Linkname)
		case name != "copyright" || path.Dir(dir) != docs:
		case entry.Linkname != "":
			links[path.Base(dir)] = path.Base(path.Dir(entry.Linkname))
		default:
			text, err := io.ReadAll(archive)
			if err != nil {
				return nil, err
			}
			notices[path.Base(dir)] = string(text)
		}
	}
	for name, target := range links {
		notices[name] = cmp.Or(notices[target], notices[links[target]])
	}
	return notices, nil
}

// addModules adds, as PATH@VERSION, the modules that were linked into the programs in dir.
func addModules(found map[string]bool, dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		built, notGo := buildinfo.ReadFile(filepath.Join(dir, entry.Name()))
		if notGo != nil {
			continue
		}
		for _, module := range append(built.Deps, &built.Main) {
			module = cmp.Or(module.Replace, module)
			// The rest are this project's own code, and folders of Kubernetes' checkout.
			if module.Sum != "" {
				found[module.Path+"@"+module.Version] = true
			}
		}
	}
	return err
}

// goModules reads the licence files of modules, which Go fetches if its cache lacks them.
func goModules(ctx context.Context, work string, modules []string) ([]Component, error) {
	var sums []byte
	for _, pin := range recipeFiles([]string{"pins"}) {
		if data, _ := recipes.ReadFile(pin); path.Ext(pin) == ".sum" { // just listed
			sums = append(sums, data...)
		}
	}
	err := errors.Join(os.WriteFile(filepath.Join(work, "go.sum"), sums, 0o644),
		os.WriteFile(filepath.Join(work, "go.mod"), []byte("module lab.invalid/inventory\n"), 0o644))
	if err != nil {
		return nil, err
	}
	cmd := program.Command(ctx, "go", append([]string{"mod", "download", "-json"}, modules...)...)
	cmd.Dir, cmd.Env = work, append(os.Environ(), "GOWORK=off", "GOFLAGS=-mod=mod")
	listed, err := program.Output(cmd)
	if err != nil {
		return nil, err
	}
	components := []Component{{Kind: "go", Name: "std", Licenses: []string{"BSD-3-Clause"}, Notice: "Go's standard library: https://go.dev/LICENSE\n"}}
	licenseFile := regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|unlicense)([-_.]|$)`)
	for decoder := json.NewDecoder(strings.NewReader(listed)); decoder.More(); {
		var module struct{ Path, Version, Dir string }
		if err := decoder.Decode(&module); err != nil {
			return nil, fmt.Errorf("go mod download: %w", err)
		}
		entries, err := os.ReadDir(module.Dir)
		if err != nil {
			return nil, err
		}
		var notice strings.Builder
		for _, entry := range entries {
			if !entry.IsDir() && licenseFile.MatchString(entry.Name()) && path.Ext(entry.Name()) != ".go" {
				text, err := os.ReadFile(filepath.Join(module.Dir, entry.Name()))
				if err != nil {
					return nil, err
				}
				fmt.Fprintf(&notice, "%s\n", text)
			}
		}
		components = append(components, Component{"go", module.Path, module.Version, licensesIn(notice.String()), notice.String()})
	}
	return components, nil
}

// debianLicenses takes the names from a copyright file in Debian's machine-readable
// format. An older one may point to the common licences, or quote others.
func debianLicenses(notice string) []string {
	var names []string
	for _, match := range regexp.MustCompile(`(?m)^License: *(\S.*?)\s*$`).FindAllStringSubmatch(notice, -1) {
		names = append(names, regexp.MustCompile(`,? +(?:and/or|and|or) +`).Split(match[1], -1)...)
	}
	if !strings.HasPrefix(notice, "Format") {
		names = licensesIn(notice)
		for _, match := range regexp.MustCompile(`/common-licenses/([\w.-]*\w)`).FindAllStringSubmatch(notice, -1) {
			names = append(names, match[1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// licensesIn names the usual permissive licences by a phrase of each.
func licensesIn(text string) []string {
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	bsd := "BSD-2-Clause"
	if strings.Contains(text, "endorse or promote") {
		bsd = "BSD-3-Clause"
	}
	names := []string{}
	for _, known := range [][2]string{
		{"Apache-2.0", "apache license version 2.0"},
		{"Apache-2.0", "apache license, version 2.0"},
		{bsd, "redistribution and use in source and binary forms"},
		{"CC-BY-SA-4.0", "attribution-sharealike 4.0"},
		{"ISC", "distribute this software for any purpose with or without fee"},
		{"MIT", "permission is hereby granted, free of charge"},
		{"MPL-2.0", "mozilla public license version 2.0"},
		{"MPL-2.0", "mozilla public license, version 2.0"},
		{"Unlicense", "free and unencumbered software released into the public domain"},
	} {
		if strings.Contains(text, known[1]) {
			names = append(names, known[0])
		}
	}
	return slices.Compact(names)
}
