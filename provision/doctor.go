//go:build linux

package provision

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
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

// An examination collects findings.
type examination struct {
	*Host
	connect  string
	family   string
	findings []Finding
}

// Examine checks everything that a guest needs of this host, and then boots a tiny one: in
// the libvirt that connect names, if any.
func (h *Host) Examine(ctx context.Context, connect string) []Finding {
	osRelease, _ := os.ReadFile("/etc/os-release") // without it, every family's fix is shown
	e := &examination{Host: h, connect: connect, family: family(string(osRelease))}
	image := h.Images.AnyImage()
	e.programs(image != nil)
	if os.Geteuid() != 0 {
		e.add(readNamespaceSetup().finding())
	}
	e.room()
	if connect != "" {
		_, err := planTenancy(ctx, Spec{Connect: connect})
		e.note("libvirt", connect+" answers", err, Broken)
	}
	if AnyBroken(e.findings) {
		e.note("KVM", kvmDevice+" opens", openKVM(), Warning)
	} else {
		e.guest(ctx, image)
	}
	return e.findings
}

// AnyBroken reports whether the findings keep a guest from running.
func AnyBroken(findings []Finding) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Health == Broken })
}

func (e *examination) add(f Finding) {
	f.Fix = cmp.Or(f.Fix, f.Fixes[e.family])
	e.findings = append(e.findings, f)
}

// note adds a finding that is fine unless there is an error.
func (e *examination) note(check, fine string, err error, ifNot Health) {
	if err != nil {
		e.add(Finding{Check: check, Health: ifNot, Detail: err.Error(), Fix: fault.Hint(err)})
	} else {
		e.add(Finding{Check: check, Health: Fine, Detail: fine})
	}
}

func (e *examination) programs(hasImage bool) {
	for _, r := range requirements() {
		path, err := program.Find(r.program)
		if r.program == "libvirtd" {
			path, _, err = findDaemon()
		}
		if err == nil {
			e.add(Finding{Check: r.program, Health: Fine, Detail: path})
			continue
		}
		missing := Finding{Check: r.program, Health: Broken, Detail: err.Error(), Fixes: r.fixes}
		if r.building {
			missing.Detail += ", and building an image needs it"
		}
		if r.building && hasImage {
			missing.Health = Warning
		}
		e.add(missing)
	}
}

func (e *examination) room() {
	available, _ := availableMemory() // checkMemory reports it
	e.note("memory", gib(available)+" available", checkMemory(guestMemory), Broken)
	e.note("disk", e.dir, e.checkFolders(), Broken)
	e.note("socket paths", e.runRoot(), daemon{e.runDir(probeName)}.checkPath(), Broken)
}

func (e *examination) checkFolders() error {
	if e.connect == "" {
		if err := e.checkDaemonsReach(); err != nil {
			return err
		}
	}
	if err := e.makeDirs(); err != nil {
		return err
	}
	return e.checkDisk(guestDisk + saveRoom)
}

// guest tries KVM afresh, and emulation if that fails. image is nil if there is none yet.
func (e *examination) guest(ctx context.Context, image *guestimages.Image) {
	if image == nil {
		var err error
		if image, err = e.Images.Image(ctx, guestimages.Plain); err != nil {
			e.note("guest image", "", err, Broken)
			return
		}
	}
	start := time.Now()
	err := e.bootKVM(ctx, image)
	if err == nil || isKVMs(err) {
		e.note("KVM", "it boots a kernel", err, Warning)
	}
	if isKVMs(err) {
		start = time.Now()
		err = e.boot(ctx, Emulation, image)
	}
	e.note("guest", fmt.Sprintf("a tiny one booted in %.1fs", time.Since(start).Seconds()), err, Broken)
}

func (e *examination) bootKVM(ctx context.Context, image *guestimages.Image) error {
	if takesKVMOnTrust(e.connect) {
		if err := e.boot(ctx, KVM, image); err != nil {
			return blameKVM(err, "give lab `--accel tcg`")
		}
		return nil
	}
	if err := removeFile(e.path(verdictFile)); err != nil {
		return err
	}
	if err := e.checkKVM(ctx, image, true); err != nil || e.connect == "" {
		return err
	}
	return e.boot(ctx, KVM, image) // only a private daemon has booted one so far
}

func (e *examination) boot(ctx context.Context, accelerator string, image *guestimages.Image) error {
	lock, err := e.lockProbe(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	if e.connect != "" {
		return e.probeTenant(ctx, e.connect, accelerator, image)
	}
	return e.probe(ctx, accelerator, image, longSilence)
}
