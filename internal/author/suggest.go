package author

import (
	"regexp"
	"slices"
	"strings"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
	"example.com/lab/internal/volatile"
	"example.com/lab/labs"
)

var (
	// gap is a placeholder of volatile.Mask, or what a writer puts for one.
	gap        = lazyregexp.New(`<[\w-]+>|\.\.\.|…|\s{2,}|\t`)
	maskedName = lazyregexp.New(`-<(?:hash|id)>`)
	isError    = lazyMatcher(`(?m)^(?:Error from server|[Ee]rror: |The \S+ "[^"]*" is invalid)|unknown flag|` +
		`no matches for kind|Required value|field is immutable|" not found$`)
	isPassing     = lazyMatcher(`^(?:Waiting for |Warning: |[IWE]\d{4} \d\d:|\W*$)`)
	isVolatileKey = lazyMatcher(
		`^\s*(?:- )?"?(?:uid|resourceVersion|generation|observedGeneration|\w*(?:Time|Timestamp|ID|At))"?:`)
)

// hasGeneratedName reports whether a command names something like web-5c5f8cc7f-4dfzb.
func hasGeneratedName(command string) bool { return maskedName().MatchString(volatile.Mask(command)) }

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
	for _, at := range gap().FindAllStringIndex(masked, -1) {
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

// suggestShown adds what a text shows a command printing. A page does not say
// which stream it came on, so the claims are about both. A nil action is left so.
func suggestShown(a *labs.Action, output []string) {
	addClaims(a, suggestText(output), output)
}

// suggestEither adds a claim that a command prints one of two texts.
func suggestEither(a *labs.Action, one, other string) {
	if re, err := regexp.Compile(regexp.QuoteMeta(one) + "|" + regexp.QuoteMeta(other)); err == nil {
		addClaims(a, &labs.Text{Matches: []labs.Pattern{{Regexp: re}}}, []string{one, "or", other})
	}
}

func addClaims(a *labs.Action, t *labs.Text, output []string) {
	if a == nil || t == nil || a.Run == "" {
		return
	}
	if a.Background != "" {
		a.Todo = append(a.Todo,
			"Put this on the job's `stop`, as an `expect`: "+text.ShortenProse(strings.Join(output, " "), 200))
		return
	}
	if a.Expect == nil {
		a.Expect = &labs.Expect{Output: &labs.Text{}}
	}
	if isError(strings.Join(output, "\n")) {
		a.Expect.Exit.Kind = labs.ExitNonzero
	}
	claims := a.Expect.Output
	for _, s := range t.Contains {
		if !slices.Contains(claims.Contains, s) {
			claims.Contains = append(claims.Contains, s)
		}
	}
	claims.Matches = append(claims.Matches, t.Matches...)
}
