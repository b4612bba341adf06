//go:build linux

package provision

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

	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
)

// A daemon is the private, unprivileged libvirtd of one guest. A saved image fixes a
// domain's name and UUID, so only separate daemons can restore one many times at once.
// All that it writes is under dir.
type daemon struct{ dir string }

const (
	domainName = "solo"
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

func (d daemon) checkPath() error {
	if len(d.dir+longestSocket) > socketPathMax {
		return fault.WithHint(fmt.Errorf("%s is too long a path to hold sockets", d.dir), "set LAB_RUN_DIR to a shorter one")
	}
	return nil
}

// makeRunDir gives a guest a new run folder, ending whatever was left in an old one.
func (h *Host) makeRunDir(name string) (daemon, error) {
	d := daemon{h.runDir(name)}
	if err := cmp.Or(d.checkPath(), h.stopDaemon(name)); err != nil {
		return d, err
	}
	// Under the lock, since the last guest's teardown removes the root.
	return d, h.locked(func() error {
		if err := cmp.Or(os.MkdirAll(h.runRoot(), 0o700), h.checkRunRoot()); err != nil {
			return err
		}
		return os.Mkdir(d.dir, 0o700)
	})
}

// prepareDaemon makes a new folder for a daemon, which the first call starts.
func (h *Host) prepareDaemon(name string) (daemon, error) {
	d, err := h.makeRunDir(name)
	if err != nil {
		return d, err
	}
	cache, config := filepath.Join(d.dir, "cache/libvirt/qemu"), filepath.Join(d.dir, "config/libvirt")
	err = errors.Join(
		os.MkdirAll(filepath.Join(cache, "cache"), 0o700),
		// All daemons share what QEMU was found able to do, which takes seconds to find out.
		os.Symlink(h.path("qemu"), filepath.Join(cache, "cache/capabilities")),
		os.MkdirAll(config, 0o700),
		os.WriteFile(filepath.Join(config, "qemu.conf"), []byte(qemuConf), 0o600),
	)
	return d, err
}

// findDaemon returns the modular daemon where there is one, and the whole libvirtd otherwise.
func findDaemon() (path, socket string, err error) {
	if path, err := program.Find("virtqemud"); err == nil {
		return path, "virtqemud-sock", nil
	}
	path, err = program.Find("libvirtd")
	return path, "libvirt-sock", err
}

func (d daemon) start(ctx context.Context) error {
	path, _, err := findDaemon()
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(d.dir, "daemon.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	// Not tied to ctx or to this process: a guest outlives the command that brought it up.
	cmd := exec.Command(path, idleExit, "--pid-file", d.pidFile())
	cmd.Dir, cmd.Stdout, cmd.Stderr = d.dir, log, log
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + d.dir, "XDG_RUNTIME_DIR=" + d.dir,
		"XDG_CONFIG_HOME=" + d.dir + "/config", "XDG_CACHE_HOME=" + d.dir + "/cache",
		"DBUS_SYSTEM_BUS_ADDRESS=unix:path=/nonexistent", "DBUS_SESSION_BUS_ADDRESS=unix:path=/nonexistent",
	}
	cmd.SysProcAttr = daemonAttributes()
	err = startService(ctx, path, cmd, log.Name(), func(ctx context.Context) error {
		conn, err := d.dial(ctx)
		if err == nil {
			conn.Close()
		}
		return err
	})
	if errors.Is(err, errExited) { // it was ready, and has been idle since: call starts another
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

// checkDaemonsReach refuses folders that root can enter, but its daemons cannot. It makes
// nothing, since what root made in a user's home would be in that user's way.
func (h *Host) checkDaemonsReach() error {
	if os.Geteuid() != 0 {
		return nil
	}
	for _, dir := range []string{h.dir, h.Images.Dir, h.runRoot()} {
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
	_, socket, err := findDaemon()
	if err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(d.dir, "libvirt", socket))
}

// call tries again if the daemon ends, being idle, just as it is called.
func (d daemon) call(ctx context.Context, do func(*libvirt.Libvirt) error) error {
	for try := 1; ; try++ {
		if d.pid() == 0 {
			// A new daemon takes over the QEMU that a killed one left.
			if err := d.start(ctx); err != nil {
				return err
			}
		}
		pid := d.pid()
		var reached atomic.Bool
		err := converse(ctx, longCall, d.dial, libvirt.QEMUSession, func(l *libvirt.Libvirt) error {
			reached.Store(true)
			return do(l)
		})
		if reached.Load() || try == 3 || awaitEnd(ctx, pid) != nil {
			return err
		}
	}
}

func (d daemon) pid() int { return livePid(d.pidFile(), d.dir) }

// running reports whether the guest's QEMU is there.
func (d daemon) running() bool { return livePid(d.qemuPidFile(), d.dir) != 0 }

func (h *Host) stopDaemon(name string) error {
	return h.inRunDir(name, func(dir string) error { return daemon{dir}.stop() })
}

// inRunDir calls do unless no guest has a run folder, or someone else could have made it.
func (h *Host) inRunDir(name string, do func(dir string) error) error {
	if err := h.checkRunRoot(); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return do(h.runDir(name))
}

// stop ends the daemon and every QEMU that it started, and removes its folder. It asks
// libvirt for nothing: a throwaway guest has no work to lose, and this way also serves
// when the daemon is dead or stuck.
func (d daemon) stop() error {
	pid := d.pid()
	err := kill(pid) // first, so that it starts nothing more
	if errors.Is(err, fs.ErrPermission) && hasArgument(pid, idleExit) {
		err = d.starve(pid, err)
	}
	if err := errors.Join(err, d.killOthers()); err != nil {
		return err
	}
	return os.RemoveAll(d.dir)
}

// starve has a daemon end for want of a guest. libvirt's AppArmor profile takes no signal from
// a program that has a profile's name of its own, as all have that VS Code starts.
func (d daemon) starve(pid int, refusal error) error {
	err := poll(context.Background(), "end libvirtd", endLimit, 50*time.Millisecond, func(context.Context) error {
		if err := d.killOthers(); err != nil { // each time, since it may be starting one
			return permanent(err)
		}
		return checkEnded(pid)
	})
	if errors.As(err, new(timeoutError)) {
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
		if pid := livePid(path, d.dir); pid != d.pid() {
			failures = append(failures, kill(pid))
		}
		return nil
	})
	return errors.Join(failures...)
}
