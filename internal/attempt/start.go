//go:build linux

package attempt

import (
	"context"
	"errors"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/labguest"
	"example.com/lab/internal/transcript"
	"example.com/lab/internal/wait"
	"example.com/lab/provision"
)

// busyPause is the time between tries at a guest that another command is using.
const busyPause = 500 * time.Millisecond

// A Request is what a learner asks of Start.
type Request struct {
	Host *provision.Host
	// Grader is that of the lab to attempt. If it is nil, only an attempt that is under way will do,
	// and nothing of Spec counts but the name.
	Grader  *grader.Grader
	Spec    provision.Spec
	Learner string
	// Transcript is the file for a new attempt to write, or the place to which an old one's has been moved.
	Transcript string
}

// Start joins the attempt that is under way in a guest, or begins one. It leaves the guest running.
func Start(ctx context.Context, r Request, caller Caller) (*Attempt, error) {
	a, err := r.joinOrBegin(ctx, caller)
	if err != nil {
		return nil, err
	}
	if r.Transcript != "" {
		err = a.FindTranscript(ctx, caller, r.Transcript)
	}
	if err == nil {
		err = a.Revive(ctx, caller)
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// Join returns the attempt in the named guest, running or not. Without one, the error wraps ErrNone.
func Join(ctx context.Context, host *provision.Host, name string, caller Caller) (*Attempt, error) {
	var a *Attempt
	guest, err := host.Find(name)
	if errors.Is(err, provision.ErrNoGuest) || err == nil && guest.Info().Attempt == "" {
		err = ErrNone
	} else if err == nil {
		a, err = Open(ctx, hostedGuest{guest, guest.Node(), host}, host.Log, caller)
	}
	if errors.Is(err, ErrNone) {
		return nil, fault.WithHint(fault.Input(err),
			"`lab start LAB%s` begins one, and `lab list` shows the labs", labguest.NameArgument(name))
	}
	return a, err
}

func (r Request) joinOrBegin(ctx context.Context, caller Caller) (*Attempt, error) {
	if r.Grader == nil {
		return Join(ctx, r.Host, r.Spec.Name, caller)
	}
	for try := 1; ; try++ {
		a, err := Join(ctx, r.Host, r.Spec.Name, caller)
		if err == nil {
			return a, r.checkJoining(a)
		}
		if errors.Is(err, ErrNone) {
			a, err = r.begin(ctx, caller)
		}
		if !errors.Is(err, provision.ErrBusy) {
			return a, err
		}
		if try == 1 {
			r.Host.Log.Notef(sayGuestBusy, r.Spec.Name)
		}
		if err := wait.Sleep(ctx, busyPause); err != nil {
			return nil, err
		}
	}
}

// checkJoining keeps a learner out of an attempt at another lab, and out of another's transcript.
func (r Request) checkJoining(a *Attempt) error {
	lab := r.Grader.Lab()
	switch {
	case a.Lab.ID != lab.ID:
		return fault.WithHint(fault.Inputf("the guest %s holds an unfinished attempt at %s", r.Spec.Name, a.Lab.ID),
			"`lab start%s` goes on with that; another --name gives %s a guest of its own",
			labguest.NameArgument(r.Spec.Name), lab.ID)
	case r.Learner != "" && r.Learner != a.Learner:
		return fault.WithHint(fault.Inputf("the attempt that is under way was begun with --learner %q", a.Learner),
			"leave the flag out to go on with it, or pick another --name to begin your own")
	case a.Lab.Digest != lab.Digest:
		r.Host.Log.Notef(sayLabChanged)
	}
	return nil
}

func (r Request) begin(ctx context.Context, caller Caller) (*Attempt, error) {
	if err := transcript.CheckPlace(r.Transcript); err != nil { // before a guest is brought up for nothing
		return nil, err
	}
	if _, err := r.Grader.Lab().ReadFiles(); err != nil {
		return nil, err
	}
	var a *Attempt
	setUp := func(guest *provision.Guest) error {
		header := labguest.Header(r.Grader, guest.Info(), transcript.Person)
		header.Learner = r.Learner
		w, err := transcript.Create(r.Transcript, header)
		if err != nil {
			return err
		}
		return r.Host.Log.Stage(stageSetup, 0, func() (err error) {
			a, err = Begin(ctx, hostedGuest{guest, guest.Node(), r.Host}, r.Host.Log, r.Grader, w, caller)
			return err
		})
	}
	err := labguest.ForAttempt(ctx, r.Host, r.Spec,
		labguest.Attempt{Lab: r.Grader.Lab().ID, Begun: begun, Begin: setUp})
	return a, err
}

// A hostedGuest is one of a host's guests, as an attempt needs it.
type hostedGuest struct {
	*provision.Guest
	*provision.Node
	host *provision.Host
}

func (g hostedGuest) HasCheckpoint(key string) bool {
	_, found := g.host.FindCheckpoint(key)
	return found
}
