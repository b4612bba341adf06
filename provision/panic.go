//go:build linux

package provision

import "bytes"

// rebootOnPanic has a guest come back from a kernel panic, as a node does once its kubelet has started.
const rebootOnPanic = " panic=1"

func panicked(console []byte) bool { return bytes.Contains(console, []byte("Kernel panic - not syncing")) }

// againAfterPanic calls do, which boots the guest, a second time if the kernel panicked in the first.
// An emulator may run stale code on one processor while the kernel patches itself on another,
// which is rare, and likelier on a busy host.
func (g *Guest) againAfterPanic(do func() error) error {
	err := do()
	if !panicked(g.site().console()()) {
		return err
	}
	g.host.Log.Notef("The guest's kernel panicked, so it is started once more.")
	return do()
}
