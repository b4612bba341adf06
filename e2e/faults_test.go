//go:build faults && linux

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/transcript"
)

// faultLab counts to 12 in the guest, so that a command that ran twice or not at all fails it.
const faultLab = "testdata/faults.yaml"

// A victim is one run of lab, to which something is about to happen.
type victim struct {
	t      *testing.T
	cmd    *exec.Cmd
	output bytes.Buffer
}

func launch(t *testing.T, args ...string) *victim {
	t.Helper()
	return launchProgram(t, labBinary(t), args...)
}

func launchProgram(t *testing.T, program string, args ...string) *victim {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute) // past that, it hangs
	t.Cleanup(cancel)
	v := &victim{t: t, cmd: exec.CommandContext(ctx, program, args...)}
	v.cmd.Stdout, v.cmd.Stderr = &v.output, &v.output
	if err := v.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return v
}

// killed is the status of a process that a signal ended.
const killed = -1

// ends waits for one of the statuses, and returns all that lab printed.
func (v *victim) ends(statuses ...int) string {
	v.t.Helper()
	_ = v.cmd.Wait() // judged by its status
	if status := v.cmd.ProcessState.ExitCode(); !slices.Contains(statuses, status) {
		v.t.Fatalf("%s: status %d, want one of %v:\n%s", v.cmd.Args[1:], status, statuses, &v.output)
	}
	return v.output.String()
}

func succeeds(t *testing.T, args ...string) string {
	t.Helper()
	return launch(t, args...).ends(0)
}

func says(t *testing.T, output, want string) {
	t.Helper()
	if !strings.Contains(output, want) {
		t.Errorf("want %q in:\n%s", want, output)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// guestProcesses returns the tests' own daemons and QEMUs, known by the run folder that
// the suite gives them.
func guestProcesses(program string) (pids []int) {
	for _, path := range must(filepath.Glob("/proc/[0-9]*/cmdline")) {
		cmdline, _ := os.ReadFile(path) // it may have ended
		name, _, _ := bytes.Cut(cmdline, []byte{0})
		if bytes.Contains(cmdline, []byte(os.Getenv("LAB_RUN_DIR")+"/")) && regexp.MustCompile(program).Match(name) {
			pids = append(pids, must(strconv.Atoi(filepath.Base(filepath.Dir(path)))))
		}
	}
	return pids
}

func signalGuest(t *testing.T, program string, signal syscall.Signal) {
	t.Helper()
	pids := guestProcesses(program)
	if len(pids) != 1 || syscall.Kill(pids[0], signal) != nil {
		t.Fatalf("cannot signal %s among %v", program, pids)
	}
}

func stateFiles(pattern string) []string {
	return must(filepath.Glob(filepath.Join(os.Getenv("LAB_STATE_DIR"), pattern)))
}

// nothingLeft allows only for the files of snapshots.
func nothingLeft(t *testing.T) {
	t.Helper()
	var snapshots []byte
	for _, path := range stateFiles("snapshots/*.json") {
		snapshots = append(snapshots, must(os.ReadFile(path))...)
	}
	disks := slices.DeleteFunc(stateFiles("store/*"), func(path string) bool {
		return bytes.Contains(snapshots, []byte(filepath.Base(path)))
	})
	left := slices.Concat(disks, stateFiles("guests/*"), must(filepath.Glob(os.Getenv("LAB_RUN_DIR")+"/*")))
	if pids := guestProcesses(""); len(left)+len(pids) > 0 {
		t.Fatalf("left behind: files %v, processes %v", left, pids)
	}
}

// recovers checks that the next guest works, and that tearing down leaves nothing.
func recovers(t *testing.T) {
	t.Helper()
	succeeds(t, "up")
	says(t, succeeds(t, "ssh", "curl", "-sk", "https://localhost:6443/readyz"), "ok")
	succeeds(t, "teardown", "--all")
	nothingLeft(t)
}

// midRun starts the lab and returns once it is counting.
func midRun(t *testing.T) (v *victim, path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "run.jsonl")
	v = launch(t, "run", faultLab, "--transcript", path)
	for deadline := time.Now().Add(5 * time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if text, _ := os.ReadFile(path); bytes.Contains(text, []byte(`"attempt":5`)) {
			return v, path
		}
	}
	t.Fatal("the run never began")
	return nil, ""
}

// neverFailed checks that a transcript, if there is one, reads whole and blames no check for a fault.
func neverFailed(t *testing.T, path string) {
	t.Helper()
	if info, err := os.Stat(path); err != nil || info.Size() == 0 {
		return
	}
	recorded, err := transcript.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	count := 0
	for _, record := range recorded.Records {
		if c := record.Command; c != nil && c.Role == transcript.Do && c.Ended == transcript.Exited && c.Stdout != "" {
			count++
			if c.Stdout != fmt.Sprintln(count) {
				t.Fatalf("record %d says %q", count, c.Stdout)
			}
		}
	}
	result := launch(t, "grade", faultLab, path, "--format", "json").ends(0, 1, 3)
	if strings.Contains(result, `"verdict":"fail"`) {
		t.Fatalf("a fault was graded as a failure:\n%s", result)
	}
}

// ownRunFolder lets the test tell its guests' processes from all others.
func ownRunFolder(t *testing.T) {
	t.Setenv("LAB_RUN_DIR", must(os.MkdirTemp("/tmp", "lf")))
	t.Cleanup(func() {
		succeeds(t, "teardown", "--all", "--force")
		os.RemoveAll(os.Getenv("LAB_RUN_DIR"))
	})
}

func TestFaults(t *testing.T) {
	ownRunFolder(t)
	recovers(t)
	t.Run("Signals", testSignals)
	for _, fault := range []struct {
		name  string
		cause func(*testing.T)
	}{
		{"QEMUKilled", testQEMUKilled},
		{"DaemonKilled", testDaemonKilled},
		{"ConnectionCut", testConnectionCut},
		{"GuestPaused", testGuestPaused},
		{"RaceForAName", testRaceForAName},
		{"PortTaken", testPortTaken},
		{"DiskFull", testDiskFull},
		{"StateDeleted", testStateDeleted},
		{"TruncatedImage", testTruncatedImage},
		{"Cycles", testCycles},
		{"TruncatedSavedCluster", testTruncatedSavedCluster},
	} {
		t.Run(fault.name, func(t *testing.T) {
			fault.cause(t)
			recovers(t)
		})
	}
}

// seeded returns the random numbers that $SEED names, or new ones.
func seeded(t *testing.T) *rand.Rand {
	seed, err := strconv.ParseUint(os.Getenv("SEED"), 10, 64)
	if err != nil {
		seed = uint64(time.Now().Unix())
	}
	t.Logf("SEED=%d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

var signals = []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL}

func testSignals(t *testing.T) {
	random := seeded(t)
	for moment := range 50 {
		signal := signals[random.IntN(len(signals))]
		t.Run(fmt.Sprint(moment, "-", signal), func(t *testing.T) {
			path, cache := filepath.Join(t.TempDir(), "run.jsonl"), os.Getenv("LAB_CACHE_DIR")
			var args []string
			var lasts time.Duration // about, when left alone
			switch moment % 6 {
			case 0:
				t.Setenv("LAB_CACHE_DIR", cacheWithoutImage(t))
				args, lasts = []string{"image", "build"}, 12*time.Second
			case 1:
				args, lasts = []string{"up"}, 1500*time.Millisecond
			case 2:
				args, lasts = []string{"run", faultLab, "--transcript", path, "--checkpoints"}, 6*time.Second
			case 3:
				args, lasts = []string{"run", faultLab, "--transcript", path}, 5*time.Second
			case 5:
				args, lasts = []string{"up", "--fresh", "--kubernetes", guestimages.Plain}, 8*time.Second
			case 4:
				succeeds(t, "up")
				args, lasts = []string{"teardown"}, 100*time.Millisecond
			}
			v := launch(t, args...)
			time.Sleep(time.Duration(random.Int64N(int64(lasts))))
			_ = v.cmd.Process.Signal(signal) // it may have finished
			v.ends(0, 130, killed)
			if v.cmd.ProcessState.ExitCode() == 130 {
				nothingLeft(t)
			}
			neverFailed(t, path)
			if moment == 48 { // what a stopped build left does not trouble the next
				succeeds(t, "image", "build")
			}
			t.Setenv("LAB_CACHE_DIR", cache)
			recovers(t)
		})
	}
}

// cacheWithoutImage has every part but the disk, which is the one made with mounts and other owners.
func cacheWithoutImage(t *testing.T) string {
	dir := must(os.MkdirTemp(os.Getenv("LAB_STATE_DIR"), "cache"))
	t.Cleanup(func() {
		prune := exec.Command(labBinary(t), "image", "prune")
		prune.Env = append(os.Environ(), "LAB_CACHE_DIR="+dir, "LAB_STATE_DIR="+filepath.Join(dir, "state"))
		if out, err := prune.CombinedOutput(); err != nil || os.RemoveAll(dir) != nil {
			t.Errorf("what a stopped build left cannot be removed: %v: %s", err, out)
		}
	})
	parts := slices.DeleteFunc(must(filepath.Glob(os.Getenv("LAB_CACHE_DIR")+"/parts/*")), func(path string) bool {
		return strings.HasPrefix(filepath.Base(path), "image-")
	})
	if err := os.Mkdir(dir+"/parts", 0o755); err != nil {
		t.Fatal(err)
	}
	must(exec.Command("cp", append([]string{"-al", "-t", dir + "/parts"}, parts...)...).Output())
	return dir
}

func testQEMUKilled(t *testing.T) {
	v, path := midRun(t)
	signalGuest(t, "qemu-system", syscall.SIGKILL)
	says(t, v.ends(3), "its QEMU has ended")
	neverFailed(t, path)
	nothingLeft(t)
}

func testDaemonKilled(t *testing.T) {
	v, _ := midRun(t)
	signalGuest(t, "libvirtd|virtqemud", syscall.SIGKILL)
	v.ends(0)
	nothingLeft(t)
}

func testConnectionCut(t *testing.T) {
	for _, signal := range []string{"-KILL", "-STOP"} { // cut, then stalled
		v, path := midRun(t)
		launch(t, "ssh", "sudo", "pkill", signal, "--oldest", "--uid", "zain", "sshd-session").ends(0)
		v.ends(0)
		neverFailed(t, path)
	}
}

func testGuestPaused(t *testing.T) {
	v, path := midRun(t)
	signalGuest(t, "qemu-system", syscall.SIGSTOP)
	time.Sleep(time.Minute)
	signalGuest(t, "qemu-system", syscall.SIGCONT)
	v.ends(0)
	neverFailed(t, path)
}

func testRaceForAName(t *testing.T) {
	first, second := launch(t, "up"), launch(t, "up")
	says(t, first.ends(0, 3)+second.ends(0, 3), "default is up")
	if pids := guestProcesses("qemu-system"); len(pids) != 1 {
		t.Errorf("QEMUs: %v", pids)
	}
}

func testPortTaken(t *testing.T) {
	succeeds(t, "up")
	port := regexp.MustCompile(`Port (\d+)`).FindStringSubmatch(succeeds(t, "ssh-config"))[1]
	signalGuest(t, "qemu-system", syscall.SIGKILL)
	squatter, err := net.Listen("tcp", "127.0.0.1:"+port)
	deadline := time.Now().Add(time.Minute)
	for err != nil && time.Now().Before(deadline) {
		time.Sleep(10 * time.Millisecond)
		squatter, err = net.Listen("tcp", "127.0.0.1:"+port)
	}
	defer must(squatter, err).Close()
	says(t, launch(t, "ssh", "true").ends(3), "its QEMU has ended")
	succeeds(t, "reset")
	says(t, succeeds(t, "ssh", "hostname"), "solo")
}

// testDiskFull fills a disk that holds the state and the transcript, at each of several moments.
func testDiskFull(t *testing.T) {
	for _, c := range []struct {
		name, when, want string
		statuses         []int
	}{
		{"Before", "true", "of free disk", []int{3}},
		{"Restoring", "compgen -G 'state/guests/*/console.log'", "space", []int{3}},
		{"Running", `grep -q '"attempt":5' run.jsonl`, "space", []int{3}},
		// What the failed save gives back may be enough for the run.
		{
			"Saving", `grep -q '"count=0"' run.jsonl && (($(ls state/store/*.memory | wc -l) > saved))`,
			"Going on without it", []int{0, 3},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			needUserNamespaces(t)
			kept := t.TempDir()
			v := launchProgram(t, "unshare", "--map-current-user", "--keep-caps", "--mount", "bash",
				"testdata/small-disk.sh", kept, c.when,
				labBinary(t), "run", must(filepath.Abs(faultLab)), "--checkpoints", "--transcript", "run.jsonl")
			says(t, v.ends(c.statuses...), c.want)
			neverFailed(t, filepath.Join(kept, "run.jsonl"))
			nothingLeft(t)
		})
	}
}

func testStateDeleted(t *testing.T) {
	state := os.Getenv("LAB_STATE_DIR")
	linked := state + "-deleted" // so that the saved cluster outlasts it
	must(exec.Command("cp", "-al", state, linked).Output())
	t.Setenv("LAB_STATE_DIR", linked)
	defer t.Setenv("LAB_STATE_DIR", state)
	defer os.RemoveAll(linked)

	succeeds(t, "up", "--name", "idle")
	v, path := midRun(t)
	if err := os.RemoveAll(linked); err != nil {
		t.Fatal(err)
	}
	v.ends(0, 3)
	neverFailed(t, path)
	says(t, launch(t, "ssh", "--name", "idle", "true").ends(3), "no guest named idle")
	says(t, succeeds(t, "teardown", "--all"), "Guests whose files had been deleted are torn down")
	nothingLeft(t)
}

func testTruncatedImage(t *testing.T) {
	defer t.Setenv("LAB_CACHE_DIR", os.Getenv("LAB_CACHE_DIR"))
	t.Setenv("LAB_CACHE_DIR", cacheWithoutImage(t))
	succeeds(t, "up", "--kubernetes", guestimages.Plain)
	for _, disk := range must(filepath.Glob(os.Getenv("LAB_CACHE_DIR") + "/parts/image-*/disk.qcow2")) {
		if err := os.Truncate(disk, 1<<20); err != nil {
			t.Fatal(err)
		}
	}
	says(t, succeeds(t, "reset"), "is damaged and will be made again")
	says(t, succeeds(t, "ssh", "hostname"), "solo")
	succeeds(t, "teardown")
}

func testCycles(t *testing.T) {
	size := func() string {
		return string(must(exec.Command("du", "-s", "--inodes", os.Getenv("LAB_STATE_DIR")).Output()))
	}
	succeeds(t, "up")
	succeeds(t, "teardown")
	before := size()
	for range 100 {
		succeeds(t, "up")
		succeeds(t, "teardown")
		nothingLeft(t)
	}
	if after := size(); after != before {
		t.Errorf("the state folder went from %s files to %s", before, after)
	}
}

func testTruncatedSavedCluster(t *testing.T) {
	for _, path := range stateFiles("store/*.memory") {
		if err := os.Truncate(path, 100<<20); err != nil {
			t.Fatal(err)
		}
	}
	says(t, succeeds(t, "up"), "Replacing the saved cluster")
}
