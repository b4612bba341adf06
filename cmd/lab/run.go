//go:build linux

package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"example.com/lab/grader"
	"example.com/lab/internal/drift"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/report"
	"example.com/lab/internal/runner"
	"example.com/lab/internal/scripted"
	"example.com/lab/internal/shard"
	"example.com/lab/internal/text"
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
	cmd.ValidArgsFunction = func(cmd *cobra.Command, _ []string, toComplete string) ([]string, cobra.ShellCompDirective) {
		return completeLab(cmd, nil, toComplete)
	}
	cmd.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case f.jobs < 0:
			return fmt.Errorf("--jobs cannot be %d", f.jobs)
		case f.all == (len(args) > 0):
			return fmt.Errorf("name one or more labs, or give --all; the bundled ones are %s", strings.Join(labs.Bundled(), ", "))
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

// trials makes a copy of like for each lab on each Kubernetes version, and checks them all.
func (f *runFlags) trials(args []string, like scripted.Trial) ([]scripted.Trial, error) {
	var trials []scripted.Trial
	for _, arg := range shard.Take(f.shard, f.labs(args)) {
		lab, g, err := loadLab(arg)
		if err != nil {
			return nil, err
		}
		for version := range strings.SplitSeq(f.kubernetes, ",") {
			t, flags := like, f.guestFlags
			t.Grader, flags.kubernetes = g, strings.TrimSpace(version)
			if t.Spec, err = flags.spec(lab); err != nil {
				return nil, err
			}
			if err := t.Check(); err != nil {
				return nil, err
			}
			trials = append(trials, t)
		}
	}
	return trials, nil
}

// runTrials runs them side by side. One that fails says why and does not stop the others;
// its transcript is nil if it never had a guest. The status is the worst of such failures.
func (f *runFlags) runTrials(ctx context.Context, stderr io.Writer, trials []scripted.Trial) ([]*transcript.Transcript, exit.Status) {
	transcripts, errs := make([]*transcript.Transcript, len(trials)), make([]error, len(trials))
	var group errgroup.Group
	group.SetLimit(cmp.Or(f.jobs, provision.Capacity()))
	for i, t := range trials {
		name := strings.TrimSpace(t.Grader.Lab().ID + " " + t.Spec.Kubernetes)
		if len(trials) > 1 {
			t.Private, t.Host = true, t.Host.For(name)
		}
		group.Go(func() error {
			if ctx.Err() == nil {
				transcripts[i], errs[i] = t.Run(ctx)
			}
			if errs[i] != nil && len(trials) > 1 {
				errs[i] = fmt.Errorf("%s: %w", name, errs[i])
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs
	var worst exit.Status
	for _, err := range errs {
		if err != nil && ctx.Err() == nil {
			worst = max(worst, exit.Report(stderr, err))
		}
	}
	return transcripts, worst
}

func runCommand() *cobra.Command {
	var flags runFlags
	var like scripted.Trial
	cmd := &cobra.Command{
		Use: "run LAB...", Short: "Walk a lab's solution in a guest, and grade it", GroupID: groupEveryone,
		Long: `Walk a lab's solution in a guest, record a transcript and grade it.

A clean guest from "lab up" is used and left up. Otherwise the run brings up a
guest of its own and tears it down. With several versions in --kubernetes, it
prints how the steps differ between them.

Exit status: 0 if every check passed; 1 if one failed, or the versions differ;
2 for a bad lab; 3 if the host or the guest failed; 130 if interrupted.`,
		Example: "  lab run deployment-rollback\n  lab run my-lab.yaml --checkpoints --from 9\n  lab run --all --format junit --output junit.xml",
	}
	flags.add(cmd)
	output := addOutputFlags(cmd, report.Formats)
	cmd.Flags().StringVar(&like.Transcript, "transcript", "", "the new `FILE` to record in (default: one under ./transcripts)")
	cmd.Flags().Var(&flags.shard, "shard", "run only one share of the labs; lab merge joins the shares' JSON")
	cmd.Flags().BoolVar(&like.Keep, "keep", false, "leave the guest up afterwards")
	cmd.Flags().StringVar(&like.From, "from", "", "the first `STEP` to grade, by id or number")
	cmd.Flags().StringVar(&like.To, "to", "", "the last `STEP` to run, by id or number")
	cmd.Flags().BoolVar(&like.Checkpoints, "checkpoints", false, "save the guest between steps, for a later --from")
	cmd.RunE = onHost(func(cmd *cobra.Command, host *provision.Host, args []string) error {
		like.Host = host
		versions := strings.Count(flags.kubernetes, ",") + 1
		if versions > 1 {
			output.formats = report.DriftFormats
		}
		if err := output.check(append(args, like.Transcript)...); err != nil {
			return err
		}
		trials, err := flags.trials(args, like)
		if err != nil {
			return err
		}
		if len(trials) > 1 && like.Transcript != "" {
			return fault.Inputf("--transcript names one file, and these are %d runs", len(trials))
		}
		transcripts, worst := flags.runTrials(cmd.Context(), cmd.ErrOrStderr(), trials)
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		var results []*grader.Result
		var shared []*shard.Run
		for i, t := range transcripts {
			if t != nil {
				result := trials[i].Grader.Grade(t)
				if s := flags.shard; !s.Whole() {
					shared = append(shared, &shard.Run{Result: result, Share: s.PlaceOfRun(i, len(flags.labs(args)))})
				}
				results, worst = append(results, result), max(worst, exit.ForResult(result))
			}
		}
		if len(results) > 0 || len(trials) == 0 {
			err = output.write(cmd, func(w io.Writer) error {
				if versions == 1 && output.format == "json" && shared != nil {
					return report.JSONLines(w, shared...)
				}
				if versions == 1 {
					return report.Write(w, output.format, results...)
				}
				different, err := writeDrift(w, output.format, trials, transcripts, versions)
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
func writeDrift(w io.Writer, format string, trials []scripted.Trial, transcripts []*transcript.Transcript, versions int) (different bool, err error) {
	for first := 0; first < len(trials); first += versions {
		runs := recorded(transcripts[first : first+versions])
		if len(runs) == 0 {
			continue
		}
		r, err := drift.Compare(trials[first].Grader, runs...)
		if err != nil {
			return different, err
		}
		different = different || r.Different
		if first > 0 && format != "json" {
			fmt.Fprintln(w)
		}
		if err := report.Drift(w, format, r); err != nil {
			return different, err
		}
	}
	return different, nil
}

// recorded leaves out the runs that never had a guest.
func recorded(transcripts []*transcript.Transcript) []*transcript.Transcript {
	return slices.DeleteFunc(slices.Clone(transcripts), func(t *transcript.Transcript) bool { return t == nil })
}

func testCommand() *cobra.Command {
	var flags runFlags
	var repeat int
	cmd := &cobra.Command{
		Use: "test LAB...", Short: "Prove a lab: its solution passes, and its checks can fail", GroupID: groupAuthor,
		Long: `Prove a lab in a clean guest. Its solution must pass; each verify must fail
before its step, unless it is an invariant; each step must ask something of a
person; and no check may be one that cannot fail.

Exit status: 0 if the lab is sound; 1 if not; 2 for a bad lab file; 3 if the
host or the guest failed.`,
	}
	flags.add(cmd)
	cmd.Flags().IntVar(&repeat, "repeat", 1, "run `N` times, to find checks that pass only sometimes")
	cmd.RunE = onHost(func(cmd *cobra.Command, host *provision.Host, args []string) error {
		if repeat < 1 || repeat > 1000 {
			return fault.Inputf("--repeat is from 1 to 1000, not %d", repeat)
		}
		once, err := flags.trials(args, scripted.Trial{Host: host, Probe: true})
		if err != nil {
			return err
		}
		var trials []scripted.Trial
		for _, t := range once {
			trials = append(trials, slices.Repeat([]scripted.Trial{t}, repeat)...)
		}
		transcripts, worst := flags.runTrials(cmd.Context(), cmd.ErrOrStderr(), trials)
		if err := cmd.Context().Err(); err != nil {
			return err
		}
		for i, t := range once {
			if runs := recorded(transcripts[i*repeat : (i+1)*repeat]); len(runs) > 0 && !writeProof(cmd.OutOrStdout(), t.Grader, runs) {
				worst = max(worst, exit.Failed)
			}
		}
		return worst.Err()
	})
	return cmd
}

func writeProof(w io.Writer, g *grader.Grader, runs []*transcript.Transcript) (sound bool) {
	lab := g.Lab()
	on := fmt.Sprintf("%s on Kubernetes %s", counted(len(runs), "run"), runs[0].Header.Kubernetes)
	problems := labs.Problems(runner.Prove(lab, g, runs...))
	if len(problems) == 0 {
		fmt.Fprintf(w, "%s is sound in %s: its solution passes, and its checks can fail.\n", lab.ID, on)
		return true
	}
	fmt.Fprintf(w, "%v\n%s has %s in %s; `lab grade` shows a transcript in full.\n",
		text.Safe(problems.Error()), lab.ID, counted(len(problems), "problem"), on)
	return false
}
