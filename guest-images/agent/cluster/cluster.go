// Package cluster reads a cluster's own errors, and what it is busy with, straight from its API server.
// It runs after every step, and starting kubectl would cost ten times as much.
package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"
)

const timeout = 10 * time.Second

// A Reader keeps its connections to the API server between calls.
type Reader struct {
	Kubeconfig string

	mu     sync.Mutex
	config []byte // what client was made from
	client *http.Client
	server string
}

// An observation is a line of output, with the fields of transcript.Observation, which the agent cannot
// import. A test holds the two together.
type observation struct {
	Kind    string `json:"kind"`
	UID     string `json:"uid"`
	Object  string `json:"object"`
	Source  string `json:"source"`
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Read returns a JSON line for each Warning event and each container's waiting message, and then, if that is
// asked for, one for the cluster's activity. With no cluster there are none. On an error the lines are those that
// could be read, and say nothing of activity.
func (r *Reader) Read(ctx context.Context, withActivity bool) ([]byte, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.configure(); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var c contents
	requests := c.errorRequests()
	if withActivity {
		requests = c.activityRequests()
	}
	err := r.getAll(ctx, requests)

	var lines bytes.Buffer
	out := json.NewEncoder(&lines)
	out.SetEscapeHTML(false)
	for _, o := range append(c.events.observations(), c.pods.observations()...) {
		_ = out.Encode(o) // strings always encode
	}
	if withActivity && err == nil {
		_ = out.Encode(c.activity(time.Now()))
	}
	return lines.Bytes(), err
}

// connections is how many requests are made at a time. It is as many as a client keeps open.
const connections = http.DefaultMaxIdleConnsPerHost

// getAll makes every request, and returns the first one's error.
func (r *Reader) getAll(ctx context.Context, requests []request) error {
	errs := make([]error, len(requests))
	var all sync.WaitGroup
	for first := range connections {
		all.Go(func() {
			for i := first; i < len(requests); i += connections {
				errs[i] = r.get(ctx, requests[i].path, requests[i].list)
			}
		})
	}
	all.Wait()
	return cmp.Or(errs...)
}

func (r *Reader) get(ctx context.Context, path string, list any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.server+path, nil)
	if err != nil {
		return err
	}
	resp, err := r.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	var body bytes.Buffer // read to the end, or the connection is not kept
	if _, err := body.ReadFrom(resp.Body); err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", path, resp.Status)
	}
	return json.Unmarshal(body.Bytes(), list)
}

// configure makes a client whenever the kubeconfig has changed. The file is
// kubeadm's, with one cluster, one user and each value on its key's line.
func (r *Reader) configure() error {
	config, err := os.ReadFile(r.Kubeconfig)
	if err != nil || r.client != nil && bytes.Equal(config, r.config) {
		return err
	}
	values := map[string]string{}
	for line := range strings.Lines(string(config)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		values[key] = value
	}
	pem := func(key string) []byte {
		data, _ := base64.StdEncoding.DecodeString(values[key]) // TLS refuses what is damaged
		return data
	}
	identity, err := tls.X509KeyPair(pem("client-certificate-data"), pem("client-key-data"))
	if err != nil {
		return fmt.Errorf("%s: %w", r.Kubeconfig, err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pem("certificate-authority-data"))
	if r.client != nil {
		r.client.CloseIdleConnections()
	}
	r.config, r.server = config, values["server"]
	r.client = &http.Client{Transport: &http.Transport{
		TLSClientConfig:    &tls.Config{Certificates: []tls.Certificate{identity}, RootCAs: roots},
		DialContext:        (&net.Dialer{KeepAlive: -1}).DialContext,
		DisableCompression: true,
	}}
	return nil
}
