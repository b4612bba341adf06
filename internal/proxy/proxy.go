// Package proxy is the HTTP proxy through which an online guest reaches the network. It
// follows the host's own proxy settings, and refuses the addresses that only mean
// something on the host.
package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"syscall"
	"time"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
)

var errForbidden = errors.New("lab does not let a guest reach the host's loopback or link-local addresses")

// A Proxy serves plain requests and CONNECT.
type Proxy struct {
	// Upstream names the host's own proxy for a request, as http.ProxyFromEnvironment does.
	Upstream func(*http.Request) (*url.URL, error)
}

// Serve answers on a listener until it is closed. Its connections may be SSH channels.
func (p Proxy) Serve(listener net.Listener) error { return http.Serve(pipingListener{listener}, p) }

// A pipingListener gives connections deadlines, which SSH channels lack. net/http ends
// its own reads with one, and would wait for ever to hand over a tunnel.
type pipingListener struct{ net.Listener }

func (l pipingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	ours, theirs := net.Pipe()
	go splice(conn, conn, ours, ours)
	return theirs, nil
}

// splice copies both ways until either side goes away, and closes both.
func splice(a net.Conn, fromA io.Reader, b net.Conn, fromB io.Reader) {
	defer a.Close()
	go func() {
		defer b.Close()
		_, _ = io.Copy(b, fromA)
	}()
	_, _ = io.Copy(a, fromB)
}

func forbidden(a netip.Addr) bool {
	a = a.Unmap()
	thisNetwork := a.Is4() && a.As4()[0] == 0
	return thisNetwork || a.IsLoopback() || a.IsLinkLocalUnicast() || a.IsMulticast() || a.IsUnspecified()
}

// guarded checks the address that it is about to connect to, so a name cannot resolve to
// one thing for the check and another for the connection.
var guarded = &net.Dialer{Timeout: 30 * time.Second, Control: func(_, address string, _ syscall.RawConn) error {
	if to, err := netip.ParseAddrPort(address); err != nil || forbidden(to.Addr()) {
		return errForbidden
	}
	return nil
}}

// trusted reaches the host's own proxy, which may well be on its loopback.
var trusted = &net.Dialer{Timeout: 30 * time.Second}

func (p Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	target := *r.URL
	if r.Method == http.MethodConnect {
		target.Scheme = "https"
	}
	if target.Host == "" {
		http.Error(w, "this is a proxy", http.StatusBadRequest)
		return
	}
	upstream, err := p.Upstream(&http.Request{URL: &target})
	if err == nil && upstream != nil {
		err = checkName(r.Context(), target.Hostname())
	}
	switch {
	case err != nil:
		refuse(w, r, err)
	case r.Method == http.MethodConnect:
		tunnel(w, r, upstream)
	default:
		forward(w, r, upstream)
	}
}

// forward makes a plain request for the guest, through upstream if there is one.
func forward(w http.ResponseWriter, r *http.Request, upstream *url.URL) {
	transport := &http.Transport{DialContext: guarded.DialContext, DisableKeepAlives: true, DisableCompression: true}
	if upstream != nil {
		transport.Proxy, transport.DialContext = http.ProxyURL(upstream), trusted.DialContext
	}
	relay := httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: transport, ErrorHandler: refuse}
	relay.ServeHTTP(w, r)
}

// No top-level domain starts with a digit: this is an address in a spelling, such as
// 127.1 or 0x7f000001, that another proxy might read.
var numericHost = lazyregexp.New(`(^|\.)\d[^.]*\.?$`)

// checkName guards a request that another proxy will make. A name that only that proxy
// can resolve is left to it.
func checkName(ctx context.Context, host string) error {
	// Behind such a proxy, outside names often get no answer at all.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if slices.ContainsFunc(addresses, forbidden) || len(addresses) == 0 && numericHost().MatchString(host) {
		return errForbidden
	}
	return nil
}

// refuse says why in the body and, for a tunnel, in the status line, which is all that
// clients such as containerd show.
func refuse(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusBadGateway
	if errors.Is(err, errForbidden) {
		status, err = http.StatusForbidden, errForbidden
	}
	if r.Method == http.MethodConnect {
		if conn, _, hijackErr := http.NewResponseController(w).Hijack(); hijackErr == nil {
			defer conn.Close()
			fmt.Fprintf(conn, "HTTP/1.1 %d %s\r\nContent-Length: 0\r\n\r\n", status, text.OneLine(err.Error()))
			return
		}
	}
	http.Error(w, err.Error(), status)
}

func tunnel(w http.ResponseWriter, r *http.Request, upstream *url.URL) {
	far, fromFar, err := connect(r.Context(), r.URL.Host, upstream)
	if err != nil {
		refuse(w, r, err)
		return
	}
	near, fromNear, err := http.NewResponseController(w).Hijack()
	if err != nil {
		far.Close()
		refuse(w, r, err)
		return
	}
	fmt.Fprint(near, "HTTP/1.1 200 Connection established\r\n\r\n")
	splice(near, fromNear, far, fromFar)
}

// connect opens a stream to address, through upstream if there is one.
func connect(ctx context.Context, address string, upstream *url.URL) (conn net.Conn, from io.Reader, err error) {
	if upstream == nil {
		conn, err = guarded.DialContext(ctx, "tcp", address)
		return conn, conn, err
	}
	port := cmp.Or(upstream.Port(), upstream.Scheme)
	via := net.JoinHostPort(upstream.Hostname(), port)
	switch upstream.Scheme {
	case "http":
		conn, err = trusted.DialContext(ctx, "tcp", via)
	case "https":
		conn, err = (&tls.Dialer{NetDialer: trusted}).DialContext(ctx, "tcp", via)
	default:
		err = fmt.Errorf("the host's proxy is %s, and only http and https ones are supported", upstream.Scheme)
	}
	if err != nil {
		return nil, nil, err
	}
	request := &http.Request{
		Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{},
	}
	if user := upstream.User; user != nil {
		password, _ := user.Password()
		credentials := base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
		request.Header.Set("Proxy-Authorization", "Basic "+credentials)
	}
	closeConn := conn.Close
	stop := context.AfterFunc(ctx, func() { _ = closeConn() }) // a silent proxy is waited for until the guest gives up
	defer stop()
	reader := bufio.NewReader(conn)
	var response *http.Response
	err = request.Write(conn)
	if err == nil {
		response, err = http.ReadResponse(reader, request)
	}
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New("the host's proxy answered " + response.Status)
	}
	if err != nil {
		conn.Close()
		return nil, nil, err
	}
	return conn, reader, nil
}
