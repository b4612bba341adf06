package cluster

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

// An apiServer gives the responses in testdata, which `kubectl get --raw` took from a real
// cluster that had a pod with no image, one that could not be placed, and one with a bad init container.
type apiServer struct {
	*httptest.Server
	forbidden   atomic.Value // the path that is refused
	connections atomic.Int32
}

func serve(t *testing.T) *apiServer {
	s := &apiServer{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file := map[string]string{
			"/api/v1/events?fieldSelector=type%3DWarning": "events.json",
			"/api/v1/pods?resourceVersion=0":              "pods.json",
		}[r.RequestURI]
		if r.URL.Path == s.forbidden.Load() {
			w.WriteHeader(http.StatusForbidden)
			file = "forbidden.json"
		}
		body, err := os.ReadFile(filepath.Join("testdata", file))
		if err != nil {
			t.Errorf("%s was asked for: %v", r.RequestURI, err)
		}
		_, _ = w.Write(body) // the client reports what it misses
	}))
	s.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	s.StartTLS()
	t.Cleanup(s.Close)
	return s
}

// kubeconfig is laid out as kubeadm's is. The server's certificate does for the client's too.
func (s *apiServer) kubeconfig(t *testing.T) string {
	key, err := x509.MarshalPKCS8PrivateKey(s.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	encode := func(kind string, der []byte) string {
		return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return fmt.Sprintf(`apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: %[1]s
    server: %[2]s
  name: kubernetes
kind: Config
users:
- name: kubernetes-admin
  user:
    client-certificate-data: %[1]s
    client-key-data: %[3]s
`, encode("CERTIFICATE", s.Certificate().Raw), s.URL, encode("PRIVATE KEY", key))
}

func newReader(t *testing.T) *Reader {
	return &Reader{Kubeconfig: filepath.Join(t.TempDir(), "admin.conf")}
}

func configure(t *testing.T, r *Reader, kubeconfig string) {
	t.Helper()
	if err := os.WriteFile(r.Kubeconfig, []byte(kubeconfig), 0o600); err != nil {
		t.Fatal(err)
	}
}

// observe returns, once each and sorted, what the reader's lines say of the default namespace.
func observe(t *testing.T, r *Reader) ([]string, error) {
	t.Helper()
	lines, err := r.Read(t.Context(), false)
	var found []string
	for line := range strings.Lines(string(lines)) {
		var o observation
		if err := json.Unmarshal([]byte(line), &o); err != nil || o.UID == "" || o.Message == "" {
			t.Errorf("a bad line: %s", line)
		}
		if strings.HasPrefix(o.Object, "default/") {
			found = append(found, strings.Join([]string{o.Kind, o.Object, o.Source, o.Reason}, " "))
		}
	}
	slices.Sort(found)
	return slices.Compact(found), err
}

var (
	events = []string{
		"event default/pod/big default-scheduler FailedScheduling",
		"event default/pod/init kubelet Failed",
		"event default/pod/init kubelet InspectFailed",
		"event default/pod/pulls kubelet Failed",
	}
	// The main container of the pod `init` waits too, but with no message.
	waiting = []string{
		"waiting default/pod/init kubelet InvalidImageName",
		"waiting default/pod/pulls kubelet ImagePullBackOff",
	}
)

func TestWarningsAndWaitingContainersComeOverKeptConnections(t *testing.T) {
	s, r := serve(t), newReader(t)
	configure(t, r, s.kubeconfig(t))
	const reads = 10
	for range reads {
		if got, err := observe(t, r); err != nil || !slices.Equal(got, slices.Concat(events, waiting)) {
			t.Fatalf("got %q, %v", got, err)
		}
	}
	if n := s.connections.Load(); n >= reads {
		t.Errorf("%d reads made %d connections", reads, n)
	}
}

func TestOneRefusalLeavesTheOtherList(t *testing.T) {
	s, r := serve(t), newReader(t)
	configure(t, r, s.kubeconfig(t))
	for path, want := range map[string][]string{"/api/v1/pods": events, "/api/v1/events": waiting} {
		s.forbidden.Store(path)
		got, err := observe(t, r)
		if !slices.Equal(got, want) || err == nil || !strings.Contains(err.Error(), "403") {
			t.Errorf("without %s: got %q, %v", path, got, err)
		}
	}
}

func TestTheReaderFollowsItsKubeconfig(t *testing.T) {
	first, second, r := serve(t), serve(t), newReader(t)
	want := func(when string, count int, fails bool) {
		t.Helper()
		if got, err := observe(t, r); len(got) != count || (err != nil) != fails {
			t.Errorf("%s: got %q, %v", when, got, err)
		}
	}
	all := len(events) + len(waiting)
	want("with no cluster", 0, false)
	configure(t, r, first.kubeconfig(t))
	want("with one", all, false)
	first.Close()
	want("with its API server down", 0, true)
	configure(t, r, "kind: Config\n")
	want("with no credentials", 0, true)
	configure(t, r, second.kubeconfig(t))
	want("with a new cluster", all, false)
}
