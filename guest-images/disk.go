//go:build linux

package guestimages

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/lab/guest-images/bundle"
	"example.com/lab/guest-images/internal/asroot"
	"example.com/lab/guest-images/internal/parts"
	"example.com/lab/guest-images/releases"
	"example.com/lab/internal/jsonfile"
	"example.com/lab/internal/program"
)

const (
	defaultDebianMirror = "http://deb.debian.org/debian"
	// imageLayout changes whenever the code in this package would put different files in an image.
	imageLayout = "2"
)

// NeedsSudo reports whether building an image on this host takes sudo.
func NeedsSudo() bool { return asroot.NeedsSudo() }

func (c *Cache) path(p *parts.Part) string { return c.parts.Path(p.ID()) }

func debianMirror() string { return cmp.Or(os.Getenv("LAB_DEBIAN_MIRROR"), defaultDebianMirror) }

func (c *Cache) debianPart() *parts.Part {
	// Which tags a stand-in has does not change the image.
	files := slices.DeleteFunc(recipes("debian", "workloads/busybox", "workloads/nginx"),
		func(f parts.File) bool { return filepath.Base(f.Path) == standInRecipe })
	return &parts.Part{
		Name: "debian", Title: "Install Debian 13", Estimate: time.Minute,
		Costs:   parts.Costs{Programs: []string{"mmdebstrap"}, Root: true, Disk: 300 << 20},
		Recipes: files,
		Build: func(ctx context.Context, work, out string) error {
			return asroot.Run(ctx, c.dir.Log, work, "bash", "debian/bootstrap.sh", debianMirror(), out)
		},
	}
}

// ingredients are the folders of the parts from which an image is put together.
type ingredients struct {
	debian, programs, kubernetes, etcd, node, policies, tools string
	// libraries are layers for the control plane, which others may have linked dynamically.
	libraries []string
}

func (c *Cache) imagePart(r releases.Release) *parts.Part {
	if r.Bundle != "" {
		return importedPart(r)
	}
	debian, programs := c.debianPart(), programsPart()
	from := ingredients{debian: c.path(debian), programs: c.path(programs)}
	p := &parts.Part{
		Name: "image-" + Plain, Title: "Make the guest's disk", Estimate: 30 * time.Second,
		Costs:   parts.Costs{Programs: []string{"mke2fs", "qemu-img"}, Root: true, Disk: 500 << 20},
		Recipes: recipes("rootfs", "disk.sh", "configure.sh", "import.toml"),
		Inputs:  []string{imageLayout},
		Needs:   []*parts.Part{debian, programs},
	}
	if r.Number != Plain {
		var kubernetes, etcd *parts.Part
		if r.Upstream() {
			kubernetes, etcd = upstreamPart(r), etcdPart(r)
			from.libraries = []string{"tools"}
			p.Needs = append(p.Needs, etcd)
		} else {
			kubernetes = kubernetesPart(r)
			etcd = kubernetes
		}
		node, policies, tools := nodePart(), policiesPart(), toolsPart()
		from.kubernetes, from.etcd, from.node = c.path(kubernetes), c.path(etcd), c.path(node)
		from.policies, from.tools = c.path(policies), c.path(tools)
		p.Name = "image-" + r.Minor()
		p.Needs = append(p.Needs, kubernetes, node, policies, tools)
		p.Costs.Disk = 2500 << 20
	}
	p.Build = func(ctx context.Context, work, out string) error {
		return c.assemble(ctx, work, from, &Image{
			Dir: out, Digest: "sha256:" + p.Digest, Build: rand.Text(), Built: time.Now().UTC(), Kubernetes: r.Number,
		})
	}
	return p
}

func within(dir string, names ...string) []string {
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

// assemble writes the files of image.
func (c *Cache) assemble(ctx context.Context, work string, from ingredients, image *Image) (err error) {
	files := filepath.Join(work, "files")
	copies := map[string][]string{ // a folder -> the files that go into it
		image.Dir:              within(from.debian, "vmlinuz", "initrd"),
		files + "/usr/lib/lab": within(from.programs, "noded"),
	}
	if image.Kubernetes != Plain {
		image.EnforcesPolicies = true
		copies[files+"/usr/lib/lab"] = append(copies[files+"/usr/lib/lab"], within(from.policies, "policies")...)
		copies[files+"/opt/cni/bin"] = within(from.node, "bridge", "host-local", "loopback", "portmap")
		copies[files+"/usr/local/bin"] = slices.Concat(
			within(from.kubernetes, "kubeadm", "kubectl", "kubelet"),
			within(from.node, "containerd", "containerd-shim-runc-v2", "ctr", "crictl", "etcdctl", "etcdutl"),
			within(from.tools, "helm", "kustomize", "yq"),
		)
		image.Containers, err = writeContainers(ctx, filepath.Join(work, "images"), from, image.Kubernetes)
		if err != nil {
			return err
		}
	}
	for dir, sources := range copies {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		// Copies, not links: under sudo the parts' files may be root's.
		cp := program.Command(ctx, "cp", append([]string{"--reflink=auto", "-t", dir}, sources...)...)
		if err := program.Run(cp); err != nil {
			return err
		}
	}
	rootfs, raw := filepath.Join(from.debian, "rootfs.tar"), filepath.Join(work, "disk.raw")
	if err := os.WriteFile(raw, nil, 0o644); err != nil { // made here so that it is ours, even under sudo
		return err
	}
	if err := asroot.Run(ctx, c.dir.Log, work, "bash", "disk.sh", rootfs, raw, files); err != nil {
		return err
	}
	convert := program.Command(ctx, "qemu-img", "convert", "-f", "raw", "-O", "qcow2", raw, image.Disk())
	if err := program.Run(convert); err != nil {
		return err
	}
	return jsonfile.Write(filepath.Join(image.Dir, bundle.ImageFile), image)
}
