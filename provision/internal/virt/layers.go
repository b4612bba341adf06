//go:build linux

package virt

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
	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
	"example.com/lab/internal/wait"
	"example.com/lab/provision/internal/store"
)

// A guest's disk is a chain of layers over its image. Each save, restore and boot adds one.

// MaxLayers bounds a chain: libvirt 10.8 to 11.10 cannot start a guest with about 25 layers.
const MaxLayers = 16

// chain lists the paths of a guest's disk layers, down to its image's.
func chain(path func(file string) string, layers []string, image string) []string {
	var paths []string
	for _, layer := range layers {
		paths = append(paths, path(layer))
	}
	return append(paths, image)
}

// Cover makes a new, writable layer on top of these, and returns the chain. Its new files
// are pinned, and the guest's own chain is as it was.
func (vm *VM) Cover(ctx context.Context, layers []string) ([]string, error) {
	image, err := vm.guest.Record().Machine.Image()
	if err != nil {
		return nil, err
	}
	if len(layers) >= MaxLayers {
		merged, err := vm.mergeLayers(ctx, image, layers)
		if err != nil {
			return nil, fmt.Errorf("merge the guest's disk layers: %w", err)
		}
		layers = []string{merged}
	}
	top, err := vm.makeLayer(ctx, image, chain(vm.host.Store.File, layers, image.Disk())[0])
	if err != nil {
		return nil, err
	}
	layers = append([]string{top}, layers...)
	return layers, vm.backend().upload(ctx, layers...)
}

// AddLayer puts a new, writable layer on the disk of a guest that is not running.
func (vm *VM) AddLayer(ctx context.Context) error {
	layers, err := vm.Cover(ctx, vm.guest.Record().Layers)
	if err != nil {
		return err
	}
	return vm.guest.Set(func(rec *store.Record) { rec.Layers = layers })
}

// MendLayers halts the guest, and gives it a top layer to boot on. A killed command may have left
// one that was never made, or one that is a snapshot's and must not be written to.
func (vm *VM) MendLayers(ctx context.Context) error {
	if err := vm.SettleLayers(ctx); err != nil {
		return err
	}
	if err := vm.Halt(); err != nil {
		return err
	}
	if err := vm.backend().download(ctx, vm.guest.Record().Layers...); err != nil {
		return err
	}
	if err := vm.guest.Update(vm.dropUnsoundLayer); err != nil {
		return err
	}
	return vm.AddLayer(ctx)
}

func (vm *VM) dropUnsoundLayer(rec *store.Record) error {
	if len(rec.Layers) == 0 {
		return fault.WithHint(errors.New("the guest has no disk"), "`lab teardown --force --name %s` gives it up",
			rec.Name)
	}
	top := rec.Layers[0]
	saved := slices.ContainsFunc(vm.host.Store.Snapshots(), func(snap store.Snapshot) bool {
		return slices.Contains(snap.Layers, top)
	})
	// What was written after a stop's save was never flushed, or came from damaged memory.
	if rec.State == store.Stopped && !saved || vm.host.Store.SizeOf(top) == 0 {
		rec.Layers = rec.Layers[1:]
	}
	// While its memory is there, a later try may still restore that.
	if _, err := vm.host.Store.Snapshot(store.StoppedPrefix + rec.Name); errors.Is(err, store.ErrNoSnapshot) {
		rec.State = store.Dead // so that a second try drops no second layer
	}
	return nil
}

// makeLayer creates and pins an empty layer on top of another, which is not opened: a layer
// that was made in a pool names files that are gone, or not the user's to read.
func (vm *VM) makeLayer(ctx context.Context, image *guestimages.Image, below string) (string, error) {
	size, err := image.DiskSize()
	if err != nil {
		return "", err
	}
	layer := store.NewFile("qcow2")
	if err := vm.guest.Set(func(rec *store.Record) { rec.Pinned = append(rec.Pinned, layer) }); err != nil {
		return "", err
	}
	path := vm.host.Store.File(layer)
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
func (vm *VM) mergeLayers(ctx context.Context, image *guestimages.Image, layers []string) (string, error) {
	merged, err := vm.makeLayer(ctx, image, image.Disk())
	if err != nil {
		return "", err
	}
	for _, layer := range slices.Backward(layers) {
		source, err := json.Marshal(newQcow2Node(vm.host.Store.File(layer), newQcow2Node(image.Disk(), nil)))
		if err != nil {
			return "", err
		}
		// With -B, only what the layer itself holds is copied.
		err = program.Run(program.Command(ctx, "qemu-img", "convert", "-n", "-B", image.Disk(), "-F", "qcow2",
			"-O", "qcow2", "json:"+string(source), vm.host.Store.File(merged)))
		if err != nil {
			return "", err
		}
	}
	return merged, nil
}

// shortenChain has a running guest's QEMU copy into its top layer what those between it and the
// bottom one hold, if a save and a restore would make the chain too long. No other file changes,
// so the record's longer chain is true as well, whenever this command is killed.
func (vm *VM) shortenChain(ctx context.Context) error {
	layers, backend := vm.guest.Record().Layers, vm.backend()
	if len(layers)+2 <= MaxLayers {
		return nil
	}
	top, bottom := layers[0], layers[len(layers)-1]
	err := backend.call(ctx, onDomain(backend.find, func(l *libvirt.Libvirt, domain libvirt.Domain) error {
		if err := awaitDiskJob(ctx, l, domain); err != nil { // a killed command's
			return err
		}
		if err := l.DomainBlockRebase(domain, diskName, libvirt.OptString{backend.path(bottom)}, 0, 0); err != nil {
			return err
		}
		if err := awaitDiskJob(ctx, l, domain); err != nil {
			return err
		}
		return checkLayerBelow(l, domain, backend.path(bottom))
	}))
	if err != nil {
		return fmt.Errorf("merge the guest's disk layers: %w", err)
	}
	return vm.guest.Set(func(rec *store.Record) { rec.Layers = []string{top, bottom} })
}

func awaitDiskJob(ctx context.Context, l *libvirt.Libvirt, domain libvirt.Domain) error {
	poll := wait.Poll{What: "wait for QEMU", Limit: longCall, Gap: 20 * time.Millisecond}
	return poll.Until(ctx, func(context.Context) error {
		found, _, _, _, _, err := l.DomainGetBlockJobInfo(domain, diskName, 0)
		if err != nil {
			return wait.Permanent(err)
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

// SettleLayers finds out which layer the guest writes to, after a save whose command was
// killed or failed. libvirt goes on with a save whatever becomes of its client.
func (vm *VM) SettleLayers(ctx context.Context) error {
	if vm.guest.Record().NextLayer == "" {
		return nil
	}
	poll := wait.Poll{What: "wait for an earlier save", Limit: longCall, Gap: 100 * time.Millisecond}
	err := poll.Until(ctx, func(ctx context.Context) error {
		backend := vm.backend()
		if !backend.running() {
			return nil
		}
		return backend.call(ctx, onDomain(backend.find, func(l *libvirt.Libvirt, domain libvirt.Domain) error {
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
	return vm.takeNextLayer(ctx)
}

// takeNextLayer goes by the layer's file, which libvirt deletes if QEMU does not take it.
func (vm *VM) takeNextLayer(ctx context.Context) error {
	taken, err := vm.backend().holds(ctx, vm.guest.Record().NextLayer)
	if err != nil {
		return err
	}
	return vm.guest.Set(func(rec *store.Record) {
		if taken {
			rec.Layers = append([]string{rec.NextLayer}, rec.Layers...)
		}
		rec.NextLayer = ""
	})
}
