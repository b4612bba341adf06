//go:build linux

package virt

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"example.com/lab/provision/internal/store"
)

// Save fills in the node's part of snap from the running guest, and commits it. The guest pauses,
// then goes on with a new top layer; unlike a save and a restore, that keeps an emulator's
// translated code. The memory stays pinned.
func (vm *VM) Save(ctx context.Context, snap store.Snapshot) error {
	if err := vm.shortenChain(ctx); err != nil {
		return err
	}
	snap.NodeState = vm.guest.Record().NodeState
	snap.Memory = store.NewFile("memory")
	if err := vm.writeMemory(ctx, snap.Memory); err != nil {
		return fmt.Errorf("save the guest: %w", err)
	}
	if err := vm.backend().download(ctx, snap.Files()...); err != nil {
		return fmt.Errorf("save the guest: %w", err)
	}
	return vm.host.Store.Commit(snap)
}

func (vm *VM) writeMemory(ctx context.Context, memory string) error {
	backend, top := vm.backend(), store.NewFile("qcow2")
	xml := snapshotXML(backend.path(memory), backend.path(top))
	err := vm.guest.Set(func(rec *store.Record) {
		rec.Pinned = []string{memory}
		rec.NextLayer = top
	})
	if err != nil {
		return err
	}
	// Not to be interrupted: the record must say which layer the guest is writing to.
	ctx = context.WithoutCancel(ctx)
	err = backend.call(ctx, onDomain(backend.find, func(l *libvirt.Libvirt, domain libvirt.Domain) error {
		const flags = libvirt.DomainSnapshotCreateNoMetadata | libvirt.DomainSnapshotCreateAtomic
		_, err := l.DomainSnapshotCreateXML(domain, xml, uint32(flags))
		return err
	}))
	if err != nil {
		return err
	}
	return vm.takeNextLayer(ctx)
}

// CheckVacant refuses a saved machine that cannot run in the guest's libvirt now.
func (vm *VM) CheckVacant(ctx context.Context, m store.Machine) error {
	return vm.backend().checkVacant(ctx, m)
}

// Upload puts a file of the store where the guest's QEMU can read it.
func (vm *VM) Upload(ctx context.Context, file string) error { return vm.backend().upload(ctx, file) }

// Load has a new QEMU run saved memory, on the layers that are on record.
func (vm *VM) Load(ctx context.Context, memory string) error {
	err := vm.launch(ctx, func(l *libvirt.Libvirt, domain *libvirtxml.Domain) error {
		err := restoreDomain(l, vm.backend().path(memory), domain)
		if errors.As(err, new(libvirt.Error)) {
			return store.Unusable(store.Refused, fmt.Errorf("restore the guest: %w", err))
		}
		return err
	})
	if store.FlawIn(err) == store.Refused { // it may have lost a race for the domain's name
		return cmp.Or(vm.CheckVacant(ctx, vm.guest.Record().Machine), err)
	}
	return err
}

// restoreDomain runs saved memory as domain, which may have other disks and ports.
func restoreDomain(l *libvirt.Libvirt, memory string, domain *libvirtxml.Domain) error {
	savedXML, err := l.DomainSaveImageGetXMLDesc(memory, 0)
	if err != nil {
		return err
	}
	var saved libvirtxml.Domain
	if err := saved.Unmarshal(savedXML); err != nil {
		return err
	}
	// libvirt insists on the saved generation id, and then gives the guest a new one.
	domain.GenID = saved.GenID
	// "pc" means a newer machine after each upgrade of QEMU, which can still run the old one.
	domain.OS.Type.Machine = saved.OS.Type.Machine
	return l.DomainRestoreFlags(memory, libvirt.OptString{xmlOf(domain)}, uint32(libvirt.DomainSaveRunning))
}

// Unpin lets go of the files that a save, a restore or a boot was using.
func (vm *VM) Unpin() error {
	if err := vm.guest.Set(func(rec *store.Record) { rec.Pinned = nil }); err != nil {
		return err
	}
	if err := vm.backend().deleteUnused(context.Background()); err != nil {
		return err
	}
	return vm.host.Store.Collect()
}
