//go:build linux

package process

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// AvailableMemory is what the host can give without swapping, within the limits of a container.
func AvailableMemory() (int64, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	info, err := proc.Meminfo()
	if err != nil {
		return 0, err
	}
	if info.MemAvailableBytes == nil {
		return 0, errors.New("/proc/meminfo has no MemAvailable")
	}
	self, err := proc.Self()
	if err != nil {
		return 0, err
	}
	groups, _ := self.Cgroups() // no groups, no limits
	return withinGroups(int64(*info.MemAvailableBytes), os.DirFS("/sys/fs/cgroup"), groups), nil
}

// memoryFiles are the names that one version of control groups has for the same things.
type memoryFiles struct {
	root, limit, usage string
	cached             []string // the lines of memory.stat for what the kernel would give up
}

var (
	cgroupV1 = memoryFiles{
		"memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
		[]string{"total_active_file", "total_inactive_file"},
	}
	cgroupV2 = memoryFiles{".", "memory.max", "memory.current", []string{"active_file", "inactive_file"}}
)

// withinGroups lowers available to the room in each of a process's control groups, and their parents.
func withinGroups(available int64, cgroupFS fs.FS, groups []procfs.Cgroup) int64 {
	for _, group := range groups {
		files := cgroupV2
		if slices.Contains(group.Controllers, "memory") {
			files = cgroupV1
		} else if group.HierarchyID != 0 {
			continue
		}
		for dir := path.Join("/", group.Path); ; dir = path.Dir(dir) {
			if room, limited := files.room(cgroupFS, path.Join(files.root, dir)); limited {
				available = min(available, room)
			}
			if dir == "/" {
				break
			}
		}
	}
	return available
}

func (files memoryFiles) room(cgroupFS fs.FS, dir string) (room int64, limited bool) {
	read := func(name string) string {
		text, _ := fs.ReadFile(cgroupFS, path.Join(dir, name)) // a missing file holds no number
		return strings.TrimSpace(string(text))
	}
	limit, err := strconv.ParseInt(read(files.limit), 10, 64)
	if err != nil { // "max"
		return 0, false
	}
	used, _ := strconv.ParseInt(read(files.usage), 10, 64)
	for line := range strings.Lines(read("memory.stat")) {
		name, number, _ := strings.Cut(strings.TrimSpace(line), " ")
		if slices.Contains(files.cached, name) {
			cached, _ := strconv.ParseInt(number, 10, 64)
			used -= cached
		}
	}
	return max(limit-max(used, 0), 0), true
}
