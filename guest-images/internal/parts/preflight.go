//go:build linux

package parts

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"example.com/lab/guest-images/internal/asroot"
	"example.com/lab/guest-images/internal/cachedir"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
	"example.com/lab/internal/text"
)

// missing lists p, unless it is cached, and all that must be built for it.
func (s Store) missing(p *Part) []*Part {
	if Intact(s.Path(p.ID())) {
		return nil
	}
	parts := []*Part{p}
	for _, need := range p.Needs {
		parts = append(parts, s.missing(need)...)
	}
	return parts
}

// preflight finds what would stop the parts from being built, and asks for sudo's password,
// now rather than after minutes of compiling.
func (s Store) preflight(ctx context.Context, parts []*Part) error {
	var all Costs
	for _, p := range parts {
		all.Programs = append(all.Programs, p.Costs.Programs...)
		all.Root = all.Root || p.Costs.Root
		all.Disk += p.Costs.Disk
		all.GoCaches += p.Costs.GoCaches
	}
	if err := checkPrograms(all.Programs); err != nil {
		return err
	}
	if err := s.checkDisk(ctx, all); err != nil {
		return err
	}
	if all.Root {
		return asroot.Check(ctx, s.Dir.Log)
	}
	return nil
}

func checkPrograms(names []string) error {
	var absent []string
	for _, name := range names {
		if _, err := program.Find(name); err != nil && !slices.Contains(absent, name) {
			absent = append(absent, name)
		}
	}
	if len(absent) == 0 {
		return nil
	}
	return fault.WithHint(
		fmt.Errorf("building the guest image needs what is not installed: %s", strings.Join(absent, ", ")),
		"`lab doctor` says what to install; `lab image import` takes an image that was built elsewhere")
}

func (s Store) checkDisk(ctx context.Context, need Costs) error {
	cache, err := diskOf(s.Dir.Path)
	if err != nil {
		return err
	}
	// A killed build's files are deleted, and those of a running one are part of what is needed.
	cache.free += cachedir.SizeOf(s.Dir.Scratch(""))
	if need.GoCaches > 0 && cache.free < need.Disk+need.GoCaches {
		growth, err := goCachesGrowth(ctx, cache, need.GoCaches)
		if err != nil {
			return err
		}
		need.Disk += growth
	}
	if cache.free >= need.Disk {
		return nil
	}
	return fault.WithHint(
		fmt.Errorf("building the guest image needs %s of free disk, and %s has %s",
			text.Size(need.Disk), s.Dir.Path, text.Size(cache.free)),
		"run `lab image prune`, or set LAB_CACHE_DIR, GOCACHE and GOMODCACHE to folders on a larger disk")
}

// goCachesGrowth is the least that Go's caches will take of a disk on their way to a size.
// What they hold may be this very work, so it counts as done.
func goCachesGrowth(ctx context.Context, on disk, size int64) (int64, error) {
	dirs, err := program.Output(program.Command(ctx, "go", "env", "GOCACHE", "GOMODCACHE"))
	if err != nil {
		return 0, err
	}
	for dir := range strings.SplitSeq(strings.TrimSpace(dirs), "\n") {
		its, err := diskOf(dir)
		if err != nil || its.device != on.device {
			return 0, err
		}
		size -= cachedir.SizeOf(dir)
	}
	return max(0, size), nil
}

type disk struct {
	device uint64
	free   int64
}

// diskOf describes the file system on which dir is, or will be once it is made.
func diskOf(dir string) (disk, error) {
	var file unix.Stat_t
	err := unix.Stat(dir, &file)
	if os.IsNotExist(err) && filepath.Dir(dir) != dir {
		return diskOf(filepath.Dir(dir))
	}
	var system unix.Statfs_t
	if err := unix.Statfs(dir, &system); err != nil {
		return disk{}, fmt.Errorf("%s: %w", dir, err)
	}
	//nolint:unconvert // these fields are narrower on some processors
	return disk{uint64(file.Dev), int64(system.Bavail) * int64(system.Bsize)}, nil
}
