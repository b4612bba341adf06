package main

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/lab/internal/author"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/outfile"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

func newCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "new [NAME]",
		Short: "Write a small, commented lab to start from",
		Long: `Write a small, commented lab that is ready to run: to NAME.yaml, or with no NAME to
standard output. An existing file is never replaced.`,
		Example: "  lab new my-first-lab",
		GroupID: groupAuthor,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file := ""
			if len(args) > 0 {
				file = args[0]
				if filepath.Ext(file) != ".yaml" && filepath.Ext(file) != ".yml" {
					file += ".yaml"
				}
			}
			return saveLab(cmd, file, author.Starter(author.IDOf(file)), "try it with `lab test`")
		},
	}
}

func importCommand() *cobra.Command {
	var output string
	var fromRun bool
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Draft a lab from a written exercise or from a transcript",
		Long: `Draft a lab from an exercise or a tutorial in Markdown or, with --transcript, from the
commands and output of a real run. Nothing in FILE is run.

What the draft cannot decide is marked with a todo key, and lab validate refuses
the draft until each one is settled and removed.`,
		Example: "  lab import exercise.md --output exercise.yaml\n  lab import --transcript transcripts/run.jsonl",
		GroupID: groupAuthor,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			draft := draftFromMarkdown
			if fromRun {
				draft = draftFromTranscript
			}
			lab, err := draft(args[0])
			if err != nil {
				return err
			}
			data, err := labs.Marshal(lab)
			if err != nil {
				return err
			}
			next := text.Count(len(lab.Steps), "step") + "; `lab validate` lists what is left to settle"
			return saveLab(cmd, output, data, next)
		},
	}
	cmd.Flags().BoolVar(&fromRun, "transcript", false, "FILE is a transcript, not Markdown")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write the draft to this new `file` instead of standard output")
	return cmd
}

func draftFromMarkdown(file string) (*labs.Lab, error) {
	if filepath.Ext(file) == ".jsonl" {
		return nil, fault.WithHint(fault.Inputf("%s is not Markdown", file), "add --transcript to draft from a run")
	}
	data, err := labs.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return author.FromMarkdown(file, data)
}

func draftFromTranscript(file string) (*labs.Lab, error) {
	t, err := transcript.ReadFile(file)
	if err != nil {
		return nil, fault.Input(err)
	}
	return author.FromTranscript(t)
}

// saveLab writes a lab to a new file and says what comes next, or with no file prints it.
func saveLab(cmd *cobra.Command, file string, data []byte, next string) error {
	if file == "" || file == "-" {
		_, err := cmd.OutOrStdout().Write(data)
		return err
	}
	err := outfile.Create(file, data, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return fault.WithHint(fault.Inputf("%s already exists", file), "choose another name, or remove it first")
	}
	if err != nil {
		return fault.Input(err)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s: %s\n", text.Safe(file), next)
	return nil
}

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "schema",
		Short:             "Print the JSON Schema of a lab file, for editors",
		Example:           "  lab schema > lab.schema.json",
		GroupID:           groupAuthor,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			data, err := labs.Schema()
			if err == nil {
				_, err = cmd.OutOrStdout().Write(data)
			}
			return err
		},
	}
}
