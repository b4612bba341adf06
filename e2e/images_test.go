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
func (ns netnsTest) image(architecture string) v1.Image {
	pause := filepath.Join(ns.TempDir(), "pause")
	ns.exits(0, "env", "CGO_ENABLED=0", "go", "build", "-o", pause, "example.com/lab/guest-images/programs/pause")
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	ns.check(archive.AddFS(fstest.MapFS{
		"own-pause": {Data: ns.read(pause), Mode: 0o755}, "label": {Data: []byte(architecture), Mode: 0o644},
	}))
	ns.check(archive.Close())
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{Cmd: []string{"/own-pause"}},
	})
	ns.check(err)
	compressed, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(layer.Bytes())), nil
	})
	ns.check(err)
	image, err = mutate.AppendLayers(image, compressed)
	ns.check(err)
	return image
}

const registryUser, registryPassword = "zain", "generated"

// registry starts Debian's docker-registry. certificate, unless empty, is a file that holds its key too.
func (ns netnsTest) registry(address, certificate string, wantsPassword bool) {
	config := fmt.Sprintf("version: 0.1\nstorage: {filesystem: {rootdirectory: %q}}\nhttp: {addr: %q, tls: "+
		"{certificate: %q, key: %[3]q}}\n",
		ns.TempDir(), address, certificate)
	if wantsPassword {
		hashed, err := bcrypt.GenerateFromPassword([]byte(registryPassword), bcrypt.MinCost)
		ns.check(err)
		config += fmt.Sprintf("auth: {htpasswd: {realm: test, path: %q}}\n",
			ns.write("htpasswd", registryUser+":"+string(hashed)))
	}
	ns.daemon(address, "docker-registry", "serve", ns.write("registry.yaml", config))
}

// push puts an index of three architectures in a registry, and returns its digest.
func (ns netnsTest) push(reference string) string {
	var index v1.ImageIndex = empty.Index
	for _, architecture := range []string{"arm64", "386", "amd64"} {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add:        ns.image(architecture),
			Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}},
		})
	}
	tag, err := name.NewTag(reference)
	ns.check(err)
	ns.check(remote.WriteIndex(tag, index,
		remote.WithAuth(&authn.Basic{Username: registryUser, Password: registryPassword}),
		remote.WithTransport(&http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}})))
	digest, err := index.Digest()
	ns.check(err)
	return digest.String()
}

const pulledLab = `format: 1
id: pulled
title: Pulled images
images: [memcached:1.6, {name: "acme/web:1", from: nginx}, "nginx@%[1]s"]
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
              - {name: b, image: "memcached:1.6", command: [/own-pause]}
              - {name: c, image: "acme/web:1", command: [/own-pause]}
      - run: kubectl apply -f pod.yaml && kubectl wait --for=condition=Ready pod/pulled --timeout=90s
      - run: kubectl get pod pulled -o json
        expect:
          assert: json.status.containerStatuses[0].imageID == "docker.io/library/nginx@%[1]s"
      - run: sudo crictl pull nginx@%[1]s
`

func TestPulledImagesReplaceStandIns(t *testing.T) {
	long(t)
	inNetns(t, "", func(ns netnsTest) {
		const address, nginx = "127.0.0.1:5000", "127.0.0.1:5000/mirror/nginx"
		ns.ownCache()
		docker := ns.write("config.json", "{}")
		ns.Setenv("DOCKER_CONFIG", filepath.Dir(docker))
		ns.has(ns.lab(3, "image", "pull", nginx), "lab image load")
		ns.registry(address, "", true)
		digest := ns.push(nginx)
		ns.has(ns.lab(2, "image", "pull", nginx), "docker login "+address)
		ns.check(os.WriteFile(docker,
			fmt.Appendf(nil, `{"auths": {%q: {"username": %q, "password": %q}}}`, address, registryUser,
				registryPassword), 0o600))
		ns.has(ns.lab(2, "image", "pull", nginx+":kitty"), "check the name and the tag")
		ns.has(ns.lab(0, "image", "pull", nginx+"@"+digest), digest)
		ns.has(ns.lab(0, "image", "pull", nginx, "--as", "nginx"), "docker.io/library/nginx:latest ("+digest)

		lab, archive := ns.write("pulled.yaml", fmt.Sprintf(pulledLab, digest)),
			filepath.Join(ns.TempDir(), "memcached.tar")
		ns.has(ns.lab(2, "run", lab), "lab image pull memcached:1.6")
		tag, err := name.NewTag("memcached:1.6")
		ns.check(err)
		ns.check(tarball.WriteToFile(archive, tag, ns.image("amd64")))
		ns.has(ns.lab(0, "image", "load", archive), "docker.io/library/memcached:1.6")

		ns.up("a")
		path, _ := ns.run(lab, "--name", "a")
		recorded, err := transcript.ReadFile(path)
		ns.check(err)
		want := []string{
			"docker.io/library/busybox:1.36", "docker.io/library/busybox:latest",
			"registry.k8s.io/e2e-test-images/agnhost:2.53", "registry.k8s.io/pause:3.10",
		}
		if !slices.Equal(recorded.Header.StandIns, want) {
			ns.Errorf("the transcript's stand-ins are %q", recorded.Header.StandIns)
		}

		// Once it is removed, the guest that held it goes back to the stand-in.
		ns.has(ns.lab(0, "image", "remove", "nginx"), "is removed")
		ns.lab(0, "up", lab, "--name", "a")
		ns.has(ns.inA("sudo crictl inspecti nginx"), "no such image")
		ns.has(ns.inA("sudo crictl pull nginx && sudo crictl inspecti nginx"), "daemon off;")
	})
}

// TestOnlineReachesARegistry has a real registry play the old one of the first lab's step 2.
func TestOnlineReachesARegistry(t *testing.T) {
	long(t)
	inNetns(t, "", func(ns netnsTest) {
		dir := ns.TempDir()
		ns.exits(0, "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=netns", "-addext",
			"subjectAltName=DNS:gcr.io,DNS:outside.test",
			"-out", dir+"/certificate", "-keyout", dir+"/key")
		certificate := string(ns.read(dir + "/certificate"))
		pair := ns.write("pair", certificate+string(ns.read(dir+"/key")))
		ns.registry(secondAddress+":443", pair, true)
		ns.registry(secondAddress+":5443", pair, false)
		digest := ns.push("outside.test:5443/team/app:1")

		setup := fmt.Sprintf(`setup:
  - {write: netns.pem, content: %q}
  - run: sudo cp netns.pem /etc/ssl/certs/ && sudo systemctl restart containerd
  - run: sudo crictl pull outside.test:5443/team/app:1 && sudo crictl inspecti outside.test:5443/team/app:1 | grep %s
steps:
`, certificate, digest)
		lab := ns.write("lab.yaml",
			strings.Replace(string(ns.read("../labs/deployment-rollback.yaml")), "\nsteps:\n", "\n"+setup, 1))
		ns.Setenv("NO_PROXY", "*")
		_, output := ns.run(lab, "--online", "--to", "2")
		ns.has(output, "no basic auth credentials")
	})
}
