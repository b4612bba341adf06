package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fatih/color"

	"example.com/lab/grader"
	"example.com/lab/internal/transcript"
)

// errors lists every captured error under its step.
func (p *page) errors(r *grader.Result) {
	if len(r.Errors) == 0 {
		p.line("No errors or warnings were captured.")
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
			title = fmt.Sprintf("%-2d %s", s.Number, safeLine(s.Title))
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
		tally = p.paint(fmt.Sprintf("%d unexpected", unexpected), color.FgYellow, color.Bold)
	}
	p.line(p.paint("Errors and warnings captured", color.Bold), fmt.Sprintf(": %d, ", len(r.Errors)), tally)
	for _, g := range groups {
		p.line()
		p.line("  ", strings.ReplaceAll(Safe(g.title), "\n", " "))
		source := ""
		shown := map[string]bool{}
		for _, e := range g.errors {
			if text := []rune(e.Text); shown[e.Text] && len(text) > 120 {
				e.Text = string(text[:50]) + "… (as above)"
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
		p.line()
		p.line(fmt.Sprintf("Left out, as there are too many: %d more. The transcript has them.", r.ErrorsLeftOut))
	}
}

func sourceOf(e grader.CapturedError) string {
	if e.Role == transcript.Observe {
		return "the cluster, on " + safeLine(e.Object)
	}
	return e.Command
}

func (p *page) source(e grader.CapturedError) {
	if e.Role == transcript.Observe {
		p.line(inset, p.paint(sourceOf(e), color.Bold))
	} else {
		p.command(inset, e.Command, "")
	}
}

func (p *page) capturedError(e grader.CapturedError) {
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
	label := p.paint(pad(status, 11, 1), tint...) + p.paint(pad(string(e.Origin), 11, 1), color.Faint)
	for line := range strings.SplitSeq(p.fold(text, columns(inset+label)+2), "\n") {
		p.line(inset, "  ", label, line)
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
	p := newPage(w)
	p.line(p.stepLine(*s))
	var said []string
	say := func(label, text string, attributes ...color.Attribute) {
		if text != "" && !slices.Contains(said, text) {
			said = append(said, text)
			p.prose(inset, label, text, attributes...)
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
		p.line()
		if e.Object != "" {
			e.Text = e.Object + ": " + e.Text
		}
		p.field(inset, "error  ", p.fold(e.Text, len(inset+"error  ")))
		tint := color.FgYellow
		if e.Expected {
			tint = color.FgGreen
		}
		p.prose(inset, "       ", e.Explanation(), tint)
	}
	return p.flush()
}
