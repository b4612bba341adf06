package grader

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// brokenPipe is the status of a call whose reader, such as head or grep -q, had seen enough.
const brokenPipe = 128 + 13

// maxLookBack is how many calls may lie between the first and the last that stand for one action.
const maxLookBack = 200

// A typedCall is a call with the command line that made it.
type typedCall struct {
	*transcript.Call
	signature
	line *transcript.Command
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
	var checks []Check
	for _, a := range s.do {
		switch {
		case !a.asked:
		case !r.scope.applies(a):
			checks = append(checks, a.notApplicable())
		default:
			check := r.gradeAsked(s, a, lines, calls)
			check.Typed = clip(check.Typed, maxMessage)
			r.scope.budget.chargeFor(&check)
			checks = append(checks, check)
		}
	}
	return checks
}

func (r *grading) gradeAsked(s *step, a *action, lines []*transcript.Command, all []typedCall) Check {
	check := a.newCheck()
	if !r.scope.budget.trySpend((len(lines) + len(all)) * len(a.script.calls)) {
		check.Verdict, check.Mismatches, check.Missing = Error, tooCostly(), missingBudget
		return check
	}
	calls := slices.DeleteFunc(slices.Clone(all), func(c typedCall) bool { return !a.script.names(c.signature) })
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
		check.Verdict, check.Reason = Error, fmt.Sprintf("the lab has changed since this transcript was made, and it holds no `%s` in this step", wanted)
	}
	if check.Verdict == Error {
		delete(r.scope.captured, a)
	}
	return check
}

// nearer prefers evidence that may have met the action, and then evidence that misses least.
func nearer(a, b []Mismatch) bool {
	if doubt := verdictOf(a) == Error; doubt != (verdictOf(b) == Error) {
		return doubt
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
	return slices.ContainsFunc(parseScript(line.Text, map[string]bool{}).calls, a.script.names)
}

// candidates yields all that could meet a, the likeliest first. The calls are
// those with a program and verb that a names.
func (r *grading) candidates(a *action, calls []typedCall) iter.Seq[*evidence] {
	return func(yield func(*evidence) bool) {
		for i := range slices.Backward(calls) {
			for _, e := range r.endingWith(a, calls[max(i-maxLookBack, 0):i+1]) {
				if !yield(e) {
					return
				}
			}
		}
		for i, call := range slices.Backward(calls) {
			if i > 0 && calls[i-1].line == call.line {
				continue
			}
			if e := r.wholeLine(a, call.line); e != nil && !yield(e) {
				return
			}
		}
	}
}

// telling reports whether a's claims prove something of a call whose status does not count.
// Those that silence would satisfy do not.
func (r *grading) telling(a *action) bool {
	if a.script.simple && a.Expect.Exit.Kind != labs.ExitTimeout {
		return false
	}
	if _, known := r.tells[a]; !known {
		r.tells[a] = !r.scope.holds(a, &evidence{anyExit: true})
	}
	return r.tells[a]
}

// endingWith returns the evidence for a of the last of calls: alone, and with those before it that a's script has.
func (r *grading) endingWith(a *action, calls []typedCall) []*evidence {
	call, telling := calls[len(calls)-1], r.telling(a)
	isFinal := a.script.calls[len(a.script.calls)-1].covers(call.signature)
	var all []*evidence
	if isFinal || telling {
		all = r.appendCalls(all, a, telling, call)
	}
	if isFinal && len(a.script.calls) > 1 {
		all = r.appendCalls(all, a, telling, a.script.sequence(calls)...)
	}
	return all
}

// wholeLine returns a command line's own output, or nil if that cannot meet a.
func (r *grading) wholeLine(a *action, line *transcript.Command) *evidence {
	if !a.mayRunOn() && slices.ContainsFunc(line.Calls, func(c transcript.Call) bool { return c.Running }) {
		return nil
	}
	if a.script.simple {
		return nil
	}
	size := len(line.Stdout)
	for _, call := range line.Calls {
		size += len(call.Stderr)
	}
	if !r.scope.budget.trySpend(parseCost(line.Text) + size/4) {
		return &evidence{unread: true}
	}
	typed := parseScript(line.Text, map[string]bool{})
	if typed.outline == a.script.outline || r.telling(a) && a.script.onlyFiltered(typed) {
		return a.lineEvidence(line)
	}
	return nil
}

// appendCalls adds the evidence of calls that stand, together, for a's command.
func (r *grading) appendCalls(all []*evidence, a *action, telling bool, calls ...typedCall) []*evidence {
	if len(calls) == 0 {
		return all
	}
	size := 0
	for _, c := range calls {
		size += len(c.Stdout) + len(c.Stderr)
	}
	if !r.scope.budget.trySpend(len(calls) * (1 + size/(8*bytesPerUnit))) {
		return append(all, &evidence{unread: true})
	}
	var out transcript.Output
	for _, c := range calls {
		out.Stdout, out.Stderr = joinLines(out.Stdout, c.Stdout), joinLines(out.Stderr, c.Stderr)
		out.Truncated, out.Merged = out.Truncated || c.Truncated, out.Merged || c.Merged
	}
	if a.script.merges || a.TTY {
		out.Stdout, out.Stderr = joinLines(out.Stderr, out.Stdout), ""
	}
	last := calls[len(calls)-1]
	e := newEvidence(out, last.Exit, transcript.Exited)
	e.call, e.line = last.Call, last.line.Text
	if e.exit == brokenPipe {
		e.exit, e.Truncated = 0, true
	}
	switch wanted := a.Expect.Exit; {
	case last.Running:
		if !a.mayRunOn() {
			return all
		}
		e.anyExit = true
	case wanted.Kind == labs.ExitTimeout:
		// A person ends a watch with Ctrl-C, and programs report that in many ways.
		e.anyExit = telling || last.Exit != 0 && last.Stderr == ""
	case a.script.endsInCall:
	case telling:
		e.anyExit = true
	case wanted != labs.Exit{} && wanted.Kind != labs.ExitAny:
		return all // the status wanted is another command's, as in `kubectl get … | grep x`
	}
	if !e.Merged || a.TTY {
		return append(all, e)
	}
	// A call that kept the terminal, as kubectl edit does, may have printed on either stream.
	e.Merged = false
	swapped := *e
	swapped.Stdout, swapped.Stderr = e.Stderr, e.Stdout
	return append(all, e, &swapped)
}

// mayRunOn reports whether a call that has not ended can meet a.
func (a *action) mayRunOn() bool { return a.Background != "" || a.Expect.Exit.Kind == labs.ExitTimeout }

// lineEvidence is what a whole command line printed, with its calls' stderr taken out again.
func (a *action) lineEvidence(line *transcript.Command) *evidence {
	out := line.Output
	if out.Merged && !a.script.merges && !a.TTY {
		var stdout, stderr strings.Builder
		theirs := map[string]int{}
		for _, call := range line.Calls {
			for text := range strings.Lines(call.Stderr) {
				theirs[text]++
			}
			stderr.WriteString(call.Stderr)
		}
		for text := range strings.Lines(out.Stdout) {
			if theirs[text]--; theirs[text] < 0 {
				stdout.WriteString(text)
			}
		}
		out.Stdout, out.Stderr, out.Merged = stdout.String(), stderr.String(), false
	}
	e := newEvidence(out, line.Exit, line.Ended)
	e.line = line.Text
	return e
}

// sequence picks, from the end of calls, one for each of the script's own, in order.
func (s *script) sequence(calls []typedCall) []typedCall {
	if len(calls) < len(s.calls) {
		return nil
	}
	picked := make([]typedCall, len(s.calls))
	next := len(picked) - 1
	for _, call := range slices.Backward(calls) {
		if s.calls[next].covers(call.signature) {
			picked[next] = call
			if next--; next < 0 {
				return picked
			}
		}
	}
	return nil
}

func (r *grading) gradeAnswer(s *step, q *labs.Question, log *stepLog) (Check, Answer) {
	text, given := log.answers[q.ID]
	given = given && strings.TrimSpace(text) != ""
	check := Check{Kind: KindAsk, Command: q.ID, Line: q.Line, Verdict: Skipped}
	switch {
	case !r.person:
		check.Reason = "asked only of a person"
	case q.Answer == nil:
		check.Reason = "kept for an instructor to read"
	case !given:
		check.Verdict, check.Reason = Fail, "not answered"
		check.Missing = fmt.Sprintf("Answer with `lab answer %s TEXT`: %s", q.ID, oneLine(q.Prompt))
		if r.mayBeNew(s, answerDemand(q)) {
			check.Verdict, check.Reason = Error, "the lab has changed since this transcript was made, and it holds no answer to this"
		}
	default:
		t := trial{in: activation{evidence: &evidence{}, budget: &r.scope.budget}}
		if r.scope.budget.trySpend(textCost(q.Answer, text)) {
			t.text("the answer", strings.TrimSpace(text), q.Answer)
		} else {
			t.mismatches = tooCostly()
		}
		check.Verdict, check.Mismatches, check.Tries = verdictOf(t.mismatches), t.mismatches, 1
		if check.Verdict != Pass {
			r.scope.budget.chargeFor(&check)
			check.Output = clip(text, maxValue)
			check.Missing = fmt.Sprintf("Your answer to `%s` is not right yet: %s", q.ID, oneLine(q.Prompt))
		}
	}
	return check, Answer{Question: q.ID, Prompt: q.Prompt, Text: text, Given: given, Verdict: check.Verdict}
}
