package grader

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"example.com/lab/internal/kinds"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
)

// This file judges a look in a step that has nothing better to be graded on.

// lookedAlike reports whether a read-only call could have told the person what the look a tells.
func (w *otherWays) lookedAlike(c typedCall, did request, a, loose *action) bool {
	wanted := a.lastRequest()
	if !isSameSort(did, wanted) {
		return false
	}
	if slices.ContainsFunc(a.script.requests, did.isSameQuestion) && a.script.simple {
		return false // they saw just what the solution would have, and it was not what the step is after
	}
	if c.Stdout == "" || c.Exit != 0 && c.Stderr != "" || !did.sharesNamespace(wanted) {
		return false
	}
	same, near := did.isAbout(wanted)
	if !near || w.echoes(c.line, a) {
		return false
	}
	if len(loose.asserts) == len(a.asserts) && w.meets(c, loose) {
		return true
	}
	values := a.wantedValues()
	shows := func(value string) bool { return strings.Contains(c.Stdout, value) }
	if a.Expect.Stdout != nil && a.script.simple && slices.ContainsFunc(a.Expect.Stdout.Lacks, shows) {
		return false
	}
	showsAll := !slices.ContainsFunc(values, func(value string) bool { return !shows(value) })
	if a.lasts || !same {
		return len(values) > 0 && showsAll
	}
	return showsAll || did.showsWholeObjects() && text.Among(wanted.verb, "get describe events")
}

// echoes reports whether a line prints, of its own accord, a text that a wants. Its looks were then only for show.
func (w *otherWays) echoes(line *transcript.Command, a *action) bool {
	literals := a.wantedOnStdout(wantedLiterals)
	if len(literals) == 0 {
		return false
	}
	if !w.scope.budget.trySpend(parseCost(line.Text)) {
		return true
	}
	return slices.ContainsFunc(parseScript(line.Text, map[string]bool{}).others, func(c otherCommand) bool {
		said := strings.Join(c.words, " ")
		isSaid := func(literal string) bool { return strings.Contains(said, literal) }
		return len(c.words) > 0 && text.Among(c.words[0], "echo printf") && slices.ContainsFunc(literals, isSaid)
	})
}

// wantedValues returns the last word of each line that a's output must hold. That is the fact, and not its
// label, which each way of looking words differently. A count that a's own pipe works out is left out.
func (a *action) wantedValues() []string {
	var values []string
	for _, literal := range a.wantedOnStdout(wantedLiterals) {
		for line := range strings.Lines(literal) {
			words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \t\n=\"'", r) })
			if len(words) > 0 && (a.script.simple || strings.Trim(line, "0123456789 \n") != "") {
				values = append(values, words[len(words)-1])
			}
		}
	}
	return values
}

func (q request) isSameQuestion(other request) bool {
	return q.signature == other.signature && maps.Equal(q.flags, other.flags) &&
		slices.Equal(q.objects(), other.objects()) && slices.Equal(q.command, other.command) &&
		(q.objects() != nil || slices.Equal(q.operands, other.operands))
}

func (q request) showsWholeObjects() bool {
	return q.verb == "describe" || q.verb == "get" && text.Among(q.flags["--output"], "yaml json kyaml")
}

// sharesNamespace reports whether q may look where other does. With none named, that is the person's current one.
func (q request) sharesNamespace(other request) bool {
	own, wanted := q.flags["--namespace"], cmp.Or(other.flags["--namespace"], "default")
	return own == "" || own == wanted || other.hasFlag("--all-namespaces")
}

// isAbout reports whether q surely looks at what other does, and whether it may: at its pods or events, say.
func (q request) isAbout(other request) (same, near bool) {
	own, wanted := q.objects(), other.objects()
	if len(wanted) == 0 || len(own) == 0 {
		return q.verb == other.verb && slices.Equal(q.operands, other.operands), true
	}
	isSeen := func(o object) bool {
		return slices.ContainsFunc(own, func(seen object) bool { return seen.kind == o.kind && seen.mayBeNamedAs(o) })
	}
	for _, o := range wanted {
		for _, seen := range own {
			isKin := seen.kind == o.kind || kinds.IsWorkload(seen.kind) && kinds.IsWorkload(o.kind) ||
				text.Among(seen.kind, "event all") || text.Among(o.kind, "event all")
			near = near || isKin && seen.mayBeNamedAs(o)
		}
	}
	isElsewhere := cmp.Or(other.flags["--namespace"], "default") != cmp.Or(q.flags["--namespace"], "default") &&
		!q.hasFlag("--all-namespaces")
	// What a container prints, or the API's own documentation, is in no object.
	isInObject := func(verb string) bool {
		return !text.Among(verb, "logs exec run explain") && !strings.HasPrefix(verb, "top")
	}
	isSameSource := q.verb == other.verb && slices.Equal(q.command, other.command) ||
		isInObject(q.verb) && isInObject(other.verb)
	return slices.ContainsFunc(wanted, isSeen) && !isElsewhere && isSameSource, near
}

// mayBeNamedAs allows for lists, for names that the shell works out, and for those that a controller adds to.
func (o object) mayBeNamedAs(other object) bool {
	return o.name == "" || other.name == "" || o.name == other.name || strings.Contains(other.name, "$") ||
		o.kind != other.kind && (strings.HasPrefix(o.name, other.name) || strings.HasPrefix(other.name, o.name))
}

// typedAnything reports whether the person typed a line other than lab's own commands.
func (l *stepLog) typedAnything() bool {
	return slices.ContainsFunc(l.commands[transcript.Do], func(line *transcript.Command) bool {
		return len(line.Calls) > 0 || !strings.HasPrefix(strings.TrimSpace(line.Text)+" ", "lab ")
	})
}
