package class

import (
	"fmt"
	"math"
	"slices"

	"example.com/lab/grader"
	"example.com/lab/internal/class/sheet"
	"example.com/lab/internal/transcript"
)

// A bundled lab grades a transcript of its first edition with that edition, so one class may hold work on two.
// They have the same steps. Their questions differ, and their points may.

// Outlines is Outline for each edition with which g may grade, the present one first.
func Outlines(g *grader.Grader) []*grader.Result {
	outlines := []*grader.Result{Outline(g)}
	if first := g.FirstEdition(); first != nil {
		outline := Outline(first)
		outline.FirstEdition = true
		outlines = append(outlines, outline)
	}
	return outlines
}

// outlinesIn returns, for each edition among entries, a result with its steps and, if any is a person's,
// its questions. The present edition comes first.
func outlinesIn(entries []*Entry) []*grader.Result {
	var outlines []*grader.Result
	for _, first := range []bool{false, true} {
		var outline *grader.Result
		for _, e := range entries {
			switch r := e.Result; {
			case r == nil || r.FirstEdition != first || outline != nil && outline.Mode == transcript.Person:
			case outline == nil || outline.Partial != nil || r.Mode == transcript.Person:
				outline = r
			}
		}
		if outline != nil {
			outlines = append(outlines, outline)
		}
	}
	return outlines
}

// setEditions makes the first edition the class's own if all its work is on that.
func (c *Class) setEditions(entries []*Entry) {
	outlines := outlinesIn(entries)
	switch {
	case len(outlines) == 2:
		c.first = outlines[1]
	case len(outlines) == 1 && outlines[0].FirstEdition && outlines[0].Partial == nil:
		c.Lab, c.MaxScore = outlines[0], outlines[0].MaxScore
	}
}

// editionOf returns the outline of the edition in whose points a row is marked.
func (c *Class) editionOf(row *Row) *grader.Result {
	if c.first != nil && row.Result != nil && row.Result.FirstEdition {
		return c.first
	}
	return c.Lab
}

// scale puts a score on the first edition on the scale of a class that has work on both.
func (c *Class) scale(row *Row) {
	if row.Score == nil || c.editionOf(row) == c.Lab {
		return
	}
	note := "made with the lab's first edition, and graded by that"
	if most := c.Overrides.mostFor(c.first); most != c.MaxScore {
		note += fmt.Sprintf(": its %s of %s points are scaled to %s",
			sheet.Number(*row.Score), sheet.Number(most), sheet.Number(c.MaxScore))
		row.Score = new(math.Round(*row.Score/most*c.MaxScore*100) / 100)
	}
	row.Notes = append(row.Notes, note)
}

// share is a row's score as a part of all that its edition gives. The row must have one.
func (c *Class) share(row *Row) float64 {
	if most := c.editionOf(row).MaxScore; most > 0 {
		return *row.Score / most
	}
	return 0
}

// Questions returns those of the step at an index, in any edition that the class has work on.
func (c *Class) Questions(step int) []grader.Answer {
	questions := slices.Clone(c.Lab.Steps[step].Answers)
	if c.first != nil {
		for _, q := range c.first.Steps[step].Answers {
			if !slices.ContainsFunc(questions, isSameQuestion(q)) {
				questions = append(questions, q)
			}
		}
	}
	return questions
}

func isSameQuestion(q grader.Answer) func(grader.Answer) bool {
	return func(other grader.Answer) bool {
		return other.Question == q.Question && other.Prompt == q.Prompt &&
			(other.Verdict == grader.Skipped) == (q.Verdict == grader.Skipped)
	}
}

// Answer returns the reply of a row that Worked to one of a step's Questions, or nil if it was not put to them.
func (row *Row) Answer(step int, question grader.Answer) *grader.Answer {
	answers := row.Result.Steps[step].Answers
	if i := slices.IndexFunc(answers, isSameQuestion(question)); i >= 0 {
		return &answers[i]
	}
	return nil
}
