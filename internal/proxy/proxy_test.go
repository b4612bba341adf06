package proxy

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// likeSSH accepts connections that, like SSH channels, have no read deadline.
type likeSSH struct{ net.Listener }

type channel struct{ net.Conn }

func (channel) SetReadDeadline(time.Time) error { return errors.ErrUnsupported }

func (l likeSSH) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return channel{conn}, err
}

// ask sends one request line to a proxy, then more if that opens a tunnel, and returns all that comes back.
func ask(t *testing.T, p Proxy, line, more string) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() { _ = p.Serve(likeSSH{listener}) }() // until the listener is closed
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n%s", line, more)
	reply, _ := io.ReadAll(conn) // a refusal may end in a reset
	return string(reply)
}

func through(upstream *url.URL) Proxy {
	return Proxy{Upstream: func(*http.Request) (*url.URL, error) { return upstream, nil }}
}

func TestForbidden(t *testing.T) {
	for address, want := range map[string]bool{
		"127.0.0.1": true, "127.9.9.9": true, "::1": true, "::ffff:127.0.0.1": true,
		"0.0.0.0": true, "0.1.2.3": true, "::": true,
		"169.254.1.1": true, "fe80::1": true, "224.0.0.1": true, "192.0.2.1": false, "2001:db8::1": false,
	} {
		if got := forbidden(netip.MustParseAddr(address)); got != want {
			t.Errorf("forbidden(%s) = %v", address, got)
		}
	}
}

func TestTheHostsLoopbackIsRefused(t *testing.T) {
	var reached atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer service.Close()
	own, _ := url.Parse(service.URL)
	// With the service as the host's own proxy too, a request that got as far as that would count.
	for _, p := range []Proxy{through(nil), through(own)} {
		for _, host := range []string{"127.0.0.1", "localhost", "[::ffff:127.0.0.1]"} {
			target := host + ":" + own.Port()
			for _, line := range []string{"GET http://" + target + "/", "CONNECT " + target} {
				if reply := ask(t, p, line, ""); !strings.HasPrefix(reply, "HTTP/1.1 403") {
					t.Errorf("%s: %s", line, reply)
				}
			}
		}
	}
	if reached.Load() != 0 {
		t.Error("the service was reached")
	}
}

func TestTheHostsProxyIsUsed(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen := fmt.Sprint(r.Method, " ", r.RequestURI, " ", r.Header.Get("Proxy-Authorization"))
		if r.Method != http.MethodConnect {
			fmt.Fprint(w, seen)
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		line, _ := bufio.NewReader(conn).ReadString('\n')
		fmt.Fprint(conn, seen, " ", line)
	}))
	defer upstream.Close()
	via, _ := url.Parse(upstream.URL)
	via.User = url.UserPassword("u", "p")
	// The documentation address is only ever named to the upstream, never connected to.
	for line, want := range map[string]string{
		"GET http://192.0.2.1/path": "GET http://192.0.2.1/path Basic dTpw",
		"CONNECT 192.0.2.1:443":     "CONNECT 192.0.2.1:443 Basic dTpw hello\n",
	} {
		if reply := ask(t, through(via), line, "hello\n"); !strings.Contains(reply, want) {
			t.Errorf("%s: want %q in %q", line, want, reply)
		}
	}
}
