//go:build linux

package parts

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"example.com/lab/internal/jsonfile"
)

// compiler lets one compilation run at a time: they share most of their packages,
// which a second one then finds in Go's cache instead of compiling alongside.
var compiler sync.Mutex

// Ensure builds p, and what it needs, unless it is there already. It claims p, and returns its folder.
func (s Store) Ensure(ctx context.Context, p *Part) (string, error) {
	s.Dir.Claim(p.ID())
	if missing := s.missing(p); len(missing) > 0 {
		if err := s.preflight(ctx, missing); err != nil {
			return "", err
		}
	}
	return s.Path(p.ID()), s.build(ctx, p)
}

func (s Store) build(ctx context.Context, p *Part) error {
	return s.Put(ctx, p, func(work, out string) error {
		group, needsCtx := errgroup.WithContext(ctx)
		for _, need := range p.Needs {
			group.Go(func() error { return s.build(needsCtx, need) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		if p.Costs.Compiles {
			compiler.Lock()
			defer compiler.Unlock()
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := WriteFiles(work, p.Recipes); err != nil {
			return err
		}
		return s.Dir.Log.Stage(p.Title, p.Estimate, func() error { return p.Build(ctx, work, out) })
	})
}

// WriteFiles writes files under dir.
func WriteFiles(dir string, files []File) error {
	for _, f := range files {
		target := filepath.Join(dir, f.Path)
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(target, f.Data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// Put claims p and, unless it is there already, has fill write its files to out.
func (s Store) Put(ctx context.Context, p *Part, fill func(work, out string) error) error {
	s.Dir.Claim(p.ID())
	dir := s.Path(p.ID())
	if Intact(dir) {
		return nil
	}
	return s.Dir.WithScratch(ctx, p.ID(), func(scratch string) error {
		if Intact(dir) { // another command made it while this one waited
			return nil
		}
		if _, err := os.Stat(dir); err == nil {
			s.Dir.Log.Notef("The cached %s is damaged and will be made again.", p.Name)
		}
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
		work, out := filepath.Join(scratch, "work"), filepath.Join(scratch, "out")
		for _, folder := range []string{work, out, filepath.Dir(dir)} {
			if err := os.MkdirAll(folder, 0o755); err != nil {
				return err
			}
		}
		if err := fill(work, out); err != nil {
			return err
		}
		if err := syncAndList(out); err != nil {
			return fmt.Errorf("store %s: %w", p.ID(), err)
		}
		return os.Rename(out, dir)
	})
}

// sizesFile lists a part's files with their sizes, which shows up a truncated one.
const sizesFile = "sizes.json"

// syncAndList makes the files in dir durable, and adds sizesFile.
func syncAndList(dir string) error {
	sizes := map[string]int64{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		f, err := os.Open(filepath.Join(dir, name))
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
	if err != nil {
		return err
	}
	return jsonfile.Write(filepath.Join(dir, sizesFile), sizes)
}

// ReadSizes returns the sizes that the files of the part in dir had when it was made.
func ReadSizes(dir string) (map[string]int64, error) {
	return jsonfile.Read[map[string]int64](filepath.Join(dir, sizesFile))
}

// Intact reports whether dir holds a whole part.
func Intact(dir string) bool {
	sizes, err := ReadSizes(dir)
	for name, size := range sizes {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Size() != size {
			return false
		}
	}
	return err == nil
}
