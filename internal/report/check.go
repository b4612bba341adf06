package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fatih/color"

	"example.com/lab/grader"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
)

// Feedback writes what `lab check` tells a learner about one step: a line for each check, what the
// cluster is doing, and what the errors mean.
func Feedback(w io.Writer, f *grader.Feedback) error {
	p := NewPage(w)
	p.Line(p.stepLine(grader.StepResult{
		Number: f.Number, Title: f.Title, Verdict: f.Verdict, Reason: f.Reason, Seconds: f.Seconds,
	}))
	if f.Reason != "" {
		p.Prose(Inset, "why   ", f.Reason)
	}
	for _, item := range f.Items {
		p.item(item)
	}
	for _, a := range f.Unanswered {
		ask := fmt.Sprintf("For your instructor, with `lab answer %s TEXT`: %s", a.Question, a.Prompt)
		p.Prose(Inset, "- ", ask, color.Faint)
	}
	if len(f.Happening)+len(f.Stuck) > 0 {
		p.Line()
	}
	for _, line := range f.Happening {
		p.Prose(Inset, "still happening  ", line)
	}
	for _, line := range f.Stuck {
		p.Prose(Inset, "stuck  ", line, color.FgYellow)
	}
	for _, e := range f.Errors {
		p.explainedError(e)
	}
	return p.Flush()
}

func (p *Page) item(item grader.Item) {
	sign, tint := Sign(item.Verdict)
	goal := item.Goal
	if item.Points > 0 {
		goal += " (" + text.Count(item.Points, "point") + ")"
	}
	p.hanging(Inset+p.Paint(sign, tint)+" ", 0, goal)
	for _, detail := range item.Details {
		p.hanging(Inset+"    ", 2, detail)
	}
}

// hanging writes untrusted text after a lead, its later lines set further in by some columns.
// The spaces inside a line stay, as they may be the point.
func (p *Page) hanging(lead string, columns int, value string) {
	later := Pad(blank(lead), 0, columns)
	for _, line := range wrap(strings.Split(text.Safe(value), " "), p.width-len(later)) {
		p.Line(lead, line)
		lead = later
	}
}

func (p *Page) explainedError(e grader.ExplainedError) {
	label, tint := "error  ", color.FgYellow
	if e.Warning {
		label = "warning  "
	}
	if e.Expected {
		tint = color.FgGreen
	}
	p.Line()
	p.Field(Inset, label, p.Fold(e.Text, len(Inset+label)))
	p.Prose(Inset, blank(label), e.Explanation, tint)
}

// Output writes what a command of the solution printed, leaving out the middle of a long text.
func Output(w io.Writer, output transcript.Output) error {
	const ends, longestLine = 20, 1000
	p := NewPage(w)
	for _, stream := range []string{output.Stdout, output.Stderr} {
		if strings.TrimSpace(stream) == "" {
			continue
		}
		lines := strings.Split(strings.TrimRight(stream, "\n"), "\n")
		if cut := len(lines) - 2*ends; cut > 1 {
			lines = slices.Replace(lines, ends, ends+cut, fmt.Sprintf("… %d more lines", cut))
		}
		for _, line := range lines {
			p.Field(Inset, "", text.Clip(line, longestLine), color.Faint)
		}
	}
	return p.Flush()
}
