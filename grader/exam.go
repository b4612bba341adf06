package grader

import (
	"fmt"
	"slices"
	"time"

	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// inAnyOrder reports whether a person could do any task's work while another was on show.
func (r *grading) inAnyOrder() bool {
	return r.person && (r.lab.Exam != nil || r.transcript.Header.Exam)
}

// poolTasks lets each of a person's command lines in an exam count for every task.
func (r *grading) poolTasks() {
	if !r.inAnyOrder() {
		return
	}
	lines := transcript.Commands(r.transcript.Counted(), transcript.Do)
	r.allTasks = &step{Step: &labs.Step{}}
	for _, s := range r.steps {
		if slices.ContainsFunc(s.do, func(a *action) bool { return a.asked || a.free }) {
			r.log(s.ID).commands[transcript.Do] = lines
		}
		r.allTasks.Errors = append(r.allTasks.Errors, s.Errors...)
		r.allTasks.do = append(r.allTasks.do, s.do...)
	}
}

// meantBy returns the step that says which errors a record of the step with that id is meant to meet, or nil.
func (r *grading) meantBy(id string) *step {
	if r.allTasks != nil && id != "" {
		return r.allTasks
	}
	return r.stepByID[id]
}

// untilMet drops the tries at a `within` that came after the last one to meet it. In an exam or a handout,
// lab goes on trying where it would otherwise have stopped.
func (r *grading) untilMet(a *action, tries Tries) Tries {
	h := r.transcript.Header
	if !r.person || !h.Exam && !h.Handout || a.role != transcript.Verify || a.Within == 0 || a.Holds > 0 {
		return tries
	}
	for i, c := range slices.Backward(tries) {
		if c.Ended != transcript.Lost && c.Ended != transcript.Unanswered && r.scope.holds(a, recorded(c)) {
			return tries[:i+1]
		}
	}
	return tries
}

// overtime says why an exam cannot be graded, if the person was given more time than the lab allows and used it.
func (r *grading) overtime() string {
	if !r.person || r.lab.Exam == nil || r.lab.Exam.TimeLimit == 0 {
		return ""
	}
	limit := r.lab.Exam.TimeLimit
	given := r.transcript.Header.TimeLimit
	if given > 0 && given <= limit.Seconds() {
		return ""
	}
	var began, last time.Time
	for _, record := range r.transcript.Records {
		switch c, e := record.Command, record.Event; {
		case e != nil && e.Kind == transcript.Begin && began.IsZero():
			began = e.Time
		case e != nil && e.Kind == transcript.Answer && e.Time.After(last):
			last = e.Time
		case c != nil && c.Role == transcript.Do && c.Start.After(last):
			last = c.Start
		}
	}
	if began.IsZero() || last.Sub(began) <= limit {
		return ""
	}
	return fmt.Sprintf("the work went on for %s, as it was begun with more time than this lab's %s",
		text.Duration(last.Sub(began).Round(time.Second)), text.Duration(limit))
}

// concludeExam gives an exam's verdict by its pass mark, if it has one and the whole attempt can be judged.
func (r *grading) concludeExam(result *Result) {
	if r.lab.Exam == nil {
		return
	}
	result.PassMark = float64(r.lab.Exam.PassMark)
	if result.Reason == "" {
		result.Reason = r.late
	}
	teardownFailed := !r.person && worst(result.Teardown) == Fail
	if result.PassMark == 0 || result.Reason != "" || result.Partial != nil || teardownFailed {
		return
	}
	atBest := 0.0
	for _, s := range result.Steps {
		atBest += s.Score
		if s.Verdict == Error {
			atBest += s.MaxScore - s.Score
		}
	}
	switch {
	case ReachesMark(result.Score, result.MaxScore, result.PassMark):
		result.Verdict = Pass
	case ReachesMark(atBest, result.MaxScore, result.PassMark):
		result.Verdict = Error
	default:
		result.Verdict = Fail
	}
}

// ReachesMark reports whether a score is at least that percentage of the most that can be scored.
func ReachesMark(score, maxScore, percent float64) bool {
	return labs.RoundPoints(100*score) >= labs.RoundPoints(percent*maxScore)
}
