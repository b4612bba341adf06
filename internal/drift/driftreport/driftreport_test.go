package driftreport

import (
	"strings"
	"testing"

	"example.com/lab/internal/drift"
)

func TestUntrustedTextStaysText(t *testing.T) {
	const nasty = "\x1b]0;x\a\u009b2J\u202e\r\x00</failure>]]>```|"
	d := &drift.Report{Lab: nasty, Graded: true, Runs: []drift.Run{{Label: nasty}}, Comparisons: []drift.Comparison{
		{From: nasty, Differences: []drift.Difference{{Step: nasty, Command: nasty, After: []string{nasty}}}},
	}}
	for _, format := range Formats {
		var out strings.Builder
		if err := Write(&out, format, d); err != nil {
			t.Fatal(err)
		}
		if strings.ContainsAny(out.String(), "\x1b\a\u009b\u202e\r\x00") {
			t.Errorf("%s: %q", format, out.String())
		}
		if format == "markdown" && !strings.Contains(out.String(), "````diff") {
			t.Errorf("the text can close its fence:\n%s", out.String())
		}
	}
}
