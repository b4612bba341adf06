package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fatih/color"

	"example.com/lab/grader"
	"example.com/lab/internal/class"
)

const (
	maxNameColumns = 48
	topTroubles    = 5
)

// Class writes a table of the learners, and where they struggled.
func Class(w io.Writer, c *class.Class) error {
	p, summary := newPage(w), c.Summarize()
	p.line(p.paint(safeLine(c.Lab.Title), color.Bold))
	p.line(p.paint(safeLine(c.Lab.Lab)+", "+plural(len(c.Learners), "learner", "learners"), color.Faint))
	p.line()
	p.classTable(c)
	p.line()
	p.classTally(c)
	if summary.Worked > 1 {
		p.stepTable(c, summary)
		p.troubles(summary)
	}
	if warnings := c.Warnings(); len(warnings) > 0 {
		p.line()
		p.warnings(warnings)
	}
	return p.flush()
}

// Warnings writes what a class's list of marks leaves out, and each flag in full.
func Warnings(w io.Writer, c *class.Class) error {
	p := newPage(w)
	p.warnings(c.Warnings())
	for _, row := range c.Learners {
		for _, flag := range row.Flags {
			p.warnings([]string{"Flag on " + row.Learner + ": " + flag})
		}
	}
	return p.flush()
}

func (p *page) warnings(warnings []string) {
	for _, warning := range warnings {
		p.field("", "", p.fold(safeLine(warning), 0), color.FgYellow)
	}
}

func scoreOf(c *class.Class, row *class.Row) string {
	if row.Score == nil {
		return "-"
	}
	return points(*row.Score) + "/" + points(c.MaxScore)
}

func (p *page) classTable(c *class.Class) {
	names, scores, steps := len("LEARNER"), len("SCORE"), max(len(c.Lab.Steps), len("STEPS"))
	for _, row := range c.Learners {
		names, scores = max(names, min(columns(safeLine(row.Learner)), maxNameColumns)), max(scores, len(scoreOf(c, row)))
	}
	const verdicts = len("unreadable  ")
	p.line(p.paint(pad("LEARNER", names+2, 2)+pad("VERDICT", verdicts, 2)+pad("SCORE", scores+2, 2)+pad("STEPS", steps+2, 2)+"TIME", color.Faint))
	for _, row := range c.Rows {
		if row.Status == class.Replaced {
			p.prose(inset, "note    ", row.Notes[0], color.Faint)
		}
		if row.Status == class.Replaced || row.Status == class.Ignored {
			continue
		}
		signs, took := "", ""
		if row.Worked() {
			for i := range row.Result.Steps {
				_, verdict := row.Step(&row.Result.Steps[i])
				sign, tint := mark(verdict)
				signs += p.paint(sign, tint)
			}
			took = grader.Span(row.Result.Seconds)
		}
		_, tint := mark(row.Verdict)
		p.line(pad(safeLine(row.Learner), names+2, 2), pad(p.paint(safeLine(row.Outcome()), tint), verdicts, 2),
			pad(scoreOf(c, row), scores+2, 2), pad(signs, steps+2, 2), p.paint(took, color.Faint))
		p.remarks(row)
	}
}

func (p *page) remarks(row *class.Row) {
	for _, note := range row.Notes {
		p.prose(inset, "note    ", note)
	}
	var items []string
	for _, o := range row.Overrides {
		if o.Points != nil {
			items = append(items, o.Item+" "+points(*o.Points))
		}
	}
	if len(items) > 0 {
		p.prose(inset, "marked  ", strings.Join(items, ", "))
	}
	for _, flag := range row.Flags {
		p.prose(inset, "flag    ", flag, color.FgYellow)
	}
	if row.Replay != nil {
		p.replay(row)
	}
}

func (p *page) replay(row *class.Row) {
	r := row.Replay
	tint := map[class.Finding]color.Attribute{class.Confirmed: color.FgGreen, class.Unverified: color.FgYellow, class.Differs: color.FgRed}
	headline := fmt.Sprintf("%s; %s of the %s points handed in were earned again", r.Finding, points(r.Score), points(row.Result.Score))
	p.prose(inset, "replay  ", headline, cmp.Or(tint[r.Finding], color.Faint))
	const indent = inset + "        "
	if r.Reason != "" {
		p.prose(indent, "", r.Reason)
	}
	for _, s := range r.Steps {
		if s.Finding != class.Differs && s.Finding != class.Unverified || s.Reason == r.Reason {
			continue
		}
		p.prose(indent, "", fmt.Sprintf("step %s %s: %s", s.ID, s.Finding, s.Reason), tint[s.Finding])
		if s.Finding == class.Differs && s.Result != nil {
			detail := &page{colour: p.colour, width: p.width - len(indent)}
			detail.checks(s.Result.Checks)
			for line := range strings.Lines(detail.String()) {
				p.line(indent, strings.TrimSuffix(line, "\n"))
			}
		}
	}
}

func (p *page) classTally(c *class.Class) {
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
	text := strings.Join(facts, ", ")
	if marked > 0 {
		text += fmt.Sprintf("; the mean of %s is %.1f/%s", plural(marked, "mark", "marks"), sum/float64(marked), points(c.MaxScore))
	}
	p.prose("", "", text, color.Bold)
}

func (p *page) stepTable(c *class.Class, summary class.Summary) {
	width := 0
	for _, s := range c.Lab.Steps {
		width = max(width, columns(safeLine(s.Title))+5)
	}
	p.line()
	p.line(p.paint(pad("STEP", width, 2)+pad("PASSED", 14, 2)+pad("MEDIAN", 9, 2)+"HINTS", color.Faint))
	for i, s := range summary.Steps {
		p.line(pad(fmt.Sprintf("%-2d %s", i+1, safeLine(c.Lab.Steps[i].Title)), width, 2),
			pad(fmt.Sprintf("%d of %d", s.Passed, summary.Worked), 14, 2), pad(grader.Span(s.Median), 9, 2), fmt.Sprint(s.Hints))
	}
}

func (p *page) troubles(summary class.Summary) {
	troubles := slices.DeleteFunc(slices.Clone(summary.Troubles), func(t *class.Trouble) bool { return t.Expected || t.Transient || t.Number == 0 })
	if len(troubles) == 0 {
		return
	}
	p.line()
	p.line(p.paint("The commonest errors that the lab did not mean", color.Bold))
	for _, t := range troubles[:min(len(troubles), topTroubles)] {
		p.line(fmt.Sprintf("  %d of %d hit this in step %d", len(t.Learners), summary.Worked, t.Number))
		p.field(inset, "", p.fold(t.Text, len(inset)), color.Faint)
	}
}

// ClassJSON writes one line for each transcript, and for each learner who has none.
func ClassJSON(w io.Writer, c *class.Class) error {
	for _, line := range c.Lines() {
		if err := JSONLine(w, line); err != nil {
			return err
		}
	}
	return nil
}

// ClassJUnit writes one suite for each learner.
func ClassJUnit(w io.Writer, c *class.Class) error {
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
	return JUnit(w, results...)
}

// Remarks returns what a learner is told beside their score: notes on their file, and the instructor's marks and comments.
func Remarks(c *class.Class, row *class.Row) []string {
	var remarks []string
	for _, note := range row.Notes {
		remarks = append(remarks, safeLine(note))
	}
	for _, o := range row.Overrides {
		remark := o.Item + ":"
		if o.Points != nil {
			remark += " " + points(*o.Points)
			if worth, ok := c.Overrides.Worth[o.Item]; ok {
				remark += "/" + points(worth)
			}
			remark += " points."
		}
		remarks = append(remarks, safeLine(remark+" "+o.Comment))
	}
	return remarks
}

// Feedback writes what one learner is sent. It says nothing of any other.
func Feedback(w io.Writer, c *class.Class, row *class.Row) error {
	p := newPage(w)
	p.line(safeLine(fmt.Sprintf("Feedback for %s on %s", cmp.Or(row.FullName(), row.Learner), c.Lab.Lab)))
	switch _, final := c.Mark(row); {
	case final:
		p.line("Mark: ", scoreOf(c, row))
	case row.Score != nil:
		p.line("No mark yet. The score so far is ", scoreOf(c, row), ".")
	case row.Status == class.Missing:
		p.line("No mark: nothing was handed in.")
	default:
		p.line("No mark.")
	}
	for _, remark := range Remarks(c, row) {
		p.prose("", "- ", remark)
	}
	if !row.Worked() {
		return p.flush()
	}
	p.line()
	p.line("What the checks found in ", safeLine(row.Short), ":")
	p.line()
	if err := p.flush(); err != nil {
		return err
	}
	return Text(w, row.Result)
}
