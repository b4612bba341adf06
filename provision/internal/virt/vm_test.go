//go:build linux

package virt

import (
	"testing"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/userdir"
	"example.com/lab/provision/internal/must"
	"example.com/lab/provision/internal/process"
	"example.com/lab/provision/internal/store"
)

// An older QEMU's "pc" is a machine that this one knows only by its number.
func TestSavedMemoryKeepsItsMachineType(t *testing.T) {
	must.HaveGuests(t)
	h := newHost(t)
	cache, err := userdir.Cache()
	must.Work(t, err)
	image, err := guestimages.NewCache(cache, h.Store.Log).Image(t.Context(), guestimages.Plain)
	must.Work(t, err)
	key, err := h.Store.Key()
	must.Work(t, err)
	guest := h.Store.Guest("a")
	rec := store.Record{Info: store.Info{Name: "a", State: store.Running}}
	rec.Machine = NewMachine(Emulation, image, key.PublicKey())
	must.Work(t, guest.Create(rec))
	vm := h.VM(guest)
	defer func() { must.Work(t, vm.Remove()) }()

	must.Work(t, vm.AddLayer(t.Context()))
	must.Work(t, vm.launch(t.Context(), func(l *libvirt.Libvirt, domain *libvirtxml.Domain) error {
		domain.OS.Type.Machine = "pc-i440fx-6.1"
		return createDomain(l, domain)
	}))
	must.Work(t, vm.Save(t.Context(), store.Snapshot{Key: "old"}))
	snap, err := h.Store.Snapshot("old")
	must.Work(t, err)
	must.Work(t, vm.Load(t.Context(), snap.Memory))
	if !process.HasArgument(vm.qemuPid(), "pc-i440fx-6.1") {
		t.Error("no QEMU runs the old machine")
	}
}
