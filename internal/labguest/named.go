//go:build linux

package labguest

import (
	"context"
	"errors"
	"slices"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/fault"
	"example.com/lab/provision"
)

// upOrFind brings up the guest that spec names, or finds it if the name is taken.
func upOrFind(
	ctx context.Context, host *provision.Host, spec provision.Spec,
) (_ *provision.Guest, isNew bool, _ error) {
	guest, err := host.Up(ctx, spec)
	if !errors.Is(err, provision.ErrExists) {
		return guest, true, err
	}
	guest, err = host.Find(spec.Name)
	return guest, false, err
}

// canReuse reports whether a guest that is up already can stand for the one that spec asks for.
func canReuse(guest *provision.Guest, spec provision.Spec) bool {
	return !spec.Fresh && guest.Matches(spec)
}

// nameTaken is the error for a guest that cannot be reused. The format is given its name.
func nameTaken(format, name string) error {
	return fault.WithHint(fault.Inputf(format, name),
		"run `lab teardown%s` first, or pick another --name", NameArgument(name))
}

// Up returns the guest that spec names, to be left up. One that is up already will do if it is of the right
// kind, even if it has been worked in. Its mirror then gets the images that spec names: with forLab,
// in place of those that it had, and otherwise beside them.
func Up(ctx context.Context, host *provision.Host, spec provision.Spec, forLab bool) (*provision.Guest, error) {
	guest, isNew, err := upOrFind(ctx, host, spec)
	if err != nil || isNew {
		return guest, err
	}
	info, name := guest.Info(), NameArgument(spec.Name)
	switch {
	case info.State != provision.Running:
		err := fault.Inputf("the guest %s is %s, and holds an unfinished attempt", spec.Name, info.State)
		return nil, fault.WithHint(err, "`lab start%s` goes on with it; `lab teardown --force%[1]s` gives it up", name)
	case !canReuse(guest, spec):
		return nil, nameTaken("the guest %s is already up, and is not what this command asks for", spec.Name)
	case info.Used:
		host.Log.Notef("The guest %s was already up and has been worked in; `lab reset%s` makes it clean.",
			spec.Name, name)
	}
	asksForImages := slices.ContainsFunc(spec.Images, func(n guestimages.Name) bool { return n != guestimages.AnyTag })
	switch {
	case info.Attempt == "" && forLab:
		return guest, guest.Node().SetMirrorImages(ctx, spec.Images)
	case info.Attempt == "" && asksForImages:
		return guest, guest.Node().AddMirrorImages(ctx, spec.Images)
	case asksForImages && !forLab:
		return nil, nameTaken("the guest %s holds an unfinished attempt, whose lab decides its images", spec.Name)
	}
	_, err = guest.Node().SSH(ctx)
	return guest, err
}

// An Attempt is a learner's attempt that is yet to begin.
type Attempt struct {
	Lab string // its id
	// Begun reports whether the guest with that folder holds an attempt that got past its setup.
	Begun func(guestDir string) bool
	// Begin sets the lab up in a clean guest, which is locked meanwhile.
	Begin func(*provision.Guest) error
}

// ForAttempt gives a clean guest, the one that spec names, to an attempt. If that fails to begin, a guest that
// was brought up for it is torn down. The error wraps provision.ErrBusy if another command has got there first.
func ForAttempt(ctx context.Context, host *provision.Host, spec provision.Spec, a Attempt) error {
	guest, isNew, err := upOrFind(ctx, host, spec)
	if err != nil {
		return err
	}
	unlock, err := guest.Lock()
	if err != nil {
		return err
	}
	defer unlock()
	if !isNew {
		if err := takeOver(ctx, guest, spec, a); err != nil {
			return err
		}
	}
	err = guest.SetAttempt(a.Lab)
	if err == nil {
		err = a.Begin(guest)
	}
	switch {
	case err == nil:
		return nil
	case isNew:
		return errors.Join(err, guest.Teardown())
	}
	return errors.Join(err, guest.SetAttempt(""))
}

// takeOver readies a guest that was up already, unless someone has worked in it.
func takeOver(ctx context.Context, guest *provision.Guest, spec provision.Spec, a Attempt) error {
	info := guest.Info()
	switch {
	case !canReuse(guest, spec) || info.Attempt == "" && !info.Clean():
		return nameTaken("the guest %s is up already, and is not the clean one that this lab needs", spec.Name)
	case info.Attempt != "" && a.Begun(guest.Dir()):
		return provision.ErrBusy // by another terminal, just now
	case info.Attempt != "": // a `lab start` was killed during the lab's setup
		if err := guest.Reset(ctx); err != nil {
			return err
		}
	}
	return guest.Node().SetMirrorImages(ctx, spec.Images)
}
