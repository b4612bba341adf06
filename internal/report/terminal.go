// Package report shows results to people and to programs. All that it writes
// from a lab or a transcript stays text: no escape sequence gets through.
package report

import (
	"io"
	"os"
	"strings"

	"github.com/clipperhouse/displaywidth"
	"github.com/fatih/color"
	"golang.org/x/term"

	"example.com/lab/internal/text"
)

// Prose is wrapped to the terminal's width, within these bounds.
const (
	defaultWidth = 80
	minWidth     = 40
	maxWidth     = 100
)

// A Terminal is a writer whose text is relayed to a terminal. It gets colour,
// unless NO_COLOR is set, and wraps at Width, if that is not zero.
type Terminal struct {
	io.Writer
	Width    int
	NoColour bool // the terminal cannot show it
}

// A Page gathers text for one write.
type Page struct {
	strings.Builder
	w      io.Writer
	colour bool
	width  int
	screen bool // it is read on a terminal, and not searched in a log
}

// NewPage returns a page for w, with colour and wrapping if w is a terminal.
func NewPage(w io.Writer) *Page {
	p := &Page{w: w}
	switch w := w.(type) {
	case Terminal:
		p.screen, p.colour, p.width = true, !w.NoColour, w.Width
	case *os.File:
		if term.IsTerminal(int(w.Fd())) {
			p.screen, p.colour = true, os.Getenv("TERM") != "dumb"
			p.width, _, _ = term.GetSize(int(w.Fd())) // zero if unknown
		}
	}
	if p.width == 0 {
		p.width = defaultWidth
	}
	p.width = min(max(p.width, minWidth), maxWidth)
	p.colour = p.colour && os.Getenv("NO_COLOR") == ""
	return p
}

// Flush writes the page.
func (p *Page) Flush() error {
	_, err := io.WriteString(p.w, p.String())
	return err
}

// Line writes parts, which must be safe, as one line.
func (p *Page) Line(parts ...string) {
	p.WriteString(strings.TrimRight(strings.Join(parts, ""), " "))
	p.WriteByte('\n')
}

// Paint returns text in colour, if the page has any.
func (p *Page) Paint(text string, attributes ...color.Attribute) string {
	if !p.colour || text == "" || len(attributes) == 0 {
		return text
	}
	c := color.New(attributes...)
	c.EnableColor()
	return c.Sprint(text)
}

// Field writes untrusted text after a label, its later lines under its first.
func (p *Page) Field(indent, label, value string, attributes ...color.Attribute) {
	for line := range strings.SplitSeq(strings.TrimRight(text.Safe(value), "\n"), "\n") {
		p.Line(indent, p.Paint(label, color.Faint), p.Paint(line, attributes...))
		label = blank(label)
	}
}

// Prose is Field for text that may be wrapped.
func (p *Page) Prose(indent, label, value string, attributes ...color.Attribute) {
	p.Field(indent, label, strings.Join(wrap(strings.Fields(text.Safe(value)), p.width-Columns(indent+label)), "\n"),
		attributes...)
}

// Indented writes what write puts on a narrower page, with indent before each line.
func (p *Page) Indented(indent string, write func(*Page)) {
	inner := &Page{colour: p.colour, width: p.width - len(indent)}
	write(inner)
	for line := range strings.Lines(inner.String()) {
		p.Line(indent, strings.TrimSuffix(line, "\n"))
	}
}

// Fold makes an error string safe and, on a screen, wraps its lines to fit
// beside a margin. In a log it stays exact, so that it can be searched for.
func (p *Page) Fold(message string, margin int) string {
	if !p.screen {
		return text.Safe(message)
	}
	var lines []string
	for line := range strings.Lines(text.Safe(message)) {
		lines = append(lines, wrap(strings.Fields(line), p.width-margin)...)
	}
	return strings.Join(lines, "\n")
}

func wrap(words []string, width int) []string {
	var lines []string
	used := 0
	for _, word := range words {
		if n := Columns(word); len(lines) == 0 || used+1+n > width {
			lines, used = append(lines, word), n
		} else {
			lines[len(lines)-1] += " " + word
			used += 1 + n
		}
	}
	return lines
}

// Columns is the length of text on a screen, leaving out a page's own colour codes.
func Columns(text string) int {
	n := 0
	for {
		before, after, found := strings.Cut(text, "\x1b[")
		n += displaywidth.String(before) + strings.Count(before, glue)
		if !found {
			return n
		}
		_, text, _ = strings.Cut(after, "m")
	}
}

func blank(text string) string { return strings.Repeat(" ", Columns(text)) }

// Pad fills text out to width, with at least gap spaces.
func Pad(text string, width, gap int) string {
	return text + strings.Repeat(" ", max(width-Columns(text), gap))
}
