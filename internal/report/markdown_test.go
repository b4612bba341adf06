package report

import (
	"strings"
	"testing"

	"example.com/lab/internal/costtest"
)

func TestMarkdownCostsInStepWithItsSize(t *testing.T) {
	repeat := strings.Repeat
	for name, text := range map[string]string{
		"short rows":     repeat("a|", 1000) + "\n" + repeat("-|", 1000) + "\n" + repeat("a\n", 2000),
		"a quoted table": "> " + repeat("a|", 1000) + "\n> " + repeat("-|", 1000) + "\n" + repeat("> a\n", 2000),
		"a wide cell":    "a|b\n-|-\n" + repeat("x", 50_000) + "|y\n" + repeat("a|b\n", 2000),
		"quotes":         repeat(">", 20_000) + " a",
		"lists":          repeat("- ", 20_000) + "a",
		"emphasis":       repeat("*a ", 20_000) + "b" + repeat(" a*", 20_000),
		"references":     "[a]: " + repeat("x", 50_000) + repeat("\n\n[a]", 2000),
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			costtest.AtMost(t, 50, func() {
				err := Markdown(&out, text+"\n\nThe end.")
				if err != nil || out.Len() > 20*len(text) || !strings.HasSuffix(out.String(), "The end.\n") {
					t.Errorf("%d bytes from %d: %v", out.Len(), len(text), err)
				}
			})
		})
	}
}

func TestLongCodeIsInsideTheLimitsOfMarkdown(t *testing.T) {
	var out strings.Builder
	err := Markdown(&out, "```\n"+strings.Repeat("a_b: [c]\n", 5000)+"```\n\n"+strings.Repeat("- ", 40))
	if err != nil || strings.Contains(out.String(), "```") {
		t.Errorf("it was not rendered: %v", err)
	}
}
