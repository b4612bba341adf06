//go:build linux

package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/guest-images/releases"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/program"
	"example.com/lab/internal/text"
	"example.com/lab/provision/internal/process"
	"example.com/lab/provision/internal/store"
	"example.com/lab/provision/internal/virt"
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

func installing(debian, fedora, arch string) fixes {
	return fixes{
		"debian": "sudo apt-get install " + debian, "ubuntu": "sudo apt-get install " + debian,
		"fedora": "sudo dnf install " + fedora, "arch": "sudo pacman -S " + arch,
	}
}

// A neededProgram is a program that the host must have.
type neededProgram struct {
	program  string
	building bool // needed only to build images
	fixes    fixes
}

func neededPrograms() []neededProgram {
	bootstrap := installing("mmdebstrap gpg", "", "")
	bootstrap["fedora"] = "build the image on Debian or Ubuntu, " +
		"and bring it here with `lab image export` and `lab image import`"
	bootstrap["arch"] = bootstrap["fedora"]
	return []neededProgram{
		{virt.QEMUProgram, false, installing("qemu-system-x86", "qemu-system-x86-core", "qemu-system-x86")},
		{"qemu-img", false, installing("qemu-utils", "qemu-img", "qemu-img")},
		{
			"libvirtd", false,
			installing("libvirt-daemon libvirt-daemon-driver-qemu", "libvirt-daemon-driver-qemu", "libvirt"),
		},
		{"go", true, installing("golang-go", "golang", "go")},
		{"mmdebstrap", true, bootstrap},
		{"mke2fs", true, installing("e2fsprogs", "e2fsprogs", "e2fsprogs")},
	}
}

// familyLine matches a line of os-release that names one of the distributions that fixes name.
var familyLine = lazyregexp.New(`(?m)^(ID|ID_LIKE)=.*?\b(ubuntu|debian|fedora|arch)\b`)

// family returns which of those distributions this host is, or else is like.
func family(osRelease string) (like string) {
	for _, match := range familyLine().FindAllStringSubmatch(osRelease, -1) {
		if match[1] == "ID" {
			return match[2]
		}
		like = match[2]
	}
	return like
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
		_, err := virt.PlanShared(ctx, "", connect, false)
		e.note("libvirt", connect+" answers", err, Broken)
	}
	if AnyBroken(e.findings) {
		e.note("KVM", virt.KVMDevice+" opens", virt.OpenKVM(), Warning)
	} else {
		e.tryGuest(ctx, image)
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
	for _, r := range neededPrograms() {
		path, err := program.Find(r.program)
		if r.program == "libvirtd" {
			path, _, err = virt.FindDaemon()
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
	available, _ := process.AvailableMemory() // checkMemory reports it
	e.note("memory", text.Size(available)+" available", checkMemory(releases.Default), Broken)
	e.note("disk", e.Dir(), e.checkFolders(), Broken)
	e.note("socket paths", e.virt.RunRoot(), e.virt.CheckSocketPaths(), Broken)
}

func (e *examination) checkFolders() error {
	if e.connect == "" {
		if err := e.virt.CheckDaemonsReach(); err != nil {
			return err
		}
	}
	if err := e.store.MakeDirs(); err != nil {
		return err
	}
	return e.store.CheckDisk(store.GuestRoom + store.SaveRoom)
}

// tryGuest tries KVM afresh, and emulation if that fails. image is nil if there is none yet.
func (e *examination) tryGuest(ctx context.Context, image *guestimages.Image) {
	if image == nil {
		var err error
		image, err = e.Images.Image(ctx, guestimages.Plain)
		if err != nil {
			e.note("guest image", "", err, Broken)
			return
		}
	}
	start := time.Now()
	err := e.virt.TryKVM(ctx, e.connect, image)
	if err == nil || virt.IsKVMFault(err) {
		e.note("KVM", "it boots a kernel", err, Warning)
	}
	if errors.Is(err, virt.ErrBootsNoKernel) && e.connect == "" {
		e.note("guest", "a tiny one booted under emulation", nil, Broken)
		return
	}
	if virt.IsKVMFault(err) {
		start = time.Now()
		err = e.virt.TryBoot(ctx, Emulation, e.connect, image)
	}
	e.note("guest", fmt.Sprintf("a tiny one booted in %.1fs", time.Since(start).Seconds()), err, Broken)
}
