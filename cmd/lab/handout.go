package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/handout"
	"example.com/lab/internal/text"
)

func handoutCommand() *cobra.Command {
	output := &outputFlags{}
	cmd := &cobra.Command{
		Use: "handout LAB", Short: "Write a lab for learners, with no solutions or answers in it",
		Long: `Write a lab with no solutions, expectations, answers or explanations in it. Learners
do it with lab start, which records their work and judges nothing. Grade their
transcripts with the whole lab.

The lab's files are written beside the handout.`,
		Example: "  lab handout final.yaml --output for-learners/\n  lab grade final.yaml submissions.zip",
		GroupID: groupInstructor, Args: cobra.ExactArgs(1), ValidArgsFunction: completeLab,
	}
	cmd.Flags().StringVarP(&output.file, "output", "o", "", "write to this file or folder/ `PATH`, and not to stdout")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		lab, g, err := loadLab(args[0])
		if err != nil {
			return err
		}
		if warnings := handout.Warnings(lab); len(warnings) > 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), text.Safe(warnings.Error()))
		}
		if !output.toStdout() {
			file, err := handout.Write(g, output.file)
			if err == nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s. Grade its transcripts with %s.\n",
					text.Safe(file), text.Safe(args[0]))
			}
			return err
		}
		if len(lab.Files) > 0 {
			return fault.WithHint(fault.Inputf("%s has files, which cannot go to standard output", lab.ID),
				"name a folder, as with `--output handout/`")
		}
		data, err := handout.Text(g)
		if err != nil {
			return err
		}
		_, err = cmd.OutOrStdout().Write(data)
		return err
	}
	return cmd
}
