package labs

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"

	"example.com/lab/internal/lazyregexp"
)

// Limits on regular expressions. A few bytes, such as .{1000}, can compile to thousands of instructions.
const (
	maxPattern      = 16 << 10 // bytes in one
	maxInstructions = 250_000  // in all that one Patterns compiles
)

// The errors of Patterns.Compile that are not faults of syntax.
var (
	ErrPatternTooLong   = fmt.Errorf("the regular expression is longer than %d KiB", maxPattern>>10)
	ErrPatternsTooLarge = fmt.Errorf("the regular expressions come to more than %d instructions, the limit for a lab",
		maxInstructions)
)

// A Pattern is a compiled regular expression and where it was written.
type Pattern struct {
	*regexp.Regexp
	Line int
	// Instructions is about how many it compiled to. Matching may take a step for each, on each byte of a text.
	Instructions int
}

// Patterns compiles regular expressions, each one once, up to a limit for them all. The zero value is ready.
type Patterns struct {
	compiled     map[string]Pattern
	instructions int
}

// Compile returns the pattern, with no Line. It measures the pattern before it compiles it.
func (ps *Patterns) Compile(source string) (Pattern, error) {
	known, ok := ps.compiled[source]
	switch {
	case ok:
		return known, nil
	case len(source) > maxPattern:
		return Pattern{}, ErrPatternTooLong
	}
	ps.instructions += len(source) + foldingCost(source)
	if ps.Full() {
		return Pattern{}, ErrPatternsTooLarge
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return Pattern{}, err
	}
	pattern := Pattern{Instructions: instructions(tree)}
	ps.instructions += max(pattern.Instructions-len(source), 0)
	if ps.Full() {
		return Pattern{}, ErrPatternsTooLarge
	}
	pattern.Regexp, err = regexp.Compile(source)
	if err != nil {
		return Pattern{}, err
	}
	if ps.compiled == nil {
		ps.compiled = map[string]Pattern{}
	}
	ps.compiled[source] = pattern
	return pattern, nil
}

// Size is about how many instructions it has been asked to compile.
func (ps *Patterns) Size() int { return ps.instructions }

// Full reports whether the limit has been passed, after which no new pattern compiles.
func (ps *Patterns) Full() bool { return ps.instructions > maxInstructions }

var (
	foldsCase = lazyregexp.New(`\(\?[msU]*i`)
	wideRange = lazyregexp.New(`-(?:\\x\{\w{4}|[\x{1000}-\x{10ffff}])`)
)

// foldingCost counts the ranges for which (?i) may make the parser visit most of Unicode, a letter at a time.
func foldingCost(source string) int {
	const perRange = 2000
	if !foldsCase().MatchString(source) {
		return 0
	}
	return perRange * len(wideRange().FindAllStringIndex(source, -1))
}

func instructions(re *syntax.Regexp) int {
	size := 1
	for _, sub := range re.Sub {
		size += instructions(sub)
	}
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune)
	case syntax.OpCharClass:
		return 1 + len(re.Rune)/16 // each use of a class such as \pL may hold its own copy of the ranges
	case syntax.OpRepeat:
		return size * max(re.Min, re.Max, 1)
	}
	return size
}

// SeemsToMatchAnything reports whether p matches three texts that have nothing in common. That proves nothing,
// so it calls for a warning, where matchesAnything has the lab refused.
func (p Pattern) SeemsToMatchAnything() bool {
	return p.MatchString("") && p.MatchString("x") && p.MatchString("\x00 9\nZ-\x00")
}

// matchesAnything reports whether p matches the empty text at the start, or at the end, of every text.
func (p Pattern) matchesAnything() bool {
	re, _ := syntax.Parse(p.String(), syntax.Perl) // it compiled, so it parses
	return matchesEmpty(re, syntax.OpBeginText, syntax.OpBeginLine) ||
		matchesEmpty(re, syntax.OpEndText, syntax.OpEndLine)
}

func matchesEmpty(re *syntax.Regexp, anchors ...syntax.Op) bool {
	empty := func(sub *syntax.Regexp) bool { return matchesEmpty(sub, anchors...) }
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpStar, syntax.OpQuest:
		return true
	case syntax.OpRepeat:
		return re.Min == 0 || empty(re.Sub[0])
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		return slices.ContainsFunc(re.Sub, empty)
	case syntax.OpConcat:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !empty(sub) })
	}
	return slices.Contains(anchors, re.Op)
}
