package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/fatih/color"

	"example.com/lab/grader"

	"example.com/lab/internal/transcript"
)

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
		if wentWrong(c) {
			say("to do  ", c.Missing)
		}
	}
	for _, a := range s.Answers {
		if !a.Given && a.Verdict == grader.Skipped {
			say("also   ", fmt.Sprintf("For your instructor, with `lab answer %s TEXT`: %s", a.Question, a.Prompt),
				color.Faint)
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
