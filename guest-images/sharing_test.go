//go:build linux

package guestimages

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/guest-images/bundle"
	"example.com/lab/guest-images/internal/cachetest"
	"example.com/lab/guest-images/internal/parts"
	"example.com/lab/guest-images/oci"
	"example.com/lab/guest-images/releases"
	"example.com/lab/internal/fault"
)

// diskHeader is the start of a qcow2 file with no backing file.
var diskHeader = "QFI\xfb\x00\x00\x00\x03" + strings.Repeat("\x00", 96)

// exported returns a cache whose parts are small generated files, and its bundle.
func exported(t *testing.T, disk string) (*Cache, []byte) {
	t.Helper()
	c := cacheIn(t.TempDir())
	r, err := c.Releases.Find("")
	cachetest.Must(t, err)
	noise := make([]byte, 20000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it cannot fail
	content := map[string]string{
		bundle.ImageFile:     `{"build": "B", "kubernetes": "` + r.Number + `"}`,
		"disk.qcow2":         disk + string(noise),
		bundle.InventoryFile: `[{"name": "bash"}]`,
	}
	for p, files := range map[*parts.Part][]string{
		agentPart():             bundle.GuestFiles[:1],
		c.inventoryPart(r, "B"): bundle.GuestFiles[1:2],
		c.imagePart(r):          bundle.GuestFiles[2:],
	} {
		cachetest.Must(t, c.parts.Put(t.Context(), p, func(_, out string) error {
			for _, name := range files {
				cachetest.Put(t, filepath.Join(out, name), content[name])
			}
			return nil
		}))
	}
	_, err = load(t, c, cachetest.DockerArchive(t, cachetest.Generated(t, "amd64")), "")
	cachetest.Must(t, err)
	file := filepath.Join(t.TempDir(), "bundle")
	shared, err := c.Export(t.Context(), file, r, Omit{})
	cachetest.Must(t, err)
	data, err := os.ReadFile(file)
	cachetest.Must(t, err)
	if shared.SHA256 != oci.Hash(data).Hex || shared.Size != int64(len(data)) {
		t.Fatalf("export describes its file as %v", shared)
	}
	return c, data
}

func importData(t *testing.T, c *Cache, data []byte, sum string) error {
	_, err := c.Import(t.Context(), cachetest.Saved(t, data), sum)
	return err
}

func TestImportedCacheNeedsNoBuild(t *testing.T) {
	from, data := exported(t, diskHeader)
	c := cacheIn(t.TempDir())
	cachetest.Must(t, importData(t, c, data, oci.Hash(data).Hex))
	t.Setenv("PATH", "")
	image, err := c.Image(t.Context(), "")
	cachetest.Must(t, err)
	_, err = c.Agent(t.Context(), image)
	cachetest.Must(t, err)
	components, err := c.Inventory(t.Context(), "")
	cachetest.Must(t, err)
	want, _ := from.Workloads()
	if got, _ := c.Workloads(); !slices.Equal(got, want) || components[0].Name != "bash" {
		t.Errorf("imported %v and %v", got, components)
	}
	cachetest.EndCommands(t, c.Dir)
	if freed, err := c.Prune(nil); freed != 0 || err != nil {
		t.Errorf("prune took %d bytes of what was imported: %v", freed, err)
	}
}

// Each file under testdata/bundles was exported when its format was new, from small generated
// files and for a release that has no pin. None is ever changed or removed.
func TestEveryFormatOfBundleStillImports(t *testing.T) {
	t.Setenv("PATH", "")
	for format := 1; format <= bundle.Format; format++ {
		c := cacheIn(t.TempDir())
		shared, err := c.Import(t.Context(), fmt.Sprintf("testdata/bundles/format-%d.tar.zst", format), "")
		cachetest.Must(t, err)
		image, err := c.Image(t.Context(), "1.30")
		cachetest.Must(t, err)
		agent, err := c.Agent(t.Context(), image)
		cachetest.Must(t, err)
		if image.Kubernetes != "1.30.0" || filepath.Dir(agent.Path) != image.Dir ||
			len(shared.Containers) != 1 || !c.Current(image) {
			t.Errorf("format %d: imported %v as %v, with %v", format, shared, image, agent)
		}
	}
	if wire.Version != 1 {
		t.Error("the agents in bundles of format 1 speak version 1: " +
			"lab must go on speaking it to them, and newer agents need a new format")
	}
}

func TestImportedImageReplacesPinUntilRemoved(t *testing.T) {
	c, data := exported(t, diskHeader)
	built, err := c.Image(t.Context(), "")
	cachetest.Must(t, err)
	cachetest.Must(t, importData(t, c, data, ""))
	imported, err := c.Image(t.Context(), "")
	cachetest.Must(t, err)
	r, err := c.Releases.Find("")
	cachetest.Must(t, err)
	again, err := c.Export(t.Context(), filepath.Join(t.TempDir(), "again"), r, Omit{})
	if err != nil || again.SHA256 != oci.Hash(data).Hex || imported.Dir == built.Dir {
		t.Errorf("the image in %s was exported again as %v: %v", imported.Dir, again, err)
	}

	cachetest.Must(t, os.Truncate(imported.Disk(), 10))
	if _, err := c.Image(t.Context(), ""); !strings.Contains(fault.Hint(err), "import its bundle again") {
		t.Errorf("a truncated image gave %v", err)
	}
	_, err = c.Releases.Remove(t.Context(), releases.Default)
	cachetest.Must(t, err)
	if image, err := c.Image(t.Context(), ""); err != nil || image.Dir != built.Dir {
		t.Errorf("after its removal: %v, %v", image, err)
	}
}

// repacked is a bundle after change has had its list, and entry each of its files' headers.
func repacked(t *testing.T, data []byte, change func(*bundle.List), entry func(*tar.Header)) []byte {
	t.Helper()
	r, err := zstd.NewReader(bytes.NewReader(data))
	cachetest.Must(t, err)
	defer r.Close()
	var buf bytes.Buffer
	w, err := zstd.NewWriter(&buf)
	cachetest.Must(t, err)
	from, to := tar.NewReader(r), tar.NewWriter(w)
	for {
		header, err := from.Next()
		if errors.Is(err, io.EOF) {
			cachetest.Must(t, to.Close())
			cachetest.Must(t, w.Close())
			return buf.Bytes()
		}
		cachetest.Must(t, err)
		content, err := io.ReadAll(from)
		cachetest.Must(t, err)
		if header.Name == "bundle.json" {
			var list bundle.List
			cachetest.Must(t, json.Unmarshal(content, &list))
			change(&list)
			content, err = json.Marshal(list)
			cachetest.Must(t, err)
			header.Size = int64(len(content))
		} else if entry != nil {
			entry(header)
		}
		cachetest.Must(t, to.WriteHeader(header))
		_, err = to.Write(content)
		cachetest.Must(t, err)
	}
}

func TestImportRefuses(t *testing.T) {
	_, good := exported(t, diskHeader)
	_, backed := exported(t, diskHeader[:15]+"\x68"+diskHeader[16:])
	listing := func(change func(*bundle.List)) []byte { return repacked(t, good, change, nil) }
	entries := func(entry func(*tar.Header)) []byte { return repacked(t, good, func(*bundle.List) {}, entry) }
	outside := filepath.Join(t.TempDir(), "outside")
	flipped := slices.Clone(good)
	flipped[len(flipped)-1] ^= 1
	for _, test := range []struct {
		want string
		data []byte
	}{
		{"not a bundle", []byte("<html>")},
		{"not a bundle", nil},
		{"damaged", good[:len(good)-100]},
		{"damaged", flipped},
		{"does not match its checksum", listing(func(l *bundle.List) { l.Files[5].SHA256 = l.Files[0].SHA256 })},
		{"would land outside", listing(func(l *bundle.List) { l.Files[0].Path = "../../outside" })},
		{"would land outside", listing(func(l *bundle.List) { l.Files[0].Path = "parts/../" + releasesFile })},
		{"would land outside", listing(func(l *bundle.List) { l.Files[0].Path = outside })},
		{"is not the file that it lists", entries(func(h *tar.Header) { h.Name = "../" + h.Name })},
		{"is not the file that it lists", entries(func(h *tar.Header) {
			if path.Base(h.Name) == "agent" {
				h.Typeflag, h.Linkname = tar.TypeSymlink, t.TempDir()
			}
		})},
		{"is not a file that it lists", listing(func(l *bundle.List) { l.Files = l.Files[:len(l.Files)-1] })},
		{"larger than", listing(func(l *bundle.List) { l.Files[0].Size = 1 << 40 })},
		{"would land outside", listing(func(l *bundle.List) { l.Files[len(bundle.GuestFiles)].Path = releasesFile })},
		{"not whole", listing(func(l *bundle.List) { l.Files = l.Files[:2] })},
		{"not the one that it lists", listing(func(l *bundle.List) { l.Kubernetes = "1.99.0" })},
		{"not a Kubernetes release", listing(func(l *bundle.List) { l.Kubernetes = "1.37.0-../.." })},
		{"format 3", listing(func(l *bundle.List) { l.Format = 3 })},
		{"stands alone", backed},
	} {
		c := cacheIn(t.TempDir())
		cachetest.Refused(t, importData(t, c, test.data, ""), test.want)
		if size := c.Size(); size != 0 {
			t.Errorf("%s: left %d bytes", test.want, size)
		}
	}
	cachetest.Refused(t, importData(t, cacheIn(t.TempDir()), good, oci.Hash(nil).Hex), "its SHA-256 is")
}

// A flakyServer serves data, and breaks off once it has sent its allowance.
type flakyServer struct {
	sync.Mutex
	data      []byte
	allowance int
	http.ResponseWriter
}

func (s *flakyServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	s.ResponseWriter = w
	w.Header().Set("ETag", `"`+oci.Hash(s.data).Hex+`"`)
	http.ServeContent(s, r, "", time.Time{}, bytes.NewReader(s.data))
}

func (s *flakyServer) Write(p []byte) (int, error) {
	n, err := s.ResponseWriter.Write(p[:min(len(p), s.allowance)])
	s.allowance -= n
	return n, err
}

func (s *flakyServer) offer(data []byte, allowance int) {
	s.Lock()
	defer s.Unlock()
	s.data, s.allowance = data, allowance
}

func TestBrokenDownloadGoesOn(t *testing.T) {
	_, first := exported(t, diskHeader)
	_, changed := exported(t, diskHeader+"changed")
	const sent = 15000
	for name, then := range map[string]struct {
		data      []byte
		allowance int
	}{
		"from where it was":              {first, len(first) - sent + 10},
		"afresh if the file has changed": {changed, len(changed)},
	} {
		flaky := &flakyServer{data: first, allowance: sent}
		server := httptest.NewServer(flaky)
		defer server.Close()
		c := cacheIn(t.TempDir())
		_, err := c.Import(t.Context(), server.URL+"?token=secret", "")
		if err == nil || fault.IsInput(err) || strings.Contains(err.Error(), "secret") {
			t.Fatalf("%s: the broken download gave %v", name, err)
		}
		flaky.offer(then.data, then.allowance)
		_, err = c.Import(t.Context(), server.URL, oci.Hash(then.data).Hex)
		if err != nil || c.dir.Entries("scratch") != nil {
			t.Errorf("%s: %v, leaving %v", name, err, c.dir.Entries("scratch"))
		}
	}
}
