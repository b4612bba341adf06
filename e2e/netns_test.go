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

// A netnsTest is a test in user, network, mount and PID namespaces of its own. Nothing that
// it sends can leave, and nothing that it starts outlives it.
type netnsTest struct{ *testing.T }

const (
	netnsSetting  = "LAB_E2E_NETNS"
	secondAddress = "192.0.2.7" // outside.test, in enter.sh
	wayOutLab     = "testdata/netns/way-out.yaml"
)

// inNetns runs the test binary again in new namespaces, and calls test there.
func inNetns(t *testing.T, kubernetes string, test func(netnsTest)) {
	if os.Getenv(netnsSetting) != "" {
		if interfaces, err := net.Interfaces(); err != nil || len(interfaces) != 1 || os.Getppid() != 1 {
			t.Fatalf("this is not a new network namespace: %v, %v", interfaces, err)
		}
		test(netnsTest{t})
		return
	}
	needUserNamespaces(t)
	ns := netnsTest{t}
	cache := guestimages.NewCache(os.Getenv("LAB_CACHE_DIR"), progress.New(os.Stderr))
	image, err := cache.Image(t.Context(), kubernetes) // while there is a network to build with
	ns.check(err)
	_, err = cache.Agent(t.Context(), image)
	ns.check(err)

	ids, qemuID := 1, 0
	if os.Geteuid() == 0 {
		ids, qemuID = 65536, 64055
	}
	cmd := exec.Command("bash", "testdata/netns/enter.sh", os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	// Its own state, since guests that run elsewhere would look dead from there.
	cmd.Env = append(os.Environ(), netnsSetting+"=1", fmt.Sprint("QEMU_ID=", qemuID), "LAB_CONNECT=", "LAB_POOL_DIR=",
		"LAB_RUN_DIR=/run", "LAB_E2E_STATE_DIR="+os.Getenv("LAB_STATE_DIR")+"-netns",
		"PATH="+os.Getenv("PATH")+":/usr/sbin:/sbin")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET |
			syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
		UidMappings:                []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: ids}},
		GidMappings:                []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: ids}},
		GidMappingsEnableSetgroups: ids > 1,
		Pdeathsig:                  syscall.SIGKILL,
	}
	var output bytes.Buffer
	cmd.Stdout = io.MultiWriter(&output, t.Output())
	cmd.Stderr = cmd.Stdout
	ns.check(cmd.Run())
	if strings.Contains(output.String(), "--- SKIP: "+t.Name()+" ") {
		t.SkipNow()
	}
	ns.has(output.String(), "--- PASS: "+t.Name()+" ")
}

// manyUsers reports whether the namespace has ids other than root's, which takes a real root.
func (netnsTest) manyUsers() bool { return os.Getenv("QEMU_ID") != "0" }

func (ns netnsTest) part(name string, test func(netnsTest)) {
	ns.Run(name, func(t *testing.T) { test(netnsTest{t}) })
}

func (ns netnsTest) check(err error) {
	ns.Helper()
	if err != nil {
		ns.Fatal(err)
	}
}

func (ns netnsTest) has(text, want string) {
	ns.Helper()
	if !strings.Contains(text, want) {
		ns.Errorf("want %q in:\n%s", want, text)
	}
}

// exits runs a program, and returns what it printed.
func (ns netnsTest) exits(status int, program string, args ...string) string {
	ns.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	start := time.Now()
	output, err := cmd.CombinedOutput()
	if took := time.Since(start); took > 5*time.Second {
		ns.Logf("%.0fs for %s", took.Seconds(), cmd)
	}
	if cmd.ProcessState.ExitCode() != status {
		ns.Fatalf("%s: %v, want exit %d:\n%s", cmd, err, status, output)
	}
	return strings.TrimSpace(string(output))
}

func (ns netnsTest) lab(status int, args ...string) string {
	ns.Helper()
	return ns.exits(status, labBinary(ns.T), args...)
}

// up brings up an emulated guest, which spares a test of KVM, for the rest of the test.
func (ns netnsTest) up(name string, args ...string) {
	ns.Helper()
	ns.Cleanup(func() { ns.lab(0, "teardown", "--force", "--name", name) })
	ns.lab(0, append([]string{"up", "--accel", "tcg", "--name", name}, args...)...)
}

// inA returns what a command prints in the guest a, however it ends.
func (ns netnsTest) inA(command string) string {
	ns.Helper()
	return ns.lab(0, "ssh", "--name", "a", "--", command+"; true")
}

func (ns netnsTest) write(name, text string) string {
	ns.Helper()
	path := filepath.Join(ns.TempDir(), name)
	ns.check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// processes returns the command lines in the namespace that hold text.
func (netnsTest) processes(text string) (found []string) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if cmdline, _ := os.ReadFile(path); bytes.Contains(cmdline, []byte(text)) {
			found = append(found, string(cmdline))
		}
	}
	return found
}

func (ns netnsTest) until(what string, done func() bool) {
	ns.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			ns.Fatal("gave up waiting for ", what)
		}
	}
}

// daemon starts a server, waits until it listens at a socket's path or a TCP address, and
// returns what ends it.
func (ns netnsTest) daemon(address, program string, args ...string) (stop func()) {
	cmd := exec.Command(program, args...)
	var log bytes.Buffer
	cmd.Stderr, cmd.WaitDelay = &log, time.Second
	ns.check(cmd.Start())
	stop = func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have been ended already
		_ = cmd.Wait()
	}
	ns.Cleanup(func() {
		if stop(); ns.Failed() {
			ns.Log(program, " said:\n", string(log.Bytes()[max(0, log.Len()-4000):]))
		}
	})
	network := "tcp"
	if filepath.IsAbs(address) {
		network = "unix"
	}
	ns.until(program, func() bool {
		conn, err := net.Dial(network, address)
		return err == nil && conn.Close() == nil
	})
	return stop
}

func (ns netnsTest) read(path string) []byte {
	ns.Helper()
	data, err := os.ReadFile(path)
	ns.check(err)
	return data
}

// ownCache gives lab a cache that links to the user's parts, and has none of what the
// user has pulled or imported.
func (ns netnsTest) ownCache() {
	shared, own := filepath.Join(os.Getenv("LAB_CACHE_DIR"), "parts"), filepath.Join(ns.TempDir(), "parts")
	parts, err := os.ReadDir(shared)
	ns.check(err)
	ns.check(os.Mkdir(own, 0o755))
	for _, part := range parts {
		ns.check(os.Symlink(filepath.Join(shared, part.Name()), filepath.Join(own, part.Name())))
	}
	ns.Setenv("LAB_CACHE_DIR", filepath.Dir(own))
}

// run runs a lab that is to pass, and returns its transcript's path and what lab printed.
func (ns netnsTest) run(lab string, args ...string) (path, output string) {
	ns.Helper()
	path = filepath.Join(ns.TempDir(), "run.jsonl")
	return path, ns.lab(0, append([]string{"run", lab, "--accel", "tcg", "--transcript", path}, args...)...)
}

// compiled returns the path of one of Kubernetes' programs in the cache.
func (ns netnsTest) compiled(program string) string {
	found, _ := filepath.Glob(os.Getenv("LAB_CACHE_DIR") + "/parts/kubernetes-" + releases.Default + "-*/" + program)
	if len(found) == 0 {
		ns.Fatal("no ", program, " has been compiled into the cache")
	}
	return found[0]
}
