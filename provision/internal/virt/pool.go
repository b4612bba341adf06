//go:build linux

package virt

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/provision/internal/store"
)

// The QEMU of an existing libvirt may be another user's, and confined: it cannot read the
// user's folders, nor the user its files. So every file crosses through libvirt, to a
// pool that is the guest's alone.

const consoleVolume = "console.log"

// imageVolumes names the copies of a guest's image, which another build does not share.
func imageVolumes(m store.Machine) (kernel, initrd, disk string) {
	name := "image-" + store.ShortHash(m.ImageBuild)
	return name + ".vmlinuz", name + ".initrd", name + ".qcow2"
}

// ownVolume matches the names of the volumes that lab, or libvirt for it, could have made.
// virtlogd keeps a long console in numbered files.
var ownVolume = lazyregexp.New(
	`^(image-[0-9a-f]{10}\.(vmlinuz|initrd|qcow2)|[a-z2-7]{26}\.(qcow2|memory)|console\.log(\.\d+)?)$`)

func (s sharedResources) path(volume string) string { return filepath.Join(s.PoolDir, volume) }

// poolsDir is by default where AppArmor and SELinux expect a guest's disks.
func (e endpoint) poolsDir() (string, error) {
	if dir := os.Getenv("LAB_POOL_DIR"); dir != "" {
		return filepath.Abs(dir)
	}
	if e.isSystem() {
		return "/var/lib/libvirt/images", nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local/share/libvirt/images"), fault.WithHint(err, "set HOME, or LAB_POOL_DIR")
}

// openPool makes the pool, or starts it after a reboot of the host. It is persistent, so
// that libvirt still knows of its files then.
func (s sharedResources) openPool(l *libvirt.Libvirt) (libvirt.StoragePool, error) {
	pool, err := l.StoragePoolLookupByUUID(libvirt.UUID(s.UUID))
	if absent(err) {
		xml := xmlOf(&libvirtxml.StoragePool{
			Type: "dir", Name: s.Name, UUID: s.UUID.String(),
			Target: &libvirtxml.StoragePoolTarget{
				Path: s.PoolDir, Permissions: &libvirtxml.StoragePoolTargetPermissions{Mode: "0711"},
			},
		})
		pool, err = l.StoragePoolDefineXML(xml, 0)
	}
	if err != nil {
		return pool, fmt.Errorf("make a storage pool: %w", err)
	}
	active, err := l.StoragePoolIsActive(pool)
	if err == nil && active == 0 {
		err = l.StoragePoolCreate(pool, libvirt.StoragePoolCreateWithBuild)
	}
	return pool, fault.WithHint(err, "LAB_POOL_DIR names another folder for the guest's storage pool")
}

// newVolume makes an empty file that only QEMU can read, in place of an old one.
func newVolume(l *libvirt.Libvirt, pool libvirt.StoragePool, name string) (libvirt.StorageVol, error) {
	volume, err := l.StorageVolLookupByName(pool, name)
	if err == nil {
		err = l.StorageVolDelete(volume, 0)
	}
	if err := unlessAbsent(err); err != nil {
		return volume, err
	}
	xml := xmlOf(&libvirtxml.StorageVolume{
		Name: name, Capacity: &libvirtxml.StorageVolumeSize{},
		Target: &libvirtxml.StorageVolumeTarget{Permissions: &libvirtxml.StorageVolumeTargetPermissions{Mode: "0600"}},
	})
	return l.StorageVolCreateXML(pool, xml, 0)
}

func (s sharedResources) emptyConsole(l *libvirt.Libvirt) error {
	pool, err := s.openPool(l)
	if err == nil {
		_, err = newVolume(l, pool, consoleVolume)
	}
	return err
}

// The console is fetched only when it has grown: libvirt 9's virtqemud keeps a connection to
// virtstoraged for ever for each client that has had a stream.
func (s sharedResources) console() consoleReader {
	var last []byte
	return func() []byte {
		fetched := make(chan []byte, 1) // a question may outlast its asker
		known := int64(len(last))
		_ = s.ask(func(l *libvirt.Libvirt) error { // what there is of it
			volume, length, err := measure(l, libvirt.StoragePool{Name: s.Name, UUID: libvirt.UUID(s.UUID)},
				consoleVolume)
			if err != nil || length == known {
				return err
			}
			var output bytes.Buffer
			err = l.StorageVolDownload(volume, &output, 0, 0, 0)
			fetched <- output.Bytes()
			return err
		})
		if len(fetched) > 0 {
			last = <-fetched
		}
		return last
	}
}

// deletePool leaves the pool's folder if someone has put a file of their own in it.
func (s sharedResources) deletePool(l *libvirt.Libvirt) error {
	pool, err := l.StoragePoolLookupByUUID(libvirt.UUID(s.UUID))
	if err != nil {
		return unlessAbsent(err)
	}
	if active, err := l.StoragePoolIsActive(pool); err != nil {
		return err
	} else if active == 0 && l.StoragePoolCreate(pool, 0) != nil { // it has no folder
		return l.StoragePoolUndefine(pool)
	}
	if err := l.StoragePoolRefresh(pool, 0); err != nil {
		return err
	}
	shared, err := deleteVolumes(l, pool, func(string) bool { return true })
	if err != nil {
		return err
	}
	if err := l.StoragePoolDestroy(pool); err != nil {
		return err
	}
	if !shared {
		if err := l.StoragePoolDelete(pool, 0); err != nil {
			return err
		}
	}
	return l.StoragePoolUndefine(pool)
}

// deleteVolumes deletes those of lab's own that pick picks, and reports whether any is left.
func deleteVolumes(l *libvirt.Libvirt, pool libvirt.StoragePool, pick func(name string) bool) (left bool, err error) {
	volumes, _, err := l.StoragePoolListAllVolumes(pool, 1, 0)
	if err != nil {
		return false, err
	}
	for _, volume := range volumes {
		if !ownVolume().MatchString(volume.Name) || !pick(volume.Name) {
			left = true
		} else if err := l.StorageVolDelete(volume, 0); err != nil {
			return false, err
		}
	}
	return left, nil
}
