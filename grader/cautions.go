package grader

import (
	"slices"

	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// Cautions returns what may give a person the wrong mark in a lab that works. Unlike Weaknesses, they fail no test.
func (g *Grader) Cautions() []labs.Problem {
	var found []labs.Problem
	note := g.noteIn(&found)
	for _, s := range g.steps {
		const gradeIt = "add a `verify` for what is changed, or a question with an `answer` for what is found out"
		switch {
		case s.Points == 0 || slices.ContainsFunc(s.ask, (*question).isGraded):
		case slices.ContainsFunc(s.actions(), func(a *action) bool { return a.setsTask() && !a.isLook() }):
		case slices.ContainsFunc(s.do, (*action).isLook):
			note(s.Line, gradeIt, "step %q grades a person only on having looked, in any way", s.ID)
		case len(s.ask) > 0: // with none, it is a weakness
			note(s.Line, gradeIt, "step %q has nothing that a person can be graded on, so it always passes", s.ID)
		}
		const givePoints = "give it `points`, or failing it will cost nothing"
		hasParts := s.CheckPoints() > 0
		for _, a := range s.actions() {
			if a.Goal != "" && a.role == transcript.Do && !a.asked {
				note(a.Line, "move it to a `verify`", "`goal` is on a command that a person is not held to")
			}
			if hasParts && a.Points == 0 && (a.asked || a.role == transcript.Verify) && !a.onlyCaptures() {
				note(a.Line, givePoints, "this check has no points, in a step whose others have")
			}
		}
		for _, q := range s.ask {
			if hasParts && q.Points == 0 && q.isGraded() {
				note(q.Line, givePoints, "question %q has no points, in a step whose other checks have", q.ID)
			}
			if q.isGraded() && len(q.Answer.Matches)+len(q.Answer.Contains)+len(q.Answer.Lacks) > 0 {
				note(q.Line, "use `number`, `choices` or an `assert` on what a probe captured",
					"question %q judges free text by a pattern, which will refuse right answers and pass wrong ones",
					q.ID)
			}
		}
	}
	return found
}

func (q *question) isGraded() bool { return q.Answer != nil }

func (a *action) isLook() bool { return a.asked && a.purpose == toLook }

// setsTask reports whether a holds a person to something that was not so before the step.
func (a *action) setsTask() bool { return a.asked || a.role == transcript.Verify && !a.Invariant }
