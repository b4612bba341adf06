//go:build linux

package main

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/lab/grader"
	"example.com/lab/guest-images/agent/yesno"
	"example.com/lab/internal/attempt"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/labguest"
	"example.com/lab/internal/transcript"
	"example.com/lab/internal/wait"
	"example.com/lab/provision"
)

func learnerCommands() []*cobra.Command {
	commands := []*cobra.Command{startCommand()}
	for _, c := range attempt.Commands() {
		commands = append(commands, stepCommand(c))
	}
	return commands
}

// A learnerGuest is a guest as an attempt needs it.
type learnerGuest struct {
	*provision.Guest
	*provision.Node
	host *provision.Host
}

func (g learnerGuest) HasCheckpoint(key string) bool {
	_, ok := g.host.FindCheckpoint(key)
	return ok
}

// openAttempt returns the attempt in the named guest. Without one, the error wraps attempt.ErrNone.
func openAttempt(ctx context.Context, host *provision.Host, name string) (*attempt.Attempt, error) {
	guest, err := host.Find(name)
	var a *attempt.Attempt
	if errors.Is(err, provision.ErrNoGuest) || err == nil && guest.Info().Attempt == "" {
		err = attempt.ErrNone
	} else if err == nil {
		a, err = attempt.Open(ctx, learnerGuest{guest, guest.Node(), host}, host.Log, attempt.Voice{Out: os.Stderr})
	}
	if errors.Is(err, attempt.ErrNone) {
		err = fault.WithHint(fault.Input(err), "`lab start LAB%s` begins one, and `lab list` shows the labs", labguest.NameArgument(name))
	}
	return a, err
}

type startFlags struct {
	guestFlags
	learner, transcript string
}

func startCommand() *cobra.Command {
	var flags startFlags
	cmd := &cobra.Command{
		Use: "start [LAB]", Short: "Do a lab by hand at a recorded shell, or go on with one", GroupID: groupLearner,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeLab,
		RunE: onHost(func(cmd *cobra.Command, host *provision.Host, args []string) error {
			a, err := flags.attempt(cmd.Context(), host, args)
			if err != nil {
				return err
			}
			defer a.Close()
			if flags.transcript != "" {
				if err := a.FindTranscript(cmd.Context(), attempt.Voice{Out: os.Stderr}, flags.transcript); err != nil {
					return err
				}
			}
			if err := revive(cmd.Context(), a); err != nil {
				return err
			}
			status, err := a.Shell(cmd.Context(), os.Stdin, os.Stdout)
			return withStatus(status, err)
		}),
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&flags.learner, "learner", "", "your `id`, as your instructor knows it")
	cmd.Flags().StringVar(&flags.transcript, "transcript", "",
		"write the transcript to this new `file`, and not under ./"+transcript.DefaultDir+
			"; or say where it has been moved to")
	return cmd
}

func withStatus(status int, err error) error {
	if err == nil && status != 0 {
		return exit.Status(status)
	}
	return err
}

func revive(ctx context.Context, a *attempt.Attempt) error {
	return a.Revive(ctx, attempt.Voice{Out: os.Stderr}, func(question string) bool { return confirm(ctx, question) })
}

// confirm asks at the terminal. With none, or after Ctrl-C, the answer is no.
func confirm(ctx context.Context, question string) bool {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return false
	}
	answer := make(chan bool, 1)
	go func() { answer <- yesno.Ask(os.Stdin, os.Stderr, question) }()
	select {
	case yes := <-answer:
		return yes
	case <-ctx.Done():
		return false
	}
}

// attempt joins the attempt that is under way, or begins one at the lab in args.
func (f *startFlags) attempt(ctx context.Context, host *provision.Host, args []string) (*attempt.Attempt, error) {
	if len(args) == 0 {
		return openAttempt(ctx, host, f.name)
	}
	lab, g, err := loadLab(args[0])
	if err != nil {
		return nil, err
	}
	spec, err := f.spec(lab)
	if err != nil {
		return nil, err
	}
	for waited := false; ; waited = true {
		a, err := openAttempt(ctx, host, f.name)
		switch {
		case errors.Is(err, attempt.ErrNone):
			a, err = f.begin(ctx, host, spec, g)
		case err != nil:
		case a.Lab.ID != lab.ID:
			return nil, fault.WithHint(fault.Inputf("the guest %s holds an unfinished attempt at %s", f.name, a.Lab.ID),
				"`lab start%s` goes on with that; another --name gives %s a guest of its own", labguest.NameArgument(f.name), lab.ID)
		default:
			return a, f.checkJoining(host, a, lab.Digest)
		}
		if !errors.Is(err, provision.ErrBusy) {
			return a, err
		}
		if !waited {
			host.Log.Notef("Waiting for another lab command that is using the guest %s.", f.name)
		}
		if err := wait.Sleep(ctx, 500*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// checkJoining keeps one learner from working in another's transcript.
func (f *startFlags) checkJoining(host *provision.Host, a *attempt.Attempt, digest string) error {
	if f.learner != "" && f.learner != a.Learner {
		return fault.WithHint(fault.Inputf("the attempt that is under way was begun with --learner %q", a.Learner),
			"leave the flag out to go on with it, or pick another --name to begin your own")
	}
	if digest != a.Lab.Digest {
		host.Log.Notef("The lab has changed. This attempt goes on with the lab as it was when it began.")
	}
	return nil
}

func (f *startFlags) begin(
	ctx context.Context, host *provision.Host, spec provision.Spec, g *grader.Grader,
) (_ *attempt.Attempt, err error) {
	if err := transcript.CheckPlace(f.transcript); err != nil { // before a guest is brought up for nothing
		return nil, err
	}
	guest, err := host.Up(ctx, spec)
	made := err == nil
	if errors.Is(err, provision.ErrExists) {
		guest, err = host.Find(spec.Name)
	}
	if err != nil {
		return nil, err
	}
	release, err := guest.Lock()
	if err != nil {
		return nil, err
	}
	defer release()
	if !made {
		if err := takeOver(ctx, guest, spec); err != nil {
			return nil, err
		}
	}
	defer func() {
		if err != nil && made {
			err = errors.Join(err, guest.Teardown())
		} else if err != nil {
			err = errors.Join(err, guest.SetAttempt(""))
		}
	}()
	lab := g.Lab()
	if err := guest.SetAttempt(lab.ID); err != nil {
		return nil, err
	}
	header := labguest.Header(g, guest.Info(), transcript.Person)
	header.Learner = f.learner
	w, err := transcript.Create(f.transcript, header)
	if err != nil {
		return nil, err
	}
	var a *attempt.Attempt
	err = host.Log.Stage("Set the lab up", 0, func() (err error) {
		a, err = attempt.Begin(ctx, learnerGuest{guest, guest.Node(), host}, host.Log, g, w, attempt.Voice{Out: os.Stderr})
		return err
	})
	return a, err
}

// takeOver readies a guest that was up already, unless someone has worked in it.
func takeOver(ctx context.Context, guest *provision.Guest, spec provision.Spec) error {
	info, name := guest.Info(), labguest.NameArgument(spec.Name)
	switch {
	case spec.Fresh || !guest.Matches(spec) || info.Attempt == "" && !info.Clean():
		return fault.WithHint(fault.Inputf("the guest %s is up already, and is not the clean one that this lab needs", spec.Name),
			"run `lab teardown%s` first, or pick another --name", name)
	case info.Attempt != "":
		if attempt.Begun(guest.Dir()) {
			return provision.ErrBusy // by another terminal, just now
		}
		// A `lab start` was killed during the lab's setup.
		if err := guest.Reset(ctx); err != nil {
			return err
		}
	}
	return guest.Node().SetMirrorImages(ctx, spec.Images)
}

// stepCommand is the host's form of a command of the recorded shell.
func stepCommand(c attempt.Command) *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use: strings.TrimSpace(c.Name + " " + c.Operands), Short: c.Summary, GroupID: groupLearner,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: onHost(func(cmd *cobra.Command, host *provision.Host, operands []string) error {
			args := append([]string{c.Name}, operands...)
			for _, flag := range c.Flags {
				if set, _ := cmd.Flags().GetBool(flag.Name); set { // the flag exists
					args = append(args, "--"+flag.Name)
				}
			}
			if _, err := attempt.Find(args); err != nil {
				return err
			}
			ctx := cmd.Context()
			a, err := openAttempt(ctx, host, name)
			if err != nil {
				return err
			}
			defer a.Close()
			if !c.Offline {
				if err := revive(ctx, a); err != nil {
					return err
				}
			}
			for {
				outcome, err := a.Do(ctx, attempt.Voice{Out: os.Stdout}, args)
				if err != nil || outcome.Offer == nil || !confirm(ctx, outcome.Offer.Text) {
					return withStatus(outcome.Exit, err)
				}
				args = outcome.Offer.Args
			}
		}),
	}
	nameFlag(cmd, &name)
	for _, flag := range c.Flags {
		cmd.Flags().Bool(flag.Name, false, flag.Summary)
	}
	return cmd
}
