//go:build linux

// Command noded stands in for the outside world in a guest that is cut off from it: a
// registry mirror and a resolver that both answer at once, found or not, and a repository
// of Helm charts. The host controls it through a socket that it reaches over SSH.
package main

import (
	"log"
	"net"
	"net/http"
	"os"
)

const (
	mirrorAddress   = "127.0.0.1:5709"
	resolverAddress = "10.10.10.3:53"
	controlSocket   = "/run/lab-noded.sock"
	mirrorDir       = "/var/lib/lab/mirror"
	chartsDir       = "/usr/share/lab/charts"
	zain            = 1000
)

func main() {
	log.SetFlags(0)
	_ = os.Remove(controlSocket) // left by an earlier run, or absent
	control, err := net.Listen("unix", controlSocket)
	if err != nil {
		log.Fatal(err)
	}
	if err := os.Chown(controlSocket, zain, zain); err != nil {
		log.Fatal(err)
	}
	dns, err := net.ListenPacket("udp", resolverAddress)
	if err != nil {
		log.Fatal(err)
	}
	m := mirror{mirrorDir}
	served := http.NewServeMux()
	served.Handle("/", m)
	served.Handle("GET /charts/", http.StripPrefix("/charts", http.FileServer(http.Dir(chartsDir))))
	failed := make(chan error)
	go func() { failed <- http.ListenAndServe(mirrorAddress, served) }()
	go func() { failed <- http.Serve(control, controlHandler(m)) }()
	go func() { failed <- denyNames(dns) }()
	log.Fatal(<-failed)
}

// denyNames answers every DNS query with "no such name".
func denyNames(conn net.PacketConn) error {
	const headerSize, response, recursionAvailable, nameError = 12, 0x80, 0x80, 3
	buf := make([]byte, 4096)
	for {
		n, from, err := conn.ReadFrom(buf)
		if err != nil {
			return err
		}
		if n < headerSize || buf[2]&response != 0 {
			continue
		}
		buf[2] |= response
		buf[3] = recursionAvailable | nameError
		_, _ = conn.WriteTo(buf[:n], from) // a client that has gone needs no answer
	}
}
