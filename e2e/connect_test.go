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
func (i island) systemLibvirt() (stop func()) {
	if _, err := exec.LookPath("virtqemud"); err != nil {
		return i.daemon("/run/libvirt/libvirt-sock", "libvirtd")
	}
	i.Log("The daemons are modular.")
	var stops []func()
	for _, program := range []string{"virtqemud", "virtstoraged", "virtnetworkd"} {
		if program == "virtstoraged" {
			i.has(i.lab(3, "up", "--name", "early"), "start virtstoraged.socket")
		}
		stops = append(stops, i.daemon("/run/libvirt/"+program+"-sock", program))
	}
	return func() {
		for _, stop := range stops {
			stop()
		}
	}
}

func (i island) virsh(args ...string) string {
	i.Helper()
	return i.exits(0, "virsh", append([]string{"--quiet", "--connect", systemURI}, args...)...)
}

// inventory lists all that the system's libvirt has.
func (i island) inventory() string {
	files, _ := filepath.Glob("/var/lib/libvirt/images/*")
	return fmt.Sprintln(i.virsh("list --all; net-list --all; pool-list --all; pool-refresh default; vol-list default"), files, i.exits(0, "ip", "-brief", "link"))
}

func (i island) unchanged(before string) {
	i.Helper()
	if after := i.inventory(); after != before {
		i.Errorf("libvirt had:\n%s\nand has:\n%s", before, after)
	}
}

// defineNetwork gives libvirt someone else's network, which is not started.
func (i island) defineNetwork(name, address string) {
	i.virsh("net-define", i.write("network.xml", fmt.Sprintf(`<network><name>%s</name><ip address="%s" netmask="255.255.0.0"/></network>`, name, address)))
}

// neighbour gives libvirt someone else's domain, network and pool of that name.
func (i island) neighbour(name string) {
	i.virsh("define", i.write("domain.xml", `<domain type="qemu"><name>`+name+`</name><memory>32768</memory><os><type arch="x86_64">hvm</type></os></domain>`))
	i.defineNetwork(name, "172.16.0.1")
	i.virsh("pool-define-as", name, "dir", "--target", "/var/lib/libvirt/"+name)
}

func (i island) guest(name string) *provision.Guest {
	host, err := provision.Open(progress.New(i.Output()))
	i.check(err)
	guest, err := host.Find(name)
	i.check(err)
	i.Cleanup(guest.Close)
	return guest
}

func (i island) connectToSystem() {
	if !i.manyUsers() {
		i.Skip("a system libvirtd sets QEMU's groups, which an ordinary user's namespace forbids")
	}
	i.Setenv("LAB_STATE_DIR", i.TempDir())
	i.Setenv("LAB_CONNECT", systemURI)
	i.check(errors.Join(os.MkdirAll(poolsDisk, 0o755), syscall.Mount("pools", poolsDisk, "tmpfs", 0, "mode=755")))
	i.daemon("/run/libvirt/virtlogd-sock", "virtlogd")
}

func TestSystemLibvirt(t *testing.T) {
	long(t)
	onIsland(t, guestimages.Plain, func(i island) {
		i.connectToSystem()
		i.has(i.lab(3, "up"), "sudo systemctl start libvirtd")
		i.has(i.lab(3, "doctor"), "sudo systemctl start libvirtd")

		stop := i.systemLibvirt()
		i.virsh("pool-create-as default dir --target /var/lib/libvirt/images --build; vol-create-as default disk.qcow2 1M")
		i.neighbour("solo")
		before := i.inventory()

		i.has(i.lab(0, "doctor"), "a tiny one booted")
		i.unchanged(before)
		i.part("Life", testTenantsLife)
		i.unchanged(before)
		i.part("Neighbours", testTenantsNeighbours)
		i.unchanged(before)
		i.part("Bridge", testBridge)
		i.unchanged(before)

		killed := exec.Command(labBinary(i.T), "up", "--kubernetes", guestimages.Plain, "--accel", "tcg")
		i.check(killed.Start())
		i.until("the copy of the disk", func() bool {
			disks, _ := filepath.Glob("/var/lib/libvirt/images/*/image-*.qcow2")
			return len(disks) > 0
		})
		i.check(killed.Process.Kill())
		_ = killed.Wait() // it was killed
		stop()
		i.has(i.lab(3, "teardown"), "if that libvirt is gone for good")
		i.systemLibvirt()
		i.has(i.lab(0, "teardown"), "default is torn down")
		i.unchanged(before)
	})
}

// tenant returns the names of the one running domain, and of its pool.
func (i island) tenant() (domain, pool string) {
	domain = i.virsh("list", "--name")
	return domain, i.virsh("desc", domain, "--title")
}

func testTenantsLife(i island) {
	i.up("a", "--kubernetes", guestimages.Plain)
	domain, pool := i.tenant()
	i.has(i.virsh("metadata", domain, "https://example.com/lab/guest/1"), pool)
	if modes := i.exits(0, "sh", "-c", "stat --format=%a /var/lib/libvirt/images/"+pool+"/* | sort -u"); modes != "600" {
		i.Errorf("the pool's files have the modes %q", modes)
	}

	i.Setenv("LAB_CONNECT", "") // the record is enough from here on
	i.has(i.lab(0, "status"), systemURI)
	i.has(i.inA("echo work >file; sleep 9999 >/dev/null 2>&1 & curl -s -m 5 http://"+secondAddress+"/; echo exit $?"), "exit 7")
	const work = "echo 3 | sudo tee /proc/sys/vm/drop_caches >/dev/null; echo $(cat file; pgrep -c sleep)"
	guest := i.guest("a")
	i.has(guest.Node().Diagnostics(i.Context()), "lab: host key")
	i.check(guest.Checkpoint(i.Context(), provision.CheckpointSpec{Key: "k"}))
	i.inA("echo spoilt >file; pkill sleep; sync")
	// A restore that finds no room leaves the guest as it was, and fit to be saved.
	i.has(fmt.Sprint(i.withFullPool(func() error { return guest.Restore(i.Context(), "k") })), "of free disk")
	i.check(guest.Checkpoint(i.Context(), provision.CheckpointSpec{Key: "later", OutlivesGuest: true}))
	i.check(guest.Restore(i.Context(), "later"))
	i.has(i.inA(work), "spoilt 0")
	i.check(guest.Restore(i.Context(), "k"))
	i.has(i.inA(work), "work 1")

	i.check(guest.Stop(i.Context()))
	i.has(i.lab(0, "status"), "stopped")
	i.virsh("pool-destroy", pool) // as after a reboot of the host
	resume := func() error { _, err := guest.Resume(i.Context()); return err }
	i.has(fmt.Sprint(i.withFullPool(resume)), "of free disk")
	i.check(resume())
	i.has(i.inA(work+"; echo since >file; sync"), "work 1")

	i.virsh("destroy", domain)
	i.check(resume())
	i.has(i.inA(work), "since 0")

	i.has(i.lab(0, "reset", "--name", "a"), "Restore the saved cluster")
	i.has(i.inA("cat file"), "No such file")
	if files, _ := filepath.Glob("/var/lib/libvirt/images/" + pool + "/*"); len(files) != 6 {
		i.Errorf("want an image's three files, two layers and a console: %q", files)
	}

	// A checkpoint outlives the pool that it was made in.
	i.lab(0, "teardown", "--name", "a")
	host, err := provision.Open(progress.New(i.Output()))
	i.check(err)
	_, err = host.Up(i.Context(), provision.Spec{Name: "a", Kubernetes: guestimages.Plain, Accelerator: provision.Emulation, Connect: systemURI, Checkpoint: "later"})
	i.check(err)
	i.has(i.inA(work), "spoilt 0")
}

// withFullPool runs do while the pools' disk has next to no room.
func (i island) withFullPool(do func() error) error {
	var stat syscall.Statfs_t
	i.check(syscall.Statfs(poolsDisk, &stat))
	resize := func(blocks uint64) {
		i.check(syscall.Mount("", poolsDisk, "", syscall.MS_REMOUNT, fmt.Sprint("nr_blocks=", blocks)))
	}
	resize(stat.Blocks - stat.Bfree + 5000)
	defer resize(stat.Blocks)
	return do()
}

func testTenantsNeighbours(i island) {
	up := func(name string) string {
		return i.lab(0, "up", "--kubernetes", guestimages.Plain, "--accel", "tcg", "--name", name)
	}
	i.has(up("a"), "Restore the saved cluster")
	domain, _ := i.tenant()
	i.has(up("b"), "Installing afresh")
	i.lab(0, "teardown", "--name", "b")

	// Once a has died, b runs under the same name and UUID, and is not a's to end.
	i.virsh("destroy", domain)
	i.check(i.guest("a").SetAttempt("so that it is not swept away"))
	i.has(up("b"), "Restore the saved cluster")
	i.lab(0, "teardown", "--force", "--name", "a")
	i.has(i.lab(0, "ssh", "--name", "b", "hostname"), "solo")

	// Someone removes all that is the guest's, and gives its names to things of their own.
	_, pool := i.tenant()
	i.virsh("destroy " + domain + strings.ReplaceAll("; pool-destroy N; pool-undefine N", "N", pool))
	i.check(os.RemoveAll("/var/lib/libvirt/images/" + pool))
	i.neighbour(domain)
	i.neighbour(pool)
	theirs := i.inventory()
	i.has(i.lab(0, "status"), "dead")
	i.has(up("a"), "Installing afresh")
	i.lab(0, "teardown", "--all")
	i.unchanged(theirs)
	for _, name := range []string{domain, pool} {
		i.virsh(strings.ReplaceAll("undefine N; net-undefine N; pool-undefine N", "N", name))
	}
}

// TestClusterInSystemLibvirt reaches a real cluster from the host, at its own address.
func TestClusterInSystemLibvirt(t *testing.T) {
	long(t)
	onIsland(t, "", func(i island) {
		i.connectToSystem()
		i.systemLibvirt()
		i.up("a", "--network", "bridge")
		i.has(i.lab(0, "reset", "--name", "a"), "Restore the saved cluster")
		i.run("deployment-rollback", "--name", "a", "--network", "bridge")

		config := i.lab(0, "kubeconfig", "--name", "a")
		i.has(config, "server: https://10.10.10.180:6443")
		i.has(i.exits(0, i.compiled("kubectl"), "--kubeconfig", i.write("config", config), "--cache-dir", i.TempDir(), "get", "nodes", "--no-headers"), "solo   Ready")
	})
}

func testBridge(i island) {
	bridged := []string{"--kubernetes", guestimages.Plain, "--network", "bridge", "--online"}
	refused := func(want string) {
		i.Helper()
		i.has(i.lab(3, append([]string{"up", "--name", "refused"}, bridged...)...), want)
	}
	i.exits(0, "ip", "route", "add", "10.10.0.0/16", "dev", "lo", "table", "52")
	refused("a route of this host has 10.10.0.0/16")
	i.exits(0, "ip", "route", "flush", "table", "52")
	i.defineNetwork("theirs", "10.10.0.1")
	refused("the libvirt network theirs has 10.10.0.0/16")
	i.virsh("net-undefine", "theirs")

	loopback := i.serve("127.0.0.1:80", answering("inside"))
	i.serve(secondAddress+":80", answering("outside"))
	i.Setenv("NO_PROXY", "*")
	i.up("a", bridged...)
	refused("the libvirt network lab-a-")
	i.has(i.lab(0, "reset", "--name", "a"), "Restore the saved cluster")
	config := i.lab(0, "ssh-config", "--name", "a")
	i.has(config, "HostName 10.10.10.180\n  Port 22\n")
	i.has(i.exits(0, "ssh", "-F", i.write("config", config), "zain@10.10.10.180", "hostname"), "solo")
	i.has(i.inA("curl -s -m 5 http://10.10.10.1/; curl -sS -x 127.0.0.1:3128 http://outside.test/"), "outside")
	if loopback.connections.Load() != 0 {
		i.Error("the guest reached the host's loopback")
	}
	if xml := i.virsh("net-dumpxml", i.virsh("net-list", "--name")); strings.Contains(xml, "<forward") || !strings.Contains(xml, "lab:guest") {
		i.Errorf("the network must be isolated and marked:\n%s", xml)
	}

	i.check(os.RemoveAll(os.Getenv("LAB_STATE_DIR")))
	i.has(i.lab(0, "teardown", "--all"), "Guests whose files had been deleted are torn down: 1.")
	if left := i.processes("/run/lab-"); len(left) > 0 {
		i.Errorf("still running after teardown: %q", left)
	}
}

func TestSessionLibvirt(t *testing.T) {
	long(t)
	onIsland(t, guestimages.Plain, func(i island) {
		home := "/run/home"
		i.check(os.Mkdir(home, 0o700))
		i.Setenv("LAB_STATE_DIR", i.TempDir())
		i.Setenv("XDG_RUNTIME_DIR", home)
		i.Setenv("XDG_CONFIG_HOME", home+"/config")
		i.Setenv("LAB_POOL_DIR", home+"/pools")
		i.Setenv("XDG_CACHE_HOME", home+"/cache")
		// Only someone who is not root has a session, and nothing has started this one.
		asUser := func(args ...string) string {
			i.Helper()
			return i.exits(0, "unshare", append([]string{"--map-user=1000", "--map-group=1000"}, args...)...)
		}
		lab := labBinary(i.T)
		i.Log(asUser(lab, "up", "--connect", "qemu:///session", "--kubernetes", guestimages.Plain, "--accel", "tcg"))
		i.has(asUser(lab, "reset"), "Restore the saved cluster")
		i.has(asUser(lab, "ssh", "hostname"), "solo")
		const list = "list --all --name; pool-list --all --name"
		if got := asUser("virsh", "-q", "-c", "qemu:///session", list); strings.Count(got, "lab-") != 2 {
			i.Errorf("want a domain and a pool:\n%s", got)
		}
		asUser(lab, "teardown")
		pools, _ := filepath.Glob(home + "/pools/*")
		if got := asUser("virsh", "-q", "-c", "qemu:///session", list); got != "" || len(pools) > 0 {
			i.Errorf("left: %s %q", got, pools)
		}
	})
}
