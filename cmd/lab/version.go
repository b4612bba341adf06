package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"example.com/lab/guest-images/releases"
	"example.com/lab/internal/labguest"
)

// version is set by the Makefile. `go install` leaves it empty, and records the module's.
var version string

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version of lab, and the Kubernetes versions that it can install",
		GroupID: groupEveryone,
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			own := version
			if info, ok := debug.ReadBuildInfo(); ok {
				own = cmp.Or(own, info.Main.Version)
			}
			var minors []string
			known, _ := labguest.UserCache().Releases.List() // whatever asks for one of them reports the error
			for _, r := range known {
				minors = append(minors, r.Minor())
			}
			fmt.Fprintf(cmd.OutOrStdout(), "lab %s (%s, %s/%s)\n", own, runtime.Version(), runtime.GOOS, runtime.GOARCH)
			fmt.Fprintf(cmd.OutOrStdout(), "Kubernetes: %s (default %s)\n",
				strings.Join(minors, ", "), releases.Default)
		},
	}
}
