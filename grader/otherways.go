package grader

import (
	"slices"
	"strings"

	"example.com/lab/internal/kinds"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// otherWays finds what a person did in place of the actions of one step that no call with the solution's verb met.
type otherWays struct {
	*grading
	step  *step
	log   *stepLog
	calls []typedCall
	// taken has the verb of the action that each call has stood in for.
	taken map[*transcript.Call]signature
}

// regrade passes the check on a if the person did the same in another way.
func (w *otherWays) regrade(a *action, check *Check) {
	if a.purpose == toConfirm && w.regradeByProbe(a, check) {
		return
	}
	if a.purpose == toConfirm && !w.madeChange() {
		return
	}
	loose := a.loosened()
	for _, c := range slices.Backward(w.calls) {
		if !w.scope.budget.trySpend(c.costAgainst(a)) {
			check.Verdict, check.Mismatches, check.Missing = Error, tooCostly(), missingBudget
			return
		}
		if w.standsIn(c, a, loose) {
			w.taken[c.Call] = a.lastRequest().signature
			tries := max(check.Tries, 1)
			*check = a.newCheck()
			check.Verdict, check.Tries, check.Typed = Pass, tries, text.Clip(c.line.Text, maxMessage)
			return
		}
	}
}

// costAgainst is that of finding out whether the call stands in for a.
func (c typedCall) costAgainst(a *action) int {
	size := len(c.Stdout) + len(c.Stderr) + len(strings.Join(c.Args, ""))
	return (claimCost + size/bytesPerUnit) * len(a.script.requests)
}

func (a *action) lastRequest() request { return a.script.requests[len(a.script.requests)-1] }

func (w *otherWays) standsIn(c typedCall, a, loose *action) bool {
	wanted, did := a.lastRequest(), c.request()
	if did.program != wanted.program || did.help != wanted.help {
		return false
	}
	switch a.purpose {
	case toProvoke:
		return w.provokedAlike(c, did, a, loose) && !w.isSpokenFor(c, a)
	case toChange:
		return w.changedAlike(c, did, a, loose) && (w.step.verifiesChange || !w.isSpokenFor(c, a))
	}
	return did.looks() && w.lookedAlike(c, did, a, loose)
}

// meets reports whether a call satisfies a's claims, whatever its verb.
func (w *otherWays) meets(c typedCall, a *action) bool {
	holds := func(e *evidence) bool { return w.scope.holds(a, e) }
	return slices.ContainsFunc(w.appendCalls(nil, a, w.outputIsDecisive(a), c), holds)
}

// isSpokenFor reports whether a call answers for another command of the step. One that sets two asks for two.
func (w *otherWays) isSpokenFor(c typedCall, a *action) bool {
	wanted := a.lastRequest().signature
	if other, taken := w.taken[c.Call]; taken && other != wanted {
		return true
	}
	return !a.script.hasCall(c.signature) && slices.ContainsFunc(w.step.do, func(b *action) bool {
		return b.asked && b.purpose == a.purpose && b.script.hasCall(c.signature) && w.meets(c, b)
	})
}

// errorWrapping matches what kubectl puts before an error, which depends on the verb and on the name of a file.
var errorWrapping = lazyregexp.New(`^(?:error: |Error from server(?: \(\w+\))?: |failed to create \w+: |` +
	`error (?:when [a-z ]+|validating) "[^"]*": |The \w+ "[^"]*" is invalid: )+`)

// loosened returns a without the claims that only the solution's own verb, or its own earlier looks, can meet.
func (a *action) loosened() *action {
	loose, source, expect := *a, *a.Action, *a.Expect
	loose.Action, source.Expect, source.Capture = &source, &expect, nil
	loose.asserts = slices.DeleteFunc(slices.Clone(a.asserts), a.needsSolution)
	if a.purpose != toProvoke {
		return &loose
	}
	if a.wantsFailure() {
		expect.Exit = labs.Exit{Kind: labs.ExitNonzero}
	}
	if expect.Stderr != nil && !a.script.merges {
		expect.Stdout = nil
	}
	expect.Stderr, expect.Output = unwrappedError(expect.Stderr), unwrappedError(expect.Output)
	return &loose
}

func unwrappedError(t *labs.Text) *labs.Text {
	const telling = 12 // bytes, below which a text may be part of any error
	if t == nil {
		return nil
	}
	loose := labs.Text{Lacks: t.Lacks, Matches: t.Matches}
	for _, literal := range wantedLiterals(t) {
		if core := errorWrapping().ReplaceAllString(literal, ""); len(core) >= telling {
			literal = core
		}
		loose.Contains = append(loose.Contains, literal)
	}
	return &loose
}

// alike has, by program, the verbs other than kubectl's that can have one result.
var alike = map[string]string{"helm": "install upgrade", "systemctl": "start restart reload-or-restart enable"}

func isSameSort(did, wanted request) bool {
	switch {
	case did.verb == wanted.verb:
		return true
	case wanted.edits():
		return did.edits()
	case wanted.looks():
		return did.looks() && !text.Among(did.verb, "exec run logs") // which print what a container tells them to
	}
	return text.Among(did.verb, alike[did.program]) && text.Among(wanted.verb, alike[did.program])
}

func (w *otherWays) provokedAlike(c typedCall, did request, a, loose *action) bool {
	if !isSameSort(did, a.lastRequest()) || !w.meets(c, loose) {
		return false
	}
	objects := a.objectsChanged()
	if !a.wantsFailure() && a.changesState() { // a warning comes with a change, which must be of the same thing
		return len(objects) == 0 || !did.looks() && c.changedAll(did, objects, anyOutcome)
	}
	isNamed := func(o object) bool { return slices.Contains(did.objects(), o) }
	return loose.wantsText() || slices.ContainsFunc(objects, isNamed) ||
		len(objects) == 0 && did.hasFlag("--filename") && a.lastRequest().hasFlag("--filename")
}

func (w *otherWays) changedAlike(c typedCall, did request, a, loose *action) bool {
	wanted, objects, verified := a.lastRequest(), a.objectsChanged(), w.step.verifiesChange
	switch {
	case c.Exit != 0 || c.Running || did.looks() || !isSameSort(did, wanted):
		return false
	case !wanted.edits():
		return verified && slices.Equal(did.operands, wanted.operands) && w.meets(c, loose)
	case did.verb != wanted.verb && !did.editsAnything() && !wanted.editsAnything() &&
		(wanted.verb != "rollout undo" || !strings.HasPrefix(did.verb, "set ")):
		return false // each is for a field of its own
	case verified:
		return c.changedAll(did, objects, anyOutcome)
	case len(objects) == 0 || wanted.hasFlag("--output") || len(a.script.changes()) > 1 || did.verb == wanted.verb:
		// With no verify, nothing but the claims tells that the result is the same.
		return (did.editsAnything() || loose.wantsText()) && c.changedAll(did, objects, anyOutcome) && w.meets(c, loose)
	}
	said := strings.Join(a.wantedOnStdout(wantedTexts), "\n")
	creates := text.Among(wanted.verb, "create run expose autoscale") || strings.Contains(said, "created")
	eitherWill := wanted.verb == "apply" && !creates && !strings.Contains(said, "configured")
	return c.changedAll(did, objects, func(outcome string) bool {
		return eitherWill || text.Among(outcome, "created exposed autoscaled") == creates
	})
}

// wantsText reports whether a claims more than a status.
func (a *action) wantsText() bool {
	return len(a.asserts)+len(a.wantedOnStdout(wantedTexts))+len(wantedTexts(a.Expect.Stderr)) > 0
}

func anyOutcome(string) bool { return true }

func (a *action) wantedOnStdout(of func(*labs.Text) []string) []string {
	return slices.Concat(of(a.Expect.Stdout), of(a.Expect.Output))
}

// outcomeLine matches kubectl's report of a change, such as "deployment.apps/web scaled".
var outcomeLine = lazyregexp.New(`\b([a-z][a-z0-9.]*)/([a-z0-9][\w.:-]*)(?: ([a-z][a-z ()]*))?`)

// objectsChanged returns those that a's claims name, or else those that its command does.
func (a *action) objectsChanged() []object {
	var objects []object
	wanted := a.lastRequest()
	if !wanted.hasFlag("--output") && !a.wantsFailure() {
		for _, m := range outcomeLine().FindAllStringSubmatch(strings.Join(wantedLiterals(a.Expect.Stdout), "\n"), -1) {
			objects = append(objects, object{kinds.Of(m[1]), m[2]})
		}
	}
	if len(objects) > 0 {
		return objects
	}
	for _, o := range wanted.objects() {
		switch {
		case wanted.verb == "expose":
			o = object{kind: "service"}
		case wanted.verb == "autoscale":
			o = object{kind: "horizontalpodautoscaler"}
		case strings.Contains(o.name, "$"):
			o.name = ""
		}
		objects = append(objects, o)
	}
	return objects
}

// changedAll reports whether the call changed something, and each of objects, with an outcome that is wanted.
func (c typedCall) changedAll(did request, objects []object, isWanted func(outcome string) bool) bool {
	var changed []object
	if did.hasFlag("--output") { // it prints the object, and no outcome
		changed = did.objects()
		for _, o := range objects {
			if strings.Contains(strings.ToLower(c.Stdout), o.kind) && strings.Contains(c.Stdout, o.name) {
				changed = append(changed, o)
			}
		}
	}
	for _, m := range outcomeLine().FindAllStringSubmatch(c.Stdout, -1) {
		outcome := strings.TrimSpace(m[3])
		first, _, _ := strings.Cut(outcome, " ")
		isIdle := outcome == "" || text.Among(first, "unchanged skipped not already") ||
			strings.Contains(outcome, "no change")
		if !isIdle && isWanted(outcome) {
			changed = append(changed, object{kinds.Of(m[1]), m[2]})
		}
	}
	isLeft := func(o object) bool {
		return !slices.ContainsFunc(changed, func(done object) bool {
			return done.kind == o.kind && (o.name == "" || done.name == o.name)
		})
	}
	return len(changed) > 0 && !slices.ContainsFunc(objects, isLeft)
}

// madeChange reports whether the person did anything that could have changed what the solution does.
func (w *otherWays) madeChange() bool {
	isKubectls := func(q request) bool { return q.program == kubectl }
	changesCluster := func(a *action) bool { return slices.ContainsFunc(a.script.changes(), isKubectls) }
	if !slices.ContainsFunc(w.step.do, changesCluster) {
		return w.log.typedAnything()
	}
	return slices.ContainsFunc(w.calls, func(c typedCall) bool { return c.Exit == 0 && !c.request().looks() })
}

// regradeByProbe judges a by lab's own run of it, and reports whether there was one.
func (w *otherWays) regradeByProbe(a *action, check *Check) bool {
	if !w.step.standsAsProbe(a) {
		return false
	}
	tries := w.pair([]*action{a}, w.log.commands[transcript.Verify], true)[a]
	if tries == nil {
		return false
	}
	probed := a.newCheck()
	probed.probed = a
	w.gradeTries(a, tries, &probed)
	if probed.Verdict != Pass || w.madeChange() {
		*check = probed
	}
	return true
}
