//go:build linux

// Package licenses finds the Debian packages and Go modules that were built into a guest image, with their licences.
package licenses

import (
	"archive/tar"
	"cmp"
	"context"
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/program"
)

// A Component is a Debian package or a Go module.
type Component struct {
	Kind    string `json:"kind"` // "debian" or "go"
	Name    string `json:"name"`
	Version string `json:"version"`
	// Licenses are the names recognised in Notice, which is what counts.
	Licenses []string `json:"licenses"`
	Notice   string   `json:"notice,omitempty"`
}

// OfDebian takes a line for each package, with its name, a tab and its version, and the path of a tar that
// holds their copyright files.
func OfDebian(list, rootfs string) ([]Component, error) {
	notices, err := copyrightFiles(rootfs)
	if err != nil {
		return nil, err
	}
	var packages []Component
	for line := range strings.Lines(list) {
		name, version, _ := strings.Cut(strings.TrimSpace(line), "\t")
		notice := notices[name]
		packages = append(packages, Component{"debian", name, version, debianLicenses(notice), notice})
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
	archive := tar.NewReader(f)
	for {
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

// LinkedModules lists, as PATH@VERSION, the modules that were linked into the programs in dir.
func LinkedModules(dir string) (modules []string, err error) {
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
				modules = append(modules, module.Path+"@"+module.Version)
			}
		}
	}
	return modules, err
}

// OfModules reads the licence files of modules. Go fetches those that its cache lacks, and checks them
// against the go.sum of the module in dir.
func OfModules(ctx context.Context, dir string, modules []string) ([]Component, error) {
	cmd := program.Command(ctx, "go", append([]string{"mod", "download", "-json"}, modules...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GOWORK=off", "GOFLAGS=-mod=mod")
	listed, err := program.Output(cmd)
	if err != nil {
		return nil, err
	}
	components := []Component{
		{"go", "std", "", []string{"BSD-3-Clause"}, "Go's standard library: https://go.dev/LICENSE\n"},
	}
	for decoder := json.NewDecoder(strings.NewReader(listed)); decoder.More(); {
		var module struct{ Path, Version, Dir string }
		if err := decoder.Decode(&module); err != nil {
			return nil, fmt.Errorf("go mod download: %w", err)
		}
		notice, err := moduleNotice(module.Dir)
		if err != nil {
			return nil, err
		}
		components = append(components, Component{"go", module.Path, module.Version, licensesIn(notice), notice})
	}
	return components, nil
}

var (
	licenseFile   = lazyregexp.New(`(?i)^(licen[cs]e|copying|notice|unlicense)([-_.]|$)`)
	licenseField  = lazyregexp.New(`(?m)^License: *(\S.*?)\s*$`)
	conjunction   = lazyregexp.New(`,? +(?:and/or|and|or) +`)
	commonLicense = lazyregexp.New(`/common-licenses/([\w.-]*\w)`)
)

// moduleNotice joins the licence files in a module's folder.
func moduleNotice(dir string) (notice string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.IsDir() && licenseFile().MatchString(entry.Name()) && path.Ext(entry.Name()) != ".go" {
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return "", err
			}
			notice += string(text) + "\n"
		}
	}
	return notice, err
}

// debianLicenses takes the names from a copyright file in Debian's machine-readable
// format. An older one may point to the common licences, or quote others.
func debianLicenses(notice string) []string {
	var names []string
	for _, match := range licenseField().FindAllStringSubmatch(notice, -1) {
		names = append(names, conjunction().Split(match[1], -1)...)
	}
	if !strings.HasPrefix(notice, "Format") {
		names = licensesIn(notice)
		for _, match := range commonLicense().FindAllStringSubmatch(notice, -1) {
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
