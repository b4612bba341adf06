//go:build linux

package cachedir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"example.com/lab/guest-images/internal/asroot"
	"example.com/lab/internal/filelock"
	"example.com/lab/internal/jsonfile"
)

func (d *Dir) lockPath(id string) string  { return filepath.Join(d.Path, "locks", id) }
func (d *Dir) claimPath(id string) string { return d.lockPath(id + ".used") }

// Lock takes the lock of id, and says so if it has to wait.
func (d *Dir) Lock(ctx context.Context, id string) (*flock.Flock, error) {
	return filelock.Wait(ctx, d.Log, "Wait for another command to finish with "+id, d.lockPath(id))
}

// Claim keeps every command from pruning id until this one ends.
func (d *Dir) Claim(id string) {
	claim, _ := d.claims.LoadOrStore(id, flock.New(d.claimPath(id)))
	// These fail in a cache that cannot be written, and so cannot be pruned either.
	_ = os.MkdirAll(d.lockPath(""), 0o755)
	_ = claim.(*flock.Flock).RLock()
}

// IfUnused runs do while no command can lock or claim id, or not at all if one has done so.
func (d *Dir) IfUnused(id string, do func() error) error {
	for _, path := range []string{d.lockPath(id), d.claimPath(id)} {
		lock, err := filelock.Try(path)
		if lock == nil {
			return err
		}
		defer lock.Close()
	}
	return do()
}

// ChangeTable stores what change makes of the table that ReadTable returns.
func ChangeTable[T any](ctx context.Context, d *Dir, id string, change func(map[string]T) error) error {
	lock, err := d.Lock(ctx, id)
	if err != nil {
		return err
	}
	defer lock.Close()
	table, err := ReadTable[T](d, id)
	if err != nil {
		return err
	}
	if err := change(table); err != nil {
		return err
	}
	return jsonfile.Write(d.tablePath(id), table)
}

// Scratch returns the path of the scratch folder of id, which belongs to whoever holds its lock.
func (d *Dir) Scratch(id string) string { return filepath.Join(d.Path, "scratch", id) }

// WithScratch takes the lock of id, and lends its scratch folder, empty, to do.
func (d *Dir) WithScratch(ctx context.Context, id string, do func(scratch string) error) error {
	lock, err := d.Lock(ctx, id)
	if err != nil {
		return err
	}
	defer lock.Close()
	scratch := d.Scratch(id)
	if err := d.remove(scratch); err != nil { // a killed command leaves it behind
		return err
	}
	if err := os.MkdirAll(scratch, 0o755); err != nil {
		return err
	}
	err = do(scratch)
	return errors.Join(err, d.remove(scratch))
}

// PruneScratch deletes the scratch folders that no command is using, and adds their size to freed.
func (d *Dir) PruneScratch(freed *int64) (err error) {
	for _, id := range d.Entries("scratch") {
		err = errors.Join(err, d.IfUnused(id, func() error { return d.Delete(d.Scratch(id), freed) }))
	}
	return err
}

// Delete removes a file or folder of the cache, and adds its size to freed.
func (d *Dir) Delete(path string, freed *int64) error {
	size := SizeOf(path)
	if err := d.remove(path); err != nil {
		return err
	}
	*freed += size
	return nil
}

// remove deletes a folder in which a killed build step may have left files of other owners.
func (d *Dir) remove(path string) error {
	err := os.RemoveAll(path)
	if errors.Is(err, fs.ErrPermission) {
		return asroot.Run(context.Background(), d.Log, "/", "rm", "-rf", "--one-file-system", path)
	}
	return err
}
