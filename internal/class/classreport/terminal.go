// Package classreport writes a class as text, JSON or JUnit, and each learner's feedback.
package classreport

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fatih/color"

	"example.com/lab/grader"
	"example.com/lab/internal/class"
	"example.com/lab/internal/report"
	"example.com/lab/internal/text"
)

const (
	maxNameColumns = 48
	topTroubles    = 5
)

// Text writes a table of the learners, and where they struggled.
func Text(w io.Writer, c *class.Class) error {
	p, summary := report.NewPage(w), c.Summarize()
	p.Line(p.Paint(text.SafeLine(c.Lab.Title), color.Bold))
	p.Line(p.Paint(text.SafeLine(c.Lab.Lab)+", "+text.Count(len(c.Learners), "learner"), color.Faint))
	p.Line()
	writeTable(p, c)
	p.Line()
	writeTally(p, c)
	if summary.Worked > 1 {
		writeStepTable(p, c, summary)
		writeTroubles(p, summary)
	}
	if warnings := c.Warnings(); len(warnings) > 0 {
		p.Line()
		writeWarnings(p, warnings)
	}
	return p.Flush()
}

// Warnings writes what a class's list of marks leaves out, and each flag in full.
func Warnings(w io.Writer, c *class.Class) error {
	p := report.NewPage(w)
	writeWarnings(p, c.Warnings())
	for _, row := range c.Learners {
		for _, flag := range row.Flags {
			writeWarnings(p, []string{"Flag on " + row.Learner + ": " + flag})
		}
	}
	return p.Flush()
}

func writeWarnings(p *report.Page, warnings []string) {
	for _, warning := range warnings {
		p.Field("", "", p.Fold(text.SafeLine(warning), 0), color.FgYellow)
	}
}

func scoreOf(c *class.Class, row *class.Row) string {
	if row.Score == nil {
		return "-"
	}
	return report.Points(*row.Score) + "/" + report.Points(c.MaxScore)
}

func writeTable(p *report.Page, c *class.Class) {
	names, scores, steps := len("LEARNER"), len("SCORE"), max(len(c.Lab.Steps), len("STEPS"))
	for _, row := range c.Learners {
		names, scores = max(names, min(report.Columns(text.SafeLine(row.Learner)), maxNameColumns)), max(scores, len(scoreOf(c, row)))
	}
	const verdicts = len("unreadable  ")
	p.Line(p.Paint(report.Pad("LEARNER", names+2, 2)+report.Pad("VERDICT", verdicts, 2)+report.Pad("SCORE", scores+2, 2)+report.Pad("STEPS", steps+2, 2)+"TIME", color.Faint))
	for _, row := range c.Rows {
		if row.Status == class.Replaced {
			p.Prose(report.Inset, "note    ", row.Notes[0], color.Faint)
		}
		if row.Status == class.Replaced || row.Status == class.Ignored {
			continue
		}
		signs, took := "", ""
		if row.Worked() {
			for i := range row.Result.Steps {
				_, verdict := row.Step(&row.Result.Steps[i])
				sign, tint := report.Sign(verdict)
				signs += p.Paint(sign, tint)
			}
			took = text.Seconds(row.Result.Seconds)
		}
		_, tint := report.Sign(row.Verdict)
		p.Line(report.Pad(text.SafeLine(row.Learner), names+2, 2), report.Pad(p.Paint(text.SafeLine(row.Outcome()), tint), verdicts, 2),
			report.Pad(scoreOf(c, row), scores+2, 2), report.Pad(signs, steps+2, 2), p.Paint(took, color.Faint))
		writeRemarks(p, row)
	}
}

func writeRemarks(p *report.Page, row *class.Row) {
	for _, note := range row.Notes {
		p.Prose(report.Inset, "note    ", note)
	}
	var items []string
	for _, o := range row.Overrides {
		if o.Points != nil {
			items = append(items, o.Item+" "+report.Points(*o.Points))
		}
	}
	if len(items) > 0 {
		p.Prose(report.Inset, "marked  ", strings.Join(items, ", "))
	}
	for _, flag := range row.Flags {
		p.Prose(report.Inset, "flag    ", flag, color.FgYellow)
	}
	if row.Replay != nil {
		writeReplay(p, row)
	}
}

func writeReplay(p *report.Page, row *class.Row) {
	r := row.Replay
	tint := map[class.Finding]color.Attribute{class.Confirmed: color.FgGreen, class.Unverified: color.FgYellow, class.Differs: color.FgRed}
	headline := fmt.Sprintf("%s; %s of the %s points handed in were earned again", r.Finding, report.Points(r.Score), report.Points(row.Result.Score))
	p.Prose(report.Inset, "replay  ", headline, cmp.Or(tint[r.Finding], color.Faint))
	const indent = report.Inset + "        "
	if r.Reason != "" {
		p.Prose(indent, "", r.Reason)
	}
	for _, s := range r.Steps {
		if s.Finding != class.Differs && s.Finding != class.Unverified || s.Reason == r.Reason {
			continue
		}
		p.Prose(indent, "", fmt.Sprintf("step %s %s: %s", s.ID, s.Finding, s.Reason), tint[s.Finding])
		if s.Finding == class.Differs && s.Result != nil {
			p.Indented(indent, func(p *report.Page) { p.Checks(s.Result.Checks) })
		}
	}
}

func writeTally(p *report.Page, c *class.Class) {
	count := map[string]int{}
	var order, facts []string
	sum, marked := 0.0, 0
	for _, row := range c.Learners {
		if count[row.Outcome()]++; count[row.Outcome()] == 1 {
			order = append(order, row.Outcome())
		}
		if mark, ok := c.Mark(row); ok {
			sum, marked = sum+mark, marked+1
		}
	}
	slices.SortStableFunc(order, func(a, b string) int { return count[b] - count[a] })
	for _, outcome := range order {
		facts = append(facts, fmt.Sprintf("%d %s", count[outcome], outcome))
	}
	tally := strings.Join(facts, ", ")
	if marked > 0 {
		tally += fmt.Sprintf("; the mean of %s is %.1f/%s", text.Count(marked, "mark"), sum/float64(marked), report.Points(c.MaxScore))
	}
	p.Prose("", "", tally, color.Bold)
}

func writeStepTable(p *report.Page, c *class.Class, summary class.Summary) {
	width := 0
	for _, s := range c.Lab.Steps {
		width = max(width, report.Columns(text.SafeLine(s.Title))+5)
	}
	p.Line()
	p.Line(p.Paint(report.Pad("STEP", width, 2)+report.Pad("PASSED", 14, 2)+report.Pad("MEDIAN", 9, 2)+"HINTS", color.Faint))
	for i, s := range summary.Steps {
		p.Line(report.Pad(fmt.Sprintf("%-2d %s", i+1, text.SafeLine(c.Lab.Steps[i].Title)), width, 2),
			report.Pad(fmt.Sprintf("%d of %d", s.Passed, summary.Worked), 14, 2), report.Pad(text.Seconds(s.Median), 9, 2), fmt.Sprint(s.Hints))
	}
}

func writeTroubles(p *report.Page, summary class.Summary) {
	troubles := slices.DeleteFunc(slices.Clone(summary.Troubles), func(t *class.Trouble) bool { return t.Expected || t.Transient || t.Number == 0 })
	if len(troubles) == 0 {
		return
	}
	p.Line()
	p.Line(p.Paint("The commonest errors that the lab did not mean", color.Bold))
	for _, t := range troubles[:min(len(troubles), topTroubles)] {
		p.Line(fmt.Sprintf("  %d of %d hit this in step %d", len(t.Learners), summary.Worked, t.Number))
		p.Field(report.Inset, "", p.Fold(t.Text, len(report.Inset)), color.Faint)
	}
}

// JSON writes one line for each transcript, and for each learner who has none.
func JSON(w io.Writer, c *class.Class) error {
	for _, line := range c.Lines() {
		if err := report.JSONLines(w, line); err != nil {
			return err
		}
	}
	return nil
}

// JUnit writes one suite for each learner.
func JUnit(w io.Writer, c *class.Class) error {
	var results []*grader.Result
	for _, row := range c.Learners {
		r := grader.Result{Lab: c.Lab.Lab, Verdict: grader.Error, Reason: cmp.Or(strings.Join(row.Notes, "; "), "nothing was handed in")}
		if row.Worked() {
			r = *row.Result
			r.Steps = slices.Clone(r.Steps)
			for i := range r.Steps {
				s := &r.Steps[i]
				if _, verdict := row.Step(s); verdict != s.Verdict {
					s.Verdict, s.Reason = verdict, "set by an override"
				}
			}
		}
		if replay := row.Replay; replay != nil && (replay.Finding == class.Differs || replay.HostFault) {
			r.Verdict, r.Reason = grader.Error, cmp.Or(replay.Reason, "the replay differs from what was handed in")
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

// Remarks returns what a learner is told beside their score: notes on their file, and the instructor's marks and comments.
func Remarks(c *class.Class, row *class.Row) []string {
	var remarks []string
	for _, note := range row.Notes {
		remarks = append(remarks, text.SafeLine(note))
	}
	for _, o := range row.Overrides {
		remark := o.Item + ":"
		if o.Points != nil {
			remark += " " + report.Points(*o.Points)
			if worth, ok := c.Overrides.Worth[o.Item]; ok {
				remark += "/" + report.Points(worth)
			}
			remark += " points."
		}
		remarks = append(remarks, text.SafeLine(remark+" "+o.Comment))
	}
	return remarks
}

// Feedback writes what one learner is sent. It says nothing of any other.
func Feedback(w io.Writer, c *class.Class, row *class.Row) error {
	p := report.NewPage(w)
	p.Line(text.SafeLine(fmt.Sprintf("Feedback for %s on %s", cmp.Or(row.FullName(), row.Learner), c.Lab.Lab)))
	switch _, final := c.Mark(row); {
	case final:
		p.Line("Mark: ", scoreOf(c, row))
	case row.Score != nil:
		p.Line("No mark yet. The score so far is ", scoreOf(c, row), ".")
	case row.Status == class.Missing:
		p.Line("No mark: nothing was handed in.")
	default:
		p.Line("No mark.")
	}
	for _, remark := range Remarks(c, row) {
		p.Prose("", "- ", remark)
	}
	if !row.Worked() {
		return p.Flush()
	}
	p.Line()
	p.Line("What the checks found in ", text.SafeLine(row.Short), ":")
	p.Line()
	if err := p.Flush(); err != nil {
		return err
	}
	return report.Text(w, row.Result)
}
