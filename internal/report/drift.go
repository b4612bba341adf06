package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/fatih/color"

	"example.com/lab/internal/drift"
)

// DriftFormats are those that Drift takes. The first is the default.
var DriftFormats = []string{"text", "markdown", "json"}

// Drift writes a table of steps by runs, and then how each run differs from the one before.
func Drift(w io.Writer, format string, r *drift.Report) error {
	switch format {
	case "text":
		p := newPage(w)
		p.driftText(r)
		return p.flush()
	case "markdown":
		p := &page{w: w}
		p.driftMarkdown(r)
		return p.flush()
	case "json":
		return JSONLine(w, r)
	}
	return UnknownFormat(format, DriftFormats)
}

// driftTable returns the header and a row for each step, or nothing if there are no verdicts.
func (p *page) driftTable(r *drift.Report, escape func(string) string) [][]string {
	if !r.Graded {
		return nil
	}
	rows := [][]string{{"step"}}
	for _, run := range r.Runs {
		rows[0] = append(rows[0], p.paint(escape(run.Label), color.Bold))
	}
	for i, s := range r.Steps {
		row := []string{fmt.Sprintf("%-2d %s", i+1, escape(s.Title))}
		for _, verdict := range s.Verdicts {
			sign, tint := mark(verdict)
			row = append(row, p.paint(sign+" "+string(verdict), tint))
		}
		rows = append(rows, row)
	}
	return rows
}

func comparisonTitle(c drift.Comparison) string {
	found := "no difference"
	if n := len(c.Differences); n > 0 {
		found = plural(n, "difference", "differences")
	}
	return fmt.Sprintf("%s → %s: %s", c.From, c.To, found)
}

func differenceTitle(d drift.Difference) string {
	return fmt.Sprintf("%s: %s %s", d.Step, d.Kind, d.Change)
}

const timingTitle = "Seen in one run only, but a matter of timing, so not counted"

// timing returns what is worth showing of it: between runs on one version, nothing.
func timing(c drift.Comparison) []drift.Difference {
	if c.SameVersion {
		return nil
	}
	return c.Timing
}

func safeLines(lines []string) []string {
	safe := make([]string, len(lines))
	for i, line := range lines {
		safe[i] = safeLine(line)
	}
	return safe
}

func (p *page) driftText(r *drift.Report) {
	p.line(p.paint(safeLine(r.Lab), color.Bold))
	for _, line := range align(p.driftTable(r, safeLine)) {
		p.line(line)
	}
	list := func(differences []drift.Difference) {
		for _, d := range differences {
			p.line()
			p.line("  ", safeLine(differenceTitle(d)))
			if d.Command != "" {
				p.command(inset, d.Command, "")
			}
			p.change(inset, safeLines(d.Before), safeLines(d.After))
		}
	}
	for _, c := range r.Comparisons {
		p.line()
		p.line(p.paint(safeLine(comparisonTitle(c)), color.Bold))
		list(c.Differences)
		if len(timing(c)) > 0 {
			p.line()
			p.line(p.paint(timingTitle+":", color.Faint))
			list(c.Timing)
		}
	}
}

func markdownText(text string) string {
	var out strings.Builder
	for _, r := range safeLine(text) {
		if strings.ContainsRune("\\`*_[]<>|#&~!$", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}

// fenceFor returns a Markdown fence that is longer than any run of backticks in code.
func fenceFor(code string) string {
	longest := 2
	for run := range strings.FieldsFuncSeq(code, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	return strings.Repeat("`", longest+1)
}

func (p *page) driftMarkdown(r *drift.Report) {
	p.line("## ", markdownText(r.Lab))
	for i, row := range p.driftTable(r, markdownText) {
		if i == 0 {
			p.line()
		}
		p.line("| ", strings.Join(row, " | "), " |")
		if i == 0 {
			p.line(strings.Repeat("|---", len(row)), "|")
		}
	}
	list := func(differences []drift.Difference) {
		for _, d := range differences {
			var body page
			if d.Command != "" {
				body.command("", d.Command, "")
			}
			body.change("", safeLines(d.Before), safeLines(d.After))
			fence := fenceFor(body.String())
			p.line("\n**", markdownText(differenceTitle(d)), "**\n\n", fence, "diff\n", body.String(), fence)
		}
	}
	for _, c := range r.Comparisons {
		p.line("\n### ", markdownText(comparisonTitle(c)))
		list(c.Differences)
		if len(timing(c)) > 0 {
			p.line("\n#### ", timingTitle)
			list(c.Timing)
		}
	}
}
