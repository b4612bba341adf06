//go:build linux

package provision

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/program"
)

// Health is how a check of the host came out.
type Health string

// The outcomes of a check.
const (
	Fine    Health = "ok"
	Warning Health = "warning" // lab works, but slower or with more privilege
	Broken  Health = "fail"
)

// A Finding is the outcome of one check of the host.
type Finding struct {
	Check  string `json:"check"`
	Health Health `json:"status"`
	Detail string `json:"detail"`
	// Fix is for this host, and Fixes for each family of distributions where they differ.
	Fix   string `json:"fix,omitempty"`
	Fixes fixes  `json:"fixes,omitempty"`
}

type fixes map[string]string

func install(debian, fedora, arch string) fixes {
	return fixes{
		"debian": "sudo apt-get install " + debian, "ubuntu": "sudo apt-get install " + debian,
		"fedora": "sudo dnf install " + fedora, "arch": "sudo pacman -S " + arch,
	}
}

// A requirement is a program that the host must have.
type requirement struct {
	program  string
	building bool // needed only to build images
	fixes    fixes
}

func requirements() []requirement {
	bootstrap := install("mmdebstrap gpg", "", "")
	bootstrap["fedora"] = "build the image on Debian or Ubuntu, and bring it here with `lab image export` and `lab image import`"
	bootstrap["arch"] = bootstrap["fedora"]
	return []requirement{
		{qemuProgram, false, install("qemu-system-x86", "qemu-system-x86-core", "qemu-system-x86")},
		{"qemu-img", false, install("qemu-utils", "qemu-img", "qemu-img")},
		{"libvirtd", false, install("libvirt-daemon libvirt-daemon-driver-qemu", "libvirt-daemon-driver-qemu", "libvirt")},
		{"go", true, install("golang-go", "golang", "go")},
		{"mmdebstrap", true, bootstrap},
		{"mke2fs", true, install("e2fsprogs", "e2fsprogs", "e2fsprogs")},
	}
}

// family returns which of the distributions that fixes name this host is, or is like.
func family(osRelease string) string {
	for _, key := range []string{"ID", "ID_LIKE"} {
		if match := regexp.MustCompile(`(?m)^` + key + `=.*?\b(ubuntu|debian|fedora|arch)\b`).FindStringSubmatch(osRelease); match != nil {
			return match[1]
		}
	}
	return ""
}

// Examine checks everything that a guest needs of this host, and then boots a tiny one: in
// the libvirt that connect names, if any.
func (h *Host) Examine(ctx context.Context, connect string) []Finding {
	osRelease, _ := os.ReadFile("/etc/os-release") // without it, every family's fix is shown
	var findings []Finding
	broken := false
	note := func(check, fine string, err error, ifNot Health, all fixes) {
		finding := Finding{Check: check, Health: Fine, Detail: fine}
		if err != nil {
			finding = Finding{Check: check, Health: ifNot, Detail: err.Error(), Fix: fault.Hint(err), Fixes: all}
			if all != nil {
				finding.Fix = all[family(string(osRelease))]
			}
			broken = broken || ifNot == Broken
		}
		findings = append(findings, finding)
	}

	image := h.Images.AnyImage()
	forBuilding := Broken
	if image != nil {
		forBuilding = Warning
	}
	for _, r := range requirements() {
		path, err := program.Find(r.program)
		if r.program == "libvirtd" {
			path, _, err = findDaemon()
		}
		if r.building && err != nil {
			note(r.program, "", fmt.Errorf("%w, and building an image needs it", err), forBuilding, r.fixes)
		} else {
			note(r.program, path, err, Broken, r.fixes)
		}
	}
	if os.Geteuid() != 0 {
		var err error
		if guestimages.NeedsSudo() {
			err = errors.New("they are restricted or have no subordinate ids, so building an image takes sudo")
		}
		ids := " && sudo usermod --add-subuids 100000-165535 --add-subgids 100000-165535 $USER"
		all := install("uidmap"+ids, "shadow-utils"+ids, "shadow"+ids)
		all["ubuntu"] += " && sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
		note("user namespaces", "images are built without root", err, Warning, all)
	}
	available, _ := availableMemory() // checkMemory reports it
	note("memory", gib(available)+" available", checkMemory(guestMemory), Broken, nil)
	err := h.makeDirs()
	if err == nil {
		err = h.checkDisk(guestDisk + saveRoom)
	}
	note("disk", h.dir, err, Broken, nil)
	note("socket paths", h.runRoot(), daemon{h.runDir(probeName)}.checkPath(), Broken, nil)
	if connect != "" {
		_, err := planTenancy(ctx, Spec{Connect: connect})
		note("libvirt", connect+" answers", err, Broken, nil)
	}
	if broken {
		note("KVM", "/dev/kvm opens", openKVM(), Warning, nil)
		return findings
	}

	if image == nil {
		if image, err = h.Images.Image(ctx, guestimages.Plain); err != nil {
			note("guest image", "", err, Broken, nil)
			return findings
		}
	}
	start := time.Now()
	boot := func(accelerator string, limit time.Duration) error {
		lock, err := h.lockProbe(ctx)
		if err != nil {
			return err
		}
		defer lock.Close()
		if start = time.Now(); connect != "" {
			return h.probeTenant(ctx, connect, accelerator, image, limit)
		}
		return h.probe(ctx, accelerator, image, limit)
	}
	onTrust := takesKVMOnTrust(connect)
	if onTrust {
		err = fault.WithHint(boot(KVM, kvmLimit), "give lab `--accel tcg`")
	} else {
		err = errors.Join(removeFile(h.path("kvm.json")), h.checkKVM(ctx, image))
	}
	if err == nil || fault.Hint(err) != "" { // otherwise it is not KVM's fault
		note("KVM", "it boots a kernel", err, Warning, nil)
	}
	switch {
	case fault.Hint(err) != "" || err != nil && connect != "":
		err = boot(Emulation, emulationLimit)
	case connect != "" && !onTrust: // only a private daemon has booted one so far
		err = boot(KVM, emulationLimit)
	}
	note("guest", fmt.Sprintf("a tiny one booted in %.1fs", time.Since(start).Seconds()), err, Broken, nil)
	return findings
}
