package author

import (
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/markdown"
)

// A page is some Markdown with its syntax tree.
type page struct {
	source []byte
	root   ast.Node
	depth  int // how many pages it was found within
}

const maxDepth = 3

var hasFence = lazyMatcher("(?m)^ *```")

func parsePage(written string) page {
	source := []byte(written)
	return page{source: source, root: goldmark.DefaultParser().Parse(text.NewReader(source))}
}

// lineStart returns the offset of the line on which a block opens.
func (p page) lineStart(n ast.Node) int {
	at := min(max(n.Pos(), 0), len(p.source))
	for at > 0 && p.source[at-1] != '\n' {
		at--
	}
	return at
}

// end returns the offset at which the block after n opens.
func (p page) end(n ast.Node) int {
	for ; n != nil; n = n.Parent() {
		for next := n.NextSibling(); next != nil; next = next.NextSibling() {
			if next.Pos() >= 0 {
				return p.lineStart(next)
			}
		}
	}
	return len(p.source)
}

// text returns a block as it was written.
func (p page) text(n ast.Node) string {
	if n.Pos() < 0 {
		return ""
	}
	start := p.lineStart(n)
	return string(p.source[start:max(start, p.end(n))])
}

// itemText returns a list item as it would be written outside its list.
func (p page) itemText(item *ast.ListItem) string {
	var out strings.Builder
	for line := range strings.Lines(p.text(item)) {
		if out.Len() == 0 {
			marked := strings.TrimLeft(line, " \t0123456789")
			out.WriteString(strings.TrimLeft(marked[min(1, len(marked)):], " \t"))
			continue
		}
		if rest, tabbed := strings.CutPrefix(line, "\t"); tabbed {
			out.WriteString(rest)
			continue
		}
		indent := len(line) - len(strings.TrimLeft(line, " "))
		out.WriteString(line[min(indent, item.Offset):])
	}
	return out.String()
}

// A passage is the words of a paragraph or heading, on one line and without markup.
type passage struct {
	words string
	spans []span
}

// A span is inline code, and where in its passage it starts.
type span struct {
	code string
	at   int
	mark mark
}

func (p page) passage(n ast.Node) passage {
	var words strings.Builder
	var spans []span
	var read func(ast.Node)
	read = func(n ast.Node) {
		start := words.Len()
		switch n := n.(type) {
		case *ast.Text:
			// In inline code that wraps, the line's end is part of the text.
			line, wraps := strings.CutSuffix(string(n.Segment.Value(p.source)), "\n")
			if m := markAtStart().FindStringSubmatch(line); m != nil && followsCode(n) {
				spans[len(spans)-1].mark, line = mark(m[1]), line[len(m[0]):]
			}
			if wraps {
				line = strings.TrimRight(line, " \t")
			}
			words.WriteString(line)
			if wraps || n.SoftLineBreak() || n.HardLineBreak() {
				words.WriteByte(' ')
			}
		case *ast.AutoLink:
			words.Write(n.Label(p.source))
		}
		for child := n.FirstChild(); child != nil; child = child.NextSibling() {
			read(child)
		}
		if n.Kind() == ast.KindCodeSpan {
			spans = append(spans, span{code: words.String()[start:], at: start})
		}
	}
	read(n)
	return passage{words.String(), spans}
}

func followsCode(n ast.Node) bool {
	return n.PreviousSibling() != nil && n.PreviousSibling().Kind() == ast.KindCodeSpan
}

// A block is a passage or, if it has lines, a piece of code.
type block struct {
	passage
	lines    []string
	language string // lower case
	info     string // all that follows the opening fence
	mark     mark
	folded   bool // it is in a solution that the text hides
}

// blocks lists what n holds, however deeply, in reading order.
func (p page) blocks(n ast.Node) []block {
	var code block
	switch n := n.(type) {
	case *ast.Paragraph, *ast.TextBlock, *ast.Heading:
		return []block{{passage: p.passage(n)}}
	case *ast.FencedCodeBlock:
		if n.Info != nil {
			code.info = string(n.Info.Segment.Value(p.source))
			if m := markOnFence().FindStringSubmatch(" " + code.info); m != nil {
				code.mark, code.info = mark(m[1]), strings.TrimSuffix(" "+code.info, m[0])
			}
			code.language = strings.ToLower(fenceLanguage().FindString(code.info))
		}
	case *ast.CodeBlock:
		// A fence that is indented too far is, strictly, code that shows a fence.
		shown := dedent(string(n.Lines().Value(p.source)))
		if hasFence(shown) && p.depth < maxDepth && markdown.CheckLimits(shown) == nil {
			inner := parsePage(shown)
			inner.depth = p.depth + 1
			return inner.blocks(inner.root)
		}
	default:
		var all []block
		for child := n.FirstChild(); child != nil; child = child.NextSibling() {
			all = append(all, p.blocks(child)...)
		}
		return all
	}
	content := strings.Trim(dedent(string(n.Lines().Value(p.source))), "\n")
	if strings.TrimSpace(content) == "" {
		return nil
	}
	code.lines = strings.Split(content, "\n")
	return []block{code}
}

var fenceLanguage = lazyregexp.New(`[A-Za-z][\w+-]*`)

func blocksOf(written string) []block {
	p := parsePage(written)
	return p.blocks(p.root)
}

// dedent removes the spaces with which all of the text's lines start.
func dedent(text string) string {
	least := len(text)
	for line := range strings.Lines(text) {
		if strings.TrimSpace(line) != "" {
			least = min(least, len(line)-len(strings.TrimLeft(line, " ")))
		}
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(line[min(least, len(line)-len(strings.TrimLeft(line, " "))):])
	}
	return out.String()
}
