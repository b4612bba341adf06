// Command lab runs hands-on Kubernetes labs in a real, throwaway guest.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"example.com/lab/internal/exit"
	"example.com/lab/internal/fault"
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
		if err := cmd.ValidateRequiredFlags(); err != nil {
			return err
		}
		err := cmd.ValidateFlagGroups()
		parsed = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "lab: interrupted")
		return int(exit.Interrupted)
	case !parsed:
		err = fault.WithHint(fault.Input(err), "see `%s --help`", cmd.CommandPath())
	}
	return int(exit.Report(os.Stderr, err))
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
