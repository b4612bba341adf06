package report

import (
	"strings"
	"unicode/utf8"

	"github.com/fatih/color"
	"github.com/sergi/go-diff/diffmatchpatch"

	"example.com/lab/internal/text"
)

const (
	diffContext  = 2    // unchanged lines kept beside a change
	maxDiffLines = 60   // of one diff
	maxCharDiff  = 2000 // bytes in a line that is compared letter by letter
)

// differ has no time limit, so that a report does not depend on the machine's speed.
func differ() *diffmatchpatch.DiffMatchPatch {
	d := diffmatchpatch.New()
	d.DiffTimeout = 0
	return d
}

func charDiff(want, got string) []diffmatchpatch.Diff {
	if len(want)+len(got) > maxCharDiff {
		return []diffmatchpatch.Diff{
			{Type: diffmatchpatch.DiffDelete, Text: want}, {Type: diffmatchpatch.DiffInsert, Text: got},
		}
	}
	d := differ()
	return d.DiffCleanupSemantic(d.DiffMain(want, got, false))
}

// changedLine writes one line before and after, with the letters that differ picked out.
func (p *Page) changedLine(indent, before, after string) {
	minus, plus := p.Paint("- ", color.FgRed), p.Paint("+ ", color.FgGreen)
	for _, d := range charDiff(before, after) {
		switch d.Type {
		case diffmatchpatch.DiffEqual:
			minus += p.Paint(d.Text, color.FgRed)
			plus += p.Paint(d.Text, color.FgGreen)
		case diffmatchpatch.DiffDelete:
			minus += p.Paint(d.Text, color.FgRed, color.ReverseVideo)
		case diffmatchpatch.DiffInsert:
			plus += p.Paint(d.Text, color.FgGreen, color.ReverseVideo)
		}
	}
	p.Line(indent, minus)
	p.Line(indent, plus)
}

// Difference writes a command, if there is one, and the lines that went from and came to its output.
func (p *Page) Difference(indent, command string, went, came []string) {
	if command != "" {
		p.command(indent, command, "")
	}
	p.change(indent, safeLines(went), safeLines(came))
}

func safeLines(lines []string) []string {
	safe := make([]string, len(lines))
	for i, line := range lines {
		safe[i] = text.SafeLine(line)
	}
	return safe
}

// change writes lines that went and lines that came, already made safe.
func (p *Page) change(indent string, went, came []string) {
	if len(went) == 1 && len(came) == 1 {
		p.changedLine(indent, went[0], came[0])
		return
	}
	list := func(sign string, lines []string, tint color.Attribute) {
		for _, line := range lines[:min(len(lines), maxDiffLines)] {
			p.Line(indent, p.Paint(sign+line, tint))
		}
		if more := len(lines) - maxDiffLines; more > 0 {
			p.Line(indent, p.Paint(sign+"… "+text.Count(more, "more line"), color.Faint))
		}
	}
	list("- ", went, color.FgRed)
	list("+ ", came, color.FgGreen)
}

// lineDiff writes how got differs from want, line by line.
func (p *Page) lineDiff(indent, want, got string) {
	// A difference at the end of a line would be invisible.
	visible := func(s string) string {
		if s == "" {
			return ""
		}
		return strings.ReplaceAll(text.Safe(strings.ReplaceAll(s, "\r", `\r`))+"\n", " \n", "·\n")
	}
	d := differ()
	a, b, lines := d.DiffLinesToRunes(visible(want), visible(got))
	diffs := d.DiffCharsToLines(d.DiffMainRunes(a, b, false), lines)
	var went, came []string
	for i, diff := range diffs {
		part := strings.Split(strings.TrimSuffix(diff.Text, "\n"), "\n")
		switch diff.Type {
		case diffmatchpatch.DiffDelete:
			went = append(went, part...)
		case diffmatchpatch.DiffInsert:
			came = append(came, part...)
		case diffmatchpatch.DiffEqual:
			p.change(indent, went, came)
			went, came = nil, nil
			p.context(indent, part, i > 0, i < len(diffs)-1)
		}
	}
	p.change(indent, went, came)
}

// context writes those unchanged lines that follow or lead to a change.
func (p *Page) context(indent string, lines []string, follows, leads bool) {
	cut := false
	for i, line := range lines {
		switch {
		case follows && i < diffContext || leads && i >= len(lines)-diffContext:
			p.Line(indent, "  ", line)
		case !cut:
			cut = true
			p.Line(indent, p.Paint("  …", color.Faint))
		}
	}
}

// nearestLine writes the line most like needle, with ^ under where it departs from it.
func (p *Page) nearestLine(indent, needle, line string) {
	diffs := charDiff(text.Safe(needle), strings.ReplaceAll(text.Safe(line), "\t", " "))
	var painted, marks string
	short := false // some of the needle is missing here, with nothing in its place
	for i, d := range diffs {
		width := utf8.RuneCountInString(d.Text)
		replaces := i > 0 && diffs[i-1].Type == diffmatchpatch.DiffDelete
		switch {
		case d.Type == diffmatchpatch.DiffDelete:
			short = true
			continue
		case d.Type == diffmatchpatch.DiffInsert && (replaces || i > 0 && i < len(diffs)-1):
			painted += p.Paint(d.Text, color.FgRed, color.Bold)
			marks += strings.Repeat("^", width)
		case short && width > 0:
			painted += d.Text
			marks += "^" + strings.Repeat(" ", width-1)
		default:
			painted += d.Text
			marks += strings.Repeat(" ", width)
		}
		short = false
	}
	if short {
		marks += "^"
	}
	const label = "nearest: "
	p.Line(indent, p.Paint("got   ", color.Faint), label, painted)
	p.Line(indent, "      ", blank(label), p.Paint(strings.TrimRight(marks, " "), color.FgRed))
}
