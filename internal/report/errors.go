package report

import (
	"fmt"
	"io"
	"slices"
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
	unexpected := 0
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
		if !e.Expected {
			unexpected++
		}
	}
	tally := "all expected"
	if unexpected > 0 {
		tally = p.Paint(fmt.Sprintf("%d unexpected", unexpected), color.FgYellow, color.Bold)
	}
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

// Check writes what `lab check` tells a learner about one step: its verdict,
// what is missing, and what its errors mean. It shows nothing of the solution.
func Check(w io.Writer, r *grader.Result, stepID string) error {
	s := r.Step(stepID)
	if s == nil {
		return fmt.Errorf("lab %s has no step %q", r.Lab, stepID)
	}
	p := NewPage(w)
	p.Line(p.stepLine(*s))
	var said []string
	say := func(label, text string, attributes ...color.Attribute) {
		if text != "" && !slices.Contains(said, text) {
			said = append(said, text)
			p.Prose(Inset, label, text, attributes...)
		}
	}
	for _, c := range s.Checks {
		if bad(c) {
			say("to do  ", c.Missing)
		}
	}
	for _, a := range s.Answers {
		if !a.Given && a.Verdict == grader.Skipped {
			say("also   ", fmt.Sprintf("For your instructor, with `lab answer %s TEXT`: %s", a.Question, a.Prompt), color.Faint)
		}
	}
	told := map[string]bool{}
	for _, e := range r.Errors {
		key := e.Fingerprint
		if e.Role == transcript.Observe && grader.IsImagePull(e.Reason+" "+e.Text) {
			key = "pull" // one failure, which the kubelet words in several ways
		}
		if e.Step != stepID || told[key] || e.Role != transcript.Do && e.Role != transcript.Observe {
			continue
		}
		told[key] = true
		p.Line()
		if e.Object != "" {
			e.Text = e.Object + ": " + e.Text
		}
		p.Field(Inset, "error  ", p.Fold(e.Text, len(Inset+"error  ")))
		tint := color.FgYellow
		if e.Expected {
			tint = color.FgGreen
		}
		p.Prose(Inset, "       ", e.Explanation(), tint)
	}
	return p.Flush()
}
