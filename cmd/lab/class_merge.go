package main

import (
	"slices"

	"github.com/spf13/cobra"

	"example.com/lab/internal/class"
)

func mergeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "merge FILE...", Short: "Join the JSON of shards into one report",
		GroupID: groupInstructor, Args: cobra.MinimumNArgs(1),
		Long: `Join what grade, replay or run wrote with --shard I/N --format json. The report
and the exit status are those of the same command with no --shard. If a shard is
missing, the rest are refused.`,
		Example: "  lab merge shard-*.json --roster roster.csv --format html --output class.html",
	}
	flags := addClassFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := flags.check(args...); err != nil {
			return err
		}
		merged, err := class.Merge(args...)
		if err != nil {
			return err
		}
		if len(merged.Runs) > 0 {
			return flags.results(cmd, merged.Runs...)
		}
		outlines := merged.Outlines()
		if err := class.NeedTranscript(merged.Entries); err != nil {
			return err
		}
		if err := flags.readRules(outlines); err != nil {
			return err
		}
		c, err := class.New(outlines[0], merged.Entries, flags.rules)
		if err != nil {
			return err
		}
		status := gradeStatus
		if slices.ContainsFunc(merged.Entries, func(e *class.Entry) bool { return e.Replay != nil }) {
			status = replayStatus
		}
		return flags.publish(cmd, c, status(c))
	}
	return flags.abandonOnSignal(cmd)
}
