//go:build linux

package guestimages

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// importedRecords returns a cache that holds a bundle with a workload image, and the path of each of its records.
func importedRecords(t *testing.T) (*Cache, map[string]string) {
	c := cacheIn(t, t.TempDir())
	_, err := c.Import(t.Context(), "testdata/bundles/format-1.tar.zst", "")
	must(t, err)
	image, err := c.Image(t.Context(), "1.30")
	must(t, err)
	c.Close()
	return c, map[string]string{
		releasesFile: filepath.Join(c.Dir, releasesFile), pulledFile: filepath.Join(c.Dir, pulledFile),
		imageFile: filepath.Join(image.Dir, imageFile), sizesFile: filepath.Join(image.Dir, sizesFile),
	}
}

func TestRecordsWithNoFormatNumberStillOpen(t *testing.T) {
	c, paths := importedRecords(t)
	described := func() string {
		images, err := c.List()
		must(t, err)
		workloads, err := c.Workloads()
		must(t, err)
		return fmt.Sprint(images, workloads)
	}
	want := described()
	number := regexp.MustCompile(`"format": 1,`)
	for _, name := range []string{releasesFile, pulledFile} { // the bundle's image.json has none
		text, err := os.ReadFile(paths[name])
		if err != nil || !number.Match(text) {
			t.Fatalf("%s has no format number: %s, %v", name, text, err)
		}
		put(t, paths[name], number.ReplaceAllString(string(text), ""))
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
		{imageFile, `{"format": 2}`, "a newer lab wrote"},
		{sizesFile, `[`, "unexpected end"},
	} {
		c, paths := importedRecords(t)
		_, err := c.RemoveRelease(t.Context(), "1.30")
		must(t, err)
		put(t, paths[record.name], record.text)
		_, err = c.Prune(func() ([]string, error) { return nil, nil })
		if err == nil || !strings.Contains(err.Error(), record.name) || !strings.Contains(err.Error(), record.want) {
			t.Errorf("%v: prune says %v", record, err)
		}
		if len(c.entries(pulledID)) == 0 || record.name != pulledFile && len(c.entries("parts")) != 1 {
			t.Errorf("%v: prune left only %v and %v", record, c.entries("parts"), c.entries(pulledID))
		}
	}
}

func TestAnUnreadableListOfReleasesDoesNotBringThePinBack(t *testing.T) {
	c, paths := importedRecords(t)
	put(t, paths[releasesFile], `{"`+DefaultKubernetes+`": {"format": 2}}`)
	if r, err := findRelease(c.Dir, ""); err == nil {
		t.Errorf("the default version is now %v", r)
	}
}
