//go:build linux

package guestimages

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/lab/guest-images/addons"
	"example.com/lab/guest-images/bundle"
	"example.com/lab/guest-images/internal/cachetest"
	"example.com/lab/guest-images/internal/parts"
	"example.com/lab/guest-images/licenses"
	"example.com/lab/guest-images/releases"
	"example.com/lab/internal/fault"
)

func TestEveryAddonIsWhole(t *testing.T) {
	for _, name := range addons.Names() {
		addon, err := addons.Find(name)
		cachetest.Must(t, err)
		for _, script := range []string{"setup.sh", "ready.sh"} {
			_, err := fs.Stat(addons.Files, name+"/node/"+script)
			cachetest.Must(t, err)
		}
		if addon.Hint == "" || !bundle.IsExtra(addonFile(name, ".tar")) {
			t.Errorf("%s has no hint, or cannot go in a bundle", name)
		}
		prog := addon.Program
		if prog != nil && !strings.HasSuffix(prog.Image, ":v"+pinned(addonPin(addon), prog.Module)) {
			t.Errorf("the tag of %s is not its pin's version", prog.Image)
		}
	}
}

// With another version of one of these, Go would compile all of Kubernetes' libraries again.
func TestPinsShareKubernetesLibraries(t *testing.T) {
	pins, err := filepath.Glob("addons/*/pin.mod")
	cachetest.Must(t, err)
	for _, file := range append(pins, "pins/policies.mod") {
		for _, module := range []string{
			"k8s.io/client-go", "k8s.io/utils", "k8s.io/klog/v2", "k8s.io/kube-openapi", "golang.org/x/net",
			"golang.org/x/sys", "google.golang.org/protobuf", "github.com/json-iterator/go",
			"github.com/google/gnostic-models",
		} {
			if got, want := pinned(strings.TrimSuffix(file, ".mod"), module), pinned("node", module); got != want {
				t.Errorf("%s has %s %s, not %s: run pin.sh, or exclude that version", file, module, got, want)
			}
		}
	}
}

func TestNoImageNeedsAnAddon(t *testing.T) {
	c := cacheIn(t.TempDir())
	r, err := c.Releases.Find("")
	cachetest.Must(t, err)
	image := c.imagePart(r)
	for _, p := range append(image.Needs, image) {
		if slices.ContainsFunc(p.Recipes, func(f parts.File) bool { return strings.HasPrefix(f.Path, "addons/") }) {
			t.Errorf("a change to an add-on would build %s again", p.Name)
		}
	}
}

// putAddon gives a cache an add-on of small generated files.
func putAddon(t *testing.T, c *Cache, name string) {
	t.Helper()
	cachetest.Must(t, c.parts.Put(t.Context(), c.addonPart(mustFindAddon(name)), func(_, out string) error {
		cachetest.Put(t, filepath.Join(out, addonFile(name, ".tar")), name)
		cachetest.Put(t, filepath.Join(out, addonFile(name, ".json")), `[{"name": "bash"}, {"name": "provisioner"}]`)
		return nil
	}))
}

func exportedWithAddon(t *testing.T) []byte {
	t.Helper()
	c, _ := exported(t, diskHeader)
	putAddon(t, c, "storage")
	r, err := c.Releases.Find(releases.Default)
	cachetest.Must(t, err)
	file := filepath.Join(t.TempDir(), "bundle")
	_, err = c.Export(t.Context(), file, r, Omit{})
	cachetest.Must(t, err)
	data, err := os.ReadFile(file)
	cachetest.Must(t, err)
	return data
}

func TestBundleCarriesTheAddonsThatAreBuilt(t *testing.T) {
	file := cachetest.Saved(t, exportedWithAddon(t))
	t.Setenv("PATH", "")
	c := cacheIn(t.TempDir())
	shared, err := c.Import(t.Context(), file, "")
	cachetest.Must(t, err)
	image, err := c.Image(t.Context(), "")
	cachetest.Must(t, err)
	got, err := c.Addons(t.Context(), image, []string{"storage"})
	cachetest.Must(t, err)
	content, err := os.ReadFile(got[0].Path)
	if string(content) != "storage" || !slices.Equal(shared.Addons, []string{"storage"}) {
		t.Errorf("imported %v, holding %q: %v", shared, content, err)
	}
	components, err := c.Inventory(t.Context(), "")
	if want := []licenses.Component{{Name: "bash"}, {Name: "provisioner"}}; fmt.Sprint(components) != fmt.Sprint(want) {
		t.Errorf("the inventory is %v: %v", components, err)
	}
}

func TestAddonThatABundleLacksSaysHowToGetIt(t *testing.T) {
	t.Setenv("PATH", "")
	_, err := cacheIn(t.TempDir()).Addons(t.Context(), &Image{Dir: t.TempDir()}, []string{"storage"})
	if !strings.Contains(fault.Hint(err), "exported with --addons storage") {
		t.Errorf("with no Go: %v, and the hint %q", err, fault.Hint(err))
	}
}

func TestBundleWithNoExtrasIsOfTheFirstFormat(t *testing.T) {
	_, data := exported(t, diskHeader)
	repacked(t, data, func(list *bundle.List) {
		if list.Format != 1 {
			t.Errorf("the first release cannot import format %d", list.Format)
		}
	}, nil)
}

func TestImportRefusesBadExtras(t *testing.T) {
	good, extra := exportedWithAddon(t), len(bundle.GuestFiles)
	for _, test := range []struct {
		want   string
		change func(*bundle.List)
	}{
		{"would land outside", func(l *bundle.List) { l.Format = 1 }},
		{"would land outside", func(l *bundle.List) { l.Files[extra].Path = "../addon-storage.tar" }},
		{"would land outside", func(l *bundle.List) { l.Files[extra].Path = "sizes.json" }},
		{"twice", func(l *bundle.List) { l.Files[extra] = l.Files[extra+1] }},
	} {
		cachetest.Refused(t, importData(t, cacheIn(t.TempDir()), repacked(t, good, test.change, nil), ""), test.want)
	}
}

func TestPruneKeepsAddons(t *testing.T) {
	c := cacheIn(t.TempDir())
	putAddon(t, c, "storage")
	cachetest.EndCommands(t, c.Dir)
	if freed, err := c.Prune(func() ([]string, error) { return nil, nil }); freed != 0 || err != nil {
		t.Errorf("prune took %d bytes: %v", freed, err)
	}
}
