//go:build linux

package guestimages

import (
	"debug/buildinfo"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// The agent is tested with the root module's libraries, and compiled with the pin's.
func TestProgramsPinAgreesWithRootModule(t *testing.T) {
	for _, pair := range [][2]string{{"pins/programs.mod", "../go.mod"}, {"pins/programs.sum", "../go.sum"}} {
		pin, err := os.ReadFile(pair[0])
		must(t, err)
		root, err := os.ReadFile(pair[1])
		must(t, err)
		lines := regexp.MustCompile(`\S+ v\d.*`).FindAllString(string(pin), -1)
		if len(lines) == 0 {
			t.Errorf("%s pins nothing", pair[0])
		}
		for _, line := range lines {
			if !strings.Contains(string(root), line) {
				t.Errorf("%s has %q, and %s does not", pair[0], line, pair[1])
			}
		}
	}
}

func TestAgentCompilesFromEmbeddedFiles(t *testing.T) {
	agent, err := cacheIn(t, t.TempDir()).Agent(t.Context(), &Image{Dir: t.TempDir()})
	must(t, err)
	built, err := buildinfo.ReadFile(agent.Path)
	must(t, err)
	if built.Path != "example.com/lab/guest-images/agent" {
		t.Errorf("built %s", built.Path)
	}
}

func TestEveryPinIsOfItsVersion(t *testing.T) {
	for _, minor := range pinnedVersions() {
		r, err := findRelease("", minor)
		must(t, err)
		if !isReleaseNumber(r.Number) || !strings.HasPrefix(r.Number, minor+".") || pinned("kubernetes-"+minor, "go.etcd.io/etcd/server/v3") == "" {
			t.Errorf("the pin for %s gives %q, or no etcd", minor, r.Number)
		}
	}
	_, err := findRelease("", "1.3")
	refused(t, err, "the known versions are 1.35 (")
}

func TestLicenseNames(t *testing.T) {
	for notice, want := range map[string][]string{
		"Format: x\n\nFiles: *\nLicense: GPL-2+ or Artistic\n\nLicense: GPL-2+\n text\n": {"Artistic", "GPL-2+"},
		"See /usr/share/common-licenses/LGPL-2.1.":                                       {"LGPL-2.1"},
		"Permission is hereby granted,\n  free of charge":                                {"MIT"},
		"All rights reserved.":                                                           {},
	} {
		if got := debianLicenses(notice); !slices.Equal(got, want) {
			t.Errorf("%q: got %v, want %v", notice, got, want)
		}
	}
}
