package grader

import (
	"fmt"
	"slices"

	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
)

// A typedCall is a call with the command line that made it.
type typedCall struct {
	*transcript.Call
	signature
	line *transcript.Command
}

func (c typedCall) request() request {
	return requestOf(c.signature, append([]string{c.Program}, c.Args...))
}

func callsOf(lines []*transcript.Command) []typedCall {
	var calls []typedCall
	for _, line := range lines {
		for i := range line.Calls {
			call := &line.Calls[i]
			if s, ok := signatureOf(append([]string{call.Program}, call.Args...)); ok {
				calls = append(calls, typedCall{call, s, line})
			}
		}
	}
	return calls
}

// gradeCalls judges a step's `do` by what a person ran.
func (r *grading) gradeCalls(s *step, log *stepLog) []Check {
	lines := log.commands[transcript.Do]
	calls := callsOf(lines)
	ways := otherWays{grading: r, step: s, log: log, calls: calls, taken: map[*transcript.Call]signature{}}
	var checks []Check
	for _, a := range s.do {
		switch {
		case a.free && len(a.Capture) > 0 && r.scope.applies(a):
			r.gradeAsked(s, a, lines, calls) // for what it captures
		case !a.asked:
		case !r.scope.applies(a):
			checks = append(checks, a.notApplicable())
		default:
			check := r.gradeAsked(s, a, lines, calls)
			if check.Verdict != Pass {
				ways.regrade(a, &check)
			}
			check.Typed = text.Clip(check.Typed, maxMessage)
			r.scope.budget.chargeFor(&check)
			checks = append(checks, check)
		}
	}
	if len(checks) == 0 {
		return r.gradeIdleness(s, log)
	}
	return checks
}

// gradeIdleness fails a person who did nothing at all in a step whose looks are free. Its verify may have
// been true all along, if its author relied on those looks.
func (r *grading) gradeIdleness(s *step, log *stepLog) []Check {
	first := slices.IndexFunc(s.do, func(a *action) bool { return a.free && r.scope.applies(a) })
	if first < 0 || log.typedAnything() || slices.ContainsFunc(s.ask, (*question).isGraded) {
		return nil
	}
	check := s.do[first].newCheck()
	check.Verdict, check.Reason = Fail, "nothing was typed in this step"
	check.Goal, check.Missing = "", "You have not run anything in this step yet."
	check.idle = true
	return []Check{check}
}

func (r *grading) gradeAsked(s *step, a *action, lines []*transcript.Command, all []typedCall) Check {
	check := a.newCheck()
	if !r.scope.budget.trySpend((len(lines) + len(all)) * len(a.script.calls)) {
		check.Verdict, check.Mismatches, check.Missing = Error, tooCostly(), missingBudget
		return check
	}
	calls := slices.DeleteFunc(slices.Clone(all), func(c typedCall) bool { return !a.script.hasCall(c.signature) })
	check.Tries = len(calls)
	r.scope.captured[a] = nil

	var nearest *evidence
	var fewest []Mismatch
	for e := range r.candidates(a, calls) {
		found := r.scope.judge(a, e, true)
		if len(found) > 0 {
			if nearest == nil || nearer(found, fewest) {
				nearest, fewest = e, found
			}
			continue
		}
		if check.Verdict != Pass {
			check.Verdict, check.Typed = Pass, e.line
		}
		if len(a.Capture) == 0 || len(r.scope.captured[a]) == maxBindings {
			break
		}
		r.scope.offer(a, r.scope.capture(a, e))
	}
	if check.Verdict == Pass {
		return check
	}

	wanted := a.script.calls[len(a.script.calls)-1]
	if nearest != nil {
		check.Mismatches = r.scope.judge(a, nearest, false)
		check.Verdict, check.Typed, check.Output = verdictOf(check.Mismatches), nearest.line, nearest.excerpt()
	} else {
		check.Verdict, check.Reason = Fail, fmt.Sprintf("no `%s` in this step did this", wanted)
	}
	check.Missing = missingCall(s, wanted, check.Mismatches, nearest)
	switch {
	case slices.ContainsFunc(lines, func(line *transcript.Command) bool { return r.lostIn(a, line) }):
		r.lose(&check)
	case len(calls) == 0 && r.mayBeNew(s, a.demand()):
		check.Verdict, check.Reason = Error, changedAndLacks(fmt.Sprintf("`%s` in this step", wanted))
	}
	if check.Verdict == Error {
		delete(r.scope.captured, a)
	}
	return check
}

// nearer prefers evidence that may have met the action, and then evidence that misses least.
func nearer(a, b []Mismatch) bool {
	if unsure := verdictOf(a) == Error; unsure != (verdictOf(b) == Error) {
		return unsure
	}
	return len(a) < len(b)
}

// lostIn reports whether the line might have met a, had the guest not failed under it.
func (r *grading) lostIn(a *action, line *transcript.Command) bool {
	if line.Ended != transcript.Lost {
		return false
	}
	if !r.scope.budget.trySpend(parseCost(line.Text)) {
		return true
	}
	return slices.ContainsFunc(parseScript(line.Text, map[string]bool{}).calls, a.script.hasCall)
}
