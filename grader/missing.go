package grader

import (
	"fmt"
	"slices"
	"strings"

	"example.com/lab/internal/text"
)

// What follows is shown to a learner in the middle of a step. It may repeat the
// step's own text and what their commands printed, and never what is wanted.

const missingBudget = "There is more output than lab can check. Tell your instructor."

// missingCall describes an asked action that no call has met.
func missingCall(s *step, wanted signature, mismatches []Mismatch, nearest *evidence) string {
	if nearest == nil {
		if strings.Contains(text.OneLine(s.Text), wanted.String()) {
			return fmt.Sprintf("The step asks for a `%s` that you have not run yet.", wanted)
		}
		return "The step asks for a command that you have not run yet."
	}
	if slices.ContainsFunc(mismatches, func(m Mismatch) bool { return m.Claim == ClaimCost }) {
		return missingBudget
	}
	typed := text.Clip(text.OneLine(text.Clip(nearest.line, maxMessage)), 100)
	switch exit := slices.ContainsFunc(mismatches, func(m Mismatch) bool { return m.Claim == ClaimExit }); {
	case verdictOf(mismatches) == Error:
		return fmt.Sprintf(
			"`%s` could not be checked, as its output was cut. Run it again, printing less and with no pipe.", typed)
	case exit && nearest.exit == 0:
		return fmt.Sprintf("The step is after an error that you have not met yet. The nearest, `%s`, succeeded.", typed)
	case exit:
		return fmt.Sprintf("`%s` failed, and not in a way that the step is after.", typed)
	}
	return fmt.Sprintf("None of your commands shows yet what the step is after. The nearest was `%s`.", typed)
}

// missingState describes a verify that does not hold. Feedback has findings in its place.
const missingState = "The guest is not yet as the step asks."

// source says where the error came from.
func (e CapturedError) source() string {
	switch e.Origin {
	case FromShell:
		return "This came from the command line: the shell or a program outside Kubernetes said it."
	case FromClient:
		return "This came from the command line: the client said it, not the API server."
	case FromKubelet:
		return "The API server accepted the object, and then the kubelet on the node reported this."
	case FromController:
		return "The API server accepted the object, and then a controller reported this."
	}
	if e.Warning {
		return "The API server accepted the request, with this warning."
	}
	return "The API server refused the request."
}

// meaning says whether the step meant the error.
func (e CapturedError) meaning() string {
	switch {
	case e.Expected:
		return "This step means it to happen."
	case e.Warning:
		return "It is only a warning."
	}
	return "This step does not call for it."
}
