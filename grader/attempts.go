package grader

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/lab/internal/transcript"
)

func (a *action) newCheck() Check {
	return Check{Kind: string(a.role), Command: a.Command(), Line: a.Line}
}

func (a *action) notApplicable() Check {
	check := a.newCheck()
	check.Verdict, check.Reason = Skipped, "only when "+oneLine(a.When.Source)
	return check
}

// pair finds the attempts of each action that applies: the k-th action with a
// text has the k-th run with that text. With latest, the whole list may have
// been run many times, and the last time counts.
func (r *grading) pair(actions []*action, commands []*transcript.Command, latest bool) map[*action][]*transcript.Command {
	actions = slices.DeleteFunc(slices.Clone(actions), func(a *action) bool { return !r.scope.applies(a) })
	paired := pairBy(func(text string) string { return text }, actions, commands, latest)
	if len(paired) < len(actions) && len(commands) > 0 {
		// The lab's commands may have been laid out anew since they were recorded.
		return pairBy(plainScripts(), actions, commands, latest)
	}
	return paired
}

// pairBy is pair, taking texts to which name gives one name as the same.
func pairBy(
	name func(text string) string, actions []*action, commands []*transcript.Command, latest bool,
) map[*action][]*transcript.Command {
	sameText := map[string][]*action{}
	for _, a := range actions {
		text := name(a.text)
		sameText[text] = append(sameText[text], a)
	}
	paired := map[*action][]*transcript.Command{}
	for text, runs := range transcript.Runs(commands, name) {
		wanted := sameText[text]
		if latest && len(runs) > len(wanted) {
			runs = runs[len(runs)-len(wanted):]
		}
		for k := range min(len(wanted), len(runs)) {
			paired[wanted[k]] = runs[k]
		}
	}
	return paired
}

// gradeActions judges actions that lab itself ran.
func (r *grading) gradeActions(actions []*action, commands []*transcript.Command) []Check {
	paired := r.pair(actions, commands, r.person)
	var checks []Check
	for _, a := range actions {
		check := a.newCheck()
		switch attempts := paired[a]; {
		case !r.scope.applies(a):
			check = a.notApplicable()
		case attempts == nil:
			check.Verdict, check.Reason = Error, r.noRecord()
			check.Missing = "The state of the guest has not been checked yet."
		default:
			r.gradeAttempts(a, attempts, &check)
		}
		checks = append(checks, check)
	}
	return checks
}

func (r *grading) gradeAttempts(a *action, attempts []*transcript.Command, check *Check) {
	last := attempts[len(attempts)-1]
	check.Tries, check.Seconds = len(attempts), seconds(last.Finish.Sub(attempts[0].Start))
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
		check.Mismatches = r.held(a, attempts)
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
	for _, c := range attempts {
		r.judged[c] = true
		if check.Verdict == Pass {
			r.passed[c], r.waited[c] = a, c != last && a.Within > 0
		}
	}
	if check.Verdict != Pass {
		check.Output, check.Missing = e.excerpt(), a.missingState(check.Mismatches)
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

// held checks `holds` for an action whose last attempt passed.
func (r *grading) held(a *action, attempts []*transcript.Command) []Mismatch {
	last := attempts[len(attempts)-1]
	since := len(attempts) - 1
	for since > 0 && attempts[since-1].Ended != transcript.Lost && r.scope.holds(a, recorded(attempts[since-1])) {
		since--
		if a.Within > 0 && last.Start.Sub(attempts[since].Start) >= a.Holds {
			return nil
		}
	}
	m := Mismatch{Claim: ClaimHolds, Want: "it keeps holding for " + Span(a.Holds.Seconds())}
	switch span := last.Start.Sub(attempts[since].Start); {
	case since > 0 && a.Within == 0:
		broken := attempts[since-1]
		m.Got, m.Unsure = fmt.Sprintf("try %d of %d did not hold", since, len(attempts)), broken.Ended == transcript.Lost
		return slices.Insert(r.scope.judge(a, recorded(broken), false), 0, m)
	case span < a.Holds:
		m.Got = "it held for " + Span(seconds(span))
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
	for a, attempts := range r.pair(s.actions(), log.commands[transcript.CatchUp], true) {
		if len(a.Capture) > 0 {
			r.scope.offer(a, r.scope.capture(a, recorded(attempts[len(attempts)-1])))
		}
	}
}
