//go:build linux

package guestimages

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"example.com/lab/guest-images/internal/transfer"
	"example.com/lab/guest-images/oci"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/program"
)

const containerPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// A containerRecipe says how one container image is made.
type containerRecipe struct {
	layers []string          // tars of Debian files, from the debian part
	files  map[string]string // programs for a top layer: path in the image -> path on the host
	config v1.Config
}

// containerRecipes are keyed by the last part of their upstream repository's name.
func containerRecipes(from ingredients) (map[string]containerRecipe, error) {
	nginxVersion, err := os.ReadFile(filepath.Join(from.debian, "nginx-version"))
	if err != nil {
		return nil, err
	}
	node := func(name string) string { return filepath.Join(from.node, name) }
	all := map[string]containerRecipe{
		"pause": {
			files:  map[string]string{"pause": filepath.Join(from.programs, "pause")},
			config: v1.Config{Entrypoint: []string{"/pause"}, User: "65535:65535"},
		},
		"busybox": {layers: []string{"busybox"}, config: v1.Config{Cmd: []string{"sh"}}},
		"agnhost": {
			layers: []string{"busybox", "tools", "agnhost"},
			files:  map[string]string{"agnhost": node("agnhost")},
			config: v1.Config{Entrypoint: []string{"/agnhost"}, Cmd: []string{"pause"}},
		},
		"nginx": {
			layers: []string{"busybox", "tools", "nginx"},
			config: v1.Config{
				Cmd: []string{"nginx", "-g", "daemon off;"}, StopSignal: "SIGQUIT",
				ExposedPorts: map[string]struct{}{"80/tcp": {}},
				Env:          []string{"NGINX_VERSION=" + strings.TrimSpace(string(nginxVersion))},
			},
		},
		"coredns": {
			files:  map[string]string{"coredns": node("coredns")},
			config: v1.Config{Entrypoint: []string{"/coredns"}, User: "65532:65532"},
		},
		"etcd": {files: map[string]string{
			"usr/local/bin/etcd":    filepath.Join(from.etcd, "server"),
			"usr/local/bin/etcdctl": node("etcdctl"),
			"usr/local/bin/etcdutl": node("etcdutl"),
		}},
	}
	for name, layers := range map[string][]string{
		"kube-apiserver": nil, "kube-controller-manager": nil, "kube-scheduler": nil,
		"kube-proxy": {"busybox", "nft"},
	} {
		files := map[string]string{"usr/local/bin/" + name: filepath.Join(from.kubernetes, name)}
		all[name] = containerRecipe{layers: slices.Concat(layers, from.libraries), files: files}
	}
	return all, nil
}

var pauseName = lazyregexp.New(`registry\.k8s\.io/pause:[\w.]+`)

// writeContainers writes, as an OCI layout, the container images that the guest's containerd starts
// with: those that kubeadm asks for, and the preloaded stand-ins.
func writeContainers(ctx context.Context, dir string, from ingredients, release string) (preloaded, error) {
	listed, err := program.Output(program.Command(ctx, filepath.Join(from.kubernetes, "kubeadm"),
		"config", "images", "list", "--kubernetes-version", "v"+release))
	if err != nil {
		return nil, err
	}
	// Another version's kubeadm names another pause image than the one that containerd runs.
	defaults, err := program.Output(program.Command(ctx, filepath.Join(from.node, "containerd"), "config", "default"))
	if err != nil {
		return nil, err
	}
	sandbox := pauseName().FindAllString(defaults, 1)
	out, err := layout.Write(dir, empty.Index)
	if err != nil {
		return nil, err
	}
	recipes, err := containerRecipes(from)
	if err != nil {
		return nil, err
	}
	made := preloaded{}
	for _, name := range slices.Concat(strings.Fields(listed), sandbox, preloadedNames()) {
		if _, done := made[name]; done {
			continue
		}
		recipe, ok := recipes[oci.BaseName(name)]
		if !ok {
			return nil, fmt.Errorf("kubeadm asks for %s, for which there is no recipe", name)
		}
		made[name], err = recipe.write(out, name, from.debian)
		if err != nil {
			return nil, fmt.Errorf("make %s: %w", name, err)
		}
	}
	return made, nil
}

// write adds the container image to a layout, under a whole name.
func (c containerRecipe) write(out layout.Path, whole, debian string) (oci.Description, error) {
	built, err := c.build(debian)
	if err != nil {
		return oci.Description{}, err
	}
	if err := out.AppendImage(built, layout.WithAnnotations(map[string]string{oci.NameAnnotation: whole})); err != nil {
		return oci.Description{}, err
	}
	return oci.Describe(built)
}

// build leaves its layers uncompressed: they never cross a network, and an emulated guest
// is slow to inflate them.
func (c containerRecipe) build(debian string) (v1.Image, error) {
	var layers []v1.Layer
	for _, name := range c.layers {
		data, err := os.ReadFile(filepath.Join(debian, name+".tar"))
		if err != nil {
			return nil, err
		}
		layers = append(layers, static.NewLayer(data, types.OCIUncompressedLayer))
	}
	if len(c.files) > 0 {
		data, err := tarPrograms(c.files)
		if err != nil {
			return nil, err
		}
		layers = append(layers, static.NewLayer(data, types.OCIUncompressedLayer))
	}
	c.config.Env = append([]string{"PATH=" + containerPath}, c.config.Env...)
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err := mutate.ConfigFile(base, &v1.ConfigFile{
		Architecture: "amd64", OS: "linux", Config: c.config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layers...)
}

func tarPrograms(files map[string]string) ([]byte, error) {
	var buf bytes.Buffer
	archive := tar.NewWriter(&buf)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		data, err := os.ReadFile(files[name])
		if err != nil {
			return nil, err
		}
		if err := transfer.TarData(archive, name, 0o755, data); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return buf.Bytes(), err
}
