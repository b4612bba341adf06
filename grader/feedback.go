package grader

import (
	"slices"

	"example.com/lab/internal/transcript"
)

// Feedback is the part of a step's grade that a learner may see while working on it.
// It has nothing of the solution, and no wanted value.
type Feedback struct {
	Number  int     `json:"number"`
	Title   string  `json:"title"`
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason,omitempty"` // as in StepResult
	Seconds float64 `json:"seconds"`
	// Missing says what is still to do.
	Missing []string `json:"missing,omitempty"`
	// Unanswered are the open questions that only an instructor will read.
	Unanswered []Answer `json:"unanswered,omitempty"`
	// Errors are those of the learner's own commands, and of the cluster.
	Errors []ExplainedError `json:"errors,omitempty"`
}

// An ExplainedError is an error that a learner has met, with what it means.
type ExplainedError struct {
	Text        string `json:"text"`
	Expected    bool   `json:"expected"`
	Explanation string `json:"explanation"`
}

// Feedback returns what a learner may be told of the step with that id, which the lab must have.
func (r *Result) Feedback(stepID string) *Feedback {
	s := r.Step(stepID)
	f := &Feedback{Number: s.Number, Title: s.Title, Verdict: s.Verdict, Reason: s.Reason, Seconds: s.Seconds}
	for _, c := range s.Checks {
		unmet := c.Verdict == Fail || c.Verdict == Error
		if unmet && c.Missing != "" && !slices.Contains(f.Missing, c.Missing) {
			f.Missing = append(f.Missing, c.Missing)
		}
	}
	for _, a := range s.Answers {
		if !a.Given && a.Verdict == Skipped {
			f.Unanswered = append(f.Unanswered, a)
		}
	}
	told := map[string]bool{}
	for _, e := range r.Errors {
		key := e.Fingerprint
		if e.Role == transcript.Observe && IsImagePull(e.Reason+" "+e.Text) {
			key = "pull" // one failure, which the kubelet words in several ways
		}
		if e.Step != stepID || told[key] || e.Role != transcript.Do && e.Role != transcript.Observe {
			continue
		}
		told[key] = true
		if e.Object != "" {
			e.Text = e.Object + ": " + e.Text
		}
		f.Errors = append(f.Errors, ExplainedError{Text: e.Text, Expected: e.Expected, Explanation: e.Explanation()})
	}
	return f
}
