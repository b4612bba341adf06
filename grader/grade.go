package grader

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
)

// maxName is how much of a name from a transcript a result keeps, in bytes.
const maxName = 500

// A grading is the work of grading one transcript.
type grading struct {
	*Grader
	transcript  *transcript.Transcript
	scope       *Scope
	person      bool
	labChanged  bool
	past        func() map[string][]demand // pastDemands, worked out when first needed
	first, last int                        // the steps that were to be run
	logs        map[string]*stepLog
	fault       string // why nothing from here on can be blamed on the learner
	late        string // why an exam cannot be graded
	allTasks    *step  // an exam's, as one
	lostWork    bool   // a check on a person needed a command that the guest lost

	passed   map[*transcript.Command]*action // each try of a scripted action that passed
	waited   map[*transcript.Command]bool    // those of passed that a `within` went on from
	judged   map[*transcript.Command]bool    // each try that a check rests on
	decisive map[*action]bool                // what outputIsDecisive has worked out
}

func (g *Grader) begin(t *transcript.Transcript) *grading {
	r := &grading{
		Grader: g, transcript: t, scope: g.Scope(t.Header.Kubernetes),
		person: t.Header.Mode == transcript.Person, labChanged: t.Header.LabDigest != g.lab.Digest,
		last: len(g.steps) - 1, logs: map[string]*stepLog{},
		passed: map[*transcript.Command]*action{}, waited: map[*transcript.Command]bool{},
		judged: map[*transcript.Command]bool{}, decisive: map[*action]bool{},
	}
	r.scope.budget = budgetFor(t)
	r.past = sync.OnceValue(r.pastDemands)
	if s := g.stepByID[t.Header.From]; s != nil && !r.person {
		r.first = s.index
	}
	if s := g.stepByID[t.Header.To]; s != nil && !r.person && s.index >= r.first {
		r.last = s.index
	}
	for _, record := range t.Counted() {
		r.log(record.Step()).add(record)
	}
	r.tally()
	r.poolTasks()
	r.late = r.overtime()
	return r
}

func (r *grading) ended(outcome transcript.Outcome) bool {
	return r.transcript.End != nil && r.transcript.End.Outcome == outcome
}

// Grade judges a transcript, finished or not. It does not check that the
// transcript is of this lab: see Accepts.
func (g *Grader) Grade(t *transcript.Transcript) *Result {
	edition := g.Edition(t)
	result := edition.grade(t)
	if whole := t.Unredacted(); whole != nil {
		result.keepVerdicts(edition.grade(whole))
	}
	result.FirstEdition = edition != g
	return result
}

func (g *Grader) grade(t *transcript.Transcript) *Result {
	r, h := g.begin(t), t.Header
	result := &Result{
		Lab: g.lab.ID, Title: g.lab.Title, File: g.lab.File, Mode: h.Mode,
		// Reports repeat these for each step.
		Learner:    text.Clip(h.Learner, maxName),
		Attempt:    text.Clip(h.ID, maxName),
		Kubernetes: text.Clip(h.Kubernetes, maxName),

		StandIns: h.StandIns, Started: h.Started, LabChanged: r.labChanged,
		Confidential: g.lab.Exam != nil || h.Exam || h.Handout,

		Setup: r.gradeSetup(), Steps: make([]StepResult, len(g.steps)),
	}
	for i, s := range g.steps {
		result.Steps[i] = r.gradeStep(s)
		result.Score += result.Steps[i].Score
		result.MaxScore += result.Steps[i].MaxScore
	}
	result.Score, result.MaxScore = RoundScore(result.Score), RoundScore(result.MaxScore)
	if r.first > 0 || r.last < len(g.steps)-1 {
		result.Partial = &Range{g.steps[r.first].ID, g.steps[r.last].ID}
	}
	lostWork := r.lostWork // what a learner's teardown loses is not their work
	result.Teardown = r.gradeTeardown()
	r.lostWork = lostWork
	result.Errors, result.ErrorsLeftOut = r.captureErrors(0)
	if t.End != nil {
		result.Seconds = seconds(t.End.Time.Sub(h.Started))
	} else if len(t.Records) > 0 {
		result.Seconds = seconds(timeOf(t.Records[len(t.Records)-1]).Sub(h.Started))
	}
	r.conclude(result)
	r.concludeExam(result)
	return result
}

// Accepts returns an error if the transcript was made for another lab.
func (g *Grader) Accepts(t *transcript.Transcript) error {
	if t.Header.Lab != g.lab.ID {
		return fmt.Errorf("a transcript of lab %.80q, not of %q", t.Header.Lab, g.lab.ID)
	}
	return nil
}

// GradeStep gives what Grade would for the step with that id, which must be
// one of the lab's, at a small part of the cost. It suits live progress.
func (g *Grader) GradeStep(t *transcript.Transcript, id string) StepResult {
	g = g.Edition(t)
	result := g.gradeOnly(t, id)
	if whole := t.Unredacted(); whole != nil {
		result.keepVerdicts(new(g.gradeOnly(whole, id)))
	}
	return result
}

func (g *Grader) gradeOnly(t *transcript.Transcript, id string) StepResult {
	r, wanted := g.begin(t), g.stepByID[id]
	r.gradeSetup()
	for _, s := range g.steps[:wanted.index] {
		captures := slices.ContainsFunc(s.actions(), func(a *action) bool { return len(a.Capture) > 0 })
		if captures || r.log(s.ID).lost() {
			r.gradeStep(s)
		}
	}
	return r.gradeStep(wanted)
}

// conclude gives the verdict on the whole attempt.
func (r *grading) conclude(result *Result) {
	var verdicts []Verdict
	for _, s := range result.Steps {
		verdicts = append(verdicts, s.Verdict)
	}
	// A learner's teardown is lab's work, and a partial run may leave it nothing to remove.
	if !r.person && result.Partial == nil {
		verdicts = append(verdicts, worst(result.Teardown))
	}
	end := r.transcript.End
	switch {
	case r.ended(transcript.Faulted):
		result.Verdict, result.HostFault, result.Reason = Error, true, cmp.Or(end.Reason, r.fault, hostFailed)
	case r.fault != "":
		result.Verdict, result.HostFault, result.Reason = Error, true, r.fault
	case r.someSetupFailed() && end != nil:
		result.Verdict, result.HostFault, result.Reason = Error, true, "a step's setup failed"
	case r.lostWork && end != nil:
		result.Verdict, result.HostFault, result.Reason = Error, true, hostFailed+" under a command that a check needs"
	case end == nil:
		result.Verdict = Incomplete
		result.Reason = "the transcript has no end record: it was cut short, or the attempt is still going"
	case r.ended(transcript.Interrupted):
		result.Verdict, result.Reason = Incomplete, "the attempt was interrupted"
	case slices.Contains(verdicts, Fail):
		result.Verdict = Fail
	case slices.Contains(verdicts, Error):
		result.Verdict = Error
	default:
		result.Verdict = Pass
	}
}

// worst is the verdict on some checks together.
func worst(checks []Check) Verdict {
	for _, verdict := range []Verdict{Fail, Error, Pass} {
		if slices.ContainsFunc(checks, func(c Check) bool { return c.Verdict == verdict }) {
			return verdict
		}
	}
	return Skipped
}

func (r *grading) gradeSetup() []Check {
	r.captureStepSetups()
	checks := r.gradeActions(r.setup, r.log("").commands[transcript.Setup])
	for i, c := range checks {
		if c.Verdict == Fail {
			checks[i].Verdict = Error
			if !r.setupPassedThen() {
				r.fault = cmp.Or(r.fault, "the lab's setup failed")
			}
		}
	}
	return checks
}

// setupPassedThen reports whether the steps began after a setup whose checks have changed since.
func (r *grading) setupPassedThen() bool {
	return r.labChanged && slices.ContainsFunc(r.steps, func(s *step) bool { return r.log(s.ID).reached })
}

func (r *grading) gradeTeardown() []Check {
	commands := r.log("").commands[transcript.Teardown]
	if len(commands) == 0 {
		return nil
	}
	r.scope.budget.reserve(len(r.steps) + 1)
	checks := r.gradeActions(r.teardown, commands)
	r.excuse(checks, false)
	return checks
}

func (r *grading) gradeStep(s *step) StepResult {
	r.scope.budget.reserve(len(r.steps))
	log := r.log(s.ID)
	result := StepResult{
		ID: s.ID, Number: s.index + 1, Title: s.Title, Erratum: s.Erratum, Seconds: seconds(log.spent),
		Hints: log.hints, Rewinds: log.rewinds, CaughtUp: log.solved, SawSolution: log.sawSolution, Checks: []Check{},
	}
	var checks []Check
	if r.person {
		checks = r.gradeCalls(s, log)
	} else {
		checks = r.gradeActions(s.do, log.commands[transcript.Do])
	}
	checks = append(checks, r.gradeActions(s.verify, log.commands[transcript.Verify])...)
	defer r.captureCatchUp(s, log) // for later steps: this one's answers are about the person's own work
	if s.index < r.first || s.index > r.last {
		result.Verdict, result.Reason, result.Seconds = Skipped, "outside the steps that were run", 0
		return result
	}
	for _, q := range s.ask {
		check, answer := r.gradeAnswer(s, q, log)
		checks = append(checks, check)
		if r.person {
			result.Answers = append(result.Answers, answer)
		}
	}
	r.excuse(checks, log.done)
	result.Checks, result.Verdict, result.MaxScore = append(result.Checks, checks...), worst(checks), s.Points
	switch {
	case !log.reached && (r.person || result.Verdict != Skipped || !r.ended(transcript.Finished)):
		result.Verdict, result.Reason = r.unreached(s)
		for i, c := range result.Checks {
			if c.Verdict != Skipped {
				result.Checks[i].Verdict, result.Checks[i].Reason = result.Verdict, result.Reason
			}
		}
	case r.person && result.Verdict == Skipped:
		result.Verdict = Pass // it asks only to be read
	}
	s.score(&result, log.caughtUp())
	if result.Verdict == Fail && result.Reason == "" && len(s.Hints) > 0 {
		result.Advice = s.Hints[0]
	}
	if log.setupFailed {
		result.void(stepSetupFailed)
	} else if r.late != "" {
		result.void(r.late)
	}
	return result
}

const hostFailed = "the host or the guest failed"

// excuse turns failures into errors where the host may have caused them.
func (r *grading) excuse(checks []Check, done bool) {
	if r.fault == "" && (done || !r.ended(transcript.Faulted)) {
		return
	}
	for i, c := range checks {
		if c.Verdict == Fail {
			checks[i].Verdict, checks[i].Reason = Error, cmp.Or(r.fault, hostFailed)
		}
	}
}

// unreached is the verdict on a step of which the transcript says nothing.
func (r *grading) unreached(s *step) (Verdict, string) {
	if r.person && r.ended(transcript.Finished) && r.fault == "" && !r.mayBeNew(s, r.scope.demands(s)...) {
		return Fail, "not attempted"
	}
	return Error, r.noRecord()
}

// noRecord says why evidence may be missing.
func (r *grading) noRecord() string {
	switch {
	case r.fault != "" || r.ended(transcript.Faulted):
		return "not run: " + cmp.Or(r.fault, hostFailed)
	case !r.ended(transcript.Finished):
		return "the transcript ends before this"
	case r.labChanged:
		return changedAndLacks("record of this")
	}
	return "the transcript holds no record of this"
}
