//go:build e2e && linux

package e2e

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	guestimages "example.com/lab/guest-images"
)

// A service is a server that counts the connections to it.
type service struct {
	*httptest.Server
	connections atomic.Int32
}

// serve starts a service, with TLS on port 443.
func (i island) serve(address string, handler http.HandlerFunc) *service {
	listener, err := net.Listen("tcp", address)
	i.check(err)
	server := &service{}
	server.Server = &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ConnState: func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			server.connections.Add(1)
		}
	}}}
	if strings.HasSuffix(address, ":443") {
		server.StartTLS()
	} else {
		server.Start()
	}
	i.Cleanup(server.Close)
	return server
}

func answering(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, text) }
}

func (i island) sshPort(guest string) string {
	return regexp.MustCompile(`Port (\d+)`).FindStringSubmatch(i.lab(0, "ssh-config", "--name", guest))[1]
}

// officeProxy is the host's own proxy. For it, example.com is the island's registry, since
// that is the name in httptest's certificate.
func officeProxy(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect {
		fmt.Fprint(w, "the office fetched ", r.URL)
		return
	}
	near, _, _ := http.NewResponseController(w).Hijack()
	defer near.Close()
	if r.Host != "example.com:443" {
		fmt.Fprintf(near, "HTTP/1.1 403 the office forbids %s\r\n\r\n", r.Host)
	} else if far, err := net.Dial("tcp", "127.0.0.1:443"); err == nil {
		defer far.Close()
		fmt.Fprint(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}
}

func TestNetwork(t *testing.T) {
	onIsland(t, "", func(i island) {
		loopback := i.serve("127.0.0.1:80", answering("inside"))
		second := i.serve(secondAddress+":80", answering("outside"))
		i.serve(secondAddress+":443", answering("outside"))
		registry := i.serve("127.0.0.1:443", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
		i.serve("127.0.0.1:8080", officeProxy)
		for name, value := range map[string]string{"HTTP_PROXY": "http://127.0.0.1:8080", "HTTPS_PROXY": "http://127.0.0.1:8080", "NO_PROXY": "outside.test"} {
			i.Setenv(name, value)
		}

		i.part("Restricted", testRestricted)
		if n := second.connections.Load(); n != 0 {
			i.Errorf("a restricted guest made %d connections to the host's second address", n)
		}
		i.part("Online", func(i island) { testOnline(i, registry.Certificate()) })
		i.part("OnlineAfterACheckpoint", testOnlineAfterACheckpoint)
		if n := loopback.connections.Load(); n != 0 {
			i.Errorf("guests made %d connections to the host's loopback", n)
		}
		if left := i.processes("/run/lab-"); len(left) > 0 {
			i.Errorf("still running after teardown: %q", left)
		}
	})
}

func testRestricted(i island) {
	i.up("a", wayOutLab)
	i.up("b", wayOutLab)
	port := i.sshPort("b")
	// In QEMU's open user network, the gateway's address is the host's loopback.
	for _, target := range []string{"10.10.10.1:80", secondAddress + ":80", "10.10.10.1:" + port, "127.0.0.1:" + port, "127.0.0.1:3128"} {
		if got := i.inA("sudo curl -s -m 5 http://" + target + "/; echo $?"); got != "7" {
			i.Errorf("curl %s: got %q, want the exit status of no connection", target, got)
		}
	}

	// Any user of the host can connect to the forwarded port.
	key := filepath.Join(i.TempDir(), "key")
	i.exits(0, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	i.has(i.exits(255, "ssh", "-F", "none", "-i", key, "-p", port, "-o", "IdentitiesOnly=yes", "-o", "BatchMode=yes",
		"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", "zain@127.0.0.1", "true"), "Permission denied (publickey).")
	runRoots, _ := filepath.Glob("/run/lab-*")
	state := os.Getenv("LAB_STATE_DIR")
	for _, path := range []string{state, filepath.Join(state, "id_ed25519"), filepath.Join(state, "store"), runRoots[0]} {
		info, err := os.Stat(path)
		if i.check(err); info.Mode().Perm()&0o077 != 0 {
			i.Errorf("%s has mode %s", path, info.Mode())
		}
		if i.manyUsers() {
			i.exits(1, "setpriv", "--reuid=1000", "--regid=1000", "--clear-groups", "test", "-r", path)
		}
	}
}

func testOnline(i island, registry *x509.Certificate) {
	i.up("a", wayOutLab, "--online")
	i.inA(fmt.Sprintf("echo '%s' | sudo tee /etc/ssl/certs/island.pem && sudo systemctl restart containerd",
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: registry.Raw})))
	for _, c := range []struct{ command, want string }{
		{"curl -sS http://outside.test/", "outside\n"},
		{"sudo curl -sSk https://outside.test/", "outside\n"},
		{"sudo /usr/lib/apt/apt-helper -q download-file http://outside.test/file /tmp/file >/dev/null 2>&1; cat /tmp/file", "outside\n"},
		{"curl -sS http://elsewhere.test/page", "the office fetched http://elsewhere.test/page"},
		{"curl -sv https://elsewhere.test/", "the office forbids elsewhere.test:443"},
		{"sudo crictl pull example.com/team/app:1", "https://example.com/v2/team/app/manifests/1: 418 I'm a teapot"},
		{"sudo crictl pull elsewhere.test/app:1", "the office forbids elsewhere.test:443"},
		{"sudo crictl pull nginx", "Image is up to date"}, // the mirror still comes first
		{"curl -sS --noproxy '' http://127.0.0.1/", "lab does not let a guest reach the host's loopback"},
		{"curl -sS http://inside.test/", "lab does not let a guest reach the host's loopback"},
		{"curl -sS --proxytunnel http://inside.test/", "403"},
		{"curl -s -m 5 --noproxy '*' http://" + secondAddress + "/; echo exit $?", "exit 7"},
	} {
		i.has(i.inA(c.command)+"\n", c.want)
	}

	const fetch = "curl -s --retry 30 --retry-delay 1 --retry-all-errors http://outside.test/"
	i.inA("sudo fuser --kill 3128/tcp") // the sshd of the proxy's connection
	i.has(i.inA(fetch), "outside")
	i.lab(0, "reset", "--name", "a")
	i.has(i.inA("curl -sS http://outside.test/"), "outside")
	if proxies := i.processes("online-proxy"); len(proxies) != 1 {
		i.Errorf("want one proxy: %q", proxies)
	}
}

func testOnlineAfterACheckpoint(i island) {
	run := func(args ...string) string {
		_, output := i.run(wayOutLab, append(args, "--online")...)
		return output
	}
	run("--checkpoints")
	output := run("--from", "after")
	if i.has(output, "Starting from the checkpoint"); strings.Contains(output, "cannot be used") {
		i.Error(output)
	}
}

// TestFullDisk fills the disk under a running guest, which QEMU then pauses.
func TestFullDisk(t *testing.T) {
	onIsland(t, guestimages.Plain, func(i island) {
		state := "/run/state"
		i.check(os.Mkdir(state, 0o700))
		i.check(syscall.Mount("state", state, "tmpfs", 0, "size=1200m,mode=700"))
		i.Setenv("LAB_STATE_DIR", state)
		i.up("a", "--kubernetes", guestimages.Plain)
		i.inA("echo kept >/dev/shm/work")

		i.check(syscall.Mount("", state, "", syscall.MS_REMOUNT, "size=128m"))
		i.lab(3, "ssh", "--name", "a", "--", "head -c 200M /dev/zero >big && sync")
		i.has(i.lab(3, "ssh", "--name", "a", "--", "true"), "paused because the host's disk is full")

		i.check(syscall.Mount("", state, "", syscall.MS_REMOUNT, "size=1200m"))
		i.has(i.inA("sync; cat /dev/shm/work"), "kept")
	})
}
