// Package driftreport writes a comparison of runs as text, Markdown or JSON.
package driftreport

import (
	"fmt"
	"io"
	"strings"

	"github.com/fatih/color"

	"example.com/lab/internal/drift"
	"example.com/lab/internal/report"
	"example.com/lab/internal/text"
)

// Formats are those that Write takes. The first is the default.
var Formats = []string{"text", "markdown", "json"}

// Write writes a table of steps by runs, and then how each run differs from the one before.
func Write(w io.Writer, format string, r *drift.Report) error {
	switch format {
	case "text":
		return writeText(w, r)
	case "markdown":
		return writeMarkdown(w, r)
	case "json":
		return report.JSONLines(w, r)
	}
	return report.UnknownFormat(format, Formats)
}

// table returns the header and a row for each step, or nothing if there are no verdicts.
func table(p *report.Page, r *drift.Report, escape func(string) string) [][]string {
	if !r.Graded {
		return nil
	}
	rows := [][]string{{"step"}}
	for _, run := range r.Runs {
		rows[0] = append(rows[0], p.Paint(escape(run.Label), color.Bold))
	}
	for i, s := range r.Steps {
		row := []string{fmt.Sprintf("%-2d %s", i+1, escape(s.Title))}
		for _, verdict := range s.Verdicts {
			sign, tint := report.Sign(verdict)
			row = append(row, p.Paint(sign+" "+string(verdict), tint))
		}
		rows = append(rows, row)
	}
	return rows
}

func comparisonTitle(c drift.Comparison) string {
	found := "no difference"
	if n := len(c.Differences); n > 0 {
		found = text.Count(n, "difference")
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

func writeText(w io.Writer, r *drift.Report) error {
	p := report.NewPage(w)
	p.Line(p.Paint(text.SafeLine(r.Lab), color.Bold))
	for _, line := range report.Align(table(p, r, text.SafeLine)) {
		p.Line(line)
	}
	list := func(differences []drift.Difference) {
		for _, d := range differences {
			p.Line()
			p.Line("  ", text.SafeLine(differenceTitle(d)))
			p.Difference(report.Inset, d.Command, d.Before, d.After)
		}
	}
	for _, c := range r.Comparisons {
		p.Line()
		p.Line(p.Paint(text.SafeLine(comparisonTitle(c)), color.Bold))
		list(c.Differences)
		if len(timing(c)) > 0 {
			p.Line()
			p.Line(p.Paint(timingTitle+":", color.Faint))
			list(c.Timing)
		}
	}
	return p.Flush()
}

func markdownText(s string) string {
	var out strings.Builder
	for _, r := range text.SafeLine(s) {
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

func writeMarkdown(w io.Writer, r *drift.Report) error {
	p := new(report.Page) // with no colour, wherever it goes
	p.Line("## ", markdownText(r.Lab))
	for i, row := range table(p, r, markdownText) {
		if i == 0 {
			p.Line()
		}
		p.Line("| ", strings.Join(row, " | "), " |")
		if i == 0 {
			p.Line(strings.Repeat("|---", len(row)), "|")
		}
	}
	list := func(differences []drift.Difference) {
		for _, d := range differences {
			var body report.Page
			body.Difference("", d.Command, d.Before, d.After)
			fence := fenceFor(body.String())
			p.Line("\n**", markdownText(differenceTitle(d)), "**\n\n", fence, "diff\n", body.String(), fence)
		}
	}
	for _, c := range r.Comparisons {
		p.Line("\n### ", markdownText(comparisonTitle(c)))
		list(c.Differences)
		if len(timing(c)) > 0 {
			p.Line("\n#### ", timingTitle)
			list(c.Timing)
		}
	}
	_, err := io.WriteString(w, p.String())
	return err
}
