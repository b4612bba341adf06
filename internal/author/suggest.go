package author

import (
	"regexp"
	"slices"
	"strings"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/volatile"
	"example.com/lab/labs"
)

var (
	// blank is a placeholder of volatile.Mask, or what a writer puts for one.
	blank      = lazyregexp.New(`<[\w-]+>|\.\.\.|…|\s{2,}|\t`)
	maskedName = lazyregexp.New(`-<(?:hash|id)>`)
	isError    = lazyMatcher(`(?m)^(?:Error from server|[Ee]rror: |The \S+ "[^"]*" is invalid)|unknown flag|` +
		`no matches for kind|Required value|field is immutable|" not found$`)
	isPassing     = lazyMatcher(`^(?:Waiting for |Warning: |[IWE]\d{4} \d\d:|\W*$)`)
	isVolatileKey = lazyMatcher(
		`^\s*(?:- )?"?(?:uid|resourceVersion|generation|observedGeneration|\w*(?:Time|Timestamp|ID|At))"?:`)
)

// hasGeneratedName reports whether a command names something like web-5c5f8cc7f-4dfzb.
func hasGeneratedName(command string) bool {
	return maskedName().MatchString(volatile.Mask(command)) || hasPodAddress(command)
}

var hasPodAddress = lazyMatcher(`\b(?:curl|wget|nc|ping)\b.*\b(?:10|172|192\.168)(?:\.\d+){2,3}\b`)

// suggestText returns claims that output meets, and that the same command
// should meet on another run, or nil if nothing in it is worth a claim.
func suggestText(output []string) *labs.Text {
	const first, last, longest = 3, 2, 300
	var lines []string
	for _, line := range output {
		line = strings.TrimSpace(line)
		if !isPassing(line) && !isVolatileKey(line) && len(line) <= longest {
			lines = append(lines, line)
		}
	}
	if len(lines) > first+last {
		lines = slices.Delete(lines, first, len(lines)-last)
	}
	var t labs.Text
	for _, line := range lines {
		addLine(&t, line)
	}
	if len(t.Contains)+len(t.Matches) == 0 {
		return nil
	}
	return &t
}

// addLine claims a line as it is or, if parts of it will differ, as a pattern.
func addLine(t *labs.Text, line string) {
	masked := volatile.Mask(line)
	var pattern strings.Builder
	exact, stable, from := masked == line, "", 0
	for _, at := range blank().FindAllStringIndex(masked, -1) {
		part := masked[at[0]:at[1]]
		if part == "<none>" {
			continue
		}
		stable += masked[from:at[0]]
		pattern.WriteString(regexp.QuoteMeta(masked[from:at[0]]))
		switch {
		case strings.TrimSpace(part) == "":
			pattern.WriteString(`\s+`) // a table's columns are as wide as their contents
		case part == "<time>" || part[0] != '<':
			pattern.WriteString(`.+`)
		default:
			pattern.WriteString(`\S+`)
		}
		exact, from = false, at[1]
	}
	if exact {
		if !slices.Contains(t.Contains, line) {
			t.Contains = append(t.Contains, line)
		}
		return
	}
	// Mask also drops asides such as "(65s ago)", and then the pattern does not fit.
	re, err := regexp.Compile(pattern.String() + regexp.QuoteMeta(masked[from:]))
	known := func(p labs.Pattern) bool { return p.String() == re.String() }
	if err == nil && strings.TrimSpace(stable+masked[from:]) != "" && re.MatchString(line) &&
		!slices.ContainsFunc(t.Matches, known) {
		t.Matches = append(t.Matches, labs.Pattern{Regexp: re})
	}
}
