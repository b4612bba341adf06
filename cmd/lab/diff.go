package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"example.com/lab/grader"
	"example.com/lab/internal/drift"
	"example.com/lab/internal/drift/driftreport"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/fault"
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
output, on last tries, with hashes, names, addresses and ages masked.
Given more than two, it compares each with the one before.

Exit status: 0 for no difference, 1 for a difference, 2 for a bad file.`,
		Example: "  lab diff on-1.35.jsonl on-1.37.jsonl --format markdown",
		Args:    cobra.MinimumNArgs(2),
	}
	cmd.Flags().StringVar(&labArg, "lab", "",
		"the `LAB` to grade with (default: the bundled lab that the transcripts name)")
	output := addOutputFlags(cmd, driftreport.Formats)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := output.check(append([]string{labArg}, args...)...); err != nil {
			return err
		}
		transcripts, err := readRunsOfOneLab(args)
		if err != nil {
			return err
		}
		g, err := graderForDiff(cmd.ErrOrStderr(), labArg, transcripts[0].Header.Lab)
		if err != nil {
			return err
		}
		r, err := drift.Compare(g, transcripts...)
		if err != nil {
			return fault.Inputf("%s: %w", args[0], err)
		}
		err = output.write(cmd, func(w io.Writer) error { return driftreport.Write(w, output.format, r) })
		if err != nil || !r.Different {
			return err
		}
		return exit.Failed
	}
	return output.abandonOnSignal(cmd)
}

func readRunsOfOneLab(paths []string) ([]*transcript.Transcript, error) {
	var transcripts []*transcript.Transcript
	for _, path := range paths {
		t, err := transcript.ReadFile(path)
		if err != nil {
			return nil, err
		}
		transcripts = append(transcripts, t)
		if first, this := transcripts[0].Header.Lab, t.Header.Lab; this != first {
			return nil, fault.Inputf("%s is a transcript of lab %.80q, and %s of lab %.80q",
				paths[0], first, path, this)
		}
	}
	return transcripts, nil
}

// graderForDiff compiles the lab of --lab, or else the bundled lab with that id. With neither it says so and gives nil.
func graderForDiff(stderr io.Writer, labArg, id string) (*grader.Grader, error) {
	// A transcript may name a bundled lab, but never a file to open.
	if labArg == "" && !slices.Contains(labs.Bundled(), id) {
		fmt.Fprintf(stderr, "lab: %.80q is not a bundled lab, so verdicts are left out; give its file with --lab\n", id)
		return nil, nil
	}
	_, g, err := loadLab(cmp.Or(labArg, id))
	return g, err
}
