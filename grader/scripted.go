package grader

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
)

func (a *action) newCheck() Check {
	return Check{
		Kind: string(a.role), Command: a.Command(), Line: a.Line,
		Goal: a.Goal, MaxScore: a.Points, invariant: a.Invariant,
	}
}

func (a *action) notApplicable() Check {
	check := a.newCheck()
	check.Verdict, check.Reason = Skipped, "only when "+text.OneLine(a.When.Source)
	return check
}

// gradeActions judges actions that lab itself ran.
func (r *grading) gradeActions(actions []*action, commands []*transcript.Command) []Check {
	paired := r.pair(actions, commands, r.person)
	var checks []Check
	for _, a := range actions {
		check := a.newCheck()
		switch tries := paired[a]; {
		case !r.scope.applies(a):
			check = a.notApplicable()
		case tries == nil:
			check.Verdict, check.Reason = Error, r.noRecord()
			check.Missing = "The state of the guest has not been checked yet."
		default:
			r.gradeTries(a, r.untilMet(a, tries), &check)
		}
		checks = append(checks, check)
	}
	return checks
}

func (r *grading) gradeTries(a *action, tries Tries, check *Check) {
	last := tries.Last()
	check.Tries, check.Seconds = len(tries), seconds(last.Finish.Sub(tries[0].Start))
	if last.Ended == transcript.Lost {
		r.lose(check)
		check.Missing = "lab lost touch with the guest while checking. That is not your doing: check again."
		return
	}
	if last.Ended == transcript.Unanswered {
		check.Verdict, check.Reason = Fail, "the guest was not working"
		check.Missing = "The guest is not working, so its state could not be checked."
		r.scope.captured[a] = []capture{{}} // known to be nothing, so that later steps are not excused
		return
	}
	e := recorded(last)
	check.Mismatches = r.scope.judge(a, e, false)
	if len(check.Mismatches) == 0 && a.Holds > 0 {
		refusals := r.scope.budget.refusals
		check.Mismatches = r.held(a, tries)
		if len(check.Mismatches) > 0 && r.scope.budget.refusals > refusals {
			check.Mismatches = tooCostly()
		}
	}
	if len(a.Capture) > 0 {
		r.scope.captured[a] = []capture{r.scope.capture(a, e)}
	}
	check.Verdict = verdictOf(check.Mismatches)
	if last.Ended == transcript.Running || check.Verdict == Fail && r.cutWhileWaiting(a, check, last) {
		check.Verdict, check.Reason = Error, "the transcript ends while this was still being tried"
	}
	for _, c := range tries {
		r.judged[c] = true
		if check.Verdict == Pass {
			r.passed[c], r.waited[c] = a, c != last && a.Within > 0
		}
	}
	if check.Verdict != Pass {
		check.Output, check.Missing = e.excerpt(), missingState
		r.scope.budget.chargeFor(check)
	}
}

// lose marks a check whose command never came to an end.
func (r *grading) lose(check *Check) {
	check.Verdict, check.Reason = Error, hostFailed+" while this ran"
	switch {
	case r.ended(transcript.Interrupted):
		check.Reason = "interrupted while this ran"
	case r.person:
		r.lostWork = true // they went on, so their later steps stand
	default:
		r.fault = cmp.Or(r.fault, hostFailed)
	}
}

// cutWhileWaiting reports whether the runner would have tried again, had the transcript gone on.
func (r *grading) cutWhileWaiting(a *action, check *Check, last *transcript.Command) bool {
	records := r.transcript.Records
	if r.person || r.ended(transcript.Finished) || records[len(records)-1].Command != last {
		return false
	}
	return check.Seconds < a.Within.Seconds() || check.Mismatches[0].Claim == ClaimHolds
}

// held checks `holds` for an action whose last try passed.
func (r *grading) held(a *action, tries Tries) []Mismatch {
	last := tries.Last()
	since := len(tries) - 1
	for since > 0 && tries[since-1].Ended != transcript.Lost && r.scope.holds(a, recorded(tries[since-1])) {
		since--
		if a.Within > 0 && last.Start.Sub(tries[since].Start) >= a.Holds {
			return nil
		}
	}
	m := Mismatch{Claim: ClaimHolds, Want: "it keeps holding for " + text.Duration(a.Holds)}
	switch span := last.Start.Sub(tries[since].Start); {
	case since > 0 && a.Within == 0:
		broken := tries[since-1]
		m.Got, m.Unsure = fmt.Sprintf("try %d of %d did not hold", since, len(tries)), broken.Ended == transcript.Lost
		return slices.Insert(r.scope.judge(a, recorded(broken), false), 0, m)
	case span < a.Holds:
		m.Got = "it held for " + text.Seconds(seconds(span))
		return []Mismatch{m}
	}
	return nil
}

// captureCatchUp lets later steps read what the solution captured when it was
// run for a person, so that one failed step does not fail the rest.
func (r *grading) captureCatchUp(s *step, log *stepLog) {
	if !log.caughtUp() {
		return
	}
	for a, tries := range r.pair(s.actions(), log.commands[transcript.CatchUp], true) {
		if len(a.Capture) > 0 {
			r.scope.offer(a, r.scope.capture(a, recorded(tries.Last())))
		}
	}
}
