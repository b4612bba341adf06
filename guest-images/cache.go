//go:build linux

package guestimages

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"example.com/lab/internal/jsonfile"
	"example.com/lab/internal/progress"
)

// A Cache builds the parts of guest images and keeps them by a digest of their inputs.
type Cache struct {
	Dir string
	Log *progress.Log
	// compiler lets one compilation run at a time: they share most of their packages,
	// which a second one then finds in Go's cache instead of compiling alongside.
	compiler sync.Mutex
	claims   sync.Map // a part's id -> *flock.Flock
}

// claim keeps Prune, in any process, from deleting a part until Close.
func (c *Cache) claim(id string) {
	lock := c.lockFile(id + claimSuffix)
	if held, loaded := c.claims.LoadOrStore(id, lock); loaded {
		lock = held.(*flock.Flock)
	}
	// These fail in a cache that cannot be written, and so cannot be pruned either.
	_ = os.MkdirAll(filepath.Dir(lock.Path()), 0o755)
	_ = lock.RLock()
}

const claimSuffix = ".used"

// Close lets Prune have the parts that this Cache has handed out. So does the end of the process.
func (c *Cache) Close() {
	for id, lock := range c.claims.Range {
		c.claims.Delete(id)
		lock.(*flock.Flock).Close()
	}
}

// A part is a folder of the cache. It appears whole or not at all, and is never changed.
type part struct {
	name     string
	title    string
	estimate time.Duration // on two fast and idle cores, with nothing cached
	costs    costs
	recipes  []string // embedded files that build finds in its work folder
	inputs   []string // whatever else decides what is built
	needs    []*part
	compiles bool
	build    func(ctx context.Context, work, out string) error

	digest string
}

// sizesFile lists a part's files with their sizes, which shows up a truncated one.
const sizesFile = "sizes.json"

func (p *part) id() string {
	if p.digest == "" {
		inputs := append([]string{p.name}, p.inputs...)
		for _, need := range p.needs {
			inputs = append(inputs, need.id())
		}
		p.digest = digestOf(p.recipes, inputs...)
	}
	return p.name + "-" + p.digest[:16]
}

func (c *Cache) path(p *part) string { return filepath.Join(c.Dir, "parts", p.id()) }

// ensure builds p, and what it needs, unless it is there already.
func (c *Cache) ensure(ctx context.Context, p *part) error {
	c.claim(p.id())
	missing := c.missing(p)
	if len(missing) == 0 {
		return nil
	}
	if err := c.preflight(ctx, missing); err != nil {
		return err
	}
	return c.buildMissing(ctx, p)
}

func (c *Cache) buildMissing(ctx context.Context, p *part) error {
	c.claim(p.id())
	if intact(c.path(p)) {
		return nil
	}
	return c.replace(ctx, p, func(work, out string) error {
		group, needsCtx := errgroup.WithContext(ctx)
		for _, need := range p.needs {
			group.Go(func() error { return c.buildMissing(needsCtx, need) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		if p.compiles {
			c.compiler.Lock()
			defer c.compiler.Unlock()
		}
		if err := errors.Join(ctx.Err(), unpack(work, p.recipes)); err != nil {
			return err
		}
		return c.Log.Stage(p.title, p.estimate, func() error { return p.build(ctx, work, out) })
	})
}

// replace has fill make p in a scratch folder, under p's lock, unless another process
// has made it meanwhile.
func (c *Cache) replace(ctx context.Context, p *part, fill func(work, out string) error) error {
	dir := c.path(p)
	lock, err := c.lock(ctx, p.id())
	if err != nil {
		return err
	}
	defer lock.Close()
	if intact(dir) {
		return nil
	}
	if _, err := os.Stat(dir); err == nil {
		c.Log.Notef("The cached %s is damaged and will be made again.", p.name)
	}
	return c.inScratch(p.id(), func(scratch string) error {
		work, out := filepath.Join(scratch, "work"), filepath.Join(scratch, "out")
		if err := errors.Join(os.RemoveAll(dir), os.Mkdir(work, 0o755), os.Mkdir(out, 0o755)); err != nil {
			return err
		}
		if err := fill(work, out); err != nil {
			return err
		}
		return seal(out, dir)
	})
}

func (c *Cache) scratch(id string) string { return filepath.Join(c.Dir, "scratch", id) }

// inScratch lends an empty folder to do. The caller holds the lock of the same id.
func (c *Cache) inScratch(id string, do func(dir string) error) error {
	dir := c.scratch(id)
	// A killed command leaves its scratch folder behind.
	if err := errors.Join(c.remove(dir), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	return errors.Join(do(dir), c.remove(dir))
}

// withScratch is inScratch under the lock.
func (c *Cache) withScratch(ctx context.Context, id string, do func(dir string) error) error {
	lock, err := c.lock(ctx, id)
	if err != nil {
		return err
	}
	defer lock.Close()
	return c.inScratch(id, do)
}

func (c *Cache) lockFile(id string) *flock.Flock {
	return flock.New(filepath.Join(c.Dir, "locks", id))
}

func (c *Cache) lock(ctx context.Context, id string) (*flock.Flock, error) {
	for _, dir := range []string{"locks", "parts"} {
		if err := os.MkdirAll(filepath.Join(c.Dir, dir), 0o755); err != nil {
			return nil, err
		}
	}
	lock := c.lockFile(id)
	if got, err := lock.TryLock(); got || err != nil {
		return lock, err
	}
	return lock, c.Log.Stage("Wait for another command to finish with "+id, 0, func() error {
		_, err := lock.TryLockContext(ctx, 200*time.Millisecond)
		return err
	})
}

// seal makes out durable and moves it to dir.
func seal(out, dir string) error {
	sizes := map[string]int64{}
	err := fs.WalkDir(os.DirFS(out), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		f, err := os.Open(filepath.Join(out, name))
		if err != nil {
			return err
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return err
		}
		sizes[name] = info.Size()
		return f.Sync()
	})
	if err == nil {
		err = jsonfile.Write(filepath.Join(out, sizesFile), sizes)
	}
	if err != nil {
		return fmt.Errorf("store %s: %w", filepath.Base(dir), err)
	}
	return os.Rename(out, dir)
}

func intact(dir string) bool {
	sizes, err := jsonfile.Read[map[string]int64](filepath.Join(dir, sizesFile))
	if err != nil {
		return false
	}
	for name, size := range sizes {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Size() != size {
			return false
		}
	}
	return true
}
