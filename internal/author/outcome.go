package author

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
	"example.com/lab/labs"
)

// An outcome is what an Expect section says of some steps, or of none by number.
type outcome struct {
	steps  []int
	blocks []block
}

var (
	// outcomeOpening is "Step 2:" or "Steps 4 and 5" at the start of a sentence.
	outcomeOpening = lazyregexp.New(
		`(?i)(?:^|[.;!?] +)(?:(?:in|at|for|after) )?(steps? +(\d+(?:(?: ?[-–,&] ?|,? and | to )\d+)*))\b`)
	stepRange = lazyregexp.New(`(\d+)(?:(?: ?[-–] ?| to )(\d+))?`)
)

func stepNumbers(text string) []int {
	const widest = 100
	var numbers []int
	for _, m := range stepRange().FindAllStringSubmatch(text, -1) {
		from, _ := strconv.Atoi(m[1]) // too large a number names no step
		to, _ := strconv.Atoi(m[2])
		for i := range min(max(to-from, 0), widest) + 1 {
			numbers = append(numbers, from+i)
		}
	}
	return numbers
}

// splitOutcomes cuts an Expect section wherever it names a step or numbers an item.
func splitOutcomes(markdown string) []outcome {
	p := parsePage(markdown)
	outcomes := []outcome{{}}
	add := func(b block) {
		last := &outcomes[len(outcomes)-1]
		if b.lines != nil || strings.TrimSpace(b.words) != "" {
			last.blocks = append(last.blocks, b)
		}
	}
	read := func(n ast.Node) {
		for _, b := range p.blocks(n) {
			from := 0
			for _, m := range outcomeOpening().FindAllStringSubmatchIndex(b.words, -1) {
				// Within a paragraph only "Step N:" is a fresh start, and "Step 3 showed…" an aside.
				if m[0] > 0 && !strings.HasPrefix(b.words[m[1]:], ":") {
					continue
				}
				add(block{passage: b.cut(from, m[2])})
				outcomes, from = append(outcomes, outcome{steps: stepNumbers(b.words[m[4]:m[5]])}), m[2]
			}
			b.passage = b.cut(from, len(b.words))
			add(b)
		}
	}
	for n := p.root.FirstChild(); n != nil; n = n.NextSibling() {
		list, ok := n.(*ast.List)
		if !ok || !list.IsOrdered() || len(outcomes) > 1 && list.Start == 1 {
			read(n)
			continue
		}
		for item, number := list.FirstChild(), list.Start; item != nil; item, number = item.NextSibling(), number+1 {
			outcomes = append(outcomes, outcome{steps: []int{number}})
			read(item)
		}
	}
	return slices.DeleteFunc(outcomes, func(c outcome) bool { return len(c.blocks) == 0 })
}

func (p passage) cut(from, to int) passage {
	part := passage{words: p.words[from:to]}
	first, _ := slices.BinarySearchFunc(p.spans, from, func(s span, at int) int { return s.at - at })
	for _, s := range p.spans[first:] {
		if s.at >= to {
			break
		}
		part.spans = append(part.spans, span{s.code, s.at - from, s.mark})
	}
	return part
}

func wordsOf(blocks []block) string {
	var words []string
	for _, b := range blocks {
		words = append(words, b.words)
		words = append(words, b.lines...)
	}
	return text.ShortenProse(strings.Join(words, " "), 600)
}

var (
	negation = lazyregexp.New(`(?i)\b(?:not|never|no|no longer|without|rather than|instead of|don't|don’t)(?: (?:a|` +
		`an|the|any|run|use|print|show|say))? $`)
	isAbsent = lazyMatcher(`^(?: \w+)? (?:(?:will|does|do|should) not appear|never appears|is (?:absent|gone|missing))`)
	// isName is code that prose uses to name a thing: a flag, a field, a path, a camelCase key.
	isName = lazyMatcher(
		`^(?:--?[\w-]+(?:=\S*)?|[.~/$]\S*|(?:spec|status|metadata)\.\S+|[a-z]+[A-Z]\w*|` +
			`\S+\.(?:ya?ml|md|go|sh|json|txt)(?:[:#]\S*)?|.{0,2})$`)
)

func negated(p passage, s span) bool {
	after := p.words[s.at+len(s.code):]
	return negation().MatchString(p.words[max(0, s.at-30):s.at]) || isAbsent(after[:min(len(after), 60)])
}

// runsVerb reports whether code is some of a command's words, as in "`rollout history` lists two".
func (s *script) runsVerb(code string) bool {
	return slices.ContainsFunc(s.actions,
		func(a labs.Action) bool { return strings.HasPrefix(a.Run, "kubectl "+code+" ") })
}

// expect turns the outputs that an outcome quotes into checks, each on the one command that
// would print it, and leaves the outcome itself for the author.
func (s *script) expect(blocks []block) {
	var named *labs.Action // the command that the outcome is talking of
	for _, b := range blocks {
		switch {
		case b.isSession():
			for _, it := range b.items() {
				s.claimShown(s.startingWith(it.text), it.output)
			}
		case b.lines != nil:
			s.claimShown(s.sourceOf(b.lines[0], named), b.lines)
		default:
			named = s.expectQuotes(b.passage, named)
		}
	}
	s.doubtf("Check each suggested `expect` against the text, and add what is missing: %s", wordsOf(blocks))
}

// expectQuotes returns the command that the passage is talking of at its end.
func (s *script) expectQuotes(p passage, named *labs.Action) *labs.Action {
	const most = 50 // each is compared with every command
	end := 0
	for i := 0; i < min(len(p.spans), most); i++ {
		span := p.spans[i]
		code := strings.TrimSpace(span.code)
		named = cmp.Or(s.byOrdinal(p.words[min(end, span.at):span.at]), named)
		end = span.at + len(span.code)
		switch {
		case startsLikeCommand(code):
			named = s.startingWith(code)
		case isName(code) || negated(p, span) || s.runsVerb(code):
		case i+1 < len(p.spans) && p.words[end:p.spans[i+1].at] == " or ":
			i++
			s.claimEither(s.sourceOf(code, named), code, p.spans[i].code)
		default:
			s.claimQuoted(s.sourceOf(code, named), code)
		}
	}
	return named
}

// commands returns the actions whose output can be judged, up to as many as an outcome could tell apart.
func (s *script) commands() []*labs.Action {
	const most = 50
	var all []*labs.Action
	for i := range s.actions {
		if a := &s.actions[i]; a.Run != "" && a.Background == "" && len(all) < most {
			all = append(all, a)
		}
	}
	return all
}

// startingWith returns the last action that starts with some command, or nil.
func (s *script) startingWith(command string) *labs.Action {
	for _, a := range slices.Backward(s.commands()) {
		if strings.HasPrefix(a.Run, command) {
			return a
		}
	}
	return nil
}

var ordinal = lazyregexp.New(`(?i)\bthe (first|second|third|fourth|last) (?:command|one|prints|returns|shows)\b`)

// byOrdinal returns the action that some words call "the second command", or nil.
func (s *script) byOrdinal(words string) *labs.Action {
	m := ordinal().FindStringSubmatch(words)
	if m == nil {
		return nil
	}
	commands := s.commands()
	i := slices.Index([]string{"first", "second", "third", "fourth"}, strings.ToLower(m[1]))
	if i < 0 {
		i = len(commands) - 1
	}
	if i < 0 || i >= len(commands) {
		return nil
	}
	return commands[i]
}

// clues pair what kubectl prints with the commands that print it.
var clues = []struct{ output, command func(string) bool }{
	{
		lazyMatcher(`no matches for kind|Required value|is invalid|Invalid value|Forbidden|AlreadyExists`),
		lazyMatcher(` (?:create|apply|run|replace|patch) `),
	},
	{lazyMatcher(`rolled out|progress deadline`), lazyMatcher(` rollout status `)},
	{lazyMatcher(`condition met|timed out waiting`), lazyMatcher(` wait `)},
	{lazyMatcher(`REVISION`), lazyMatcher(` history `)},
	{lazyMatcher(`^[A-Z]\w+$`), lazyMatcher(` (?:get|describe) `)},
	{lazyMatcher(`^[A-Z]\w+=(?:True|False)`), lazyMatcher(`conditions`)},
	{
		lazyMatcher(`ImagePull|CrashLoop|^(?:Running|Pending|Completed|Terminating)$`),
		lazyMatcher(` (?:get|describe) (?:po|pods?)\b`),
	},
}

var word = lazyregexp.New(`[\w-]{4,}`)

// sourceOf returns the action that would print a line: the named one if it can, or else the one that
// has most to do with it. It is nil if none can, or if several are as likely.
func (s *script) sourceOf(line string, named *labs.Action) *labs.Action {
	if named != nil && canPrint(named.Run, line) {
		return named
	}
	var best *labs.Action
	most := -1
	for _, a := range s.commands() {
		if !canPrint(a.Run, line) {
			continue
		}
		score := 0
		for _, clue := range clues {
			if clue.output(line) && clue.command(a.Run) {
				score += 10
			}
		}
		for _, w := range word().FindAllString(line, 20) {
			if strings.Contains(a.Run, w) {
				score++
			}
		}
		switch {
		case score > most:
			best, most = a, score
		case score == most:
			best = nil
		}
	}
	return best
}
