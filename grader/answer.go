package grader

import (
	"fmt"
	"strings"

	"example.com/lab/labs"

	"example.com/lab/internal/text"
)

// gradeAnswer judges the last reply to a question.
func (r *grading) gradeAnswer(s *step, q *labs.Question, log *stepLog) (Check, Answer) {
	reply, given := log.answers[q.ID]
	given = given && strings.TrimSpace(reply) != ""
	check := Check{Kind: KindAsk, Command: q.ID, Line: q.Line, Verdict: Skipped, MaxScore: q.Points}
	switch {
	case !r.person:
		check.Reason = "asked only of a person"
	case q.Answer == nil:
		check.Reason = "kept for an instructor to read"
	case !given:
		check.Verdict, check.Reason = Fail, "not answered"
		check.Missing = fmt.Sprintf("Answer with `lab answer %s TEXT`: %s", q.ID, text.OneLine(q.Prompt))
		if r.mayBeNew(s, answerDemand(q)) {
			check.Verdict, check.Reason = Error, changedAndLacks("answer to this")
		}
	default:
		m := matcher{in: activation{evidence: &evidence{}, budget: &r.scope.budget}}
		if r.scope.budget.trySpend(textCost(&q.Answer.Text, reply)) {
			m.checkText("the answer", strings.TrimSpace(reply), &q.Answer.Text)
		} else {
			m.mismatches = tooCostly()
		}
		check.Verdict, check.Mismatches, check.Tries = verdictOf(m.mismatches), m.mismatches, 1
		if check.Verdict != Pass {
			r.scope.budget.chargeFor(&check)
			check.Output = text.Clip(reply, maxValue)
			check.Missing = fmt.Sprintf("Your answer to `%s` is not right yet: %s", q.ID, text.OneLine(q.Prompt))
		}
	}
	return check, Answer{Question: q.ID, Prompt: q.Prompt, Text: reply, Given: given, Verdict: check.Verdict}
}
