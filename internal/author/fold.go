package author

import (
	"fmt"
	"strconv"
	"strings"

	"example.com/lab/internal/lazyregexp"
)

// A fold is a part of a text that the learner is not meant to see at first: a hint or a solution.
type fold struct {
	label  string
	isHint bool
	lines  []string
	// level is that of the heading that opened it, or 0 for a <details>.
	level int
}

func (f *fold) markdown() string { return tidyEnds(dedent(strings.Join(f.lines, "\n"))) }

// folds are those of one text. Each has left in it a stub that holds its index.
type folds []*fold

// A stub is an HTML comment with a NUL, which no text that is read can have.
var stub = lazyregexp.New("(?m)^[ \t>]*<!--\x00(\\d+)-->\n?")

func stubOf(index int) string { return fmt.Sprintf("<!--\x00%d-->", index) }

func (all folds) of(stubText string) *fold {
	index, _ := strconv.Atoi(stub().FindStringSubmatch(stubText)[1]) // stubOf wrote it
	return all[index]
}

// unfolded returns some Markdown with its folds back in their places.
func (all folds) unfolded(markdown string) string {
	return stub().ReplaceAllStringFunc(markdown, func(s string) string { return "\n" + all.of(s).markdown() + "\n\n" })
}

// A lesson is a step's Markdown, sorted by when the learner may see it.
type lesson struct {
	text        string
	hints       []string
	explanation string
	// blocks are those of the text and the solutions, in reading order.
	blocks     []block
	hintBlocks []block
}

var (
	saysSolution = lazyMatcher(`(?i)\b(?:solu[tcç]|answer|solve|lösung|antwort|réponse|respuesta)`)
	saysHint     = lazyMatcher(`(?i)\b(?:hints?|tips?|help|clues?|info|notes?|docs|documentation|references?)\b`)
	blankLines   = lazyregexp.New(`\n{3,}`)
)

// isQuestion reports whether a fold's label is the task itself, and not a word such as "Show".
func (f *fold) isQuestion() bool {
	return !f.isHint && !saysSolution(f.label) && len(strings.Fields(f.label)) > 4 &&
		!strings.Contains(strings.ToLower(f.label), "click")
}

func (all folds) lessonOf(markdown string) lesson {
	var l lesson
	var text, solutions []string
	show := func(part string) {
		text = append(text, part)
		l.blocks = append(l.blocks, blocksOf(dedent(part))...)
	}
	from := 0
	for _, at := range stub().FindAllStringIndex(markdown, -1) {
		show(markdown[from:at[0]])
		from = at[1]
		f := all.of(markdown[at[0]:at[1]])
		if f.isQuestion() {
			show(f.label + "\n")
		}
		switch content := f.markdown(); {
		case content == "":
		case f.isHint:
			l.hints = append(l.hints, withoutMarks(content))
			l.hintBlocks = append(l.hintBlocks, blocksOf(content)...)
		default:
			solutions = append(solutions, content)
			l.blocks = append(l.blocks, f.blocks()...)
		}
	}
	if from == 0 {
		return lesson{text: withoutMarks(markdown), blocks: blocksOf(markdown)}
	}
	show(markdown[from:])
	l.text = withoutMarks(tidyEnds(blankLines().ReplaceAllString(strings.Join(text, "\n"), "\n\n")))
	l.explanation = withoutMarks(strings.Join(solutions, "\n\n"))
	return l
}

// blocks starts with the label, which may say that this is output, or another way.
func (f *fold) blocks() []block {
	blocks := append([]block{{passage: passage{words: f.label}}}, blocksOf(f.markdown())...)
	for i := range blocks {
		blocks[i].folded = true
	}
	return blocks
}

// tidyEnds removes blank lines at both ends, and spaces at the end of each line:
// with those, YAML cannot keep text as a block.
func tidyEnds(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimRight(line, " \t\n"))
	}
	return strings.Trim(strings.Join(lines, "\n"), "\n")
}
