//go:build linux

// Package provision looks after a guest's life: bringing it up with a clean cluster, checkpoints,
// stopping and teardown. It never sees a lab. Beneath it, store keeps the records and files, virt
// runs the virtual machines, and install puts Kubernetes on them.
package provision

import (
	"errors"
	"fmt"
	"runtime"
	"time"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/progress"
	"example.com/lab/internal/userdir"
	"example.com/lab/provision/internal/store"
	"example.com/lab/provision/internal/virt"
)

// A Host is this machine, as a place for one user's guests.
type Host struct {
	Images *guestimages.Cache
	Log    *progress.Log
	store  store.Store
	virt   virt.Host
	// slept is how long the host has been suspended since Open.
	slept func() time.Duration
}

// Open finds the user's folders. It creates nothing.
func Open(log *progress.Log) (*Host, error) {
	if runtime.GOARCH != "amd64" {
		return nil, fmt.Errorf("guests need an x86-64 Linux host, and this one is %s", runtime.GOARCH)
	}
	state, err := userdir.State()
	if err != nil {
		return nil, err
	}
	cache, err := userdir.Cache()
	if err != nil {
		return nil, err
	}
	opened, s := time.Now(), store.New(state, log)
	return &Host{
		Images: guestimages.NewCache(cache, log), Log: log, store: s, virt: virt.NewHost(s, cache),
		slept: func() time.Duration { return sleptSince(opened) },
	}, nil
}

// For returns the same host with progress lines that start with name.
func (h *Host) For(name string) *Host {
	named := *h
	named.Log = h.Log.For(name)
	named.store.Log = named.Log
	named.virt.Store = named.store
	return &named
}

// Dir returns the folder in which the user's guests are kept.
func (h *Host) Dir() string { return h.store.Dir }

// DefaultName is the guest that commands mean when they name none.
const DefaultName = "default"

// CheckName refuses what cannot be a guest's name.
func CheckName(name string) error {
	if !namePattern().MatchString(name) {
		return fault.WithHint(fault.Inputf("%q cannot be a guest's name", name),
			"use up to 63 letters, digits, dots, dashes and underscores")
	}
	return nil
}

var namePattern = lazyregexp.New(`^[A-Za-z0-9][\w.-]{0,62}$`)

// Find returns the guest of that name, whatever its state, if its record can be read.
func (h *Host) Find(name string) (*Guest, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	g := h.guest(name)
	err := g.stored.Reload()
	if errors.Is(err, store.ErrTornDown) {
		return nil, fault.WithHint(fmt.Errorf("%w named %s is up", ErrNoGuest, name),
			"`lab up` starts one, and `lab status` lists them")
	}
	if err != nil {
		return nil, err
	}
	return g, nil
}

// Guests returns all the user's guests, by name, Unreadable ones included.
func (h *Host) Guests() []*Guest {
	names, _ := h.store.GuestNames() // whatever deletes anything checks for itself
	var guests []*Guest
	for _, name := range names {
		g := h.guest(name)
		if !errors.Is(g.stored.Reload(), store.ErrTornDown) {
			guests = append(guests, g)
		}
	}
	return guests
}
