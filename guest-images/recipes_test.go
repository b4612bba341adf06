//go:build linux

package guestimages

import (
	"debug/buildinfo"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/lab/guest-images/internal/cachetest"
	"example.com/lab/guest-images/internal/parts"
	"example.com/lab/guest-images/releases"
)

// The agent is tested with the root module's libraries, and compiled with the pin's.
func TestProgramsPinAgreesWithRootModule(t *testing.T) {
	for _, pair := range [][2]string{{"pins/programs.mod", "../go.mod"}, {"pins/programs.sum", "../go.sum"}} {
		pin, err := os.ReadFile(pair[0])
		cachetest.Must(t, err)
		root, err := os.ReadFile(pair[1])
		cachetest.Must(t, err)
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
	agent, err := cacheIn(t.TempDir()).Agent(t.Context(), &Image{Dir: t.TempDir()})
	cachetest.Must(t, err)
	built, err := buildinfo.ReadFile(agent.Path)
	cachetest.Must(t, err)
	if built.Path != "example.com/lab/guest-images/agent" {
		t.Errorf("built %s", built.Path)
	}
}

func TestEveryPinIsOfItsVersion(t *testing.T) {
	c := cacheIn("")
	pins, err := filepath.Glob("pins/kubernetes-*.mod")
	cachetest.Must(t, err)
	for _, file := range pins {
		minor := strings.TrimSuffix(strings.TrimPrefix(file, "pins/kubernetes-"), ".mod")
		r, err := c.Releases.Find(minor)
		cachetest.Must(t, err)
		etcd := pinned("kubernetes-"+minor, "go.etcd.io/etcd/server/v3")
		if !releases.IsNumber(r.Number) || !strings.HasPrefix(r.Number, minor+".") || etcd == "" {
			t.Errorf("the pin for %s gives %q, or no etcd", minor, r.Number)
		}
	}
	_, err = c.Releases.Find("1.3")
	cachetest.Refused(t, err, "the known versions are 1.35 (")
}

func TestChangedScriptDoesNotRecompile(t *testing.T) {
	c := cacheIn(t.TempDir())
	r, err := c.Releases.Find("")
	cachetest.Must(t, err)
	before, after := c.imagePart(r), c.imagePart(r)
	after.Recipes = slices.DeleteFunc(after.Recipes, func(f parts.File) bool { return f.Path == "configure.sh" })
	if before.ID() == after.ID() {
		t.Error("the image's digest ignores a script")
	}
	p, pin := kubernetesPart(r), "pins/kubernetes-"+releases.Default
	if !reflect.DeepEqual(p.Recipes, recipes(pin+".mod", pin+".sum")) || p.Needs != nil {
		t.Errorf("Kubernetes' digest depends on %d recipes and %v, not on its pin alone", len(p.Recipes), p.Needs)
	}
}
