//go:build linux

package main

import (
	"github.com/spf13/cobra"

	"example.com/lab/grader"
	"example.com/lab/internal/author"
	"example.com/lab/internal/scripted"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
	"example.com/lab/provision"
)

// addRehearsal gives cmd the flags of a guest, and returns what runs a draft in one.
func addRehearsal(cmd *cobra.Command) func(draft *labs.Lab) error {
	var flags guestFlags
	flags.add(cmd)
	return func(draft *labs.Lab) error {
		return onHost(func(cmd *cobra.Command, host *provision.Host, _ []string) error {
			return author.Rehearse(draft, func(g *grader.Grader) (*transcript.Transcript, error) {
				spec, err := flags.spec(g.Lab())
				if err != nil {
					return nil, err
				}
				flags.fresh = false // once is enough
				return scripted.Run{Host: host, Spec: spec, Grader: g, Probe: true}.Execute(cmd.Context())
			})
		})(cmd, nil)
	}
}
