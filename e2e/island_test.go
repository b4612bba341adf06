//go:build e2e && linux

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/guest-images/releases"
	"example.com/lab/internal/progress"
)

// An island is a test in user, network, mount and PID namespaces of its own. Nothing that
// it sends can leave, and nothing that it starts outlives it.
type island struct{ *testing.T }

const (
	islandSetting = "LAB_E2E_ISLAND"
	secondAddress = "192.0.2.7" // outside.test, in island.sh
	wayOutLab     = "testdata/island/way-out.yaml"
)

// onIsland runs the test binary again in new namespaces, and calls test there.
func onIsland(t *testing.T, kubernetes string, test func(island)) {
	if os.Getenv(islandSetting) != "" {
		if interfaces, err := net.Interfaces(); err != nil || len(interfaces) != 1 || os.Getppid() != 1 {
			t.Fatalf("this is no island: %v, %v", interfaces, err)
		}
		test(island{t})
		return
	}
	needUserNamespaces(t)
	i := island{t}
	cache := guestimages.NewCache(os.Getenv("LAB_CACHE_DIR"), progress.New(os.Stderr))
	image, err := cache.Image(t.Context(), kubernetes) // while there is a network to build with
	i.check(err)
	_, err = cache.Agent(t.Context(), image)
	i.check(err)

	ids, qemuID := 1, 0
	if os.Geteuid() == 0 {
		ids, qemuID = 65536, 64055
	}
	cmd := exec.Command("bash", "testdata/island/island.sh", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	// Its own state, since guests that run elsewhere would look dead from there.
	cmd.Env = append(os.Environ(), islandSetting+"=1", fmt.Sprint("QEMU_ID=", qemuID), "LAB_CONNECT=", "LAB_POOL_DIR=",
		"LAB_RUN_DIR=/run", "LAB_E2E_STATE_DIR="+os.Getenv("LAB_STATE_DIR")+"-island", "PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:                 syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
		UidMappings:                []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: ids}},
		GidMappings:                []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: ids}},
		GidMappingsEnableSetgroups: ids > 1,
		Pdeathsig:                  syscall.SIGKILL,
	}
	var output bytes.Buffer
	cmd.Stdout = io.MultiWriter(&output, t.Output())
	cmd.Stderr = cmd.Stdout
	i.check(cmd.Run())
	if strings.Contains(output.String(), "--- SKIP: "+t.Name()+" ") {
		t.SkipNow()
	}
	i.has(output.String(), "--- PASS: "+t.Name()+" ")
}

// manyUsers reports whether the island has ids other than root's, which takes a real root.
func (island) manyUsers() bool { return os.Getenv("QEMU_ID") != "0" }

func (i island) part(name string, test func(island)) {
	i.Run(name, func(t *testing.T) { test(island{t}) })
}

func (i island) check(err error) {
	i.Helper()
	if err != nil {
		i.Fatal(err)
	}
}

func (i island) has(text, want string) {
	i.Helper()
	if !strings.Contains(text, want) {
		i.Errorf("want %q in:\n%s", want, text)
	}
}

// exits runs a program, and returns what it printed.
func (i island) exits(status int, program string, args ...string) string {
	i.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	start := time.Now()
	output, err := cmd.CombinedOutput()
	if took := time.Since(start); took > 5*time.Second {
		i.Logf("%.0fs for %s", took.Seconds(), cmd)
	}
	if cmd.ProcessState.ExitCode() != status {
		i.Fatalf("%s: %v, want exit %d:\n%s", cmd, err, status, output)
	}
	return strings.TrimSpace(string(output))
}

func (i island) lab(status int, args ...string) string {
	i.Helper()
	return i.exits(status, labBinary(i.T), args...)
}

// up brings up an emulated guest, which spares a test of KVM, for the rest of the test.
func (i island) up(name string, args ...string) {
	i.Helper()
	i.Cleanup(func() { i.lab(0, "teardown", "--force", "--name", name) })
	i.lab(0, append([]string{"up", "--accel", "tcg", "--name", name}, args...)...)
}

// inA returns what a command prints in the guest a, however it ends.
func (i island) inA(command string) string {
	i.Helper()
	return i.lab(0, "ssh", "--name", "a", "--", command+"; true")
}

func (i island) write(name, text string) string {
	i.Helper()
	path := filepath.Join(i.TempDir(), name)
	i.check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// processes returns the command lines on the island that hold text.
func (island) processes(text string) (found []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if cmdline, _ := os.ReadFile(path); bytes.Contains(cmdline, []byte(text)) {
			found = append(found, string(cmdline))
		}
	}
	return found
}

func (i island) until(what string, done func() bool) {
	i.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			i.Fatal("gave up waiting for ", what)
		}
	}
}

// daemon starts a server, waits until it listens at a socket's path or a TCP address, and
// returns what ends it.
func (i island) daemon(address, program string, args ...string) (stop func()) {
	cmd := exec.Command(program, args...)
	var log bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &log, time.Second
	i.check(cmd.Start())
	stop = func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have been ended already
		_ = cmd.Wait()
	}
	i.Cleanup(func() {
		if stop(); i.Failed() {
			i.Log(program, " said:\n", string(log.Bytes()[max(0, log.Len()-4000):]))
		}
	})
	network := "tcp"
	if filepath.IsAbs(address) {
		network = "unix"
	}
	i.until(program, func() bool {
		conn, err := net.Dial(network, address)
		return err == nil && conn.Close() == nil
	})
	return stop
}

func (i island) read(path string) []byte {
	i.Helper()
	data, err := os.ReadFile(path)
	i.check(err)
	return data
}

// ownCache gives lab a cache that links to the user's parts, and has none of what the
// user has pulled or imported.
func (i island) ownCache() {
	shared, own := filepath.Join(os.Getenv("LAB_CACHE_DIR"), "parts"), filepath.Join(i.TempDir(), "parts")
	parts, err := os.ReadDir(shared)
	i.check(err)
	i.check(os.Mkdir(own, 0o755))
	for _, part := range parts {
		i.check(os.Symlink(filepath.Join(shared, part.Name()), filepath.Join(own, part.Name())))
	}
	i.Setenv("LAB_CACHE_DIR", filepath.Dir(own))
}

// run runs a lab that is to pass, and returns its transcript's path and what lab printed.
func (i island) run(lab string, args ...string) (path, output string) {
	i.Helper()
	path = filepath.Join(i.TempDir(), "run.jsonl")
	return path, i.lab(0, append([]string{"run", lab, "--accel", "tcg", "--transcript", path}, args...)...)
}

// compiled returns the path of one of Kubernetes' programs in the cache.
func (i island) compiled(program string) string {
	found, _ := filepath.Glob(os.Getenv("LAB_CACHE_DIR") + "/parts/kubernetes-" + releases.Default + "-*/" + program)
	if len(found) == 0 {
		i.Fatal("no ", program, " has been compiled into the cache")
	}
	return found[0]
}
