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
func (ns netnsTest) serve(address string, handler http.HandlerFunc) *service {
	listener, err := net.Listen("tcp", address)
	ns.check(err)
	server := &service{}
	server.Server = &httptest.Server{Listener: listener,
		Config: &http.Server{Handler: handler, ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				server.connections.Add(1)
			}
		}}}
	if strings.HasSuffix(address, ":443") {
		server.StartTLS()
	} else {
		server.Start()
	}
	ns.Cleanup(server.Close)
	return server
}

func answering(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, text) }
}

func (ns netnsTest) sshPort(guest string) string {
	return regexp.MustCompile(`Port (\d+)`).FindStringSubmatch(ns.lab(0, "ssh-config", "--name", guest))[1]
}

// officeProxy is the host's own proxy. For it, example.com is the test's registry, since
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
	inNetns(t, "", func(ns netnsTest) {
		loopback := ns.serve("127.0.0.1:80", answering("inside"))
		second := ns.serve(secondAddress+":80", answering("outside"))
		ns.serve(secondAddress+":443", answering("outside"))
		registry := ns.serve("127.0.0.1:443", func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusTeapot)
		})
		ns.serve("127.0.0.1:8080", officeProxy)
		for name, value := range map[string]string{
			"HTTP_PROXY": "http://127.0.0.1:8080", "HTTPS_PROXY": "http://127.0.0.1:8080", "NO_PROXY": "outside.test",
		} {
			ns.Setenv(name, value)
		}

		ns.part("Restricted", testRestricted)
		if n := second.connections.Load(); n != 0 {
			ns.Errorf("a restricted guest made %d connections to the host's second address", n)
		}
		ns.part("Online", func(ns netnsTest) { testOnline(ns, registry.Certificate()) })
		ns.part("OnlineAfterACheckpoint", testOnlineAfterACheckpoint)
		if n := loopback.connections.Load(); n != 0 {
			ns.Errorf("guests made %d connections to the host's loopback", n)
		}
		if left := ns.processes("/run/lab-"); len(left) > 0 {
			ns.Errorf("still running after teardown: %q", left)
		}
	})
}

func testRestricted(ns netnsTest) {
	ns.up("a", wayOutLab)
	ns.up("b", wayOutLab)
	port := ns.sshPort("b")
	// In QEMU's open user network, the gateway's address is the host's loopback.
	for _, target := range []string{
		"10.10.10.1:80", secondAddress + ":80", "10.10.10.1:" + port, "127.0.0.1:" + port, "127.0.0.1:3128",
	} {
		if got := ns.inA("sudo curl -s -m 5 http://" + target + "/; echo $?"); got != "7" {
			ns.Errorf("curl %s: got %q, want the exit status of no connection", target, got)
		}
	}

	// Any user of the host can connect to the forwarded port.
	key := filepath.Join(ns.TempDir(), "key")
	ns.exits(0, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	ns.has(ns.exits(255, "ssh", "-F", "none", "-i", key, "-p", port, "-o", "IdentitiesOnly=yes", "-o", "BatchMode=yes",
		"-o", "StrictHostKeyChecking=no", "-o", "UserKnownHostsFile=/dev/null", "zain@127.0.0.1", "true"),
		"Permission denied (publickey).")
	runRoots, _ := filepath.Glob("/run/lab-*")
	state := os.Getenv("LAB_STATE_DIR")
	for _, path := range []string{
		state, filepath.Join(state, "id_ed25519"), filepath.Join(state, "store"), runRoots[0],
	} {
		info, err := os.Stat(path)
		if ns.check(err); info.Mode().Perm()&0o077 != 0 {
			ns.Errorf("%s has mode %s", path, info.Mode())
		}
		if ns.manyUsers() {
			ns.exits(1, "setpriv", "--reuid=1000", "--regid=1000", "--clear-groups", "test", "-r", path)
		}
	}
}

func testOnline(ns netnsTest, registry *x509.Certificate) {
	ns.up("a", wayOutLab, "--online")
	ns.inA(fmt.Sprintf("echo '%s' | sudo tee /etc/ssl/certs/netns.pem && sudo systemctl restart containerd",
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: registry.Raw})))
	for _, c := range []struct{ command, want string }{
		{"curl -sS http://outside.test/", "outside\n"},
		{"sudo curl -sSk https://outside.test/", "outside\n"},
		{
			"sudo /usr/lib/apt/apt-helper -q download-file http://outside.test/file /tmp/file >/dev/null 2>&1; cat " +
				"/tmp/file", "outside\n",
		},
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
		ns.has(ns.inA(c.command)+"\n", c.want)
	}

	const fetch = "curl -s --retry 30 --retry-delay 1 --retry-all-errors http://outside.test/"
	ns.inA("sudo fuser --kill 3128/tcp") // the sshd of the proxy's connection
	ns.has(ns.inA(fetch), "outside")
	ns.lab(0, "reset", "--name", "a")
	ns.has(ns.inA("curl -sS http://outside.test/"), "outside")
	if proxies := ns.processes("online-proxy"); len(proxies) != 1 {
		ns.Errorf("want one proxy: %q", proxies)
	}
}

func testOnlineAfterACheckpoint(ns netnsTest) {
	run := func(args ...string) string {
		_, output := ns.run(wayOutLab, append(args, "--online")...)
		return output
	}
	run("--checkpoints")
	output := run("--from", "after")
	if ns.has(output, "Starting from the checkpoint"); strings.Contains(output, "cannot be used") {
		ns.Error(output)
	}
}

// TestFullDisk fills the disk under a running guest, which QEMU then pauses.
func TestFullDisk(t *testing.T) {
	inNetns(t, guestimages.Plain, func(ns netnsTest) {
		state := "/run/state"
		ns.check(os.Mkdir(state, 0o700))
		ns.check(syscall.Mount("state", state, "tmpfs", 0, "size=1200m,mode=700"))
		ns.Setenv("LAB_STATE_DIR", state)
		ns.up("a", "--kubernetes", guestimages.Plain)
		ns.inA("echo kept >/dev/shm/work")

		ns.check(syscall.Mount("", state, "", syscall.MS_REMOUNT, "size=128m"))
		ns.lab(3, "ssh", "--name", "a", "--", "head -c 200M /dev/zero >big && sync")
		ns.has(ns.lab(3, "ssh", "--name", "a", "--", "true"), "paused because the host's disk is full")

		ns.check(syscall.Mount("", state, "", syscall.MS_REMOUNT, "size=1200m"))
		ns.has(ns.inA("sync; cat /dev/shm/work"), "kept")
	})
}
