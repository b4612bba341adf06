package grader

// keepVerdicts gives r, the grade of a redacted transcript, the verdicts of whole, the
// grade of what was recorded. Nothing that quotes the transcript is taken from whole.
func (r *Result) keepVerdicts(whole *Result) {
	r.Verdict, r.Score, r.Reason, r.HostFault = whole.Verdict, whole.Score, whole.Reason, whole.HostFault
	keepChecks(r.Setup, whole.Setup)
	keepChecks(r.Teardown, whole.Teardown)
	for i := range r.Steps {
		r.Steps[i].keepVerdicts(&whole.Steps[i])
	}
}

func (s *StepResult) keepVerdicts(whole *StepResult) {
	s.Verdict, s.Score, s.Reason, s.Advice = whole.Verdict, whole.Score, whole.Reason, whole.Advice
	keepChecks(s.Checks, whole.Checks)
	for i := range s.Answers {
		s.Answers[i].Verdict = whole.Answers[i].Verdict
	}
}

func keepChecks(checks, whole []Check) {
	for i := range checks {
		c := &checks[i]
		c.Score = whole[i].Score
		if c.Verdict == whole[i].Verdict {
			continue
		}
		c.Verdict, c.Reason, c.Mismatches, c.Missing = whole[i].Verdict, "", nil, ""
		if c.Verdict == Pass {
			c.Output = ""
		} else {
			c.Reason = "it was judged on a credential, which is not shown"
		}
	}
}
