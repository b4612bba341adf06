//go:build e2e && linux

package host

import (
	"os"
	"strings"
	"testing"
	"time"
)

// TestInHost has its parts share one saved node. That has no cluster: a guest inside an
// emulator is too slow to be given one.
func TestInHost(t *testing.T) {
	if os.Getenv("LAB_HOST_SSH") == "" {
		t.Skip("`make e2e-host` runs this")
	}
	root.run(t, "apt-get install -y --no-install-recommends /home/lab.deb")
	root.run(t, "aa-status --json | jq -r .profiles.libvirtd", "^enforce$")
	root.run(t, "systemctl is-enabled libvirtd")
	for _, part := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"Doctor", testDoctor},
		{"SaveAndRestore", testSaveAndRestore},
		{"Attempt", testAttempt},
		{"LeftAlone", testLeftAlone},
		{"VSCode", testVSCode},
		{"SystemLibvirt", testSystemLibvirt},
		{"KVMFaults", testKVMFaults},
		{"Access", testAccess},
		{"Ubuntu", testUbuntu},
	} {
		t.Run(part.name, func(t *testing.T) {
			t.Cleanup(func() { ada.run(t, "lab teardown --all --force") })
			part.run(t)
			assertNothingLeft(t)
		})
	}
}

const up = "lab up node.yaml --accel kvm"

func assertNothingLeft(t *testing.T) {
	t.Helper()
	ada.run(t, "lab status", "^No guest is up")
	root.exits(t, 1, `pgrep -a qemu-system || pgrep -a -u ada libvirtd || ls /tmp | grep ^lab-`)
}

func testDoctor(t *testing.T) {
	ada.run(t, "lab doctor", `^ok +KVM +it boots a kernel`, `^ok +guest`, `^ok +user namespaces +.* without root`)
}

func testSaveAndRestore(t *testing.T) {
	ada.run(t, up+" --fresh", "Boot the guest", "Save")
	ada.run(t, "lab ssh -- 'touch old; cat /sys/devices/system/clocksource/*/current_clocksource'", "^kvm-clock$")
	ada.run(t, "lab ssh -- cat /sys/kernel/security/lsm", "^(lockdown,)?capability(,ima)?(,evm)?$")
	ada.run(t, "lab teardown")
	if said := ada.run(t, up, "Restore"); strings.Contains(said, "Boot the guest") {
		t.Errorf("it was installed again:\n%s", said)
	}
	ada.run(t, "lab ssh -- test ! -e old")
	// The guest's time is between the host's before and after, to within two seconds.
	ada.run(t, `before=$(date +%s) guest=$(lab ssh -- date +%s) after=$(date +%s)
		echo $before $guest $after; ((before - 2 <= guest && guest <= after + 2))`)
	ada.run(t, "lab teardown")
}

func testAttempt(t *testing.T) { doAttempt(t, "--accel kvm") }

// doAttempt does a lab by hand, with a rewind to a checkpoint, a stop and a resume.
func doAttempt(t *testing.T, flags string) {
	w := ada.start(t, "node.yaml --learner ada "+flags)
	w.Run("touch first; kept=in-memory")
	w.Says("lab next", "second")
	w.Run("rm first; kept=lost")
	w.Run("lab rewind")
	w.Says("ls first && echo $kept", "first in-memory")
	w.Run("touch second")
	w.stop(t)
	root.exits(t, 1, "pgrep -a qemu-system")

	w = ada.start(t, "")
	w.Says("ls second && echo $kept", "second in-memory")
	w.Run("lab next")
	w.Run("touch third")
	ada.run(t, "lab finish --yes", `\b3 ?(/|of) ?3\b`)
}

// testLeftAlone has a guest outlast its user's login, and the cleaning of /tmp.
func testLeftAlone(t *testing.T) {
	ada.run(t, up)
	root.run(t, "timeout 300 sh -c 'until loginctl show-user ada | grep State=closing; do sleep 1; done'")
	cleanTmp(t)
	ada.run(t, "lab status", `\brunning\b`)
	ada.run(t, "lab ssh -- hostname", "^solo$")
	ada.run(t, "lab teardown")
}

// cleanTmp is the daily cleaning, with an age of one second in place of ten days.
func cleanTmp(t *testing.T) {
	t.Helper()
	root.run(t, `mkdir /tmp/idle && touch /tmp/idle/file && sleep 3 &&
		echo 'q /tmp 1777 root root 1s' | systemd-tmpfiles --clean - && test ! -e /tmp/idle/file`)
	root.run(t, "rm -rf /tmp/idle")
}

// testVSCode runs lab under the AppArmor profile that VS Code's terminal has.
func testVSCode(t *testing.T) {
	const vscode = "/usr/bin/aa-exec -p vscode -- "
	ada.run(t, vscode+up)
	ada.exits(t, 1, vscode+`sh -c 'kill -CONT $(cat /tmp/lab-*/*/daemon.pid)'`, "Permission denied")
	ada.run(t, vscode+"lab reset")
	ada.run(t, vscode+"lab teardown")
}

func testSystemLibvirt(t *testing.T) {
	const system = " --connect qemu:///system"
	ada.run(t, up+system)
	root.run(t, "ps -o user:20=,label= -p $(pgrep qemu-system)", `^libvirt-qemu +libvirt-\S+ \(enforce\)`)
	cleanTmp(t)
	ada.run(t, "ls /tmp/lab-*/*/tenancy.json")
	ada.run(t, "lab teardown")

	doAttempt(t, "--accel kvm"+system)
	root.exits(t, 1, "{ virsh 'list --all; pool-list --all'; ls /var/lib/libvirt/images; } | grep lab-")
}

func testKVMFaults(t *testing.T) {
	const verdict = ".local/state/lab/kvm.json"
	ada.run(t, "rm -f "+verdict)
	// Each ioctl on the device gets the answer that it does while VirtualBox runs.
	const busy = "strace -f -qq -o /dev/null -P /dev/kvm -e inject=ioctl:error=EBUSY "
	ada.exits(t, 3, busy+up, "resource busy", "VirtualBox")
	ada.run(t, "test ! -e "+verdict)

	// This QEMU asks KVM for a feature that the processor lacks.
	const qemu = "/usr/bin/qemu-system-x86_64"
	root.change(t, "mv "+qemu+" "+qemu+`.real && cat >`+qemu+` <<'END' && chmod +x `+qemu+`
#!/bin/bash
[[ $* != *'-accel kvm'* ]] || set -- "$@" -cpu host,avx512f=on,enforce=on
exec `+qemu+`.real "$@"
END`, "mv "+qemu+".real "+qemu)
	const complaint = "Host doesn't support requested features"
	ada.run(t, "lab doctor", `^warning +KVM`, complaint, `^ok +guest`)
	if said := ada.exits(t, 3, up, complaint); strings.Contains(said, "Boot a tiny") {
		t.Errorf("the failure was not remembered:\n%s", said)
	}
}

// testAccess has polkit refuse bob, and follows the advice for each way in which /dev/kvm may
// be closed to him. He has no image, so his `lab doctor` boots nothing.
func testAccess(t *testing.T) {
	bob.exits(t, 3, "lab doctor --connect qemu:///system", `^fail +libvirt .*polkit`, "usermod -aG libvirt")
	bob.exits(t, 3, "lab doctor", "you may not open /dev/kvm", `sudo usermod -aG kvm \$USER`)
	root.change(t, "usermod -aG kvm bob", "gpasswd -d bob kvm")
	bob.exits(t, 3, "lab doctor", `^ok +KVM`)
	root.change(t, "chgrp root /dev/kvm && chmod 600 /dev/kvm", "chgrp kvm /dev/kvm && chmod 660 /dev/kvm")
	bob.exits(t, 3, "lab doctor", "sudo chgrp kvm /dev/kvm && sudo chmod g\\+rw /dev/kvm")
	root.run(t, "chgrp kvm /dev/kvm && chmod g+rw /dev/kvm")
	bob.exits(t, 3, "lab doctor", `^ok +KVM`)
}

// testUbuntu has no user namespaces, a sudo that asks for a password, and a home of mode 0750.
func testUbuntu(t *testing.T) {
	const setting = "sysctl kernel.unprivileged_userns_clone"
	root.change(t, setting+"=0", setting+"=1")
	ada.exits(t, 1, "unshare --map-root-user true")
	bob.exits(t, 3, "lab doctor", `^ok +user namespaces .*takes sudo`)

	const prompt = `password for ada: $`
	w := ada.open(t, `sudo env HOME=$HOME `+up+`; echo "status $?"`)
	w.Await(prompt)
	w.Type(adasPassword + "\r")
	w.Await(`run lab without sudo[^\n]*\s+status 3`)
	root.exits(t, 1, "find /home/ada -user root | grep .")

	// Making a guest's disk takes sudo. Its prompt must stay on the screen.
	w = ada.open(t, `lab up --kubernetes none --accel kvm; echo "status $?"`)
	w.Await(prompt)
	shown := w.Raw()
	time.Sleep(5 * time.Second)
	if more := strings.TrimPrefix(w.Raw(), shown); more != "" {
		t.Errorf("%q was written over sudo's prompt", more)
	}
	w.Type(adasPassword + "\r")
	if said := w.Await(`status \d+\s`); !strings.Contains(said, "status 0") {
		t.Fatal("lab up failed")
	}
	ada.run(t, "lab ssh -- hostname", "^solo$")
	ada.run(t, "lab teardown")
}
