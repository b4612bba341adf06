//go:build linux

package virt

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
	"example.com/lab/provision/internal/must"
)

func TestProbeGoesByProgress(t *testing.T) {
	// follow shows one of the consoles at each look, and has step of running time pass between looks.
	follow := func(step time.Duration, stopped error, consoles ...string) error {
		looks := 0
		elapsed := func() time.Duration {
			looks++
			return time.Duration(looks) * step
		}
		console := func() []byte { return []byte(strings.Join(consoles[:min(looks, len(consoles))], "")) }
		return followProbe(t.Context(), console, elapsed, func() error { return stopped }, briefSilence)
	}
	slow := briefSilence * 3 / 4
	if err := follow(slow, nil, "", "a", "", "b", "", "c", "", probeSign); err != nil {
		t.Errorf("a slow boot: %v", err)
	}
	if err := follow(slow, nil, "a", "", "", probeSign); !errors.As(err, new(silenceError)) {
		t.Errorf("a boot that hangs: %v", err)
	}
	if err := follow(time.Second, nil, "a", "---[ end Kernel panic"); !errors.As(err, new(crashError)) {
		t.Errorf("a panic: %v", err)
	}
	if err := follow(time.Second, crashError{errStopped}, ""); !errors.Is(err, errStopped) {
		t.Errorf("a QEMU that stops: %v", err)
	}
	if err := follow(bootLimit/2, nil, "a", "b", "c", probeSign); err == nil || errors.As(err, new(crashError)) {
		t.Errorf("a boot with no end: %v", err)
	}
}

func TestOnlyKVMsOwnErrorsLeadToEmulation(t *testing.T) {
	if IsKVMFault(fault.WithHint(errors.New("the disk is full"), "free some space")) {
		t.Error("an error is taken for KVM's because it has a hint")
	}
	err := bootsNoKernel(errors.New("failed to set MSR 0x48f"))
	if !IsKVMFault(err) || fault.Hint(err) == "" {
		t.Errorf("%v is not KVM's, or has no hint", err)
	}
	must.Contain(t, err.Error(), "MSR 0x48f")
}

func TestFirstReleasesVerdictOpensAndIsTriedAgain(t *testing.T) {
	qemu, err := qemuIdentity()
	must.Work(t, err)
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	must.Work(t, err)
	path, then := t.TempDir()+"/"+verdictFile, qemu+" "+strings.TrimSpace(string(boot))
	must.Work(t, jsonfile.Write(path,
		map[string]string{"for": then, "fault": "the guest did not boot: gave up after 10s"}))
	verdict, err := jsonfile.Read[kvmVerdict](path)
	must.Work(t, err)
	now, err := kvmSituation()
	must.Work(t, err)
	if verdict.For != then || verdict.For == now {
		t.Errorf("the verdict is for %q, and the situation is %q", verdict.For, now)
	}
}

func TestAdviceOnAClosedKVM(t *testing.T) {
	for want, access := range map[string]deviceAccess{
		"usermod -aG kvm ":  {group: "kvm", groupMay: true},
		"usermod -aG qemu ": {group: "qemu", groupMay: true},
		"log in again, si":  {group: "kvm", groupMay: true, member: true},
		"sandbox":           {group: "kvm", groupMay: true, member: true, memberNow: true},
		"chgrp kvm":         {group: "root", groupMay: true},
		"chmod g+rw":        {group: "kvm", member: true, memberNow: true},
	} {
		must.Contain(t, access.hint(), want)
	}
}
