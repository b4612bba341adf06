//go:build linux

package guestimages

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/lab/guest-images/bundle"
	"example.com/lab/guest-images/internal/cachedir"
	"example.com/lab/guest-images/internal/cachetest"
	"example.com/lab/guest-images/internal/parts"
	"example.com/lab/guest-images/releases"
)

const releasesFile, pulledFile, sizesFile = "releases.json", "pulled.json", "sizes.json"

// importedRecords returns a cache that holds a bundle with a workload image, and the path of each of its records.
func importedRecords(t *testing.T) (*Cache, map[string]string) {
	c := cacheIn(t.TempDir())
	_, err := c.Import(t.Context(), "testdata/bundles/format-1.tar.zst", "")
	cachetest.Must(t, err)
	image, err := c.Image(t.Context(), "1.30")
	cachetest.Must(t, err)
	cachetest.EndCommands(t, c.Dir)
	return c, map[string]string{
		releasesFile: filepath.Join(c.Dir, releasesFile), pulledFile: filepath.Join(c.Dir, pulledFile),
		bundle.ImageFile: filepath.Join(image.Dir, bundle.ImageFile), sizesFile: filepath.Join(image.Dir, sizesFile),
	}
}

func TestRecordsWithNoFormatNumberStillOpen(t *testing.T) {
	c, paths := importedRecords(t)
	described := func() string {
		images, err := c.List()
		cachetest.Must(t, err)
		workloads, err := c.Workloads()
		cachetest.Must(t, err)
		return fmt.Sprint(images, workloads)
	}
	want := described()
	number := regexp.MustCompile(`"format": 1,`)
	for _, name := range []string{releasesFile, pulledFile} { // the bundle's image.json has none
		text, err := os.ReadFile(paths[name])
		if err != nil || !number.Match(text) {
			t.Fatalf("%s has no format number: %s, %v", name, text, err)
		}
		cachetest.Put(t, paths[name], number.ReplaceAllString(string(text), ""))
	}
	if got := described(); got != want || !strings.Contains(got, "1.30.0 ready a bundle") {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestPruneKeepsWhatAnUnreadableRecordMayName(t *testing.T) {
	for _, record := range []struct{ name, text, want string }{
		{releasesFile, `{"1.30": {"format": 2}}`, "a newer lab wrote"},
		{releasesFile, `{"1.30": `, "unexpected end"},
		{pulledFile, `{"redis": {"format": 2}}`, "a newer lab wrote"},
		{bundle.ImageFile, `{"format": 2}`, "a newer lab wrote"},
		{sizesFile, `[`, "unexpected end"},
	} {
		c, paths := importedRecords(t)
		_, err := c.Releases.Remove(t.Context(), "1.30")
		cachetest.Must(t, err)
		cachetest.Put(t, paths[record.name], record.text)
		_, err = c.Prune(func() ([]string, error) { return nil, nil })
		if err == nil || !strings.Contains(err.Error(), record.name) || !strings.Contains(err.Error(), record.want) {
			t.Errorf("%v: prune says %v", record, err)
		}
		if len(c.dir.Entries("pulled")) == 0 || record.name != pulledFile && len(c.parts.IDs()) != 1 {
			t.Errorf("%v: prune left only %v and %v", record, c.parts.IDs(), c.dir.Entries("pulled"))
		}
	}
}

func TestAnUnreadableListOfReleasesDoesNotBringThePinBack(t *testing.T) {
	c, paths := importedRecords(t)
	cachetest.Put(t, paths[releasesFile], `{"`+releases.Default+`": {"format": 2}}`)
	if r, err := c.Releases.Find(""); err == nil {
		t.Errorf("the default version is now %v", r)
	}
}

// small is a part of one file.
func small(name string) *parts.Part {
	return &parts.Part{Name: name, Build: func(_ context.Context, _, out string) error {
		return os.WriteFile(filepath.Join(out, "file"), []byte("content"), 0o644)
	}}
}

func TestPruneKeepsWhatIsCurrentHeldOrInUse(t *testing.T) {
	dir := t.TempDir()
	ended, running, c := cacheIn(dir), cacheIn(dir), cacheIn(dir)
	old, underGuest, claimed, locked := small("old"), small("guest"), small("claimed"), small("locked")
	for _, p := range []*parts.Part{old, underGuest, claimed, locked} {
		_, err := ended.parts.Ensure(t.Context(), p)
		cachetest.Must(t, err)
	}
	cachetest.EndCommands(t, dir)
	_, err := running.parts.Ensure(t.Context(), claimed)
	cachetest.Must(t, err)
	lock, err := running.dir.Lock(t.Context(), locked.ID())
	cachetest.Must(t, err)
	defer lock.Close()
	cachetest.Put(t, filepath.Join(c.path(nodePart()), "file"), "current")
	cachetest.Put(t, filepath.Join(c.dir.Scratch(locked.ID()), "file"), "in the making")
	cachetest.Put(t, filepath.Join(c.dir.Scratch("killed"), "file"), "12345")
	want := cachedir.SizeOf(c.path(old)) + 5

	freed, err := c.Prune(func() ([]string, error) { return []string{c.path(underGuest)}, nil })
	cachetest.Must(t, err)
	kept := []string{claimed.ID(), underGuest.ID(), locked.ID(), nodePart().ID()}
	if left := c.parts.IDs(); freed != want || !slices.Equal(left, kept) {
		t.Errorf("freed %d, want %d, and left %v", freed, want, left)
	}
	if left := c.dir.Entries("scratch"); !slices.Equal(left, []string{locked.ID()}) {
		t.Errorf("left the scratch folders %v", left)
	}
}
