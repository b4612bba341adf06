//go:build !linux

package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"example.com/lab/internal/fault"
	"example.com/lab/labs"
)

// guestCommands stands in for the commands that need a guest, so that each says why it cannot run.
func guestCommands() []*cobra.Command {
	var commands []*cobra.Command
	for _, name := range []string{
		"up", "run", "test", "replay", "teardown", "status", "reset", "ssh", "ssh-config", "kubeconfig",
		"doctor", "image",
		"start", "task", "check", "next", "hint", "answer", "rewind", "stop", "finish",
	} {
		commands = append(commands, &cobra.Command{
			Use: name, Hidden: true, DisableFlagParsing: true,
			RunE: func(*cobra.Command, []string) error { return noGuests() },
		})
	}
	return commands
}

func addRehearsal(*cobra.Command) func(*labs.Lab) error {
	return func(*labs.Lab) error { return noGuests() }
}

func noGuests() error {
	err := fmt.Errorf("guests need an x86-64 Linux host, and this one is %s/%s", runtime.GOOS, runtime.GOARCH)
	return fault.WithHint(err, "the commands in `lab --help` work here")
}
