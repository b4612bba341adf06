package author

import (
	"slices"
	"strings"
)

// A detour is another way through part of a step.
type detour struct {
	from, to int // the items of the main way that it replaces
	items    []item
}

// splitWays returns the first way that a step's text gives, and the alternatives to parts of it.
func splitWays(items []item) (main []item, detours []detour) {
	for len(items) > 0 {
		first := items[0]
		from := lastRun(main, first.gap)
		n := firstRun(items, first.gap)
		if !first.or || from < 0 || !slices.ContainsFunc(items[:n], item.acts) {
			main, items = append(main, first), items[1:]
			continue
		}
		if first.gap < afterWayLabel && slices.ContainsFunc(items[:n], item.isTyped) {
			from, n = align(main, from, items[:n])
		}
		detours = append(detours, detour{from, len(main), items[:n]})
		items = items[n:]
	}
	return main, detours
}

// whole returns the step as it goes with the detour taken.
func (d detour) whole(main []item) []item { return slices.Concat(main[:d.from], d.items, main[d.to:]) }

// acts reports whether an item is a command, or a manifest, which is a way of its own.
func (it item) acts() bool {
	return it.isTyped() || it.kind == shown && isWholeManifest(strings.Join(it.code.lines, "\n")) &&
		!saysOutput(it.intro)
}

// lastRun returns where the last commands start that no such gap divides, or -1 if there are none.
func lastRun(items []item, g gap) int {
	const longest = 100
	hasCommand := false
	for i := len(items) - 1; i >= max(0, len(items)-longest); i-- {
		hasCommand = hasCommand || items[i].acts()
		if hasCommand && (items[i].gap >= g || i == 0) {
			return i
		}
	}
	return -1
}

// firstRun returns how many items come before such a gap follows a command.
func firstRun(items []item, g gap) int {
	if !items[0].or {
		return 1
	}
	hasCommand := false
	for i, it := range items {
		appliesManifest := i > 0 && items[i-1].kind == shown && it.isTyped() && anyCall(it.text, call.readsFile)
		if i > 0 && it.gap >= g && (it.or || hasCommand && it.kind != printed && !appliesManifest) {
			return i
		}
		hasCommand = hasCommand || it.acts()
	}
	return len(items)
}

// align narrows what an alternative replaces, and how much of it is the alternative. In "A; B; # or; B2; look",
// B2 replaces B alone, and both ways end with the look.
func align(main []item, from int, other []item) (start, length int) {
	commands := slices.DeleteFunc(slices.Clone(other), func(it item) bool { return !it.isTyped() })
	start = -1
	for i := from; i < len(main); i++ {
		if main[i].isTyped() && (verbOf(main[i].text) == verbOf(commands[0].text) || start < 0 && i == len(main)-1 &&
			len(commands) == 1 && !anyCall(main[i].text, call.readsFile)) {
			start = i
		}
	}
	if start < 0 {
		return from, len(other)
	}
	if start == len(main)-1 && anyCall(main[start].text, call.readsFile) {
		start = from // with what made the file
	}
	length = len(other)
	for length > len(main)-start && length > 1 && onlyLooks(other[length-1]) && !onlyLooks(main[len(main)-1]) {
		length--
	}
	return start, length
}

func (c call) readsFile() bool {
	return c.is("kubectl") && c.args.Has("-f", "--filename") && !c.HasInput
}

func onlyLooks(it item) bool {
	return it.isTyped() && anyCall(it.text, call.looks) && !anyCall(it.text, call.changesCluster)
}

// verbOf returns the program and verb with which a command starts.
func verbOf(command string) string {
	calls := callsOf(command)
	if len(calls) == 0 {
		return command
	}
	return calls[0].Program + " " + calls[0].Verb
}
