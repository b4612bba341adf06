//go:build linux

package provision

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
)

// What a guest takes of the host in practice. Its memory and disk are both sparse.
const (
	guestMemory = 2500 << 20
	plainMemory = 512 << 20
	guestDisk   = 1 << 30
	saveRoom    = 2 << 30
)

func gib(bytes int64) string { return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30)) }

func checkPrograms() error {
	if _, _, err := findDaemon(); err != nil {
		return err
	}
	for _, name := range []string{qemuProgram, "qemu-img"} {
		if _, err := program.Find(name); err != nil {
			return err
		}
	}
	return nil
}

func checkMemory(need int64) error {
	available, err := availableMemory()
	if err == nil && available < need {
		return fault.WithHint(fmt.Errorf("a guest needs %s of memory, and %s is available", gib(need), gib(available)),
			"close other programs, or tear down other guests (`lab status` lists them)")
	}
	return err
}

func (h *Host) checkDisk(need int64) error {
	var stat unix.Statfs_t
	if err := unix.Statfs(h.dir, &stat); err != nil {
		return fmt.Errorf("%s: %w", h.dir, err)
	}
	if free := int64(stat.Bavail) * int64(stat.Bsize); free < need { //nolint:unconvert // Bsize is narrower on some processors
		return fault.WithHint(fmt.Errorf("%s needs %s of free disk, and has %s", h.dir, gib(need), gib(free)),
			"run `lab image prune`, or set LAB_STATE_DIR to a folder on a larger disk")
	}
	return nil
}

func memoryFor(kubernetes string) int64 {
	if kubernetes == guestimages.Plain {
		return plainMemory
	}
	return guestMemory
}

func (h *Host) checkRoom(kubernetes string) error {
	if err := checkMemory(memoryFor(kubernetes)); err != nil {
		return err
	}
	return h.checkDisk(guestDisk)
}

// Capacity is how many guests this host can keep busy at once: one for each two cores,
// as far as free memory allows.
func Capacity() int {
	available, _ := availableMemory() // unknown counts as none
	return max(1, min(runtime.NumCPU()/coresPerGuest, int(available/(memoryMiB<<20))))
}
