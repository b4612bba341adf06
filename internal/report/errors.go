package report

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/fatih/color"

	"example.com/lab/grader"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
)

// errors lists every captured error under its step.
func (p *Page) errors(r *grader.Result) {
	if len(r.Errors) == 0 {
		p.Line("No errors or warnings were captured.")
		return
	}
	type group struct {
		title  string
		errors []grader.CapturedError
	}
	var groups []*group
	byTitle := map[string]*group{}
	unexpected, warnings := 0, 0
	for _, e := range r.Errors {
		title := e.Step
		if s := r.Step(e.Step); s != nil {
			title = fmt.Sprintf("%-2d %s", s.Number, text.SafeLine(s.Title))
		} else if title == "" {
			title = string(e.Role)
		}
		if byTitle[title] == nil {
			byTitle[title] = &group{title: title}
			groups = append(groups, byTitle[title])
		}
		byTitle[title].errors = append(byTitle[title].errors, e)
		if !e.Expected && e.Warning {
			warnings++
		} else if !e.Expected {
			unexpected++
		}
	}
	var counts []string
	if unexpected > 0 {
		counts = append(counts, p.Paint(fmt.Sprintf("%d unexpected", unexpected), color.FgYellow, color.Bold))
	}
	if warnings > 0 {
		counts = append(counts, text.Count(warnings, "warning")+" that the lab does not name")
	}
	tally := cmp.Or(strings.Join(counts, ", "), "all expected")
	p.Line(p.Paint("Errors and warnings captured", color.Bold), fmt.Sprintf(": %d, ", len(r.Errors)), tally)
	for _, g := range groups {
		p.Line()
		p.Line("  ", strings.ReplaceAll(text.Safe(g.title), "\n", " "))
		source := ""
		shown := map[string]bool{}
		for _, e := range g.errors {
			if shown[e.Text] && utf8.RuneCountInString(e.Text) > 120 {
				e.Text = text.Head(e.Text, 50) + "… (as above)"
			}
			shown[e.Text] = true
			if now := sourceOf(e); now != source {
				source = now
				p.source(e)
			}
			p.capturedError(e)
		}
	}
	if r.ErrorsLeftOut > 0 {
		p.Line()
		p.Line(fmt.Sprintf("Left out, as there are too many: %d more. The transcript has them.", r.ErrorsLeftOut))
	}
}

func sourceOf(e grader.CapturedError) string {
	if e.Role == transcript.Observe {
		return "the cluster, on " + text.SafeLine(e.Object)
	}
	return e.Command
}

func (p *Page) source(e grader.CapturedError) {
	if e.Role == transcript.Observe {
		p.Line(Inset, p.Paint(sourceOf(e), color.Bold))
	} else {
		p.command(Inset, e.Command, "")
	}
}

func (p *Page) capturedError(e grader.CapturedError) {
	status, tint := "expected", []color.Attribute{color.Faint}
	switch {
	case e.Transient:
		status = "retried"
	case e.Warning && !e.Expected:
		status, tint = "warning", []color.Attribute{color.FgYellow}
	case !e.Expected:
		status, tint = "UNEXPECTED", []color.Attribute{color.FgYellow, color.Bold}
	}
	text := e.Text
	if e.Count > 1 {
		text += fmt.Sprintf("  (×%d)", e.Count)
	}
	label := p.Paint(Pad(status, 11, 1), tint...) + p.Paint(Pad(string(e.Origin), 11, 1), color.Faint)
	for line := range strings.SplitSeq(p.Fold(text, Columns(Inset+label)+2), "\n") {
		p.Line(Inset, "  ", label, line)
		label = blank(label)
	}
}
