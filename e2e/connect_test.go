//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/progress"
	"example.com/lab/provision"
)

const systemURI, poolsDisk = "qemu:///system", "/var/lib/libvirt"

// systemLibvirt starts the modular daemons where the machine has them, and libvirtd otherwise.
func (ns netnsTest) systemLibvirt() (stop func()) {
	if _, err := exec.LookPath("virtqemud"); err != nil {
		return ns.daemon("/run/libvirt/libvirt-sock", "libvirtd")
	}
	ns.Log("The daemons are modular.")
	var stops []func()
	for _, program := range []string{"virtqemud", "virtstoraged", "virtnetworkd"} {
		if program == "virtstoraged" {
			ns.has(ns.lab(3, "up", "--name", "early"), "start virtstoraged.socket")
		}
		stops = append(stops, ns.daemon("/run/libvirt/"+program+"-sock", program))
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}

func (ns netnsTest) virsh(args ...string) string {
	ns.Helper()
	return ns.exits(0, "virsh", append([]string{"--quiet", "--connect", systemURI}, args...)...)
}

// inventory lists all that the system's libvirt has.
func (ns netnsTest) inventory() string {
	files, _ := filepath.Glob("/var/lib/libvirt/images/*")
	return fmt.Sprintln(ns.virsh("list --all; net-list --all; pool-list --all; pool-refresh default; vol-list "+
		"default"), files, ns.exits(0, "ip", "-brief", "link"))
}

func (ns netnsTest) unchanged(before string) {
	ns.Helper()
	if after := ns.inventory(); after != before {
		ns.Errorf("libvirt had:\n%s\nand has:\n%s", before, after)
	}
}

// defineNetwork gives libvirt someone else's network, which is not started.
func (ns netnsTest) defineNetwork(name, address string) {
	ns.virsh("net-define",
		ns.write("network.xml",
			fmt.Sprintf(`<network><name>%s</name><ip address="%s" netmask="255.255.0.0"/></network>`, name, address)))
}

// neighbour gives libvirt someone else's domain, network and pool of that name.
func (ns netnsTest) neighbour(name string) {
	ns.virsh("define",
		ns.write("domain.xml",
			`<domain type="qemu"><name>`+name+`</name><memory>32768</memory>`+
				`<os><type arch="x86_64">hvm</type></os></domain>`))
	ns.defineNetwork(name, "172.16.0.1")
	ns.virsh("pool-define-as", name, "dir", "--target", "/var/lib/libvirt/"+name)
}

func (ns netnsTest) guest(name string) *provision.Guest {
	host, err := provision.Open(progress.New(ns.Output()))
	ns.check(err)
	guest, err := host.Find(name)
	ns.check(err)
	ns.Cleanup(guest.Close)
	return guest
}

func (ns netnsTest) connectToSystem() {
	if !ns.manyUsers() {
		ns.Skip("a system libvirtd sets QEMU's groups, which an ordinary user's namespace forbids")
	}
	ns.Setenv("LAB_STATE_DIR", ns.TempDir())
	ns.Setenv("LAB_CONNECT", systemURI)
	ns.check(errors.Join(os.MkdirAll(poolsDisk, 0o755), syscall.Mount("pools", poolsDisk, "tmpfs", 0, "mode=755")))
	ns.daemon("/run/libvirt/virtlogd-sock", "virtlogd")
}

func TestSystemLibvirt(t *testing.T) {
	long(t)
	inNetns(t, guestimages.Plain, func(ns netnsTest) {
		ns.connectToSystem()
		ns.has(ns.lab(3, "up"), "sudo systemctl start libvirtd")
		ns.has(ns.lab(3, "doctor"), "sudo systemctl start libvirtd")

		stop := ns.systemLibvirt()
		ns.virsh("pool-create-as default dir --target /var/lib/libvirt/images --build; vol-create-as default " +
			"disk.qcow2 1M")
		ns.neighbour("solo")
		before := ns.inventory()

		ns.has(ns.lab(0, "doctor"), "a tiny one booted")
		ns.unchanged(before)
		ns.part("Life", testLifeInSharedDaemon)
		ns.unchanged(before)
		ns.part("Neighbours", testNeighboursInSharedDaemon)
		ns.unchanged(before)
		ns.part("Bridge", testBridge)
		ns.unchanged(before)

		killed := exec.Command(labBinary(ns.T), "up", "--kubernetes", guestimages.Plain, "--accel", "tcg")
		ns.check(killed.Start())
		ns.until("the copy of the disk", func() bool {
			disks, _ := filepath.Glob("/var/lib/libvirt/images/*/image-*.qcow2")
			return len(disks) > 0
		})
		ns.check(killed.Process.Kill())
		_ = killed.Wait() // it was killed
		stop()
		ns.has(ns.lab(3, "teardown"), "if that libvirt is gone for good")
		ns.systemLibvirt()
		ns.has(ns.lab(0, "teardown"), "default is torn down")
		ns.unchanged(before)
	})
}

// runningDomain returns the names of the one running domain, and of its pool.
func (ns netnsTest) runningDomain() (domain, pool string) {
	domain = ns.virsh("list", "--name")
	return domain, ns.virsh("desc", domain, "--title")
}

func testLifeInSharedDaemon(ns netnsTest) {
	ns.up("a", "--kubernetes", guestimages.Plain)
	domain, pool := ns.runningDomain()
	ns.has(ns.virsh("metadata", domain, "https://example.com/lab/guest/1"), pool)
	modes := ns.exits(0, "sh", "-c", "stat --format=%a /var/lib/libvirt/images/"+pool+"/* | sort -u")
	if modes != "600" {
		ns.Errorf("the pool's files have the modes %q", modes)
	}

	ns.Setenv("LAB_CONNECT", "") // the record is enough from here on
	ns.has(ns.lab(0, "status"), systemURI)
	ns.has(ns.inA("echo work >file; sleep 9999 >/dev/null 2>&1 & curl -s -m 5 http://"+secondAddress+"/; echo exit $?"),
		"exit 7")
	const work = "echo 3 | sudo tee /proc/sys/vm/drop_caches >/dev/null; echo $(cat file; pgrep -c sleep)"
	guest := ns.guest("a")
	ns.has(guest.Node().Diagnostics(ns.Context()), "lab: host key")
	ns.check(guest.Checkpoint(ns.Context(), provision.CheckpointSpec{Key: "k"}))
	ns.inA("echo spoilt >file; pkill sleep; sync")
	// A restore that finds no room leaves the guest as it was, and fit to be saved.
	ns.has(fmt.Sprint(ns.withFullPool(func() error { return guest.Restore(ns.Context(), "k") })), "of free disk")
	ns.check(guest.Checkpoint(ns.Context(), provision.CheckpointSpec{Key: "later", OutlivesGuest: true}))
	ns.check(guest.Restore(ns.Context(), "later"))
	ns.has(ns.inA(work), "spoilt 0")
	ns.check(guest.Restore(ns.Context(), "k"))
	ns.has(ns.inA(work), "work 1")

	ns.check(guest.Stop(ns.Context()))
	ns.has(ns.lab(0, "status"), "stopped")
	ns.virsh("pool-destroy", pool) // as after a reboot of the host
	resume := func() error { _, err := guest.Resume(ns.Context()); return err }
	ns.has(fmt.Sprint(ns.withFullPool(resume)), "of free disk")
	ns.check(resume())
	ns.has(ns.inA(work+"; echo since >file; sync"), "work 1")

	ns.virsh("destroy", domain)
	ns.check(resume())
	ns.has(ns.inA(work), "since 0")

	ns.has(ns.lab(0, "reset", "--name", "a"), "Restore the saved cluster")
	ns.has(ns.inA("cat file"), "No such file")
	if files, _ := filepath.Glob("/var/lib/libvirt/images/" + pool + "/*"); len(files) != 6 {
		ns.Errorf("want an image's three files, two layers and a console: %q", files)
	}

	// A checkpoint outlives the pool that it was made in.
	ns.lab(0, "teardown", "--name", "a")
	host, err := provision.Open(progress.New(ns.Output()))
	ns.check(err)
	_, err = host.Up(ns.Context(),
		provision.Spec{
			Name: "a", Kubernetes: guestimages.Plain, Accelerator: provision.Emulation, Connect: systemURI,
			Checkpoint: "later",
		})
	ns.check(err)
	ns.has(ns.inA(work), "spoilt 0")
}

// withFullPool runs do while the pools' disk has next to no room.
func (ns netnsTest) withFullPool(do func() error) error {
	var stat syscall.Statfs_t
	ns.check(syscall.Statfs(poolsDisk, &stat))
	resize := func(blocks uint64) {
		ns.check(syscall.Mount("", poolsDisk, "", syscall.MS_REMOUNT, fmt.Sprint("nr_blocks=", blocks)))
	}
	resize(stat.Blocks - stat.Bfree + 5000)
	defer resize(stat.Blocks)
	return do()
}

func testNeighboursInSharedDaemon(ns netnsTest) {
	up := func(name string) string {
		return ns.lab(0, "up", "--kubernetes", guestimages.Plain, "--accel", "tcg", "--name", name)
	}
	ns.has(up("a"), "Restore the saved cluster")
	domain, _ := ns.runningDomain()
	ns.has(up("b"), "Installing afresh")
	ns.lab(0, "teardown", "--name", "b")

	// Once a has died, b runs under the same name and UUID, and is not a's to end.
	ns.virsh("destroy", domain)
	ns.check(ns.guest("a").SetAttempt("so that it is not swept away"))
	ns.has(up("b"), "Restore the saved cluster")
	ns.lab(0, "teardown", "--force", "--name", "a")
	ns.has(ns.lab(0, "ssh", "--name", "b", "hostname"), "solo")

	// Someone removes all that is the guest's, and gives its names to things of their own.
	_, pool := ns.runningDomain()
	ns.virsh("destroy " + domain + strings.ReplaceAll("; pool-destroy N; pool-undefine N", "N", pool))
	ns.check(os.RemoveAll("/var/lib/libvirt/images/" + pool))
	ns.neighbour(domain)
	ns.neighbour(pool)
	theirs := ns.inventory()
	ns.has(ns.lab(0, "status"), "dead")
	ns.has(up("a"), "Installing afresh")
	ns.lab(0, "teardown", "--all")
	ns.unchanged(theirs)
	for _, name := range []string{domain, pool} {
		ns.virsh(strings.ReplaceAll("undefine N; net-undefine N; pool-undefine N", "N", name))
	}
}

// TestClusterInSystemLibvirt reaches a real cluster from the host, at its own address.
func TestClusterInSystemLibvirt(t *testing.T) {
	long(t)
	inNetns(t, "", func(ns netnsTest) {
		ns.connectToSystem()
		ns.systemLibvirt()
		ns.up("a", "--network", "bridge")
		ns.has(ns.lab(0, "reset", "--name", "a"), "Restore the saved cluster")
		ns.run("deployment-rollback", "--name", "a", "--network", "bridge")

		config := ns.lab(0, "kubeconfig", "--name", "a")
		ns.has(config, "server: https://10.10.10.180:6443")
		ns.has(ns.exits(0, ns.compiled("kubectl"), "--kubeconfig", ns.write("config", config), "--cache-dir",
			ns.TempDir(),
			"get", "nodes", "--no-headers"), "solo   Ready")
	})
}

func testBridge(ns netnsTest) {
	bridged := []string{"--kubernetes", guestimages.Plain, "--network", "bridge", "--online"}
	refused := func(want string) {
		ns.Helper()
		ns.has(ns.lab(3, append([]string{"up", "--name", "refused"}, bridged...)...), want)
	}
	ns.exits(0, "ip", "route", "add", "10.10.0.0/16", "dev", "lo", "table", "52")
	refused("a route of this host has 10.10.0.0/16")
	ns.exits(0, "ip", "route", "flush", "table", "52")
	ns.defineNetwork("theirs", "10.10.0.1")
	refused("the libvirt network theirs has 10.10.0.0/16")
	ns.virsh("net-undefine", "theirs")

	loopback := ns.serve("127.0.0.1:80", answering("inside"))
	ns.serve(secondAddress+":80", answering("outside"))
	ns.Setenv("NO_PROXY", "*")
	ns.up("a", bridged...)
	refused("the libvirt network lab-a-")
	ns.has(ns.lab(0, "reset", "--name", "a"), "Restore the saved cluster")
	config := ns.lab(0, "ssh-config", "--name", "a")
	ns.has(config, "HostName 10.10.10.180\n  Port 22\n")
	ns.has(ns.exits(0, "ssh", "-F", ns.write("config", config), "zain@10.10.10.180", "hostname"), "solo")
	ns.has(ns.inA("curl -s -m 5 http://10.10.10.1/; curl -sS -x 127.0.0.1:3128 http://outside.test/"), "outside")
	if loopback.connections.Load() != 0 {
		ns.Error("the guest reached the host's loopback")
	}
	xml := ns.virsh("net-dumpxml", ns.virsh("net-list", "--name"))
	if strings.Contains(xml, "<forward") || !strings.Contains(xml, "lab:guest") {
		ns.Errorf("the network must be isolated and marked:\n%s", xml)
	}

	ns.check(os.RemoveAll(os.Getenv("LAB_STATE_DIR")))
	ns.has(ns.lab(0, "teardown", "--all"), "Guests whose files had been deleted are torn down: 1.")
	if left := ns.processes("/run/lab-"); len(left) > 0 {
		ns.Errorf("still running after teardown: %q", left)
	}
}

func TestSessionLibvirt(t *testing.T) {
	long(t)
	inNetns(t, guestimages.Plain, func(ns netnsTest) {
		home := "/run/home"
		ns.check(os.Mkdir(home, 0o700))
		ns.Setenv("LAB_STATE_DIR", ns.TempDir())
		ns.Setenv("XDG_RUNTIME_DIR", home)
		ns.Setenv("XDG_CONFIG_HOME", home+"/config")
		ns.Setenv("LAB_POOL_DIR", home+"/pools")
		ns.Setenv("XDG_CACHE_HOME", home+"/cache")
		// Only someone who is not root has a session, and nothing has started this one.
		asUser := func(args ...string) string {
			ns.Helper()
			return ns.exits(0, "unshare", append([]string{"--map-user=1000", "--map-group=1000"}, args...)...)
		}
		lab := labBinary(ns.T)
		ns.Log(asUser(lab, "up", "--connect", "qemu:///session", "--kubernetes", guestimages.Plain, "--accel", "tcg"))
		ns.has(asUser(lab, "reset"), "Restore the saved cluster")
		ns.has(asUser(lab, "ssh", "hostname"), "solo")
		const list = "list --all --name; pool-list --all --name"
		if got := asUser("virsh", "-q", "-c", "qemu:///session", list); strings.Count(got, "lab-") != 2 {
			ns.Errorf("want a domain and a pool:\n%s", got)
		}
		asUser(lab, "teardown")
		pools, _ := filepath.Glob(home + "/pools/*")
		if got := asUser("virsh", "-q", "-c", "qemu:///session", list); got != "" || len(pools) > 0 {
			ns.Errorf("left: %s %q", got, pools)
		}
	})
}
