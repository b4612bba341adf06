//go:build linux

package provision

import (
	"errors"

	"example.com/lab/provision/internal/store"
	"example.com/lab/provision/internal/virt"
)

// What the one node of the solo topology is to itself.
const (
	Address = virt.Address
	User    = "zain"
)

// The accelerators.
const (
	KVM       = virt.KVM
	Emulation = virt.Emulation
	// Untuned is for tests on a host without KVM: a KVM guest's settings on an emulated processor.
	Untuned = virt.Untuned
)

// The networks that a guest can have.
const (
	Restricted    = "restricted"
	Online        = "online"
	Bridged       = "bridge"
	BridgedOnline = "bridge+online"
)

type (
	// Info describes a guest.
	Info = store.Info
	// A Variant is how a cluster differs from the usual one.
	Variant = store.Variant
	// State says what can be done with a guest.
	State = store.State
)

// The states of a guest.
const (
	Starting   = store.Starting
	Running    = store.Running
	Stopped    = store.Stopped
	Dead       = store.Dead
	Unreadable = store.Unreadable
)

// Errors that others wrap.
var (
	// ErrNoGuest is from Find.
	ErrNoGuest = errors.New("no guest")
	// ErrExists is from Up, when the name is taken.
	ErrExists = errors.New("already exists")
	// ErrBusy is for a guest that another command is starting, saving or running a lab in.
	ErrBusy = store.ErrBusy
	// ErrNoCheckpoint is for one that was never made, or has been dropped.
	ErrNoCheckpoint = store.ErrNoSnapshot
	// ErrUnreachable is for a node that has had its time to answer, while nothing was wrong with
	// the host. What was done in the guest is then the likely cause.
	ErrUnreachable = errors.New("the guest does not answer")
)
