//go:build linux

package virt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/digitalocean/go-libvirt"
	"libvirt.org/go/libvirtxml"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
	"example.com/lab/internal/wait"
	"example.com/lab/provision/internal/process"
	"example.com/lab/provision/internal/store"
)

// A daemon is the private, unprivileged libvirtd of one guest. A saved image fixes a
// domain's name and UUID, so only separate daemons can restore one many times at once.
// All that it writes is under dir.
type daemon struct{ dir string }

const (
	domainName = HostName
	nobody     = 65534
	// longestSocket is the longest path that libvirt makes under a daemon's folder.
	longestSocket = "/config/libvirt/qemu/lib/domain-10-solo/monitor.sock"
	socketPathMax = 107
	// idleExit has a daemon end by itself, this many seconds after it has neither a guest nor a client.
	idleExit = "--timeout=2"

	qemuConf = `stdio_handler = "file"
security_driver = "none"
max_core = 0
dump_guest_core = 0
`
)

func (d daemon) pidFile() string { return filepath.Join(d.dir, "daemon.pid") }

func (d daemon) qemuPidFile() string {
	return filepath.Join(d.dir, "libvirt/qemu/run", domainName+".pid")
}

// prepareDaemon makes a new folder for a daemon, which the first call starts.
func (h Host) prepareDaemon(name string) (daemon, error) {
	d, err := h.makeRunDir(name)
	if err != nil {
		return d, err
	}
	cache, config := filepath.Join(d.dir, "cache/libvirt/qemu"), filepath.Join(d.dir, "config/libvirt")
	for _, dir := range []string{filepath.Join(cache, "cache"), config} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return d, err
		}
	}
	// All daemons share what QEMU was found able to do, which takes seconds to find out.
	if err := os.Symlink(h.Store.Path("qemu"), filepath.Join(cache, "cache/capabilities")); err != nil {
		return d, err
	}
	return d, os.WriteFile(filepath.Join(config, "qemu.conf"), []byte(qemuConf), 0o600)
}

// FindDaemon returns the modular daemon where there is one, and the whole libvirtd otherwise.
func FindDaemon() (path, socket string, err error) {
	if path, err := program.Find("virtqemud"); err == nil {
		return path, "virtqemud-sock", nil
	}
	path, err = program.Find("libvirtd")
	return path, "libvirt-sock", err
}

func (d daemon) start(ctx context.Context) error {
	path, _, err := FindDaemon()
	if err != nil {
		return err
	}
	// Not tied to ctx or to this process: a guest outlives the command that brought it up.
	cmd := exec.Command(path, idleExit, "--pid-file", d.pidFile())
	cmd.Dir = d.dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + d.dir, "XDG_RUNTIME_DIR=" + d.dir,
		"XDG_CONFIG_HOME=" + d.dir + "/config", "XDG_CACHE_HOME=" + d.dir + "/cache",
		"DBUS_SYSTEM_BUS_ADDRESS=unix:path=/nonexistent", "DBUS_SESSION_BUS_ADDRESS=unix:path=/nonexistent",
	}
	cmd.SysProcAttr = daemonAttributes()
	err = process.Start(ctx, path, cmd, filepath.Join(d.dir, "daemon.log"), func(ctx context.Context) error {
		conn, err := d.dial(ctx)
		if err == nil {
			conn.Close()
		}
		return err
	})
	if errors.Is(err, process.ErrExited) { // it was ready, and has been idle since: call starts another
		return nil
	}
	return err
}

func daemonAttributes() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if os.Geteuid() == 0 {
		// libvirtd makes itself the system's daemon if it sees uid 0. Here it sees another,
		// and has none of root's capabilities.
		attributes.Cloneflags = syscall.CLONE_NEWUSER
		attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: 0, Size: 1}}
		attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: nobody, HostID: os.Getegid(), Size: 1}}
	}
	return attributes
}

// CheckDaemonsReach refuses folders that root can enter, but its daemons cannot. It makes
// nothing, since what root made in a user's home would be in that user's way.
func (h Host) CheckDaemonsReach() error {
	if os.Geteuid() != 0 {
		return nil
	}
	for _, dir := range []string{h.Store.Dir, h.CacheDir, h.RunRoot()} {
		visit := exec.Command("/bin/sh", "-c", ":")
		visit.Dir, visit.SysProcAttr = nearestFolder(dir), daemonAttributes()
		if err := visit.Run(); err != nil {
			return fault.WithHint(
				fmt.Errorf("root's guests run in a user namespace without its privileges, and cannot get into %s: %w",
					visit.Dir, cmp.Or(errors.Unwrap(err), err)),
				"run lab without sudo, or with LAB_STATE_DIR and LAB_CACHE_DIR in folders of root's own")
		}
	}
	return nil
}

// nearestFolder returns dir, or the nearest folder above it that exists.
func nearestFolder(dir string) string {
	for dir != filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

func (d daemon) dial(ctx context.Context) (net.Conn, error) {
	_, socket, err := FindDaemon()
	if err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(d.dir, "libvirt", socket))
}

// call tries again if the daemon ends, being idle, just as it is called.
func (d daemon) call(ctx context.Context, do libvirtCall) error {
	for try := 1; ; try++ {
		if d.pid() == 0 {
			// A new daemon takes over the QEMU that a killed one left.
			if err := d.start(ctx); err != nil {
				return err
			}
		}
		pid := d.pid()
		var reached atomic.Bool
		err := withLibvirt(ctx, longCall, d.dial, libvirt.QEMUSession, func(l *libvirt.Libvirt) error {
			reached.Store(true)
			return do(l)
		})
		if reached.Load() || try == 3 || process.AwaitEnd(ctx, pid) != nil {
			return err
		}
	}
}

func (d daemon) pid() int { return process.LivePid(d.pidFile(), d.dir) }

// running reports whether the guest's QEMU is there.
func (d daemon) running() bool { return process.LivePid(d.qemuPidFile(), d.dir) != 0 }

func (h Host) stopDaemon(name string) error {
	return h.inRunDir(name, func(dir string) error { return daemon{dir}.stop() })
}

// stop ends the daemon and every QEMU that it started, and removes its folder. It asks
// libvirt for nothing: a throwaway guest has no work to lose, and this way also serves
// when the daemon is dead or stuck.
func (d daemon) stop() error {
	pid := d.pid()
	err := process.Kill(pid) // first, so that it starts nothing more
	if errors.Is(err, fs.ErrPermission) && process.HasArgument(pid, idleExit) {
		err = d.starve(pid, err)
	}
	othersErr := d.killOthers()
	if err := errors.Join(err, othersErr); err != nil {
		return err
	}
	return os.RemoveAll(d.dir)
}

// starve has a daemon end for want of a guest. libvirt's AppArmor profile takes no signal from
// a program that has a profile's name of its own, as all have that VS Code starts.
func (d daemon) starve(pid int, refusal error) error {
	poll := wait.Poll{What: "end libvirtd", Limit: process.EndLimit, Gap: 50 * time.Millisecond}
	err := poll.Until(context.Background(), func(context.Context) error {
		if err := d.killOthers(); err != nil { // each time, since it may be starting one
			return wait.Permanent(err)
		}
		return process.CheckEnded(pid)
	})
	if wait.TimedOut(err) {
		return refusal
	}
	return err
}

// killOthers ends each process but the daemon that has a pid file in the folder.
func (d daemon) killOthers() error {
	var failures []error
	_ = filepath.WalkDir(d.dir, func(path string, _ fs.DirEntry, _ error) error { // what cannot be read holds no pid
		if !strings.HasSuffix(path, ".pid") {
			return nil
		}
		if pid := process.LivePid(path, d.dir); pid != d.pid() {
			failures = append(failures, process.Kill(pid))
		}
		return nil
	})
	return errors.Join(failures...)
}

// ownDaemon is the backend of a guest with a daemon of its own, whose QEMU reads the store's files in place.
type ownDaemon struct {
	daemon
	vm *VM
}

func (o ownDaemon) path(file string) string { return o.vm.host.Store.File(file) }

func (o ownDaemon) holds(_ context.Context, file string) (bool, error) {
	return o.vm.host.Store.SizeOf(file) > 0, nil
}

func (ownDaemon) upload(context.Context, ...string) error          { return nil }
func (ownDaemon) download(context.Context, ...string) error        { return nil }
func (ownDaemon) deleteUnused(context.Context) error               { return nil }
func (ownDaemon) checkVacant(context.Context, store.Machine) error { return nil }

func (ownDaemon) find(l *libvirt.Libvirt) (libvirt.Domain, error) {
	return l.DomainLookupByName(domainName)
}

func (o ownDaemon) consolePath() string { return o.vm.guest.Path("console.log") }

func (o ownDaemon) prepare(context.Context) error {
	if _, err := o.vm.host.prepareDaemon(o.vm.guest.Name); err != nil {
		return err
	}
	return os.WriteFile(o.consolePath(), nil, 0o600)
}

func (o ownDaemon) describe(rec store.Record, image *guestimages.Image) *libvirtxml.Domain {
	return newDomain(rec.Machine, chain(o.path, rec.Layers, image.Disk()), rec.Ports, o.consolePath())
}

func (o ownDaemon) ask(do libvirtCall) error {
	return withLibvirt(context.Background(), briefCall, o.dial, libvirt.QEMUSession, do)
}

func (o ownDaemon) console() consoleReader { return consoleFile(o.consolePath()) }

func (o ownDaemon) halt() error { return o.vm.host.stopDaemon(o.vm.guest.Name) }

// remove also serves a guest whose record is unreadable, and which may have been in an existing libvirt.
func (o ownDaemon) remove() error { return o.vm.host.inRunDir(o.vm.guest.Name, endStray) }
