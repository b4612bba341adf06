package grader

import (
	"slices"

	"example.com/lab/internal/transcript"
)

const stepSetupFailed = "the step's setup failed"

// captureStepSetups keeps what the steps' setups captured. They are not graded, and no result quotes them.
func (r *grading) captureStepSetups() {
	for _, s := range r.steps {
		if !slices.ContainsFunc(s.setup, func(a *action) bool { return len(a.Capture) > 0 }) {
			continue
		}
		paired := r.pair(s.setup, r.log(s.ID).commands[transcript.Setup], true)
		for _, a := range s.setup {
			if tries := paired[a]; tries != nil {
				r.scope.captured[a] = []capture{r.scope.capture(a, recorded(tries.Last()))}
			}
		}
	}
}

// void takes every verdict from a step that was not done on the lab's terms.
func (s *StepResult) void(reason string) {
	s.Verdict, s.Reason, s.Score, s.Advice = Error, reason, 0, ""
	for i, c := range s.Checks {
		if c.Verdict != Skipped {
			s.Checks[i] = Check{
				Kind: c.Kind, Command: c.Command, Line: c.Line, MaxScore: c.MaxScore, Verdict: Error, Reason: reason,
			}
		}
	}
}

// someSetupFailed reports whether a step that was to be run could not be set up.
func (r *grading) someSetupFailed() bool {
	return slices.ContainsFunc(r.steps, func(s *step) bool { return r.log(s.ID).setupFailed })
}

// isStaged reports whether what goes wrong in the cluster during a step may be a setup's doing.
func (g *Grader) isStaged(s *step) bool {
	hasSetup := func(s *step) bool { return len(s.setup) > 0 }
	return s != nil && (hasSetup(s) || g.lab.Exam != nil && slices.ContainsFunc(g.steps, hasSetup))
}
