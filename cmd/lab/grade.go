package main

import (
	"github.com/spf13/cobra"

	"example.com/lab/internal/class"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/transcript"
)

func gradeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "grade LAB PATH...",
		GroupID: groupInstructor,
		Short:   "Grade a transcript or a class, with no guest or network",
		Long: `Grade transcripts against a lab, with no guest or network. The verdict is
always worked out again from what the commands printed.

One file gets its full report. Several, a folder, or the zip that Canvas or
Moodle hands out are a class, in which a bad file is a row that says why.

Exit status: 0 if every check passed; 1 if one failed or the transcript is
incomplete; 2 for a bad lab or transcript; 3 if the host failed during the run.
A class gives 0 if every learner passed, and otherwise 1.`,
		Example: `  lab grade deployment-rollback transcripts/run.jsonl
  lab grade deployment-rollback submissions.zip --format html --output class.html
  lab grade deployment-rollback submissions.zip --roster grades.csv --format canvas --output import.csv`,
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: completeLab,
	}
	output := addClassFlags(cmd)
	output.addShard(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := output.check(args...); err != nil {
			return err
		}
		_, g, err := loadLab(args[0])
		if err != nil {
			return err
		}
		if output.isClass(args[1:]) {
			return output.grade(cmd.Context(), g, args[1:], func(c *class.Class) error {
				return output.publish(cmd, c, gradeStatus(c))
			})
		}
		t, err := transcript.ReadFile(args[1])
		if err != nil {
			return err
		}
		if err := g.Accepts(t); err != nil {
			return fault.WithHint(fault.Inputf("%s: %w", args[1], err), "grade it with the lab that it was made for")
		}
		return output.results(cmd, g.Grade(t))
	}
	return output.abandonOnSignal(cmd)
}
