package grader

import (
	"iter"
	"slices"
	"strings"

	"example.com/lab/labs"

	"example.com/lab/internal/transcript"
)

// This file finds, among what a person ran, the evidence that could meet an action.

// brokenPipe is the status of a call whose reader, such as head or grep -q, had seen enough.
const brokenPipe = 128 + 13

// maxLookBack is how many calls may lie between the first and the last that stand for one action.
const maxLookBack = 200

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

// outputIsDecisive reports whether a's claims about output are enough to judge a call whose status does not count.
// Claims that no output at all would satisfy are not.
func (r *grading) outputIsDecisive(a *action) bool {
	if a.script.simple && a.Expect.Exit.Kind != labs.ExitTimeout {
		return false
	}
	if _, known := r.decisive[a]; !known {
		r.decisive[a] = !r.scope.holds(a, &evidence{anyExit: true})
	}
	return r.decisive[a]
}

// endingWith returns the evidence for a of the last of calls: alone, and with those before it that a's script has.
func (r *grading) endingWith(a *action, calls []typedCall) []*evidence {
	call, decisive := calls[len(calls)-1], r.outputIsDecisive(a)
	isFinal := a.script.calls[len(a.script.calls)-1].covers(call.signature)
	var all []*evidence
	if isFinal || decisive {
		all = r.appendCalls(all, a, decisive, call)
	}
	if isFinal && len(a.script.calls) > 1 {
		all = r.appendCalls(all, a, decisive, a.script.sequence(calls)...)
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
	if typed.outline == a.script.outline || r.outputIsDecisive(a) && a.script.onlyFiltered(typed) {
		return a.lineEvidence(line)
	}
	return nil
}

// appendCalls adds the evidence of calls that stand, together, for a's command.
func (r *grading) appendCalls(all []*evidence, a *action, decisive bool, calls ...typedCall) []*evidence {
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
		e.anyExit = decisive || last.Exit != 0 && last.Stderr == ""
	case a.script.endsInCall:
	case decisive:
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
			theirs[text]--
			if theirs[text] < 0 {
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
			next--
			if next < 0 {
				return picked
			}
		}
	}
	return nil
}
