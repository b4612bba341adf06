package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fatih/color"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	tables "github.com/yuin/goldmark/extension/ast"
	mdtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"example.com/lab/internal/markdown"
	"example.com/lab/internal/text"
)

// glue stands for a space inside inline code, where a line break would spoil a
// command that is to be copied. text.Safe has removed any that the text itself had.
const glue = "\x00"

// Markdown writes a step's text for a terminal. Prose is wrapped; code never is.
// Text that is past the limits of package markdown is written as it is.
func Markdown(w io.Writer, source string) error {
	source = text.Safe(source)
	m := markdownPage{NewPage(w), []byte(source), new(linkGrowth * len(source))}
	if markdown.CheckLimits(source) != nil {
		m.Line(strings.TrimRight(source, "\n"))
		return m.Flush()
	}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(mdtext.NewReader(m.source))
	for _, line := range m.children(document, m.width, true) {
		m.WriteString(line + "\n")
	}
	return m.Flush()
}

// linkGrowth is how many times longer than a text its links' destinations may be.
const linkGrowth = 16

type markdownPage struct {
	*Page
	source []byte
	// linkRoom is how many more bytes of destinations may be shown, since many links can share a long one.
	linkRoom *int
}

func (m markdownPage) children(parent ast.Node, width int, spaced bool) []string {
	var lines []string
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if spaced && len(lines) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, m.block(node, width)...)
	}
	return lines
}

func (m markdownPage) block(node ast.Node, width int) []string {
	switch n := node.(type) {
	case *ast.Heading:
		return m.paragraph(n, width, color.Bold, color.Underline)
	case *ast.FencedCodeBlock, *ast.CodeBlock, *ast.HTMLBlock:
		var lines []string
		for line := range strings.Lines(string(n.Lines().Value(m.source))) {
			lines = append(lines, m.Paint(strings.TrimSuffix(line, "\n"), color.FgCyan))
		}
		return lines
	case *ast.Blockquote:
		return prefixed("│ ", "│ ", m.children(n, width-2, true))
	case *ast.List:
		return m.list(n, width)
	case *ast.ThematicBreak:
		return []string{strings.Repeat("─", max(width, 3))}
	case *tables.Table:
		return m.table(n)
	}
	return m.paragraph(node, width)
}

func (m markdownPage) list(list *ast.List, width int) []string {
	var lines []string
	number := list.Start
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		marker := "• "
		if list.IsOrdered() {
			marker = fmt.Sprintf("%d. ", number)
			number++
		}
		if !list.IsTight && len(lines) > 0 {
			lines = append(lines, "")
		}
		for child := item.FirstChild(); child != nil; child = child.NextSibling() {
			block := m.block(child, width-Columns(marker))
			if !list.IsTight && child != item.FirstChild() {
				lines = append(lines, "")
			}
			// Code keeps its own margin: YAML and heredocs must paste as they were written.
			if !child.IsRaw() {
				block = prefixed(marker, blank(marker), block)
			}
			lines, marker = append(lines, block...), blank(marker)
		}
	}
	return lines
}

func prefixed(first, rest string, lines []string) []string {
	for i, line := range lines {
		lines[i] = strings.TrimRight(first+line, " ")
		first = rest
	}
	return lines
}

func (m markdownPage) table(table *tables.Table) []string {
	var rows [][]string
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var style []color.Attribute
		if row == table.FirstChild() {
			style = append(style, color.Bold)
		}
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			cells = append(cells, strings.ReplaceAll(m.inline(cell, style), glue, " "))
		}
		rows = append(rows, cells)
	}
	return Align(rows)
}

// Align sets rows of cells in columns. A cell that is wider than any screen widens its own row alone.
func Align(rows [][]string) []string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], min(Columns(cell), 2*maxWidth))
		}
	}
	lines := make([]string, len(rows))
	for n, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(Pad(cell, widths[i]+2, 2))
		}
		lines[n] = strings.TrimRight(line.String(), " ")
	}
	return lines
}

func (m markdownPage) paragraph(node ast.Node, width int, style ...color.Attribute) []string {
	var lines []string
	for part := range strings.SplitSeq(m.inline(node, style), "\n") {
		for _, line := range wrap(strings.Fields(part), width) {
			lines = append(lines, strings.ReplaceAll(line, glue, " "))
		}
	}
	return lines
}

func (m markdownPage) inline(parent ast.Node, style []color.Attribute) string {
	var out strings.Builder
	// Each word is painted alone, so that it can go on any line.
	words := func(s string, more ...color.Attribute) {
		for i, word := range strings.Split(text.Safe(s), " ") {
			if i > 0 {
				out.WriteByte(' ')
			}
			out.WriteString(m.Paint(word, slices.Concat(style, more)...))
		}
	}
	link := func(n ast.Node, destination []byte) {
		out.WriteString(m.inline(n, style))
		*m.linkRoom -= len(destination)
		if *m.linkRoom >= 0 {
			words(" ("+string(destination)+")", color.Faint)
		}
	}
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch n := node.(type) {
		case *ast.Text:
			resolved := util.ResolveEntityNames(util.ResolveNumericReferences(n.Value(m.source)))
			words(string(util.UnescapePunctuations(resolved)))
			if n.HardLineBreak() {
				out.WriteByte('\n')
			} else if n.SoftLineBreak() {
				out.WriteByte(' ')
			}
		case *ast.CodeSpan:
			out.WriteString(m.code(n))
		case *ast.Emphasis:
			weight := color.Italic
			if n.Level > 1 {
				weight = color.Bold
			}
			inner := style
			if !slices.Contains(style, weight) {
				inner = append(slices.Clone(style), weight)
			}
			out.WriteString(m.inline(n, inner))
		case *ast.Link:
			link(n, n.Destination)
		case *ast.Image:
			link(n, n.Destination)
		case *ast.AutoLink:
			words(string(n.Label(m.source)), color.Underline)
		case *ast.RawHTML: // most often a placeholder such as <pod>
			words(string(n.Segments.Value(m.source)))
		default:
			out.WriteString(m.inline(n, style))
		}
	}
	return out.String()
}

func (m markdownPage) code(span *ast.CodeSpan) string {
	var content strings.Builder
	for node := span.FirstChild(); node != nil; node = node.NextSibling() {
		if t, ok := node.(*ast.Text); ok {
			content.Write(t.Value(m.source))
		}
	}
	code := strings.NewReplacer(" ", glue, "\n", glue).Replace(content.String())
	if !m.colour {
		return "`" + code + "`"
	}
	return m.Paint(code, color.FgCyan)
}
