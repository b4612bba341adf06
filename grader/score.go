package grader

import "slices"

// score works out what a step has earned, once its checks and its verdict are settled.
func (s *step) score(result *StepResult, caughtUp bool) {
	whole := result.Verdict == Pass || result.Verdict == Skipped
	// What was true anyway, or did not apply, earns its points only beside some work.
	isWork := func(c Check) bool { return c.Verdict == Pass && c.MaxScore > 0 && !c.invariant }
	idle := slices.ContainsFunc(result.Checks, func(c Check) bool { return c.idle })
	earnsPart := !caughtUp && !idle && slices.ContainsFunc(result.Checks, isWork)
	for i := range result.Checks {
		c := &result.Checks[i]
		if whole || earnsPart && (c.Verdict == Pass || c.Verdict == Skipped) {
			c.Score = c.MaxScore
		}
		result.Score = RoundScore(result.Score + c.Score)
	}
	if whole {
		result.Score = s.Points
	}
}
