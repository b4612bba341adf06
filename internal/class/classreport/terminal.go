// Package classreport writes a class as text, JSON or JUnit, and each learner's feedback.
package classreport

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fatih/color"

	"example.com/lab/internal/class"
	"example.com/lab/internal/replay"
	"example.com/lab/internal/report"
	"example.com/lab/internal/text"
)

const (
	maxNameColumns = 48
	topErrors      = 5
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
		writeCommonErrors(p, summary)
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
		names = max(names, min(report.Columns(text.SafeLine(row.Learner)), maxNameColumns))
		scores = max(scores, len(scoreOf(c, row)))
	}
	const verdicts = len("unreadable")
	widths := []int{names, verdicts, scores, steps}
	p.Line(p.Paint(tableRow(widths, "LEARNER", "VERDICT", "SCORE", "STEPS", "TIME"), color.Faint))
	for _, row := range c.Rows {
		if row.Status == class.Replaced {
			p.Prose(report.Inset, "note    ", row.Notes[0], color.Faint)
		}
		if row.Status == class.Replaced || row.Status == class.Ignored {
			continue
		}
		signs, took := "", ""
		if row.Worked() {
			for _, s := range row.Result.Steps {
				_, verdict := row.Step(s)
				sign, tint := report.Sign(verdict)
				signs += p.Paint(sign, tint)
			}
			took = text.Seconds(row.Result.Seconds)
		}
		_, tint := report.Sign(row.Verdict)
		outcome := p.Paint(text.SafeLine(row.Outcome()), tint)
		name := text.SafeLine(row.Learner)
		p.Line(tableRow(widths, name, outcome, scoreOf(c, row), signs, p.Paint(took, color.Faint)))
		writeRemarks(p, row)
	}
}

func writeRemarks(p *report.Page, row *class.Row) {
	for _, note := range row.Notes {
		p.Prose(report.Inset, "note    ", note)
	}
	if used := helpUsed(row); used != "" {
		p.Prose(report.Inset, "used    ", used, color.Faint)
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

// helpUsed says in which steps a learner took hints, went back or had the solution.
func helpUsed(row *class.Row) string {
	if !row.Worked() {
		return ""
	}
	var steps []string
	for _, s := range row.Result.Steps {
		if used := report.Help(s); used != "" {
			steps = append(steps, fmt.Sprintf("step %d: %s", s.Number, used))
		}
	}
	return strings.Join(steps, "; ")
}

func writeReplay(p *report.Page, row *class.Row) {
	r := row.Replay
	tint := map[replay.Finding]color.Attribute{
		replay.Confirmed: color.FgGreen, replay.Unverified: color.FgYellow, replay.Differs: color.FgRed,
	}
	headline := fmt.Sprintf("%s; %s of the %s points handed in were earned again",
		r.Finding, report.Points(r.Score), report.Points(row.Result.Score))
	p.Prose(report.Inset, "replay  ", headline, cmp.Or(tint[r.Finding], color.Faint))
	const indent = report.Inset + "        "
	if r.Reason != "" {
		p.Prose(indent, "", r.Reason)
	}
	for _, s := range r.Steps {
		if s.Finding != replay.Differs && s.Finding != replay.Unverified || s.Reason == r.Reason {
			continue
		}
		p.Prose(indent, "", fmt.Sprintf("step %s %s: %s", s.ID, s.Finding, s.Reason), tint[s.Finding])
		if s.Finding == replay.Differs && s.Result != nil {
			p.Indented(indent, func(p *report.Page) { p.Checks(s.Result.Checks) })
		}
	}
}

func writeTally(p *report.Page, c *class.Class) {
	count := map[string]int{}
	var order, facts []string
	sum, marked := 0.0, 0
	for _, row := range c.Learners {
		count[row.Outcome()]++
		if count[row.Outcome()] == 1 {
			order = append(order, row.Outcome())
		}
		if mark, ok := c.Mark(row); ok {
			sum += mark
			marked++
		}
	}
	slices.SortStableFunc(order, func(a, b string) int { return count[b] - count[a] })
	for _, outcome := range order {
		facts = append(facts, fmt.Sprintf("%d %s", count[outcome], outcome))
	}
	tally := strings.Join(facts, ", ")
	if marked > 0 {
		tally += fmt.Sprintf("; the mean of %s is %.1f/%s",
			text.Count(marked, "mark"), sum/float64(marked), report.Points(c.MaxScore))
	}
	p.Prose("", "", tally, color.Bold)
}

func writeStepTable(p *report.Page, c *class.Class, summary class.Summary) {
	titles := 0
	for _, s := range c.Lab.Steps {
		titles = max(titles, report.Columns(text.SafeLine(s.Title)))
	}
	widths := []int{len("10 ") + titles, 12, 7, len("HINTS"), len("REWOUND")}
	p.Line()
	p.Line(p.Paint(tableRow(widths, "STEP", "PASSED", "MEDIAN", "HINTS", "REWOUND", "SOLUTION"), color.Faint))
	for i, s := range summary.Steps {
		title := fmt.Sprintf("%-2d %s", i+1, text.SafeLine(c.Lab.Steps[i].Title))
		passed := fmt.Sprintf("%d of %d", s.Passed, summary.Worked)
		p.Line(tableRow(widths, title, passed, text.Seconds(s.Median), fmt.Sprint(s.Hints), fmt.Sprint(s.Rewound),
			fmt.Sprint(s.CaughtUp)))
	}
}

// tableRow sets cells in columns. The last cell has no width.
func tableRow(widths []int, cells ...string) string {
	const gap = 2
	for i, width := range widths {
		cells[i] = report.Pad(cells[i], width+gap, gap)
	}
	return strings.Join(cells, "")
}

func writeCommonErrors(p *report.Page, summary class.Summary) {
	common := slices.DeleteFunc(slices.Clone(summary.Errors), func(e *class.CommonError) bool {
		return e.Expected || e.Transient || e.Number == 0
	})
	if len(common) == 0 {
		return
	}
	p.Line()
	p.Line(p.Paint("The commonest errors that the lab did not mean", color.Bold))
	for _, t := range common[:min(len(common), topErrors)] {
		met := "hit this"
		if t.Warning {
			met = "had this warning"
		}
		p.Line(fmt.Sprintf("  %d of %d %s in step %d", len(t.Learners), summary.Worked, met, t.Number))
		p.Field(report.Inset, "", p.Fold(t.Text, len(report.Inset)), color.Faint)
	}
}
