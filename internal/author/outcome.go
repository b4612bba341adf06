package author

import (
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
		part.spans = append(part.spans, span{s.code, s.at - from})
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
		`^(?:--?[\w-]+(?:=\S*)?|[.~/$]\S*|(?:spec|status|metadata)\.\S+|[a-z]+[A-Z]\w*|\S+\.(?:ya?ml|md)|.{0,2})$`)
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

// expect turns the outputs that an outcome quotes into checks, each on the command
// most likely to have printed it, and leaves the outcome itself for the author.
func (s *script) expect(blocks []block) {
	var named *labs.Action
	for _, b := range blocks {
		if b.isSession() {
			for _, t := range b.commands() {
				suggestShown(s.likelySource(t.command, strings.Join(t.output, "\n"), nil), t.output)
			}
			continue
		}
		if b.lines != nil {
			suggestShown(s.likelySource("", strings.Join(b.lines, "\n"), named), b.lines)
		}
		for i := 0; i < len(b.spans); i++ {
			span := b.spans[i]
			code := strings.TrimSpace(span.code)
			switch {
			case startsLikeCommand(code):
				named = s.likelySource(code, "", named)
			case isName(code) || negated(b.passage, span) || s.runsVerb(code):
			case i+1 < len(b.spans) && b.words[span.at+len(span.code):b.spans[i+1].at] == " or ":
				i++
				suggestEither(s.likelySource("", code, named), code, b.spans[i].code)
			default:
				suggestShown(s.likelySource("", code, named), []string{code})
			}
		}
	}
	s.todo = append(s.todo, "Check each suggested `expect` against the text, and add what is missing: "+wordsOf(blocks))
}

// replies pairs what kubectl prints with the verbs that print it.
var replies = []struct{ output, command func(string) bool }{
	{
		lazyMatcher(` (?:created|configured|unchanged)$|no matches for kind|Required value|is invalid|Invalid value`),
		lazyMatcher(` (?:create|apply|run|replace|patch) `),
	},
	{lazyMatcher(` scaled$`), lazyMatcher(` scale `)},
	{lazyMatcher(` deleted`), lazyMatcher(` delete `)},
	{lazyMatcher(` patched`), lazyMatcher(` patch `)},
	{lazyMatcher(` updated$`), lazyMatcher(` set `)},
	{lazyMatcher(` rolled back$`), lazyMatcher(` undo [^-]*(?:-\w[^-]*)*(?:--to-revision\S+)?$`)},
	{lazyMatcher(`rolled out|progress deadline`), lazyMatcher(` rollout status `)},
	{lazyMatcher(`condition met|timed out waiting`), lazyMatcher(` wait `)},
	{lazyMatcher(`REVISION`), lazyMatcher(` history `)},
	{lazyMatcher(`^[A-Z]\w+$`), lazyMatcher(` (?:get|describe) `)},
	{lazyMatcher(`^[A-Z]\w+=(?:True|False)`), lazyMatcher(`conditions`)},
	{
		lazyMatcher(`ImagePull|CrashLoop|^(?:Running|Pending|Completed|Terminating)$`),
		lazyMatcher(` (?:get|describe) (?:po|pods?)\b`),
	},
	{lazyMatcher(`NotFound|not found`), lazyMatcher(` (?:get|describe|scale|edit|delete|patch|logs|exec) `)},
}

var word = lazyregexp.New(`[\w-]{4,}`)

// likelySource returns the action that starts with command, or else the one most
// likely to print output: the last that shares the most with it. It may be nil.
func (s *script) likelySource(command, output string, named *labs.Action) *labs.Action {
	words := word().FindAllString(output, 20)
	var best *labs.Action
	most := -1
	for i := range s.actions {
		a := &s.actions[i]
		if a.Run == "" || a.Background != "" || command != "" && output == "" && !strings.HasPrefix(a.Run, command) {
			continue
		}
		score := 0
		if command != "" && strings.HasPrefix(a.Run, command) {
			score += 100
		}
		if a == named {
			score += 5
		}
		for _, r := range replies {
			if r.output(output) && r.command(a.Run) {
				score += 10
			}
		}
		// A command that only prepares, such as echo into a file, shares words and prints nothing.
		if !isSilent(a.Run) {
			score++
			for _, w := range words {
				if strings.Contains(a.Run, w) {
					score++
				}
			}
		}
		if score >= most {
			best, most = a, score
		}
	}
	return best
}

var isSilent = lazyMatcher(`^(?:mkdir|cd|export|sleep|rm|cp|mv|chmod|sed -i)\b|^(?:echo|printf|cat) [^|]*>`)
