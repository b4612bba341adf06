package grader

import (
	"slices"
	"strings"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// A purpose is why a solution runs a command with an `expect`. It decides what else a person may do in its place.
type purpose int

const (
	// toChange makes or changes something.
	toChange purpose = iota
	// toProvoke is after an error or a warning.
	toProvoke
	// toLook finds something out.
	toLook
	// toConfirm looks at what the step has changed, where no verify does.
	toConfirm
)

// weigh works out the purpose of each `do` that a person could be held to, and frees them of each look for which
// the step has better evidence: the state that a verify finds, an answer, or an error or change of their own.
func (s *step) weigh() {
	isTask := func(a *action) bool { return !a.Invariant && !a.claimsNothing() && !a.onlyCaptures() }
	s.verifiesChange = slices.ContainsFunc(s.do, (*action).changesState) && slices.ContainsFunc(s.verify, isTask)
	changed := false
	for _, a := range s.do {
		switch {
		case !a.asked:
		case a.provokes(changed):
			a.purpose = toProvoke
		case a.changesState():
			a.purpose = toChange
		case changed && !s.verifiesChange:
			a.purpose = toConfirm
		default:
			a.purpose = toLook
		}
		changed = changed || a.changesState() && a.purpose != toProvoke
	}
	isBetter := func(a *action) bool { return a.asked && a.purpose != toLook && a.When == nil }
	hasBetter := s.verifiesChange || slices.ContainsFunc(s.do, isBetter) ||
		slices.ContainsFunc(s.ask, (*question).isGraded)
	compared := map[*action]bool{} // looks at how things stood before, with which a later look is compared
	lasts := true                  // nothing later in the step changes the state
	for _, a := range slices.Backward(s.do) {
		if a.asked && a.purpose == toLook && hasBetter && !compared[a] {
			a.asked, a.free = false, true
		}
		if a.asked && a.purpose == toConfirm {
			a.lasts = lasts && !a.readsSolution()
			for _, sources := range a.sources {
				compared[sources[len(sources)-1]] = true
			}
		}
		lasts = lasts && !a.changesState()
	}
}

func (a *action) changesState() bool { return a.Stop == "" && !a.script.onlyLooks() }

// readsSolution reports whether an assert of a reads what a `do` captured.
func (a *action) readsSolution() bool { return slices.ContainsFunc(a.asserts, a.needsSolution) }

func (a *action) needsSolution(assert *expression) bool {
	for name, sources := range a.sources {
		if sources[len(sources)-1].role == transcript.Do && (assert.allVars || slices.Contains(assert.vars, name)) {
			return true
		}
	}
	return false
}

var (
	complaintWords = lazyregexp.New(
		`(?i)warning|error|forbidden|invalid|denied|deprecated|refused|unauthori[sz]ed|not ?found|unable|cannot`)
	absenceWords = lazyregexp.New(`(?i)not.?found`)
)

// provokes reports whether a is after an error or a warning. The failure of a look is one only if it is more than
// a report of the state, as that of `rollout status` is, and a NotFound once the step has changed something.
func (a *action) provokes(afterChange bool) bool {
	onStderr := wantedTexts(a.Expect.Stderr)
	for _, e := range a.asserts {
		if e.reads["stderr"] {
			onStderr = append(onStderr, e.strings...)
		}
	}
	said := slices.Concat(onStderr, wantedTexts(a.Expect.Output))
	if a.script.merges {
		said = append(said, wantedTexts(a.Expect.Stdout)...)
	}
	words := strings.Join(said, "\n")
	if a.changesState() {
		return a.wantsFailure() || strings.Join(onStderr, "") != "" || complaintWords().MatchString(words)
	}
	last := a.lastRequest()
	failsInPod := text.Among(last.verb, "exec run") && !strings.Contains(strings.ToLower(words), "forbidden")
	reportsState := failsInPod || text.Among(last.program, readers) || last.program == "systemctl" ||
		text.Among(last.verb, "wait diff") || last.verb == "rollout status"
	switch {
	case reportsState || afterChange && absenceWords().MatchString(words):
		return false
	case a.wantsFailure():
		return words != "" || last.isDryRun()
	}
	return (len(onStderr) > 0 || last.isDryRun()) && complaintWords().MatchString(words)
}

// wantedLiterals returns the texts that must appear.
func wantedLiterals(t *labs.Text) []string {
	if t == nil {
		return nil
	}
	literals := slices.Clone(t.Contains)
	if t.Equals != nil && *t.Equals != "" {
		literals = append(literals, *t.Equals)
	}
	return literals
}

// wantedTexts is wantedLiterals and the source of each pattern.
func wantedTexts(t *labs.Text) []string {
	texts := wantedLiterals(t)
	if t != nil {
		for _, p := range t.Matches {
			texts = append(texts, p.String())
		}
	}
	return texts
}

// standsAsProbe reports whether lab can take the look a itself, in the shell of the probes, when it checks a step.
func (s *step) standsAsProbe(a *action) bool {
	needsFileOrPod := func(q request) bool { return q.hasFlag("--filename") || q.verb == "run" }
	needsSolutionsShell := strings.Contains(a.Run, "$") ||
		slices.ContainsFunc(a.script.others, func(c otherCommand) bool { return !c.fed }) ||
		slices.ContainsFunc(a.script.requests, needsFileOrPod)
	return a.lasts && !a.TTY && !a.mayRunOn() && !needsSolutionsShell &&
		!slices.ContainsFunc(s.verify, func(probe *action) bool { return probe.text == a.text })
}

// Confirmations returns the looks of a step's solution that are the only check on what the step changes.
// They are run for a person after its verify, so that the state decides, and not the person's way of looking.
func (s *Scope) Confirmations(stepID string) []labs.Action {
	var looks []labs.Action
	for _, a := range s.grader.stepByID[stepID].confirmations() {
		looks = append(looks, *a.Action)
	}
	return looks
}

func (s *step) confirmations() []*action {
	return slices.DeleteFunc(slices.Clone(s.do), func(a *action) bool { return !s.standsAsProbe(a) })
}
