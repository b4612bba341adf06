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
	inNetns(t, "", func(ns netnsTest) {
		site := ns.TempDir()
		sum := regexp.MustCompile(`[0-9a-f]{64}`).FindString(ns.lab(0, "image", "export", site+"/course.tar.zst",
			"--no-pulled", "--no-extras"))
		if size := len(ns.read(site + "/course.tar.zst")); size > 500e6 {
			ns.Errorf("the bundle has %d bytes", size)
		}
		ns.serve(secondAddress+":80", http.FileServer(http.Dir(site)).ServeHTTP)

		programs := ns.TempDir()
		for _, program := range []string{"qemu-system-x86_64", "qemu-img", "libvirtd", "virtqemud"} {
			if path, err := exec.LookPath(program); err == nil {
				ns.check(os.Symlink(path, filepath.Join(programs, program)))
			}
		}
		for name, value := range map[string]string{
			"PATH": programs, "NO_PROXY": "*", "LAB_CACHE_DIR": ns.TempDir(), "LAB_STATE_DIR": ns.TempDir(),
		} {
			ns.Setenv(name, value)
		}
		ns.lab(0, "image", "import", "http://outside.test/course.tar.zst", "--sha256", sum)
		ns.has(ns.lab(0, "image", "licenses"), "k8s.io/kubernetes")
		ns.run("deployment-rollback")
	})
}

// TestBinariesFromAReleaseSite serves the programs that were compiled here as Kubernetes'
// release site lays its own out.
func TestBinariesFromAReleaseSite(t *testing.T) {
	long(t)
	inNetns(t, "", func(ns netnsTest) {
		pin, err := guestimages.NewCache("", nil).Releases.Find("")
		ns.check(err)
		release := pin.Number
		site := ns.TempDir()
		dir := site + "/release/v" + release + "/bin/linux/amd64/"
		ns.check(os.MkdirAll(dir, 0o755))
		ns.check(os.WriteFile(site+"/release/stable-"+releases.Default+".txt", []byte("v"+release), 0o644))
		for program := range strings.FieldsSeq("kubeadm kubectl kubelet kube-apiserver kube-controller-manager " +
			"kube-scheduler kube-proxy") {
			ns.check(os.Symlink(ns.compiled(program), dir+program))
			ns.check(os.WriteFile(dir+program+".sha256", fmt.Appendf(nil, "%x", sha256.Sum256(ns.read(dir+program))),
				0o644))
		}
		ns.serve(secondAddress+":80", http.FileServer(http.Dir(site)).ServeHTTP)

		ns.ownCache()
		ns.Setenv("LAB_STATE_DIR", ns.TempDir())
		ns.Setenv("NO_PROXY", "*")
		ns.lab(0, "image", "build", "--from", "http://outside.test/release")
		ns.has(ns.lab(0, "image", "list"), "binaries from http://outside.test/release/v"+release)
		ns.up("a")
		ns.has(ns.inA("kubectl version"), "Server Version: v"+release)
	})
}
