//go:build linux

package guestimages

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"time"

	"example.com/lab/internal/jsonfile"
	"example.com/lab/internal/program"
)

// Plain stands in place of a Kubernetes version for a small image with Debian alone.
const Plain = "none"

const (
	defaultMirror = "http://deb.debian.org/debian"
	imageFile     = "image.json"
	// imageLayout changes whenever the code in this package would put different files in an image.
	imageLayout = "2"
)

// An Image is a kernel, an initrd and a disk from which guests boot.
type Image struct {
	Format jsonfile.Format1 `json:"format"`
	Dir    string           `json:"-"`
	// Digest identifies the inputs. Two builds from the same inputs lay their disks out
	// differently, so whatever is stacked on a disk goes by Build.
	Digest     string    `json:"digest"`
	Build      string    `json:"build"`
	Built      time.Time `json:"built"`
	Kubernetes string    `json:"kubernetes"` // such as "1.37.2", or Plain
	Containers catalog   `json:"containers"`
}

// Kernel returns the path of the image's kernel.
func (i *Image) Kernel() string { return filepath.Join(i.Dir, "vmlinuz") }

// Initrd returns the path of the image's initrd.
func (i *Image) Initrd() string { return filepath.Join(i.Dir, "initrd") }

// Disk returns the path of the image's disk, a qcow2 file that nothing may write to.
func (i *Image) Disk() string { return filepath.Join(i.Dir, "disk.qcow2") }

// A qcow2Header is the start of a disk's file.
type qcow2Header struct {
	Magic        [4]byte
	Version      uint32
	BackingFile  uint64
	_            [8]byte
	Size         uint64
	_            [40]byte
	Incompatible uint64 // features, an external data file among them
}

func (i *Image) diskHeader() (header qcow2Header, err error) {
	f, err := os.Open(i.Disk())
	if err != nil {
		return header, err
	}
	defer f.Close()
	err = binary.Read(f, binary.BigEndian, &header)
	return header, err
}

// DiskSize returns the size of the disk as a guest sees it.
func (i *Image) DiskSize() (uint64, error) {
	header, err := i.diskHeader()
	return header.Size, err
}

// Open reads the image in a folder of the cache.
func Open(dir string) (*Image, error) {
	if !intact(dir) {
		return nil, errors.New("the guest image " + dir + " is missing or damaged")
	}
	image, err := jsonfile.Read[Image](filepath.Join(dir, imageFile))
	image.Dir = dir
	return &image, err
}

// Image returns the image for a Kubernetes version, building on first need whichever of
// its parts are not cached.
func (c *Cache) Image(ctx context.Context, version string) (*Image, error) {
	r := release{Number: Plain}
	if version != Plain {
		var err error
		if r, err = findRelease(c.Dir, version); err != nil {
			return nil, err
		}
	}
	return c.imageOf(ctx, r)
}

func (c *Cache) imageOf(ctx context.Context, r release) (*Image, error) {
	p := c.imagePart(r)
	if err := c.ensure(ctx, p); err != nil {
		return nil, err
	}
	// A saved cluster goes by the image's path, so caches that link to one image share it.
	dir, err := filepath.EvalSymlinks(c.path(p))
	if err != nil {
		return nil, err
	}
	return Open(dir)
}

// AnyImage returns an image that is in the cache, of whatever version, or nil.
func (c *Cache) AnyImage() *Image {
	for _, id := range c.entries("parts") {
		if image, err := Open(filepath.Join(c.Dir, "parts", id)); err == nil {
			return image
		}
	}
	return nil
}

func (c *Cache) debianPart() *part {
	return &part{
		name: "debian", title: "Install Debian 13", estimate: time.Minute,
		costs:   costs{programs: []string{"mmdebstrap"}, root: true, disk: 300 << 20},
		recipes: []string{"debian", "workloads"},
		build: func(ctx context.Context, work, out string) error {
			mirror := cmp.Or(os.Getenv("LAB_DEBIAN_MIRROR"), defaultMirror)
			return c.asRoot(ctx, work, "bash", "debian/bootstrap.sh", mirror, out)
		},
	}
}

// ingredients are the folders of the parts from which an image is put together.
type ingredients struct {
	debian, programs, kubernetes, etcd, node string
	// libraries are layers for the control plane, which others may have linked dynamically.
	libraries []string
}

func (c *Cache) imagePart(r release) *part {
	if r.Bundle != "" {
		return bundlePart(r)
	}
	debian, programs := c.debianPart(), programsPart()
	from := ingredients{debian: c.path(debian), programs: c.path(programs)}
	p := &part{
		name: "image-" + Plain, title: "Make the guest's disk", estimate: 30 * time.Second,
		costs:   costs{programs: []string{"mke2fs", "qemu-img"}, root: true, disk: 500 << 20},
		recipes: []string{"rootfs", "disk.sh", "configure.sh", "import.toml"},
		inputs:  []string{imageLayout},
		needs:   []*part{debian, programs},
	}
	if r.Number != Plain {
		kubernetes, node := kubernetesPart(r.Number), nodePart()
		etcd := kubernetes
		if r.upstream() {
			kubernetes, etcd, from.libraries = c.upstreamPart(r), etcdPart(r.Number), []string{"tools"}
			p.needs = append(p.needs, etcd)
		}
		from.kubernetes, from.etcd, from.node = c.path(kubernetes), c.path(etcd), c.path(node)
		p.name, p.needs = "image-"+minorOf(r.Number), append(p.needs, kubernetes, node)
		p.costs.disk = 2500 << 20
	}
	p.build = func(ctx context.Context, work, out string) error {
		image := &Image{Dir: out, Digest: "sha256:" + p.digest, Build: rand.Text(), Built: time.Now().UTC(), Kubernetes: r.Number}
		return c.assemble(ctx, work, from, image)
	}
	return p
}

// placement maps a folder to the files that go into it.
type placement map[string][]string

func within(dir string, names ...string) []string {
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

func (c *Cache) assemble(ctx context.Context, work string, from ingredients, image *Image) error {
	files := filepath.Join(work, "files")
	places := placement{
		image.Dir:              within(from.debian, "vmlinuz", "initrd"),
		files + "/usr/lib/lab": within(from.programs, "noded"),
	}
	if image.Kubernetes != Plain {
		places[files+"/opt/cni/bin"] = within(from.node, "bridge", "host-local", "loopback", "portmap")
		places[files+"/usr/local/bin"] = append(within(from.kubernetes, "kubeadm", "kubectl", "kubelet"),
			within(from.node, "containerd", "containerd-shim-runc-v2", "ctr", "crictl", "etcdctl", "etcdutl")...)
		var err error
		if image.Containers, err = writeContainers(ctx, filepath.Join(work, "images"), from, image.Kubernetes); err != nil {
			return err
		}
	}
	for dir, sources := range places {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		// Copies, not links: under sudo the parts' files may be root's.
		if err := program.Run(program.Command(ctx, "cp", append([]string{"--reflink=auto", "-t", dir}, sources...)...)); err != nil {
			return err
		}
	}
	raw := filepath.Join(work, "disk.raw")
	if err := os.WriteFile(raw, nil, 0o644); err != nil { // made here so that it is ours, even under sudo
		return err
	}
	if err := c.asRoot(ctx, work, "bash", "disk.sh", filepath.Join(from.debian, "rootfs.tar"), raw, files); err != nil {
		return err
	}
	if err := program.Run(program.Command(ctx, "qemu-img", "convert", "-f", "raw", "-O", "qcow2", raw, image.Disk())); err != nil {
		return err
	}
	return jsonfile.Write(filepath.Join(image.Dir, imageFile), image)
}
