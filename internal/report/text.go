package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/fatih/color"

	"example.com/lab/grader"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
)

// The layout of a step: where its time ends, and how far its details are set in.
const (
	timeColumn = 67
	Inset      = "    "
)

// Text writes the whole report: each step, the verdict, and every error string.
func Text(w io.Writer, r *grader.Result) error {
	p := NewPage(w)
	p.heading(r)
	p.phase("setup", r.Setup)
	for i, s := range r.Steps {
		if i > 0 && s.Reason != "" && s.Reason == r.Steps[i-1].Reason {
			p.Line(p.stepLine(s))
			p.help(s)
			continue
		}
		p.step(s)
		// A learner reads the report on their own work, and has not seen the text that an erratum corrects.
		if s.Erratum != "" && s.Reason == "" && r.Mode != transcript.Person {
			p.Prose(Inset, "erratum  ", s.Erratum, color.Faint)
		}
		for _, a := range s.Answers {
			if a.Given && a.Verdict == grader.Skipped {
				p.Prose(Inset, "asked    ", a.Prompt, color.Faint)
				p.Prose(Inset, "answer   ", a.Text)
			} else if a.Given && len(a.Earlier) > 0 {
				p.Prose(Inset, "tried ", a.Question+": "+strings.Join(a.Earlier, " | ")+" | "+a.Text, color.Faint)
			}
		}
	}
	p.phase("teardown", r.Teardown)
	p.Line()
	p.summary(r)
	p.Line()
	p.errors(r)
	return p.Flush()
}

// Step writes one step's line and, if it did not pass, why.
func Step(w io.Writer, s grader.StepResult) error {
	p := NewPage(w)
	p.step(s)
	return p.Flush()
}

func (p *Page) heading(r *grader.Result) {
	p.Line(p.Paint(text.SafeLine(r.Title), color.Bold))
	facts := []string{r.Lab, "Kubernetes " + r.Kubernetes}
	if r.Learner != "" {
		facts = append(facts, "learner "+r.Learner)
	}
	if r.Mode == transcript.Scripted {
		facts = append(facts, "the lab's own solution")
	}
	p.Line(p.Paint(text.SafeLine(strings.Join(facts, ", ")), color.Faint))
	if r.FirstEdition {
		p.Prose("", "", "This was made with the lab's first edition, and is graded by that.", color.Faint)
	}
	if r.LabChanged {
		p.Prose("", "", "The lab file has changed since this transcript was made. It is graded as the file is now.",
			color.FgYellow)
	}
	p.Line()
}

// Sign returns the symbol and colour of a verdict.
func Sign(v grader.Verdict) (string, color.Attribute) {
	switch v {
	case grader.Pass:
		return "✓", color.FgGreen
	case grader.Fail:
		return "✗", color.FgRed
	case grader.Skipped:
		return "-", color.Faint
	}
	return "?", color.FgYellow
}

func (p *Page) stepLine(s grader.StepResult) string {
	sign, tint := Sign(s.Verdict)
	left := fmt.Sprintf("%s %-2d %s", p.Paint(sign, tint), s.Number, text.SafeLine(s.Title))
	right := text.Seconds(s.Seconds)
	switch {
	case s.Verdict == grader.Skipped:
		right = "skipped"
	case s.Reason != "":
		right = "not run"
	case PartEarned(s.Score, s.MaxScore) != "":
		right = PartEarned(s.Score, s.MaxScore) + ", " + right
	}
	return Pad(left, min(timeColumn, p.width)-len(right), 2) + p.Paint(right, color.Faint)
}

// PartEarned writes a score that is neither nothing nor all, as "1/3 points". It is empty for any other.
func PartEarned(score, most float64) string {
	if score <= 0 || score >= most {
		return ""
	}
	return Points(score) + "/" + Points(most) + " points"
}

// Help says what help a learner had with a step, such as "2 hints and 1 rewind". It is empty if they had none.
func Help(s grader.StepResult) string {
	var used []string
	if len(s.Hints) > 0 {
		used = append(used, text.Count(len(s.Hints), "hint"))
	}
	if s.Rewinds > 0 {
		used = append(used, text.Count(s.Rewinds, "rewind"))
	}
	for _, a := range s.Answers {
		if a.Tries > 1 && a.Verdict != grader.Skipped {
			used = append(used, fmt.Sprintf("%d tries at question %s", a.Tries, text.SafeLine(a.Question)))
		}
	}
	if s.CaughtUp {
		used = append(used, "the solution (run)")
	} else if s.SawSolution {
		used = append(used, "the solution (shown)")
	}
	return text.List(used, len(used))
}

func (p *Page) help(s grader.StepResult) {
	if used := Help(s); used != "" {
		p.Prose(Inset, "used  ", used)
	}
}

func (p *Page) step(s grader.StepResult) {
	p.Line(p.stepLine(s))
	p.help(s)
	if s.Verdict == grader.Skipped || s.Verdict == grader.Pass {
		return
	}
	if s.Reason != "" {
		p.Prose(Inset, "why   ", s.Reason)
		return
	}
	p.Checks(s.Checks)
	if s.Advice != "" {
		p.Prose(Inset, "hint  ", s.Advice)
	}
}

// phase shows setup or teardown, which are worth a line only when they went wrong.
func (p *Page) phase(name string, checks []grader.Check) {
	if i := slices.IndexFunc(checks, func(c grader.Check) bool { return wentWrong(c) && c.Tries > 0 }); i >= 0 {
		sign, tint := Sign(checks[i].Verdict)
		p.Line(p.Paint(sign, tint), " ", name)
		p.Checks(checks)
	}
}

func wentWrong(c grader.Check) bool { return c.Verdict == grader.Fail || c.Verdict == grader.Error }

// Checks writes why each check that did not pass failed.
func (p *Page) Checks(checks []grader.Check) {
	checks = slices.DeleteFunc(slices.Clone(checks), func(c grader.Check) bool { return !wentWrong(c) })
	for i := 0; i < len(checks); i++ {
		if i > 0 {
			p.Line()
		}
		c := checks[i]
		p.check(c)
		// What was never run is said once.
		same := 0
		for ; c.Tries == 0 && c.Verdict == grader.Error && i+1 < len(checks) && checks[i+1].Reason == c.Reason; i++ {
			same++
		}
		if same > 0 {
			p.Field(Inset, "      ", "(and so for "+text.Count(same, "more check")+")", color.Faint)
		}
	}
}

func (p *Page) check(c grader.Check) {
	note := ""
	switch {
	case c.Typed != "":
		note = "(" + text.Count(c.Tries, "call") + ")"
	case c.Tries > 1:
		note = fmt.Sprintf("(%d tries in %s)", c.Tries, text.Seconds(c.Seconds))
	}
	if c.Goal != "" {
		p.Prose(Inset, "goal  ", c.Goal)
	}
	if c.Kind == grader.KindAsk {
		p.Line(Inset, "question ", p.Paint(text.SafeLine(c.Command), color.Bold))
	} else {
		p.command(Inset, c.Command, note)
	}
	if c.Typed != "" {
		p.Field(Inset, "typed ", c.Typed)
	}
	if c.Reason != "" {
		p.Prose(Inset, "why   ", c.Reason)
	}
	shown := false // whether the output, or all that matters of it, is on the page
	for i, m := range c.Mismatches {
		p.mismatch(m)
		shown = (i == 0 || shown) && showsOutput(m, c.Output)
	}
	if c.Output != "" && !shown {
		p.Field(Inset, "out   ", c.Output, color.Faint)
	}
}

// showsOutput reports whether a mismatch says all that matters of a command's output.
func showsOutput(m grader.Mismatch, output string) bool {
	readsJSON := m.Claim == grader.ClaimAssert && strings.HasPrefix(output, "{") && strings.Contains(m.Want, "json")
	return readsJSON || m.Claim == grader.ClaimEquals || m.Claim == grader.ClaimHolds || m.Actual == output
}

// command writes shell text as at a prompt, leaving out the middle of a long script.
func (p *Page) command(indent, script, note string) {
	lines := strings.Split(strings.TrimSpace(text.Safe(script)), "\n")
	if len(lines) > 6 {
		lines = slices.Concat(lines[:3], []string{"…"}, lines[len(lines)-2:])
	}
	for i, line := range lines {
		if i > 0 {
			p.Line(indent, "  ", p.Paint(line, color.Bold))
			continue
		}
		line = "$ " + p.Paint(line, color.Bold)
		if note != "" {
			line = Pad(line, 48, 2) + p.Paint(note, color.Faint)
		}
		p.Line(indent, line)
	}
}

func (p *Page) mismatch(m grader.Mismatch) {
	if m.Claim == grader.ClaimEquals && strings.Contains(m.Expected+m.Actual, "\n") {
		subject, _, _ := strings.Cut(m.Want, " equals ")
		p.Field(Inset, "want  ", subject+" equals the lines marked -")
		p.Field(Inset, "got   ", "the lines marked +")
		p.lineDiff(Inset+"      ", m.Expected, m.Actual)
		return
	}
	p.Field(Inset, "want  ", m.Want)
	if m.Actual == "" || m.Expected == "" || strings.Contains(m.Actual, "\n") {
		p.Field(Inset, "got   ", m.Got)
		return
	}
	if m.Claim == grader.ClaimEquals {
		p.Field(Inset, "got   ", m.Got)
		p.lineDiff(Inset+"      ", m.Expected, m.Actual)
		return
	}
	p.nearestLine(Inset, m.Expected, m.Actual)
}

// Points writes a score with no more decimals than it needs.
func Points(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

func (p *Page) summary(r *grader.Result) {
	count := map[grader.Verdict]int{}
	for _, s := range r.Steps {
		count[s.Verdict]++
	}
	facts := []string{fmt.Sprintf("%d of %s passed", count[grader.Pass], text.Count(len(r.Steps), "step"))}
	for _, other := range []struct {
		verdict grader.Verdict
		word    string
	}{{grader.Fail, "failed"}, {grader.Error, "could not be checked"}, {grader.Skipped, "skipped"}} {
		if n := count[other.verdict]; n > 0 {
			facts = append(facts, fmt.Sprintf("%d %s", n, other.word))
		}
	}
	if r.Verdict == grader.Fail && count[grader.Fail] == 0 {
		facts = append(facts, "but the teardown failed")
	}
	verdict := strings.ToUpper(string(r.Verdict))
	if r.Partial != nil {
		verdict += " (partial)"
	}
	_, tint := Sign(r.Verdict)
	score := "score " + Points(r.Score) + "/" + Points(r.MaxScore)
	if r.PassMark > 0 {
		score += ", pass mark " + Points(r.PassMark) + "%"
	}
	p.Line(p.Paint(verdict, tint, color.Bold), "  ", strings.Join(facts, ", "), "; ", score, "; ",
		text.Seconds(r.Seconds))
	if r.Partial != nil {
		graded := fmt.Sprintf("steps %s to %s were", r.Partial.From, r.Partial.To)
		if r.Partial.From == r.Partial.To {
			graded = fmt.Sprintf("step %s was", r.Partial.To)
		}
		p.Prose("", "", fmt.Sprintf("Only %s graded, so this says nothing of the rest.", graded))
	}
	if r.Reason != "" {
		p.Field("", "why   ", r.Reason)
	}
}
