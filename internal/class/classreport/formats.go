package classreport

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"example.com/lab/grader"
	"example.com/lab/internal/class"
	"example.com/lab/internal/replay"
	"example.com/lab/internal/report"
)

// JSON writes one line for each transcript, and for each learner who has none.
func JSON(w io.Writer, c *class.Class) error {
	return report.JSONLines(w, c.JSONRows()...)
}

// JUnit writes one suite for each learner.
func JUnit(w io.Writer, c *class.Class) error {
	var results []*grader.Result
	for _, row := range c.Learners {
		reason := cmp.Or(strings.Join(row.Notes, "; "), "nothing was handed in")
		r := grader.Result{Lab: c.Lab.Lab, Verdict: grader.Error, Reason: reason}
		if row.Worked() {
			r = *row.Result
			if r.PassMark > 0 {
				r.Verdict = row.Verdict // which the overrides may have changed
			}
			r.Steps = slices.Clone(r.Steps)
			for i, s := range r.Steps {
				if _, verdict := row.Step(s); verdict != s.Verdict {
					r.Steps[i].Verdict, r.Steps[i].Reason = verdict, "set by an override"
				}
			}
		}
		if again := row.Replay; again != nil && (again.Finding == replay.Differs || again.HostFault) {
			r.Verdict, r.Reason = grader.Error, cmp.Or(again.Reason, "the replay differs from what was handed in")
		}
		if len(row.Flags) > 0 {
			r.Steps = append(r.Steps, grader.StepResult{
				Number: len(c.Lab.Steps) + 1, ID: "flags", Title: "for the instructor to look at",
				Verdict: grader.Skipped, Reason: strings.Join(row.Flags, "; "),
			})
		}
		r.Learner = row.Learner
		results = append(results, &r)
	}
	return report.JUnit(w, results...)
}
