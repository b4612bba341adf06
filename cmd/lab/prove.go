//go:build linux

package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"example.com/lab/grader"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/proof"
	"example.com/lab/internal/scripted"
	"example.com/lab/internal/text"
	"example.com/lab/labs"
	"example.com/lab/provision"
)

func testCommand() *cobra.Command {
	var flags runFlags
	var template scripted.Run
	var repeat int
	var patient bool
	cmd := &cobra.Command{
		Use: "test LAB...", Short: "Prove a lab: right ways pass, and near misses fail", GroupID: groupAuthor,
		Long: `Prove a lab in a clean guest. Its solution must pass; each verify must fail
before its step, unless it is an invariant; each step must ask something of a
person; and no check may be one that cannot fail.

Each step is also tried as a person would type it, again and again from a
checkpoint. Its "do" and each "also" must pass. Doing nothing and each "wrong"
must fail. A question counts only for a way that answers it.

Exit status: 0 if the lab is sound; 1 if not; 2 for a bad lab file; 3 if the
host or the guest failed.`,
		Example: "  lab test my-lab.yaml\n  lab test my-lab.yaml --checkpoints --from scale --to scale",
	}
	flags.add(cmd)
	addStepFlags(cmd, &template)
	cmd.Flags().IntVar(&repeat, "repeat", 1, "run `N` times, to find checks that pass only sometimes")
	cmd.Flags().BoolVar(&patient, "patient", false, "give each check all its time, even with the cluster at rest")
	cmd.RunE = onHost(func(cmd *cobra.Command, host *provision.Host, args []string) error {
		if repeat < 1 || repeat > 1000 {
			return fault.Inputf("--repeat is from 1 to 1000, not %d", repeat)
		}
		template.Host = host
		once, err := flags.runs(args, template)
		if err != nil {
			return err
		}
		var runs []scripted.Run
		for _, run := range once {
			for range repeat {
				run.Test = &scripted.Test{Patient: patient}
				runs = append(runs, run)
			}
		}
		transcripts, worst, err := flags.execute(cmd, runs)
		if err != nil {
			return err
		}
		for i, run := range once {
			var group []proof.Run
			for j := i * repeat; j < (i+1)*repeat; j++ {
				if transcripts[j] != nil {
					group = append(group, proof.Run{Transcript: transcripts[j], Trials: runs[j].Test.Trials})
				}
			}
			if len(group) == 0 {
				continue
			}
			sound := writeProof(cmd.OutOrStdout(), run.Grader, group)
			if !sound {
				worst = max(worst, exit.Failed)
			}
		}
		return worst.Err()
	})
	return cmd
}

func writeProof(w io.Writer, g *grader.Grader, runs []proof.Run) (sound bool) {
	id, first := g.Lab().ID, runs[0]
	on := fmt.Sprintf("%s on Kubernetes %s", text.Count(len(runs), "run"), first.Transcript.Header.Kubernetes)
	if part := g.Grade(first.Transcript).Partial; part != nil {
		on += fmt.Sprintf(", from step %s to step %s", part.From, part.To)
	}
	problems := labs.Problems(proof.Prove(g, runs...))
	if len(problems) > 0 {
		fmt.Fprintf(w, "%v\n%s has %s in %s; `lab grade` shows a transcript in full.\n",
			text.Safe(problems.Error()), id, text.Count(len(problems), "problem"), on)
		return false
	}
	tried := map[proof.Kind]int{}
	for _, trial := range first.Trials {
		tried[trial.Kind]++
	}
	fmt.Fprintf(w, "%s is sound in %s: its solution passes, and its checks can fail.\n", id, on)
	fmt.Fprintf(w, "Typed as a person: the solution passed in %s, %d `also` passed and %d `wrong` failed.\n",
		text.Count(tried[proof.Solution], "step"), tried[proof.Also], tried[proof.Wrong])
	return true
}
