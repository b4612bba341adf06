//go:build linux

package provision

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"example.com/lab/internal/proxy"
	"example.com/lab/provision/internal/install"
	"example.com/lab/provision/internal/process"
)

// ProxyCommand is the hidden command of this program that calls Node.Proxy, as
// `ProxyCommand --name NAME PIDFILE`.
const ProxyCommand = "online-proxy"

// proxyAddress is where the proxy listens in the guest. Nothing listens on the host, so
// no other user or guest can use it.
const proxyAddress = "127.0.0.1:3128"

// openNetwork starts the proxy of an online guest, which lasts until its daemon is stopped.
func (n *Node) openNetwork(ctx context.Context) error {
	if network := n.guest.Record().Network; network != Online && network != BridgedOnline {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir := n.host.virt.RunDir(n.guest.Name)
	pidFile := filepath.Join(dir, "proxy.pid")
	cmd := exec.Command(self, ProxyCommand, "--name", n.guest.Name, pidFile)
	cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
	cmd.Env = append(os.Environ(), "LAB_STATE_DIR="+n.host.Dir(), "LAB_CACHE_DIR="+n.host.Images.Dir)
	return process.Start(ctx, "the proxy", cmd, filepath.Join(dir, "proxy.log"), func(context.Context) error {
		_, err := os.Stat(pidFile + openSuffix)
		return err
	})
}

// openSuffix, after the proxy's pid file, names the file that says that the way is open.
const openSuffix = ".open"

// Proxy serves the guest's way out for as long as the guest runs.
func (n *Node) Proxy(ctx context.Context, pidFile string) error {
	if err := os.WriteFile(pidFile, []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		return err
	}
	opened := false
	for {
		listener, err := n.listen(ctx)
		if err == nil && !opened {
			err = os.WriteFile(pidFile+openSuffix, nil, 0o600)
			opened = err == nil
		}
		if err == nil {
			stop := context.AfterFunc(ctx, n.disconnect)
			err = proxy.Proxy{Upstream: http.ProxyFromEnvironment}.Serve(listener)
			stop()
		}
		// A guest may be paused, or rebooting, for any length of time.
		if !opened || ctx.Err() != nil || n.guest.Reload() != nil || !n.vm.Running() {
			return err
		}
		n.disconnect()
		time.Sleep(200 * time.Millisecond)
	}
}

func (n *Node) listen(ctx context.Context) (net.Listener, error) {
	if err := install.UseProxy(ctx, n); err != nil {
		return nil, err
	}
	client, err := n.SSH(ctx)
	if err != nil {
		return nil, err
	}
	listener, err := client.Listen("tcp", proxyAddress)
	if err != nil {
		return nil, fmt.Errorf("listen in the guest: %w", err)
	}
	return listener, nil
}
