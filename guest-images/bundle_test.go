//go:build linux

package guestimages

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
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
	"example.com/lab/internal/fault"
)

// diskHeader is the start of a qcow2 file with no backing file.
var diskHeader = "QFI\xfb\x00\x00\x00\x03" + strings.Repeat("\x00", 96)

// exported returns a cache whose parts are small generated files, and its bundle.
func exported(t *testing.T, disk string) (*Cache, []byte) {
	t.Helper()
	c := cacheIn(t, t.TempDir())
	r, err := findRelease("", "")
	must(t, err)
	noise := make([]byte, 20000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // it cannot fail
	content := map[string]string{
		imageFile: `{"build": "B", "kubernetes": "` + r.Number + `"}`, "disk.qcow2": disk + string(noise), inventoryFile: `[{"name": "bash"}]`,
	}
	for p, files := range map[*part][]string{agentPart(): guestFiles[:1], c.inventoryPart(r, "B"): guestFiles[1:2], c.imagePart(r): guestFiles[2:]} {
		must(t, c.replace(t.Context(), p, func(_, out string) error {
			for _, name := range files {
				put(t, filepath.Join(out, name), content[name])
			}
			return nil
		}))
	}
	_, err = load(t, c, dockerArchive(t, generated(t, "amd64")), "")
	must(t, err)
	file := filepath.Join(t.TempDir(), "bundle")
	bundle, err := c.Export(t.Context(), file, "", true)
	must(t, err)
	data, err := os.ReadFile(file)
	must(t, err)
	if bundle.SHA256 != hash(data).Hex || bundle.Size != int64(len(data)) {
		t.Fatalf("export describes its file as %v", bundle)
	}
	return c, data
}

func importData(t *testing.T, c *Cache, data []byte, sum string) error {
	file := filepath.Join(t.TempDir(), "bundle")
	put(t, file, string(data))
	_, err := c.Import(t.Context(), file, sum)
	return err
}

func TestImportedCacheNeedsNoBuild(t *testing.T) {
	from, data := exported(t, diskHeader)
	c := cacheIn(t, t.TempDir())
	must(t, importData(t, c, data, hash(data).Hex))
	t.Setenv("PATH", "")
	image, err := c.Image(t.Context(), "")
	must(t, err)
	_, err = c.Agent(t.Context(), image)
	must(t, err)
	components, err := c.Inventory(t.Context(), "")
	must(t, err)
	want, _ := from.Workloads()
	if got, _ := c.Workloads(); !slices.Equal(got, want) || components[0].Name != "bash" {
		t.Errorf("imported %v and %v", got, components)
	}
	c.Close()
	if freed, err := c.Prune(nil); freed != 0 || err != nil {
		t.Errorf("prune took %d bytes of what was imported: %v", freed, err)
	}
}

// Each file under testdata/bundles was exported when its format was new, from small generated
// files and for a release that has no pin. None is ever changed or removed.
func TestEveryFormatOfBundleStillImports(t *testing.T) {
	t.Setenv("PATH", "")
	for format := 1; format <= bundleFormat; format++ {
		c := cacheIn(t, t.TempDir())
		bundle, err := c.Import(t.Context(), fmt.Sprintf("testdata/bundles/format-%d.tar.zst", format), "")
		must(t, err)
		image, err := c.Image(t.Context(), minorOf(bundle.Kubernetes))
		must(t, err)
		agent, err := c.Agent(t.Context(), image)
		must(t, err)
		if image.Kubernetes != "1.30.0" || filepath.Dir(agent.Path) != image.Dir || len(bundle.Pulled) != 1 || !c.Current(image) {
			t.Errorf("format %d: imported %v as %v, with %v", format, bundle, image, agent)
		}
	}
	if wire.Version != 1 {
		t.Error("the agents in bundles of format 1 speak version 1: lab must go on speaking it to them, and newer agents need a new format")
	}
}

func TestImportedImageReplacesPinUntilRemoved(t *testing.T) {
	c, data := exported(t, diskHeader)
	built, err := c.Image(t.Context(), "")
	must(t, err)
	must(t, importData(t, c, data, ""))
	imported, err := c.Image(t.Context(), "")
	must(t, err)
	again, err := c.Export(t.Context(), filepath.Join(t.TempDir(), "again"), "", true)
	if err != nil || again.SHA256 != hash(data).Hex || imported.Dir == built.Dir {
		t.Errorf("the image in %s was exported again as %v: %v", imported.Dir, again, err)
	}

	must(t, os.Truncate(imported.Disk(), 10))
	if _, err := c.Image(t.Context(), ""); !strings.Contains(fault.Hint(err), "import its bundle again") {
		t.Errorf("a truncated image gave %v", err)
	}
	_, err = c.RemoveRelease(t.Context(), DefaultKubernetes)
	must(t, err)
	if image, err := c.Image(t.Context(), ""); err != nil || image.Dir != built.Dir {
		t.Errorf("after its removal: %v, %v", image, err)
	}
}

// repacked is a bundle after change has had its list, and entry each of its files' headers.
func repacked(t *testing.T, data []byte, change func(*packingList), entry func(*tar.Header)) []byte {
	t.Helper()
	r, err := zstd.NewReader(bytes.NewReader(data))
	must(t, err)
	defer r.Close()
	var buf bytes.Buffer
	w, err := zstd.NewWriter(&buf)
	must(t, err)
	for from, to := tar.NewReader(r), tar.NewWriter(w); ; {
		header, err := from.Next()
		if errors.Is(err, io.EOF) {
			must(t, errors.Join(to.Close(), w.Close()))
			return buf.Bytes()
		}
		must(t, err)
		content, err := io.ReadAll(from)
		must(t, err)
		if header.Name == packingListFile {
			var list packingList
			must(t, json.Unmarshal(content, &list))
			change(&list)
			content, err = json.Marshal(list)
			must(t, err)
			header.Size = int64(len(content))
		} else if entry != nil {
			entry(header)
		}
		must(t, to.WriteHeader(header))
		_, err = to.Write(content)
		must(t, err)
	}
}

func TestImportRefuses(t *testing.T) {
	_, good := exported(t, diskHeader)
	_, backed := exported(t, diskHeader[:15]+"\x68"+diskHeader[16:])
	listing := func(change func(*packingList)) []byte { return repacked(t, good, change, nil) }
	entries := func(entry func(*tar.Header)) []byte { return repacked(t, good, func(*packingList) {}, entry) }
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
		{"does not match its checksum", listing(func(l *packingList) { l.Files[5].SHA256 = l.Files[0].SHA256 })},
		{"would land outside", listing(func(l *packingList) { l.Files[0].Path = "../../outside" })},
		{"would land outside", listing(func(l *packingList) { l.Files[0].Path = "parts/../" + releasesFile })},
		{"would land outside", listing(func(l *packingList) { l.Files[0].Path = filepath.Join(t.TempDir(), "outside") })},
		{"is not the file that it lists", entries(func(h *tar.Header) { h.Name = "../" + h.Name })},
		{"is not the file that it lists", entries(func(h *tar.Header) {
			if path.Base(h.Name) == "agent" {
				h.Typeflag, h.Linkname = tar.TypeSymlink, t.TempDir()
			}
		})},
		{"is not a file that it lists", listing(func(l *packingList) { l.Files = l.Files[:len(l.Files)-1] })},
		{"larger than", listing(func(l *packingList) { l.Files[0].Size = 1 << 40 })},
		{"would land outside", listing(func(l *packingList) { l.Files[len(guestFiles)].Path = releasesFile })},
		{"not whole", listing(func(l *packingList) { l.Files = l.Files[:2] })},
		{"not the one that it lists", listing(func(l *packingList) { l.Kubernetes = "1.99.0" })},
		{"format 2", listing(func(l *packingList) { l.Format = 2 })},
		{"stands alone", backed},
	} {
		c := cacheIn(t, t.TempDir())
		refused(t, importData(t, c, test.data, ""), test.want)
		if size := c.Size(); size != 0 {
			t.Errorf("%s: left %d bytes", test.want, size)
		}
	}
	refused(t, importData(t, cacheIn(t, t.TempDir()), good, hash(nil).Hex), "its SHA-256 is")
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
	w.Header().Set("ETag", `"`+hash(s.data).Hex+`"`)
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
	}{"from where it was": {first, len(first) - sent + 10}, "afresh if the file has changed": {changed, len(changed)}} {
		flaky := &flakyServer{data: first, allowance: sent}
		server := httptest.NewServer(flaky)
		defer server.Close()
		c := cacheIn(t, t.TempDir())
		if _, err := c.Import(t.Context(), server.URL+"?token=secret", ""); err == nil || fault.IsInput(err) || strings.Contains(err.Error(), "secret") {
			t.Fatalf("%s: the broken download gave %v", name, err)
		}
		flaky.offer(then.data, then.allowance)
		if _, err := c.Import(t.Context(), server.URL, hash(then.data).Hex); err != nil || c.entries("scratch") != nil {
			t.Errorf("%s: %v, leaving %v", name, err, c.entries("scratch"))
		}
	}
}

func TestUpstreamChecksums(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "release/v1.34.3/bin/linux/amd64")
	put(t, filepath.Join(root, "release/stable-1.34.txt"), "v1.34.3\n")
	want, windows := map[string]string{}, "\ufeff"
	for _, name := range kubernetesPrograms {
		want[name] = hash([]byte(name)).Hex
		put(t, filepath.Join(dir, name), name)
		put(t, filepath.Join(dir, name+".sha256"), want[name])
		windows += strings.ToUpper(want[name]) + " *bin/" + name + "\r\n"
	}
	put(t, filepath.Join(root, "own/SHA256SUMS"), windows)
	server := httptest.NewServer(http.FileServer(http.Dir(root)))
	defer server.Close()
	for _, place := range []string{server.URL + "/release", server.URL + "/release/v1.34.3", server.URL + "/own", root + "/own", dir} {
		s := site{place, t.TempDir()}
		var err error
		s.place, err = s.binaries(t.Context(), "1.34")
		must(t, err)
		if got, err := s.sums(t.Context()); !maps.Equal(got, want) {
			t.Errorf("%s: got %v, %v", place, got, err)
		}
	}

	c := cacheIn(t, t.TempDir())
	build := func(source, version string) error { _, err := c.ImageFrom(t.Context(), source, version); return err }
	refused(t, build(server.URL+"/release/", "1.34"), "not a program for linux/amd64")
	put(t, filepath.Join(dir, "kubeadm"), "changed")
	refused(t, build(server.URL+"/release", "1.34"), "kubeadm: it does not match its checksum")
	refused(t, build(server.URL+"/release", "1.33"), "stable-1.33.txt: the server says 404")
	refused(t, build(root, ""), "no SHA-256 for kubeadm")
	_, err := findRelease(c.Dir, "1.34")
	refused(t, err, "unknown Kubernetes version")
	if parts := c.entries("parts"); parts != nil {
		t.Errorf("kept %v", parts)
	}
}

func TestUpstreamReleaseReplacesPinUntilRemoved(t *testing.T) {
	c := cacheIn(t, t.TempDir())
	pin, err := findRelease(c.Dir, "")
	must(t, err)
	own := release{Number: DefaultKubernetes + ".99", Sums: map[string]string{"kubeadm": "0"}}
	must(t, c.adoptRelease(t.Context(), own))
	if got, _ := findRelease(c.Dir, ""); got.Number != own.Number || c.imagePart(got).id() == c.imagePart(pin).id() {
		t.Errorf("the default is %v", got)
	}
	_, err = c.RemoveRelease(t.Context(), DefaultKubernetes)
	must(t, err)
	_, err = c.RemoveRelease(t.Context(), DefaultKubernetes)
	refused(t, err, pin.Number+" comes with lab")
}

func TestKubernetesThatNeedsIptablesIsRefusedBeforeItIsFetched(t *testing.T) {
	c := cacheIn(t, t.TempDir())
	for version, want := range map[string]string{
		"1.9": "the oldest", "1.31": "the oldest", "v1.32.13": "is 1.33, and this is 1.32",
		"1.33": "no SHA-256", "1.100.1": "no SHA-256",
	} {
		_, err := c.ImageFrom(t.Context(), t.TempDir(), version)
		refused(t, err, want)
	}
}
