//go:build linux

package virt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/digitalocean/go-libvirt"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/text"
)

// In an existing libvirt, a guest has a storage pool in which files of the store have copies under the same names.
// A file only grows until it is final, so of the two copies the longer is the right one,
// whichever way a killed command was copying it.

// inPool runs do once libvirt has seen what QEMU has made in the pool's folder.
func (s sharedResources) inPool(ctx context.Context, do func(*libvirt.Libvirt, libvirt.StoragePool) error) error {
	return s.call(ctx, func(l *libvirt.Libvirt) error {
		pool, err := s.openPool(l)
		if err == nil {
			err = l.StoragePoolRefresh(pool, 0)
		}
		if err != nil {
			return err
		}
		return do(l, pool)
	})
}

// measure gives 0 as the length of a volume that is not there.
func measure(
	l *libvirt.Libvirt, pool libvirt.StoragePool, name string,
) (volume libvirt.StorageVol, length int64, err error) {
	volume, err = l.StorageVolLookupByName(pool, name)
	if err != nil {
		return volume, 0, unlessAbsent(err)
	}
	_, _, physical, err := l.StorageVolGetInfoFlags(volume, uint32(libvirt.StorageVolGetPhysical))
	return volume, int64(physical), err
}

func (s sharedResources) holds(ctx context.Context, file string) (bool, error) {
	var length int64
	err := s.inPool(ctx, func(l *libvirt.Libvirt, pool libvirt.StoragePool) (err error) {
		_, length, err = measure(l, pool, file)
		return err
	})
	return err == nil && length > 0, err
}

func (s sharedDaemon) upload(ctx context.Context, files ...string) error {
	image, err := s.vm.guest.Record().Machine.Image()
	if err != nil {
		return err
	}
	// The pool must be on record there before it is made.
	if _, err := os.Stat(filepath.Join(s.vm.daemon().dir, resourcesFile)); err != nil {
		if err := s.renew(ctx); err != nil {
			return err
		}
	}
	kernel, initrd, disk := imageVolumes(s.vm.guest.Record().Machine)
	sources := map[string]string{kernel: image.Kernel(), initrd: image.Initrd(), disk: image.Disk()}
	for _, file := range files {
		sources[file] = s.vm.host.Store.File(file)
	}
	return s.inPool(ctx, func(l *libvirt.Libvirt, pool libvirt.StoragePool) error {
		for name, source := range sources {
			if err := upload(l, pool, name, source); err != nil {
				return fault.WithHint(fmt.Errorf("copy %s to %s: %w", name, s.PoolDir, err),
					"if that disk is full, LAB_POOL_DIR names a folder on another")
			}
		}
		return nil
	})
}

func upload(l *libvirt.Libvirt, pool libvirt.StoragePool, name, source string) error {
	f, err := os.Open(source)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if _, length, err := measure(l, pool, name); err != nil || length >= info.Size() {
		return err
	}
	if _, _, _, free, err := l.StoragePoolGetInfo(pool); err != nil {
		return err
	} else if int64(free) < info.Size() {
		return fmt.Errorf("it needs %s of free disk, and there is %s", text.Size(info.Size()), text.Size(int64(free)))
	}
	volume, err := newVolume(l, pool, name)
	if err != nil {
		return err
	}
	return l.StorageVolUpload(volume, packets{f}, 0, 0, 0)
}

// packets reads as much at a time as libvirt's own clients send.
type packets struct{ io.Reader }

func (p packets) Read(b []byte) (int, error) { return p.Reader.Read(b[:min(len(b), 256<<10)]) }

func (s sharedDaemon) download(ctx context.Context, files ...string) error {
	return s.inPool(ctx, func(l *libvirt.Libvirt, pool libvirt.StoragePool) error {
		for _, file := range files {
			if err := s.downloadFile(l, pool, file); err != nil {
				return fmt.Errorf("copy %s from %s: %w", file, s.PoolDir, err)
			}
		}
		return nil
	})
}

func (s sharedDaemon) downloadFile(l *libvirt.Libvirt, pool libvirt.StoragePool, file string) error {
	whole := func(length int64) bool { return s.vm.host.Store.SizeOf(file) >= length }
	volume, length, err := measure(l, pool, file)
	if err != nil || whole(length) {
		return err
	}
	f, err := os.OpenFile(s.vm.host.Store.File(file), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	sink := &drain{Writer: f}
	err = l.StorageVolDownload(volume, sink, 0, 0, 0)
	closeErr := f.Close()
	if err := errors.Join(err, sink.err, closeErr); err != nil || whole(length) {
		return err
	}
	return io.ErrUnexpectedEOF
}

// A drain keeps its first error and takes the rest unwritten, since go-libvirt can deadlock
// when a stream's writer fails.
type drain struct {
	io.Writer
	err error
}

func (d *drain) Write(p []byte) (int, error) {
	if d.err == nil {
		_, d.err = d.Writer.Write(p)
	}
	return len(p), nil
}

func (s sharedDaemon) deleteUnused(ctx context.Context) error {
	rec := s.vm.guest.Record()
	kernel, initrd, disk := imageVolumes(rec.Machine)
	used := append(rec.Files(), kernel, initrd, disk)
	return s.inPool(ctx, func(l *libvirt.Libvirt, pool libvirt.StoragePool) error {
		_, err := deleteVolumes(l, pool, func(name string) bool {
			return !slices.Contains(used, name) && !strings.HasPrefix(name, consoleVolume)
		})
		return err
	})
}
