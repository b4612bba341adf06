// Package markdown tells whether a text can be parsed as Markdown at a cost in step with its size.
package markdown

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"example.com/lab/internal/lazyregexp"
)

// Parsing costs the square of what each of these bounds.
const (
	maxNesting = 16   // lists and quotes that one line opens
	maxIndent  = 128  // columns up to the end of their marks
	maxMarks   = 4000 // characters of inline markup in one paragraph, heading or table
	// maxScanned bounds those characters times the paragraph's bytes, as each may start a search to its end.
	maxScanned = 1 << 27
)

var (
	containerMarks = lazyregexp.New(`^(?:[ \t]*(?:>|(?:[-+*]|\d{1,9}[.)])(?:[ \t]|\n|$)))+`)
	// A rule across the page, which looks like lists inside lists.
	thematicBreak = lazyregexp.New(`^ {0,3}(?:(?:- *){3,}|(?:\* *){3,})\n?$`)
	tableRule     = lazyregexp.New(`^[\s|:]*-[\s|:-]*$`)
)

// CheckLimits returns an error, which names a line, if the text is past a limit.
func CheckLimits(markdown string) error {
	if err := checkNesting(markdown); err != nil {
		return err
	}
	source := []byte(markdown)
	blocks := parser.NewParser(parser.WithBlockParsers(parser.DefaultBlockParsers()...)).Parse(text.NewReader(source))
	return ast.Walk(blocks, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering || node.Type() != ast.TypeBlock || node.IsRaw() {
			return ast.WalkContinue, nil
		}
		return ast.WalkContinue, checkParagraph(source, node.Lines())
	})
}

func checkNesting(markdown string) error {
	number := 0
	for line := range strings.Lines(markdown) {
		number++
		opening := containerMarks().FindString(line)
		depth := len(strings.Fields(strings.ReplaceAll(opening, ">", "> ")))
		width := len(opening) + 3*strings.Count(opening, "\t")
		if (depth > maxNesting || width > maxIndent) && !thematicBreak().MatchString(line) {
			return fmt.Errorf("line %d: lists and quotes are nested past the limit of %d marks or %d columns",
				number, maxNesting, maxIndent)
		}
	}
	return nil
}

func checkParagraph(source []byte, lines *text.Segments) error {
	var size, marks, columns, cells int
	for _, segment := range lines.Sliced(0, lines.Len()) {
		line := segment.Value(source)
		size += len(line)
		cells += columns // a table's short row is filled out with empty cells
		if tableRule().Match(line) {
			columns = max(columns, bytes.Count(line, []byte("|")))
		}
		for _, mark := range []byte("[]*_<`") {
			marks += bytes.Count(line, []byte{mark})
		}
		var problem string
		switch {
		case marks > maxMarks:
			problem = fmt.Sprintf("a paragraph has more than %d characters of markup, the limit", maxMarks)
		case marks*size > maxScanned:
			problem = "a paragraph is past the limit of length for so much markup"
		case cells > size:
			problem = "a table has more cells than characters, the limit"
		default:
			continue
		}
		return fmt.Errorf("line %d: %s", bytes.Count(source[:segment.Start], []byte("\n"))+1, problem)
	}
	return nil
}
