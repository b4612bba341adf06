package main

import (
	"errors"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"example.com/lab/grader"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/report"
	"example.com/lab/labs"
)

func authorCommands() []*cobra.Command {
	return []*cobra.Command{
		listCommand(), showCommand(), validateCommand(), newCommand(), importCommand(), schemaCommand(),
	}
}

// loadLab is loadLabOrHandout for a command that needs the solutions or the checks.
func loadLab(arg string) (*labs.Lab, *grader.Grader, error) {
	lab, g, err := loadLabOrHandout(arg)
	if err == nil && lab.Handout != nil {
		return nil, nil, fault.WithHint(fault.Inputf("%s is a handout, which has no solutions or checks in it", arg),
			"`lab start` takes it; this command needs the whole lab that it was made from")
	}
	return lab, g, err
}

// loadLabOrHandout reads a bundled lab or a lab file and compiles its checks. The
// problems of both stages come as one labs.Problems, marked as bad input.
func loadLabOrHandout(arg string) (*labs.Lab, *grader.Grader, error) {
	lab, err := labs.Load(arg)
	if lab == nil {
		return nil, nil, err
	}
	g, compileErr := grader.Compile(lab)
	if err := joinProblems(err, compileErr); err != nil {
		return nil, nil, err
	}
	return lab, g, nil
}

// joinProblems merges errors that are labs.Problems. Any other error wins.
func joinProblems(errs ...error) error {
	var all labs.Problems
	for _, err := range errs {
		problems, ok := errors.AsType[labs.Problems](err)
		if err != nil && !ok {
			return err
		}
		all = append(all, problems...)
	}
	if len(all) == 0 {
		return nil
	}
	return fault.Input(all.Sorted())
}

// completeLab completes a first argument with bundled ids or, when none fits,
// with lab files. Later arguments are any file.
func completeLab(_ *cobra.Command, args []string, toComplete string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	var ids []string
	for _, id := range labs.Bundled() {
		if strings.HasPrefix(id, toComplete) {
			ids = append(ids, id)
		}
	}
	if len(ids) > 0 {
		return ids, cobra.ShellCompDirectiveNoFileComp
	}
	return []string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt
}

var textAndJSON = []string{"text", "json"}

func addTextOrJSONFlag(cmd *cobra.Command, format *string) {
	cmd.Flags().StringVar(format, "format", "text", "text or json")
	// This fails only for a flag that is not there.
	_ = cmd.RegisterFlagCompletionFunc("format",
		cobra.FixedCompletions(textAndJSON, cobra.ShellCompDirectiveNoFileComp))
}

// printAs prints value as one line of JSON, or as asText writes it.
func printAs[T any](w io.Writer, format string, value T, asText func(io.Writer, T) error) error {
	switch format {
	case "text":
		return asText(w, value)
	case "json":
		return report.JSONLines(w, value)
	}
	return report.UnknownFormat(format, textAndJSON)
}

// writeTable aligns the tab-separated columns that rows writes.
func writeTable(w io.Writer, rows func(io.Writer)) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	rows(table)
	return table.Flush()
}
