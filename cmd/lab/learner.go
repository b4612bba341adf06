//go:build linux

package main

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/lab/guest-images/agent/yesno"
	"example.com/lab/internal/attempt"
	"example.com/lab/internal/console"
	"example.com/lab/internal/transcript"
	"example.com/lab/provision"
)

func learnerCommands() []*cobra.Command {
	commands := []*cobra.Command{startCommand()}
	for _, c := range attempt.Commands() {
		commands = append(commands, stepCommand(c))
	}
	return commands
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
			request, err := flags.request(host, args)
			if err != nil {
				return err
			}
			a, err := attempt.Start(cmd.Context(), request, onStderr(cmd.Context()))
			if err != nil {
				return err
			}
			defer a.Close()
			// A key and its echo pass through several goroutines, sooner if no other thread must wake.
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
			status, err := a.Shell(cmd.Context(), console.New(os.Stdin, os.Stdout))
			return cmp.Or(err, status.Err())
		}),
	}
	flags.add(cmd)
	cmd.Flags().StringVar(&flags.learner, "learner", "", "your `id`, as your instructor knows it")
	cmd.Flags().StringVar(&flags.transcript, "transcript", "",
		"write the transcript to this new `file`, and not under ./"+transcript.DefaultDir+
			"; or say where it has been moved to")
	return cmd
}

// request asks for an attempt at the lab in args, or with none for the one that is under way.
func (f *startFlags) request(host *provision.Host, args []string) (attempt.Request, error) {
	r := attempt.Request{Host: host, Spec: provision.Spec{Name: f.name}, Learner: f.learner, Transcript: f.transcript}
	if len(args) == 0 {
		return r, nil
	}
	lab, g, err := loadLabOrHandout(args[0])
	if err != nil {
		return r, err
	}
	r.Grader = g
	r.Spec, err = f.spec(lab)
	return r, err
}

// onStderr is the user, for what is said and asked beside a command's own output.
func onStderr(ctx context.Context) attempt.Caller {
	return attempt.Caller{Out: os.Stderr, Confirm: func(question string) bool { return confirm(ctx, question) }}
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
			a, err := attempt.Join(ctx, host, name, onStderr(ctx))
			if err != nil {
				return err
			}
			defer a.Close()
			if !c.Offline {
				if err := a.Revive(ctx, onStderr(ctx)); err != nil {
					return err
				}
			}
			for {
				outcome, err := a.Do(ctx, attempt.Caller{Out: os.Stdout}, args)
				if err != nil || outcome.Offer == nil || !confirm(ctx, outcome.Offer.Text) {
					return cmp.Or(err, outcome.Exit.Err())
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
