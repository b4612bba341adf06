package proof

import (
	"fmt"
	"slices"
	"strings"

	"example.com/lab/labs"
)

// A Kind says what a Way is to its step.
type Kind string

// The kinds of way. All but the first are named for their key in a lab file.
const (
	Nothing  Kind = "nothing"
	Solution Kind = "do"
	Also     Kind = "also"
	Wrong    Kind = "wrong"
)

// A Way is one thing that a person might do in a step.
type Way struct {
	Step    *labs.Step
	Kind    Kind
	Number  int // from 1, among the step's `also` or its `wrong`
	Actions []labs.Action
}

func (w Way) String() string {
	switch w.Kind {
	case Nothing:
		return "doing nothing"
	case Solution:
		return "the solution, typed as a person,"
	case Also:
		return fmt.Sprint("right way ", w.Number)
	}
	return fmt.Sprint("near miss ", w.Number)
}

func (w Way) isRight() bool { return w.Kind == Solution || w.Kind == Also }

func (w Way) line() int {
	if len(w.Actions) == 0 {
		return w.Step.Line
	}
	return w.Actions[0].Line
}

// onlyAnswers reports whether the way does nothing but answer questions.
func (w Way) onlyAnswers() bool {
	doesMore := func(a labs.Action) bool {
		text := strings.TrimSpace(a.Run)
		return !strings.HasPrefix(text, "lab answer ") || strings.ContainsAny(text, ";&\n")
	}
	return !slices.ContainsFunc(w.Actions, doesMore)
}

// otherWays returns a step's `also` and `wrong`: those that only answer questions, and the rest.
func otherWays(step *labs.Step) (answering, working []Way) {
	add := func(kind Kind, lists [][]labs.Action) {
		for i, actions := range lists {
			way := Way{step, kind, i + 1, actions}
			if way.onlyAnswers() {
				answering = append(answering, way)
			} else {
				working = append(working, way)
			}
		}
	}
	add(Also, step.Also)
	add(Wrong, step.Wrong)
	return answering, working
}
