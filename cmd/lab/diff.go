package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"example.com/lab/grader"
	"example.com/lab/internal/drift"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/report"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

func diffCommand() *cobra.Command {
	var labArg string
	cmd := &cobra.Command{
		Use:     "diff A B",
		GroupID: groupInstructor,
		Short:   "Show how two transcripts of one lab differ",
		Long: `Compare two transcripts step by step: verdicts, exit codes, error strings and
output, on last attempts, with hashes, names, addresses and ages masked.
Given more than two, it compares each with the one before.

Exit status: 0 for no difference, 1 for a difference, 2 for a bad file.`,
		Example: "  lab diff on-1.35.jsonl on-1.37.jsonl --format markdown",
		Args:    cobra.MinimumNArgs(2),
	}
	cmd.Flags().StringVar(&labArg, "lab", "", "the `LAB` to grade with (default: the bundled lab that the transcripts name)")
	output := addOutputFlags(cmd, report.DriftFormats)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := output.check(append([]string{labArg}, args...)...); err != nil {
			return err
		}
		transcripts := make([]*transcript.Transcript, len(args))
		for i, path := range args {
			if transcripts[i], err = transcript.ReadFile(path); err != nil {
				return err
			}
			if first, this := transcripts[0].Header.Lab, transcripts[i].Header.Lab; this != first {
				return fault.Inputf("%s is a transcript of lab %.80q, and %s of lab %.80q", args[0], first, path, this)
			}
		}
		// A transcript may name a bundled lab, but never a file to open.
		if id := transcripts[0].Header.Lab; labArg == "" && slices.Contains(labs.Bundled(), id) {
			labArg = id
		}
		var g *grader.Grader
		if labArg == "" {
			fmt.Fprintf(cmd.ErrOrStderr(), "lab: %.80q is not a bundled lab, so verdicts are left out; give its file with --lab\n", transcripts[0].Header.Lab)
		} else if _, g, err = loadLab(labArg); err != nil {
			return err
		}
		r, err := drift.Compare(g, transcripts...)
		if err != nil {
			return fault.Inputf("%s: %w", args[0], err)
		}
		if err := output.write(cmd, func(w io.Writer) error { return report.Drift(w, output.format, r) }); err != nil || !r.Different {
			return err
		}
		return exit.Failed
	}
	return output.abandonOnSignal(cmd)
}
