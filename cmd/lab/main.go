// Command lab runs hands-on Kubernetes labs in a real, throwaway guest.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/report"
)

// An exitStatus ends the program quietly: the command has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// err is nil for status 0.
func (s exitStatus) err() error {
	if s == 0 {
		return nil
	}
	return s
}

const (
	exitFailed      exitStatus = 1
	exitBadInput    exitStatus = 2
	exitCannotCheck exitStatus = 3
	exitInterrupted exitStatus = 130
)

// The headings of lab --help.
const (
	groupEveryone   = "everyone"
	groupLearner    = "learner"
	groupInstructor = "instructor"
	groupAuthor     = "author"
)

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	root := rootCommand()
	// Cobra checks flags and arguments before this hook, so an earlier error is bad usage.
	parsed := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		parsed = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "lab: interrupted")
		return int(exitInterrupted)
	case !parsed:
		err = fault.WithHint(fault.Input(err), "see `%s --help`", cmd.CommandPath())
	}
	return int(explain(os.Stderr, err))
}

// explain prints err with its hint and returns the status that it calls for.
func explain(w io.Writer, err error) exitStatus {
	if status, ok := errors.AsType[exitStatus](err); ok {
		return status
	}
	// An error may quote a file's name or text.
	fmt.Fprintln(w, "lab:", report.Safe(err.Error()))
	if hint := fault.Hint(err); hint != "" {
		fmt.Fprintln(w, "hint:", report.Safe(hint))
	}
	if fault.IsInput(err) {
		return exitBadInput
	}
	return exitCannotCheck
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "lab",
		Short:         "Run hands-on Kubernetes labs in a real, throwaway guest",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddGroup(
		&cobra.Group{ID: groupEveryone, Title: "For everyone:"},
		&cobra.Group{ID: groupLearner, Title: "For learners:"},
		&cobra.Group{ID: groupInstructor, Title: "For instructors:"},
		&cobra.Group{ID: groupAuthor, Title: "For authors:"},
	)
	root.AddCommand(slices.Concat(guestCommands(), authorCommands(), instructorCommands())...)
	root.AddCommand(versionCommand(), manualCommand())
	return root
}
