//go:build e2e && linux

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/guest-images/releases"
)

// TestBundleNeedsOnlyQEMUAndLibvirt runs the first lab with no Go, no cache and no network.
func TestBundleNeedsOnlyQEMUAndLibvirt(t *testing.T) {
	long(t)
	onIsland(t, "", func(i island) {
		site := i.TempDir()
		sum := regexp.MustCompile(`[0-9a-f]{64}`).FindString(i.lab(0, "image", "export", site+"/course.tar.zst", "--no-pulled"))
		if size := len(i.read(site + "/course.tar.zst")); size > 500e6 {
			i.Errorf("the bundle has %d bytes", size)
		}
		i.serve(secondAddress+":80", http.FileServer(http.Dir(site)).ServeHTTP)

		programs := i.TempDir()
		for _, program := range []string{"qemu-system-x86_64", "qemu-img", "libvirtd", "virtqemud"} {
			if path, err := exec.LookPath(program); err == nil {
				i.check(os.Symlink(path, filepath.Join(programs, program)))
			}
		}
		for name, value := range map[string]string{"PATH": programs, "NO_PROXY": "*", "LAB_CACHE_DIR": i.TempDir(), "LAB_STATE_DIR": i.TempDir()} {
			i.Setenv(name, value)
		}
		i.lab(0, "image", "import", "http://outside.test/course.tar.zst", "--sha256", sum)
		i.has(i.lab(0, "image", "licenses"), "k8s.io/kubernetes")
		i.run("deployment-rollback")
	})
}

// TestBinariesFromAReleaseSite serves the programs that were compiled here as Kubernetes'
// release site lays its own out.
func TestBinariesFromAReleaseSite(t *testing.T) {
	long(t)
	onIsland(t, "", func(i island) {
		pin, err := guestimages.NewCache("", nil).Releases.Find("")
		i.check(err)
		release := pin.Number
		site := i.TempDir()
		dir := site + "/release/v" + release + "/bin/linux/amd64/"
		i.check(os.MkdirAll(dir, 0o755))
		i.check(os.WriteFile(site+"/release/stable-"+releases.Default+".txt", []byte("v"+release), 0o644))
		for program := range strings.FieldsSeq("kubeadm kubectl kubelet kube-apiserver kube-controller-manager kube-scheduler kube-proxy") {
			i.check(os.Symlink(i.compiled(program), dir+program))
			i.check(os.WriteFile(dir+program+".sha256", fmt.Appendf(nil, "%x", sha256.Sum256(i.read(dir+program))), 0o644))
		}
		i.serve(secondAddress+":80", http.FileServer(http.Dir(site)).ServeHTTP)

		i.ownCache()
		i.Setenv("LAB_STATE_DIR", i.TempDir())
		i.Setenv("NO_PROXY", "*")
		i.lab(0, "image", "build", "--from", "http://outside.test/release")
		i.has(i.lab(0, "image", "list"), "binaries from http://outside.test/release/v"+release)
		i.up("a")
		i.has(i.inA("kubectl version"), "Server Version: v"+release)
	})
}
