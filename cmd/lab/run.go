//go:build linux

package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/lab/grader"
	"example.com/lab/internal/drift"
	"example.com/lab/internal/drift/driftreport"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/report"
	"example.com/lab/internal/scripted"
	"example.com/lab/internal/shard"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
	"example.com/lab/provision"
)

// runFlags are those that `lab run` and `lab test` share.
type runFlags struct {
	guestFlags
	all   bool
	jobs  int
	shard shard.Shard
}

func (f *runFlags) add(cmd *cobra.Command) {
	f.guestFlags.add(cmd)
	cmd.Flags().BoolVar(&f.all, "all", false, "every bundled lab")
	cmd.Flags().IntVarP(&f.jobs, "jobs", "j", 0, "guests at once (default: what free memory and cores allow)")
	cmd.ValidArgsFunction = func(cmd *cobra.Command, _ []string, word string) ([]string, cobra.ShellCompDirective) {
		return completeLab(cmd, nil, word)
	}
	cmd.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case f.jobs < 0:
			return fmt.Errorf("--jobs cannot be %d", f.jobs)
		case f.all == (len(args) > 0):
			return fmt.Errorf("name one or more labs, or give --all; the bundled ones are %s",
				strings.Join(labs.Bundled(), ", "))
		}
		return nil
	}
}

func (f *runFlags) labs(args []string) []string {
	if f.all {
		return labs.Bundled()
	}
	return args
}

// runs makes a copy of template for each lab on each Kubernetes version, and checks them all.
func (f *runFlags) runs(args []string, template scripted.Run) ([]scripted.Run, error) {
	var runs []scripted.Run
	for _, arg := range shard.Take(f.shard, f.labs(args)) {
		lab, g, err := loadLab(arg)
		if err != nil {
			return nil, err
		}
		for version := range strings.SplitSeq(f.kubernetes, ",") {
			flags := f.guestFlags
			flags.kubernetes = strings.TrimSpace(version)
			run := template
			run.Grader = g
			run.Spec, err = flags.spec(lab)
			if err != nil {
				return nil, err
			}
			if err := run.Check(); err != nil {
				return nil, err
			}
			runs = append(runs, run)
		}
	}
	return runs, nil
}

// execute carries out the runs, and reports each one's failure. The status is the worst of those.
// A run that never had a guest has a nil transcript.
func (f *runFlags) execute(cmd *cobra.Command, runs []scripted.Run) ([]*transcript.Transcript, exit.Status, error) {
	transcripts, errs := scripted.ExecuteAll(cmd.Context(), runs, f.jobs)
	if err := cmd.Context().Err(); err != nil {
		return nil, exit.OK, err
	}
	var worst exit.Status
	for _, err := range errs {
		if err != nil {
			worst = max(worst, exit.Report(cmd.ErrOrStderr(), err))
		}
	}
	return transcripts, worst, nil
}

// addStepFlags adds those that pick a part of a lab.
func addStepFlags(cmd *cobra.Command, run *scripted.Run) {
	cmd.Flags().StringVar(&run.From, "from", "", "the first `STEP` to grade, by id or number")
	cmd.Flags().StringVar(&run.To, "to", "", "the last `STEP` to run, by id or number")
	cmd.Flags().BoolVar(&run.Checkpoints, "checkpoints", false, "save the guest between steps, for a later --from")
}

func runCommand() *cobra.Command {
	var flags runFlags
	var template scripted.Run
	cmd := &cobra.Command{
		Use: "run LAB...", Short: "Walk a lab's solution in a guest, and grade it", GroupID: groupEveryone,
		Long: `Walk a lab's solution in a guest, record a transcript and grade it.

A clean guest from "lab up" is used and left up. Otherwise the run brings up a
guest of its own and tears it down. With several versions in --kubernetes, it
prints how the steps differ between them.

Exit status: 0 if every check passed; 1 if one failed, or the versions differ;
2 for a bad lab; 3 if the host or the guest failed; 130 if interrupted.`,
		Example: "  lab run deployment-rollback\n  lab run my-lab.yaml --checkpoints --from 9\n" +
			"  lab run --all --format junit --output junit.xml",
	}
	flags.add(cmd)
	output := addOutputFlags(cmd, report.Formats)
	cmd.Flags().StringVar(&template.Transcript, "transcript", "",
		"the new `FILE` to record in (default: one under ./transcripts)")
	cmd.Flags().Var(&flags.shard, "shard", "run only one share of the labs; lab merge joins the shares' JSON")
	cmd.Flags().BoolVar(&template.Keep, "keep", false, "leave the guest up afterwards")
	addStepFlags(cmd, &template)
	cmd.RunE = onHost(func(cmd *cobra.Command, host *provision.Host, args []string) error {
		template.Host = host
		versions := strings.Count(flags.kubernetes, ",") + 1
		if versions > 1 {
			output.formats = driftreport.Formats
		}
		if err := output.check(append(args, template.Transcript)...); err != nil {
			return err
		}
		runs, err := flags.runs(args, template)
		if err != nil {
			return err
		}
		if len(runs) > 1 && template.Transcript != "" {
			return fault.Inputf("--transcript names one file, and these are %d runs", len(runs))
		}
		transcripts, worst, err := flags.execute(cmd, runs)
		if err != nil {
			return err
		}
		var results []*grader.Result
		var shared []*shard.Run
		for i, t := range transcripts {
			if t == nil {
				continue
			}
			result := runs[i].Grader.Grade(t)
			results = append(results, result)
			worst = max(worst, exit.ForResult(result))
			if !flags.shard.Whole() {
				place := flags.shard.PlaceOfRun(i, len(flags.labs(args)))
				shared = append(shared, &shard.Run{Result: result, Share: place})
			}
		}
		if len(results) > 0 || len(runs) == 0 {
			err = output.write(cmd, func(w io.Writer) error {
				if versions == 1 && output.format == "json" && shared != nil {
					return report.JSONLines(w, shared...)
				}
				if versions == 1 {
					return report.Write(w, output.format, results...)
				}
				different, err := writeDrift(w, output.format, runs, transcripts, versions)
				if different {
					worst = max(worst, exit.Failed)
				}
				return err
			})
		}
		return cmp.Or(err, worst.Err())
	})
	return cmd
}

// writeDrift compares each lab's runs, which come in groups of one for each version.
func writeDrift(
	w io.Writer, format string, runs []scripted.Run, transcripts []*transcript.Transcript, versions int,
) (different bool, err error) {
	for first := 0; first < len(runs); first += versions {
		group := recorded(transcripts[first : first+versions])
		if len(group) == 0 {
			continue
		}
		r, err := drift.Compare(runs[first].Grader, group...)
		if err != nil {
			return different, err
		}
		different = different || r.Different
		if first > 0 && format != "json" {
			fmt.Fprintln(w)
		}
		if err := driftreport.Write(w, format, r); err != nil {
			return different, err
		}
	}
	return different, nil
}

// recorded leaves out the runs that never had a guest.
func recorded(transcripts []*transcript.Transcript) []*transcript.Transcript {
	return slices.DeleteFunc(slices.Clone(transcripts), func(t *transcript.Transcript) bool { return t == nil })
}
