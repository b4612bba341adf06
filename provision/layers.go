//go:build linux

package provision

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/program"
)

// A guest's disk is a chain of layers over its image. Each save, restore and boot adds one.

// maxLayers bounds a chain: libvirt 10.8 to 11.10 cannot start a guest with about 25 layers.
const maxLayers = 16

// chain lists the paths of a guest's disk layers, down to its image's.
func chain(path func(file string) string, layers []string, image string) []string {
	var paths []string
	for _, layer := range layers {
		paths = append(paths, path(layer))
	}
	return append(paths, image)
}

// cover makes a new, writable layer on top of these, and returns the chain. Its new files
// are pinned, and the guest's own chain is as it was.
func (g *Guest) cover(ctx context.Context, layers []string) ([]string, error) {
	image, err := g.image()
	if err != nil {
		return nil, err
	}
	if len(layers) >= maxLayers {
		merged, err := g.mergeLayers(ctx, image, layers)
		if err != nil {
			return nil, fmt.Errorf("merge the guest's disk layers: %w", err)
		}
		layers = []string{merged}
	}
	top, err := g.makeLayer(ctx, image, chain(g.host.stored, layers, image.Disk())[0])
	if err != nil {
		return nil, err
	}
	layers = append([]string{top}, layers...)
	return layers, g.site().shelve(ctx, layers...)
}

// addLayer puts a new, writable layer on the disk of a guest that is not running.
func (g *Guest) addLayer(ctx context.Context) error {
	layers, err := g.cover(ctx, g.record().Layers)
	if err != nil {
		return err
	}
	return g.set(func(rec *record) { rec.Layers = layers })
}

// makeLayer creates and pins an empty layer on top of another, which is not opened: a layer
// that was made in a pool names files that are gone, or not the user's to read.
func (g *Guest) makeLayer(ctx context.Context, image *guestimages.Image, below string) (string, error) {
	size, err := image.DiskSize()
	if err != nil {
		return "", err
	}
	layer := newFile("qcow2")
	if err := g.set(func(rec *record) { rec.Pinned = append(rec.Pinned, layer) }); err != nil {
		return "", err
	}
	path := g.host.stored(layer)
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return "", err
	}
	return layer, program.Run(program.Command(ctx,
		"qemu-img", "create", "-q", "-u", "-f", "qcow2", "-F", "qcow2", "-b", below, path, fmt.Sprint(size)))
}

// A qcow2Node names a file to qemu-img, with a file below it other than the one in its header.
type qcow2Node struct {
	Driver string `json:"driver"`
	File   struct {
		Filename string `json:"filename"`
	} `json:"file"`
	Backing *qcow2Node `json:"backing,omitempty"`
}

func newQcow2Node(path string, backing *qcow2Node) *qcow2Node {
	node := &qcow2Node{Driver: "qcow2", Backing: backing}
	node.File.Filename = path
	return node
}

// mergeLayers copies what the layers hold into one new one, the oldest first.
func (g *Guest) mergeLayers(ctx context.Context, image *guestimages.Image, layers []string) (string, error) {
	merged, err := g.makeLayer(ctx, image, image.Disk())
	if err != nil {
		return "", err
	}
	for _, layer := range slices.Backward(layers) {
		source, err := json.Marshal(newQcow2Node(g.host.stored(layer), newQcow2Node(image.Disk(), nil)))
		if err != nil {
			return "", err
		}
		// With -B, only what the layer itself holds is copied.
		err = program.Run(program.Command(ctx, "qemu-img", "convert", "-n", "-B", image.Disk(), "-F", "qcow2",
			"-O", "qcow2", "json:"+string(source), g.host.stored(merged)))
		if err != nil {
			return "", err
		}
	}
	return merged, nil
}

// shortenChain has a running guest's QEMU copy into its top layer what those between it and the
// bottom one hold, if a save and a restore would make the chain too long. No other file changes,
// so the record's longer chain is true as well, whenever this command is killed.
func (g *Guest) shortenChain(ctx context.Context) error {
	layers, site := g.record().Layers, g.site()
	if len(layers)+2 <= maxLayers {
		return nil
	}
	top, bottom := layers[0], layers[len(layers)-1]
	err := site.call(ctx, onDomain(site.find, func(l *libvirt.Libvirt, domain libvirt.Domain) error {
		if err := awaitDiskJob(ctx, l, domain); err != nil { // a killed command's
			return err
		}
		if err := l.DomainBlockRebase(domain, diskName, libvirt.OptString{site.path(bottom)}, 0, 0); err != nil {
			return err
		}
		if err := awaitDiskJob(ctx, l, domain); err != nil {
			return err
		}
		return checkLayerBelow(l, domain, site.path(bottom))
	}))
	if err != nil {
		return fmt.Errorf("merge the guest's disk layers: %w", err)
	}
	return g.set(func(rec *record) { rec.Layers = []string{top, bottom} })
}

func awaitDiskJob(ctx context.Context, l *libvirt.Libvirt, domain libvirt.Domain) error {
	return poll(ctx, "wait for QEMU", longCall, 20*time.Millisecond, func(context.Context) error {
		found, _, _, _, _, err := l.DomainGetBlockJobInfo(domain, diskName, 0)
		if err != nil {
			return permanent(err)
		}
		if found != 0 {
			return errors.New("it is still copying")
		}
		return nil
	})
}

// checkLayerBelow fails unless the domain's top layer lies directly on the one at path.
func checkLayerBelow(l *libvirt.Libvirt, domain libvirt.Domain, path string) error {
	xml, err := l.DomainGetXMLDesc(domain, 0)
	if err != nil {
		return err
	}
	var live libvirtxml.Domain
	if err := live.Unmarshal(xml); err != nil {
		return err
	}
	if below := live.Devices.Disks[0].BackingStore; below.Source.File.File != path {
		return errors.New("QEMU did not finish copying them")
	}
	return nil
}

// settleLayers finds out which layer the guest writes to, after a save whose command was
// killed or failed. libvirt goes on with a save whatever becomes of its client.
func (g *Guest) settleLayers(ctx context.Context) error {
	if g.record().NextLayer == "" {
		return nil
	}
	err := poll(ctx, "wait for an earlier save", longCall, 100*time.Millisecond, func(ctx context.Context) error {
		site := g.site()
		if !site.running() {
			return nil
		}
		return site.call(ctx, onDomain(site.find, func(l *libvirt.Libvirt, domain libvirt.Domain) error {
			state, _, _, err := l.DomainGetControlInfo(domain, 0)
			if err == nil && libvirt.DomainControlState(state) != libvirt.DomainControlOk {
				return errors.New("it is still under way")
			}
			return err
		}))
	})
	if err != nil {
		return err
	}
	return g.takeNextLayer(ctx)
}

// takeNextLayer goes by the layer's file, which libvirt deletes if QEMU does not take it.
func (g *Guest) takeNextLayer(ctx context.Context) error {
	taken, err := g.site().holds(ctx, g.record().NextLayer)
	if err != nil {
		return err
	}
	return g.set(func(rec *record) {
		if taken {
			rec.Layers = append([]string{rec.NextLayer}, rec.Layers...)
		}
		rec.NextLayer = ""
	})
}
