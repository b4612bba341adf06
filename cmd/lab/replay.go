//go:build linux

package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"example.com/lab/internal/class"
	"example.com/lab/internal/class/classreplay"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/replay"
	"example.com/lab/provision"
)

// replayFlags say where and within what bounds transcripts are replayed.
type replayFlags struct {
	guestFlags
	replayer replay.Replayer
	jobs     int
	diskMiB  int64
	record   string
}

func replayCommand() *cobra.Command {
	var flags replayFlags
	cmd := &cobra.Command{
		Use: "replay LAB PATH...", Short: "Run learners' commands again, and compare the grades",
		GroupID: groupInstructor,
		Long: `Type each learner's commands again in a clean guest with no network, grade that,
and report each step that passed as handed in: confirmed, differs, or unverified
where something that it may rest on cannot be replayed. Marks are not changed.

Exit status: 0 if nothing differs; 1 if something does, or a learner has no
transcript to replay; 2 for bad input; 3 if the host or a guest failed.`,
		Example: "  lab replay deployment-rollback submissions.zip --jobs 4",
		Args:    cobra.MinimumNArgs(2), ValidArgsFunction: completeLab,
	}
	// No flag or setting gives untrusted commands another network, or a libvirt that is not lab's own.
	flags.network = provision.Restricted
	output := addClassFlags(cmd)
	output.addShard(cmd)
	cmd.Flags().IntVarP(&flags.jobs, "jobs", "j", 0, "guests at once (default: what free memory and cores allow)")
	cmd.Flags().StringVar(&flags.name, "name", "replay", "how the guests' names begin")
	cmd.Flags().StringVar(&flags.accel, "accel", "auto", "auto, kvm (fail rather than emulate) or tcg (emulate)")
	cmd.Flags().DurationVar(&flags.replayer.Timeout, "timeout", replay.DefaultTimeout,
		"the longest that one replay may take")
	cmd.Flags().Int64Var(&flags.diskMiB, "disk", replay.DefaultDisk>>20, "the most `MiB` that one replay may write")
	cmd.Flags().StringVar(&flags.record, "record", "", "keep the replays' own transcripts in a new folder under `DIR`")
	cmd.RunE = onHost(func(cmd *cobra.Command, host *provision.Host, args []string) error {
		if flags.jobs < 0 || flags.replayer.Timeout <= 0 || flags.diskMiB <= 0 || flags.diskMiB > 1<<30 {
			return fault.Inputf("--jobs, --timeout or --disk is out of range")
		}
		if err := output.check(args...); err != nil {
			return err
		}
		lab, g, err := loadLab(args[0])
		if err != nil {
			return err
		}
		if _, err := lab.ReadFiles(); err != nil {
			return err
		}
		spec, err := flags.spec(lab)
		if err != nil {
			return err
		}
		flags.replayer.Grader, flags.replayer.Disk = g, flags.diskMiB<<20
		all := classreplay.Options{
			Replayer: flags.replayer, Jobs: cmp.Or(flags.jobs, provision.Capacity()), Keep: flags.record, Log: host.Log,
			Up: classreplay.GuestsOn(host, spec, flags.name),
		}
		return output.grade(cmd.Context(), g, args[1:], func(c *class.Class) error {
			rows := c.Learners
			if !output.shard.Whole() { // a shard cannot tell which of a learner's files counts
				rows = c.Rows
			}
			if err := all.Replay(cmd.Context(), rows); err != nil {
				return err
			}
			return output.publish(cmd, c, replayStatus(c))
		})
	})
	return cmd
}
