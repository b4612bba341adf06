//go:build e2e && linux

package e2e

import (
	"archive/tar"
	"bytes"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/crypto/bcrypt"

	"example.com/lab/internal/transcript"
)

// image runs pause, and holds its architecture in /label.
func (i island) image(architecture string) v1.Image {
	pause := filepath.Join(i.TempDir(), "pause")
	i.exits(0, "env", "CGO_ENABLED=0", "go", "build", "-o", pause, "example.com/lab/guest-images/programs/pause")
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	i.check(archive.AddFS(fstest.MapFS{"own-pause": {Data: i.read(pause), Mode: 0o755}, "label": {Data: []byte(architecture), Mode: 0o644}}))
	i.check(archive.Close())
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: architecture, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Cmd: []string{"/own-pause"}},
	})
	i.check(err)
	compressed, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(layer.Bytes())), nil })
	i.check(err)
	image, err = mutate.AppendLayers(image, compressed)
	i.check(err)
	return image
}

const registryUser, registryPassword = "zain", "generated"

// registry starts Debian's docker-registry. certificate, unless empty, is a file that holds its key too.
func (i island) registry(address, certificate string, wantsPassword bool) {
	config := fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: %q, tls: {certificate: %q, key: %[3]q}}\n",
		i.TempDir(), address, certificate)
	if wantsPassword {
		hashed, err := bcrypt.GenerateFromPassword([]byte(registryPassword), bcrypt.MinCost)
		i.check(err)
		config += fmt.Sprintf("auth: {htpasswd: {realm: test, path: %q}}\n", i.write("htpasswd", registryUser+":"+string(hashed)))
	}
	i.daemon(address, "docker-registry", "serve", i.write("registry.yaml", config))
}

// push puts an index of three architectures in a registry, and returns its digest.
func (i island) push(reference string) string {
	var index v1.ImageIndex = empty.Index
	for _, architecture := range []string{"arm64", "386", "amd64"} {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add: i.image(architecture), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}},
		})
	}
	tag, err := name.NewTag(reference)
	i.check(err)
	i.check(remote.WriteIndex(tag, index, remote.WithAuth(&authn.Basic{Username: registryUser, Password: registryPassword}),
		remote.WithTransport(&http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}})))
	digest, err := index.Digest()
	i.check(err)
	return digest.String()
}

const pulledLab = `format: 1
id: pulled
title: Pulled images
images: [redis:7, {name: "acme/web:1", from: nginx}, "nginx@%[1]s"]
steps:
  - id: pod
    title: Run them
    text: Run them.
    do:
      - write: pod.yaml
        content: |
          apiVersion: v1
          kind: Pod
          metadata: {name: pulled}
          spec:
            containers:
              - {name: a, image: nginx, imagePullPolicy: IfNotPresent, command: [/own-pause]}
              - {name: b, image: "redis:7", command: [/own-pause]}
              - {name: c, image: "acme/web:1", command: [/own-pause]}
      - run: kubectl apply -f pod.yaml && kubectl wait --for=condition=Ready pod/pulled --timeout=90s
      - run: kubectl get pod pulled -o json
        expect:
          assert: json.status.containerStatuses[0].imageID == "docker.io/library/nginx@%[1]s"
      - run: sudo crictl pull nginx@%[1]s
`

func TestPulledImagesReplaceStandIns(t *testing.T) {
	long(t)
	onIsland(t, "", func(i island) {
		const address, nginx = "127.0.0.1:5000", "127.0.0.1:5000/mirror/nginx"
		i.ownCache()
		docker := i.write("config.json", "{}")
		i.Setenv("DOCKER_CONFIG", filepath.Dir(docker))
		i.has(i.lab(3, "image", "pull", nginx), "lab image load")
		i.registry(address, "", true)
		digest := i.push(nginx)
		i.has(i.lab(2, "image", "pull", nginx), "docker login "+address)
		i.check(os.WriteFile(docker, fmt.Appendf(nil, `{"auths": {%q: {"username": %q, "password": %q}}}`, address, registryUser, registryPassword), 0o600))
		i.has(i.lab(2, "image", "pull", nginx+":kitty"), "check the name and the tag")
		i.has(i.lab(0, "image", "pull", nginx+"@"+digest), digest)
		i.has(i.lab(0, "image", "pull", nginx, "--as", "nginx"), "docker.io/library/nginx:latest ("+digest)

		lab, archive := i.write("pulled.yaml", fmt.Sprintf(pulledLab, digest)), filepath.Join(i.TempDir(), "redis.tar")
		i.has(i.lab(2, "run", lab), "lab image pull redis:7")
		tag, err := name.NewTag("redis:7")
		i.check(err)
		i.check(tarball.WriteToFile(archive, tag, i.image("amd64")))
		i.has(i.lab(0, "image", "load", archive), "docker.io/library/redis:7")

		i.up("a")
		path, _ := i.run(lab, "--name", "a")
		recorded, err := transcript.ReadFile(path)
		i.check(err)
		want := []string{"docker.io/library/busybox:1.36", "docker.io/library/busybox:latest", "registry.k8s.io/e2e-test-images/agnhost:2.53", "registry.k8s.io/pause:3.10"}
		if !slices.Equal(recorded.Header.StandIns, want) {
			i.Errorf("the transcript's stand-ins are %q", recorded.Header.StandIns)
		}

		// Once it is removed, the guest that held it goes back to the stand-in.
		i.has(i.lab(0, "image", "remove", "nginx"), "is removed")
		i.lab(0, "up", lab, "--name", "a")
		i.has(i.inA("sudo crictl inspecti nginx"), "no such image")
		i.has(i.inA("sudo crictl pull nginx && sudo crictl inspecti nginx"), "daemon off;")
	})
}

// TestOnlineReachesARegistry has a real registry play the old one of the first lab's step 2.
func TestOnlineReachesARegistry(t *testing.T) {
	long(t)
	onIsland(t, "", func(i island) {
		dir := i.TempDir()
		i.exits(0, "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=island", "-addext", "subjectAltName=DNS:gcr.io,DNS:outside.test",
			"-out", dir+"/certificate", "-keyout", dir+"/key")
		certificate := string(i.read(dir + "/certificate"))
		pair := i.write("pair", certificate+string(i.read(dir+"/key")))
		i.registry(secondAddress+":443", pair, true)
		i.registry(secondAddress+":5443", pair, false)
		digest := i.push("outside.test:5443/team/app:1")

		setup := fmt.Sprintf(`setup:
  - {write: island.pem, content: %q}
  - run: sudo cp island.pem /etc/ssl/certs/ && sudo systemctl restart containerd
  - run: sudo crictl pull outside.test:5443/team/app:1 && sudo crictl inspecti outside.test:5443/team/app:1 | grep %s
steps:
`, certificate, digest)
		lab := i.write("lab.yaml", strings.Replace(string(i.read("../labs/deployment-rollback.yaml")), "\nsteps:\n", "\n"+setup, 1))
		i.Setenv("NO_PROXY", "*")
		_, output := i.run(lab, "--online", "--to", "2")
		i.has(output, "no basic auth credentials")
	})
}
