//go:build linux

package provision

import (
	"fmt"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/text"
	"example.com/lab/provision/internal/process"
	"example.com/lab/provision/internal/store"
	"example.com/lab/provision/internal/virt"
)

// What a guest takes of the host's memory in practice.
const (
	guestMemory = 2500 << 20
	plainMemory = 512 << 20
)

// checkMemory fails unless there is room for a guest with that version of Kubernetes.
func checkMemory(kubernetes string) error {
	need := int64(guestMemory)
	if kubernetes == guestimages.Plain {
		need = plainMemory
	}
	available, err := process.AvailableMemory()
	if err == nil && available < need {
		err = fmt.Errorf("a guest needs %s of memory, and %s is available", text.Size(need), text.Size(available))
		return fault.WithHint(err, "close other programs, or tear down other guests (`lab status` lists them)")
	}
	return err
}

func (h *Host) checkRoom(kubernetes string) error {
	if err := checkMemory(kubernetes); err != nil {
		return err
	}
	return h.store.CheckDisk(store.GuestRoom)
}

// Capacity is how many guests this host can keep busy at once: one for each two cores,
// as far as free memory allows.
func Capacity() int {
	available, _ := process.AvailableMemory() // unknown counts as none
	return max(1, min(store.Places(), int(available/(virt.MemoryMiB<<20))))
}
