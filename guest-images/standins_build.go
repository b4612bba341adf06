//go:build linux

package guestimages

import (
	"archive/tar"
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"example.com/lab/guest-images/internal/asroot"
	"example.com/lab/guest-images/internal/parts"
	"example.com/lab/guest-images/internal/transfer"
	"example.com/lab/internal/jsonfile"
)

// A builtStandIn is the record that goes with the layer of a stand-in that was built on first need. It says
// all that there is to know of it, since it may come in a bundle from a lab with other recipes.
type builtStandIn struct {
	Format    jsonfile.Format1 `json:"format"`
	Layer     v1.Descriptor    `json:"layer"`
	OnBusybox bool             `json:"on_busybox"`
	Config    v1.Config        `json:"config"`
	Packages  string           `json:"packages"` // a line for each, with its name, a tab and its version
}

func (s *standIn) recordFile() string { return "stand-in-" + s.Name + ".json" }
func (s *standIn) layerFile() string  { return "stand-in-" + s.Name + ".tar" }

// config returns how its containers start.
func (s *standIn) config() v1.Config {
	set := func(keys []string) map[string]struct{} {
		all := map[string]struct{}{}
		for _, key := range keys {
			all[key] = struct{}{}
		}
		return all
	}
	path := containerPath
	if s.Path != "" {
		path = s.Path + ":" + path
	}
	return v1.Config{
		Entrypoint: s.Entrypoint, Cmd: s.Cmd, User: s.User, WorkingDir: s.Workdir, StopSignal: s.StopSignal,
		Env:          append([]string{"PATH=" + path}, s.Env...),
		ExposedPorts: set(s.Ports), Volumes: set(s.Volumes),
	}
}

// filesLayer is the layer of a stand-in that has only files.
func (s *standIn) filesLayer() ([]byte, error) {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	folder := "workloads/" + s.Name + "/files"
	for _, f := range recipes(folder) {
		mode := int64(0o644)
		if strings.Contains(f.Path, "/bin/") {
			mode = 0o755
		}
		if err := transfer.TarData(archive, strings.TrimPrefix(f.Path, folder+"/"), mode, f.Data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return layer.Bytes(), err
}

// standInPart serves every guest image, whatever its version.
func (c *Cache) standInPart(s *standIn) *parts.Part {
	base := "busybox"
	if s.WholeRoot {
		base = "nothing"
	}
	return &parts.Part{
		Name: "stand-in-" + s.Name, Title: "Build the stand-in for " + s.Name, Estimate: 20 * time.Second,
		Costs: parts.Costs{Programs: []string{"mmdebstrap"}, Root: true, Disk: 300 << 20},
		Recipes: recipes("debian/root.sh", "debian/archive-keys.gpg", "workloads/build.sh",
			"workloads/busybox/passwd", "workloads/busybox/group", "workloads/"+s.Name),
		Build: func(ctx context.Context, work, out string) error {
			script := []string{"bash", "workloads/build.sh", debianMirror(), out, s.Name, base}
			if err := asroot.Run(ctx, c.dir.Log, work, slices.Concat(script, s.Packages)...); err != nil {
				return err
			}
			return s.writeRecord(out)
		},
	}
}

// writeRecord turns what workloads/build.sh has left in dir into the part's files.
func (s *standIn) writeRecord(dir string) error {
	packages, err := os.ReadFile(filepath.Join(dir, "packages.tsv"))
	if err != nil {
		return err
	}
	env, err := os.ReadFile(filepath.Join(dir, "env"))
	if err != nil {
		return err
	}
	layer := filepath.Join(dir, s.layerFile())
	if err := os.Rename(filepath.Join(dir, "layer.tar"), layer); err != nil {
		return err
	}
	record := builtStandIn{OnBusybox: !s.WholeRoot, Config: s.config(), Packages: string(packages)}
	record.Config.Env = append(record.Config.Env, strings.Fields(string(env))...)
	record.Layer.MediaType = types.OCIUncompressedLayer
	record.Layer.Digest, record.Layer.Size, err = transfer.Hash(layer)
	if err != nil {
		return err
	}
	return jsonfile.Write(filepath.Join(dir, s.recordFile()), record)
}

// ensureStandIn returns the record and the layer's path of a stand-in for guests of an image. Unless one came
// with the image in a bundle, it is built on first need.
func (c *Cache) ensureStandIn(ctx context.Context, image *Image, s *standIn) (builtStandIn, string, error) {
	layer, err := c.companion(ctx, image, s.layerFile(), c.standInPart(s))
	if err != nil {
		return builtStandIn{}, "", err
	}
	record, err := jsonfile.Read[builtStandIn](filepath.Join(filepath.Dir(layer), s.recordFile()))
	return record, layer, err
}

// builtStandIns lists those that are built on first need, and that guests of an image can have with no build.
func (c *Cache) builtStandIns(image *Image) (built []*standIn) {
	for _, s := range standIns() {
		if !s.needsBuild() {
			continue
		}
		_, err := os.Stat(filepath.Join(image.Dir, s.layerFile()))
		if err == nil || parts.Intact(c.path(c.standInPart(s))) {
			built = append(built, s)
		}
	}
	return built
}

// standInsAmong names those whose layers are among a bundle's files.
func standInsAmong(files []string) (names []string) {
	for _, s := range standIns() {
		if slices.ContainsFunc(files, func(file string) bool { return filepath.Base(file) == s.layerFile() }) {
			names = append(names, s.Name)
		}
	}
	return names
}

// BuildStandIns builds those of names that are built on first need, so that no guest has to wait for them.
func (c *Cache) BuildStandIns(ctx context.Context, image *Image, names []Name) error {
	_, err := c.Mirror(ctx, image, names)
	return err
}
