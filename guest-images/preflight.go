//go:build linux

package guestimages

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/go-units"
	"golang.org/x/sys/unix"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
)

// costs are what building a part takes of the host. The sizes are a little under those
// measured, so that no build is refused that would have fitted.
type costs struct {
	programs []string
	root     bool  // it runs steps through asRoot
	disk     int64 // of the cache, at the most while it is built
	goCaches int64 // what it adds to Go's caches when those are empty
}

// missing lists p, unless it is cached, and all that must be built for it.
func (c *Cache) missing(p *part) []*part {
	if intact(c.path(p)) {
		return nil
	}
	parts := []*part{p}
	for _, need := range p.needs {
		parts = append(parts, c.missing(need)...)
	}
	return parts
}

// preflight finds what would stop the parts from being built, and asks for sudo's password,
// now rather than after minutes of compiling.
func (c *Cache) preflight(ctx context.Context, parts []*part) error {
	var all costs
	for _, p := range parts {
		all.programs = append(all.programs, p.costs.programs...)
		all.root = all.root || p.costs.root
		all.disk += p.costs.disk
		all.goCaches += p.costs.goCaches
	}
	if err := checkPrograms(all.programs); err != nil {
		return err
	}
	if err := c.checkDisk(ctx, all); err != nil {
		return err
	}
	if all.root {
		return c.checkRoot(ctx)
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

func (c *Cache) checkDisk(ctx context.Context, need costs) error {
	cache, err := diskOf(c.Dir)
	if err != nil {
		return err
	}
	// A killed build's files are deleted, and those of a running one are part of what is needed.
	cache.free += sizeOf(c.scratch(""))
	if need.goCaches > 0 && cache.free < need.disk+need.goCaches {
		growth, err := goCachesGrowth(ctx, cache, need.goCaches)
		if err != nil {
			return err
		}
		need.disk += growth
	}
	if cache.free >= need.disk {
		return nil
	}
	return fault.WithHint(
		fmt.Errorf("building the guest image needs %s of free disk, and %s has %s",
			units.BytesSize(float64(need.disk)), c.Dir, units.BytesSize(float64(cache.free))),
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
		size -= sizeOf(dir)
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
