//go:build linux

package virt

import (
	"golang.org/x/crypto/ssh"
	"libvirt.org/go/libvirtxml"
)

// This file and the install's emulation folder hold every setting that is there only for emulation's
// sake. None of them reaches a KVM guest.

// Emulated, the HPET clock that the kernel would fall back to costs an exit for each
// reading.
const emulatedClockArgs = " tsc=reliable clocksource=tsc"

// Every timer, context switch and cleared page costs many times its due.
const emulationKernelArgs = emulatedClockArgs + " highres=off preempt=none mitigations=off" +
	" init_on_alloc=0 randomize_kstack_offset=off nowatchdog no_timer_check hardened_usercopy=off " +
	"cryptomgr.notests norandmaps"

// EmulationCiphers suit a processor with no AES instructions, on which ChaCha20 is the quickest.
var EmulationCiphers = []string{ssh.CipherChaCha20Poly1305}

func emulate(domain *libvirtxml.Domain) {
	domain.Type = "qemu"
	// Vector, string and cryptographic instructions are slower to emulate than the plain
	// code that programs use without them.
	domain.CPU = &libvirtxml.DomainCPU{
		Mode: "custom", Check: "none", Model: &libvirtxml.DomainCPUModel{Value: "qemu64"},
	}
	for _, feature := range []string{"ssse3", "sse4.1", "sse4.2", "popcnt"} { // x86-64-v2, which many images need
		domain.CPU.Features = append(domain.CPU.Features, libvirtxml.DomainCPUFeature{Policy: "require", Name: feature})
	}
	// The emulator's own tables are large and read at random, so huge pages serve them better.
	domain.QEMUCommandline.Envs = []libvirtxml.DomainQEMUCommandlineEnv{
		{Name: "GLIBC_TUNABLES", Value: "glibc.malloc.hugetlb=1"},
	}
	domain.Features.TCG = &libvirtxml.DomainFeatureTCG{
		TBCache: &libvirtxml.DomainFeatureTCGTBCache{Size: 1024, Unit: "MiB"},
	}
}
