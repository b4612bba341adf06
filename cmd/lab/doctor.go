//go:build linux

package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/lab/internal/exit"
	"example.com/lab/provision"
)

func doctorCommand() *cobra.Command {
	var format, connect string
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check that this host can run guests, by booting a tiny one", GroupID: groupEveryone,
		Args: cobra.NoArgs,
		Long: "Check that this host can run guests, by booting a tiny one, and say how to fix\n" +
			"what is wrong. Exit status: 0 if it can, 3 if it cannot.",
		RunE: onHost(func(cmd *cobra.Command, host *provision.Host, _ []string) error {
			if err := (provision.Spec{Connect: connect}).CheckConnect(); err != nil {
				return err
			}
			findings := host.Examine(cmd.Context(), connect)
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			if err := printAs(cmd.OutOrStdout(), format, findings, writeHealth); err != nil {
				return err
			}
			if provision.AnyBroken(findings) {
				return exit.CannotCheck
			}
			return nil
		}),
	}
	connectFlag(cmd, &connect)
	addTextOrJSONFlag(cmd, &format)
	return cmd
}

func writeHealth(w io.Writer, findings []provision.Finding) error {
	return writeTable(w, func(w io.Writer) {
		for _, f := range findings {
			fmt.Fprintf(w, "%s\t%s\t%s\n", f.Health, f.Check, strings.ReplaceAll(f.Detail, "\n", "\n\t\t"))
			if f.Fix != "" {
				fmt.Fprintf(w, "\t\tfix: %s\n", f.Fix)
				continue
			}
			for _, family := range slices.Sorted(maps.Keys(f.Fixes)) {
				fmt.Fprintf(w, "\t\tfix on %s: %s\n", family, f.Fixes[family])
			}
		}
	})
}
