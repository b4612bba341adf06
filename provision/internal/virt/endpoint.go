//go:build linux

package virt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/digitalocean/go-libvirt"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/wait"
	"example.com/lab/provision/internal/store"
)

// An endpoint reaches an existing libvirt on this machine.
type endpoint store.Endpoint

func (e endpoint) isSystem() bool { return e.Driver == string(libvirt.QEMUSystem) }

func parseEndpoint(uri string) (endpoint, error) {
	u, err := url.Parse(uri)
	if err != nil || !strings.HasPrefix(u.Scheme+"+", "qemu+") || u.Path != "/system" && u.Path != "/session" {
		return endpoint{}, fault.WithHint(fault.Inputf("%q is not the URI of libvirt's QEMU driver", uri),
			"use qemu:///system or qemu:///session")
	}
	if u.Host != "" || u.Scheme != "qemu" && u.Scheme != "qemu+unix" {
		return endpoint{},
			fault.WithHint(fault.Inputf("%q is reached over the network, and guests must run on this machine", uri),
				"run lab on that machine, with --connect qemu://%s", u.Path)
	}
	e, query := endpoint{Driver: "qemu://" + u.Path}, u.Query()
	for option := range query {
		if option != "socket" {
			return e, fault.WithHint(fault.Inputf("%q has the option %q", uri, option),
				"the only one that lab takes is socket=PATH")
		}
	}
	if query.Has("socket") {
		socket, err := filepath.Abs(query.Get("socket"))
		e.Sockets = []string{socket}
		return e, err
	}
	dir := "/run"
	e.OnDemand = !e.isSystem()
	if e.OnDemand {
		if os.Geteuid() == 0 {
			return e, fault.WithHint(fault.Inputf("root has no libvirt session"), "use qemu:///system")
		}
		cache, _ := os.UserCacheDir() // with neither, no socket is found
		dir = cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), cache)
	}
	e.Sockets = []string{filepath.Join(dir, "libvirt/virtqemud-sock"), filepath.Join(dir, "libvirt/libvirt-sock")}
	return e, nil
}

// A dialError means that nothing was asked of the daemon.
type dialError struct{ error }

func (e dialError) Unwrap() error { return e.error }

const joinLibvirt = "run `sudo usermod -aG libvirt $USER` and log in again"

func (e endpoint) dial(ctx context.Context) (conn net.Conn, err error) {
	hint := "start it: `sudo systemctl start libvirtd`, or virtqemud.socket, virtstoraged.socket and " +
		"virtnetworkd.socket where it is modular"
	if !e.isSystem() {
		hint = "`virsh --connect qemu:///session version` starts it, or says why it cannot"
	}
	for _, socket := range e.Sockets {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", socket)
		if err == nil {
			return conn, nil
		}
		if errors.Is(err, fs.ErrPermission) {
			hint = joinLibvirt
			break
		}
	}
	return nil, fault.WithHint(dialError{fmt.Errorf("reach %s: %w", e.Driver, err)}, "%s", hint)
}

// dialOrStart starts the user's own daemon if need be, as libvirt's clients do.
func (e endpoint) dialOrStart(ctx context.Context) (net.Conn, error) {
	conn, err := e.dial(ctx)
	if err == nil || !e.OnDemand {
		return conn, err
	}
	path, _, err := FindDaemon()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, "--timeout=120")
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() { _ = cmd.Wait() }() // it may have lost a race to another, which serves as well
	poll := wait.Poll{What: "start " + path, Limit: 20 * time.Second, Gap: 20 * time.Millisecond}
	err = poll.Until(ctx, func(ctx context.Context) (err error) {
		conn, err = e.dial(ctx)
		return err
	})
	return conn, err
}

func (s sharedResources) call(ctx context.Context, do libvirtCall) error {
	err := withLibvirt(ctx, longCall, endpoint(s.Endpoint).dialOrStart, libvirt.ConnectURI(s.Driver), do)
	// Where polkit decides, the socket is open to all.
	if hasCode(err, libvirt.ErrAuthUnavailable, libvirt.ErrAuthFailed, libvirt.ErrAuthCancelled) {
		return fault.WithHint(dialError{fmt.Errorf("reach %s: %w", s.Driver, err)}, joinLibvirt)
	}
	return err
}

// ask is call for a question, which is not worth starting a daemon or waiting long for.
func (s sharedResources) ask(do libvirtCall) error {
	return withLibvirt(context.Background(), briefCall, endpoint(s.Endpoint).dial, libvirt.ConnectURI(s.Driver), do)
}

// absent reports whether libvirt said that there is no such thing.
func absent(err error) bool {
	return hasCode(err, libvirt.ErrNoDomain, libvirt.ErrNoDomainMetadata, libvirt.ErrNoNetwork,
		libvirt.ErrNoStoragePool, libvirt.ErrNoStorageVol)
}

func hasCode(err error, codes ...libvirt.ErrorNumber) bool {
	failure, _ := errors.AsType[libvirt.Error](err)
	return slices.Contains(codes, libvirt.ErrorNumber(failure.Code))
}

func unlessAbsent(err error) error {
	if absent(err) {
		return nil
	}
	return err
}
