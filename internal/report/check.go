package report

import (
	"fmt"
	"io"

	"github.com/fatih/color"

	"example.com/lab/grader"
)

// Feedback writes what `lab check` tells a learner about one step: its verdict,
// what is missing, and what its errors mean.
func Feedback(w io.Writer, f *grader.Feedback) error {
	p := NewPage(w)
	p.Line(p.stepLine(grader.StepResult{
		Number: f.Number, Title: f.Title, Verdict: f.Verdict, Reason: f.Reason, Seconds: f.Seconds,
	}))
	for _, missing := range f.Missing {
		p.Prose(Inset, "to do  ", missing)
	}
	for _, a := range f.Unanswered {
		ask := fmt.Sprintf("For your instructor, with `lab answer %s TEXT`: %s", a.Question, a.Prompt)
		p.Prose(Inset, "also   ", ask, color.Faint)
	}
	for _, e := range f.Errors {
		p.Line()
		p.Field(Inset, "error  ", p.Fold(e.Text, len(Inset+"error  ")))
		tint := color.FgYellow
		if e.Expected {
			tint = color.FgGreen
		}
		p.Prose(Inset, "       ", e.Explanation, tint)
	}
	return p.Flush()
}
