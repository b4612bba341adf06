package grader

import (
	"fmt"
	"slices"
	"strings"

	"example.com/lab/internal/reply"
	"example.com/lab/internal/text"
	"example.com/lab/labs"
)

// maxEarlier is how many of the replies before the last a result keeps.
const maxEarlier = 20

// A question is a lab's question with its CEL compiled.
type question struct {
	*labs.Question
	// claims holds the asserts of its answer, as an action that nobody runs.
	claims *action
	// numeric is set in a handout, if the answer that it lacks is a number.
	numeric bool
}

// takesNumber reports whether a reply must give one number.
func (q *question) takesNumber() bool {
	readsNumber := func(e *expression) bool { return e.reads["number"] }
	return q.numeric || q.Answer != nil && q.Answer.Number != nil || slices.ContainsFunc(q.claims.asserts, readsNumber)
}

// A reading is what a reply was taken to say.
type reading struct {
	text   string
	number float64
}

// read returns what a reply may say, the plainest first. The error says why it cannot be marked.
func (q *question) read(given string) ([]reading, error) {
	plainest := reading{text: strings.TrimSpace(given)}
	var err error
	if len(q.Choices) > 0 {
		place, err := reply.Choice(given, q.Prompt, q.Choices)
		if err != nil {
			return nil, err
		}
		plainest.text = q.Choices[place]
	}
	if q.takesNumber() {
		plainest.number, err = reply.Number(plainest.text, q.Prompt)
	}
	if err != nil || len(q.Choices) > 0 || len(q.claims.asserts) == 0 {
		return []reading{plainest}, err
	}
	var readings []reading
	for _, value := range reply.Values(given, q.Prompt) {
		readings = append(readings, reading{value, plainest.number})
	}
	// An assert such as answer != 'x' would hold of some reading of any reply.
	if slices.ContainsFunc(q.claims.asserts, (*expression).denies) {
		return readings[:1], nil
	}
	return readings, nil
}

// Markable returns an error if a reply does not give the one number or choice that a question of a step asks for.
// The error does not depend on the right answer.
func (g *Grader) Markable(stepID, questionID, given string) error {
	for _, q := range g.stepByID[stepID].ask {
		if q.ID == questionID {
			_, err := q.read(given)
			return err
		}
	}
	return nil
}

// gradeAnswer judges the last reply to a question.
func (r *grading) gradeAnswer(s *step, q *question, log *stepLog) (Check, Answer) {
	last := log.answers[q.ID]
	if q.isGraded() {
		last = log.unaided[q.ID]
	}
	given := strings.TrimSpace(last) != ""
	tries := log.replies[q.ID]
	check := Check{Kind: KindAsk, Command: q.ID, Line: q.Line, Verdict: Skipped, MaxScore: q.Points}
	switch {
	case !r.person:
		check.Reason = "asked only of a person"
	case q.Answer == nil:
		check.Reason = "kept for an instructor to read"
	case !given:
		check.Verdict, check.Reason = Fail, "not answered"
		check.Missing = fmt.Sprintf("Answer with `lab answer %s TEXT`: %s", q.ID, text.OneLine(q.Prompt))
		if r.mayBeNew(s, answerDemand(q.Question)) {
			check.Verdict, check.Reason = Error, changedAndLacks("answer to this")
		}
	default:
		check.Mismatches = r.judgeReply(q, last)
		check.Verdict, check.Tries = verdictOf(check.Mismatches), len(tries)
		if check.Verdict != Pass {
			r.scope.budget.chargeFor(&check)
			check.Output = text.Clip(last, maxValue)
			check.Missing = fmt.Sprintf("Your answer to `%s` is not right yet: %s", q.ID, text.OneLine(q.Prompt))
		}
	}
	answer := Answer{
		Question: q.ID, Prompt: q.Prompt, Choices: q.Choices, Text: last, Given: given, Verdict: check.Verdict,
		Tries: len(tries),
	}
	if given {
		tries = tries[:max(len(tries)-1, 0)]
	}
	for _, earlier := range tries[max(len(tries)-maxEarlier, 0):] {
		answer.Earlier = append(answer.Earlier, text.Clip(earlier, maxValue))
	}
	return check, answer
}

// judgeReply returns what is wrong with a reply to a question that has an answer.
func (r *grading) judgeReply(q *question, given string) []Mismatch {
	const readCost = 8 // for each byte
	if !r.scope.budget.trySpend(textCost(&q.Answer.Text, given) + readCost*len(given)) {
		return tooCostly()
	}
	readings, err := q.read(given)
	switch right := q.Answer; {
	case err != nil: // it was taken before the question asked for one
		return []Mismatch{{Claim: ClaimOne, Want: "one answer", Got: fmt.Sprintf("%s: %v", quote(given), err)}}
	case right.Number != nil && RoundScore(readings[0].number) != RoundScore(*right.Number):
		want, got := reply.Digits(*right.Number), reply.Digits(readings[0].number)
		return []Mismatch{{Claim: ClaimNumber, Want: "the number " + want, Got: got}}
	case right.Choice != "" && readings[0].text != right.Choice:
		return []Mismatch{{Claim: ClaimChoice, Want: "the choice " + quote(right.Choice), Got: quote(readings[0].text)}}
	}
	m := matcher{in: activation{evidence: &evidence{}, budget: &r.scope.budget}}
	m.checkText("the answer", strings.TrimSpace(given), &q.Answer.Text)
	holds := func(said reading) bool { return r.scope.holds(q.claims, &evidence{said: said}) }
	if slices.ContainsFunc(readings, holds) {
		return m.mismatches
	}
	for _, miss := range r.scope.judge(q.claims, &evidence{said: readings[0]}, false) {
		m.add(Mismatch{Claim: miss.Claim, Want: miss.Want, Got: miss.Got, Unsure: miss.Unsure})
	}
	return m.mismatches
}
