package grader

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/lab/internal/text"
)

// secrets are what feedback on a step must not say: the answers to questions that are still open.
type secrets struct {
	r *grading
	// open are the step's questions that have no right answer yet, and later those of the steps to come.
	open, later []*question
	captured    []string // the values that any of them is judged by
	shown       string   // all of the lab's text that the learner has for the step
	// diagnosis means that finding out why something is held up may be the task.
	diagnosis bool
}

// secretsOf needs the steps up to s to have been graded. Result is that of s.
func (r *grading) secretsOf(s *step, result *StepResult) *secrets {
	x := &secrets{r: r, diagnosis: r.isStaged(s)}
	shown := []string{r.lab.Text, s.Title, s.Text}
	for _, a := range s.actions() {
		shown = append(shown, a.Goal)
	}
	x.shown = strings.Join(shown, "\n")
	for _, of := range r.steps[s.index:] {
		for _, q := range of.ask {
			isRight := func(a Answer) bool { return a.Question == q.ID && a.Verdict == Pass }
			switch {
			case q.Answer == nil || of == s && slices.ContainsFunc(result.Answers, isRight):
				continue
			case of == s:
				x.open = append(x.open, q)
			default:
				x.later = append(x.later, q)
			}
			x.captured = append(x.captured, r.capturedFor(q)...)
		}
	}
	return x
}

// capturedFor returns what has been captured of the variables that a question's answer is judged by.
func (r *grading) capturedFor(q *question) []string {
	var values []string
	for name, sources := range q.claims.sources {
		for _, source := range sources {
			for _, c := range r.scope.captured[source] {
				values = append(values, c.values[name])
			}
		}
	}
	return values
}

// isShown reports whether the lab's own text gives the learner that value.
func (x *secrets) isShown(value string) bool { return hasWord(x.shown, value) }

// isUntoldName reports whether the name of an object or of a kind is an answer, and not in the lab's own text.
func (x *secrets) isUntoldName(name string) bool { return !x.isShown(name) && x.isIn(name) }

// isIn reports whether a value, or a word of it, answers an open question.
func (x *secrets) isIn(value string) bool {
	if x.answers(value) {
		return true
	}
	// A number inside a longer text, such as an image's tag, counts nothing.
	holds := func(secret string) bool { return !isNumber(secret) && hasWord(value, secret) }
	if slices.ContainsFunc(x.captured, holds) {
		return true
	}
	parts := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`"',=`, r) }
	words := strings.FieldsFunc(value, parts)
	return len(words) > 1 && slices.ContainsFunc(words, x.answers)
}

// mayComeToAnswer reports whether a value could be what a question's capture gives once the step is done.
func (x *secrets) mayComeToAnswer(value string) bool {
	return !x.isShown(value) && slices.ContainsFunc(x.open, func(q *question) bool {
		return len(q.claims.sources) > 0 && q.takesNumber() == isNumber(value)
	})
}

// answers reports whether value would be a right answer.
func (x *secrets) answers(value string) bool {
	isRight := func(q *question) bool { return q.accepts(x.r, value) }
	// A later step asks about a later state, so a number or a word of this step's text is its answer only by chance.
	return slices.ContainsFunc(x.open, isRight) ||
		!isNumber(value) && !x.isShown(value) && slices.ContainsFunc(x.later, isRight)
}

// accepts reports whether value, as it is, is the question's right answer.
func (q *question) accepts(r *grading, value string) bool {
	switch {
	case q.Answer.Choice != "":
		return strings.EqualFold(value, q.Answer.Choice)
	case q.takesNumber() && !isNumber(value):
		return false
	}
	r.scope.budget.reserve(1)
	return len(r.judgeReply(q, value)) == 0
}

func isNumber(s string) bool {
	_, err := strconv.ParseFloat(s, 64)
	return err == nil
}

// hasWord reports whether word is in s with no letter or digit on either side.
func hasWord(s, word string) bool {
	joins := func(at int) bool {
		return at >= 0 && at < len(s) && (unicode.IsLetter(rune(s[at])) || unicode.IsDigit(rune(s[at])))
	}
	for from := 0; word != ""; from++ {
		at := strings.Index(s[from:], word)
		if at < 0 {
			break
		}
		from += at
		if !joins(from-1) && !joins(from+len(word)) {
			return true
		}
	}
	return false
}

// isInReport reports whether what the cluster said of an object answers an open question.
func (x *secrets) isInReport(e CapturedError) bool {
	name := e.Object[strings.LastIndexByte(e.Object, '/')+1:]
	return slices.ContainsFunc([]string{name, namespaceOf(e.Object), e.Reason, text.Clip(e.Text, maxMessage)}, x.isIn)
}

// asksWhoSaidIt reports whether an open question is about the sources of errors, so that to say where one came
// from may answer it.
func (x *secrets) asksWhoSaidIt() bool {
	return slices.ContainsFunc(x.open, func(q *question) bool {
		put := strings.ToLower(q.Prompt + " " + strings.Join(q.Choices, " "))
		return containsAny(put, "api server", "apiserver", "kubelet") || q.accepts(x.r, "kubelet") ||
			q.accepts(x.r, "API server") || q.accepts(x.r, "kubectl")
	})
}
