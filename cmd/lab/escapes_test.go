package main

import (
	"os"
	"strings"
	"testing"
	"unicode"

	"example.com/lab/internal/exit"
)

func TestNoMessageCarriesAnEscapeSequence(t *testing.T) {
	t.Chdir(t.TempDir())
	const name, text = "a\x1b]0;x\a\u009b", `\e[2J\x9b`
	for file, content := range map[string]string{
		name + "bad.yaml":  `{id: t, steps: [{id: s, do: [{run: x, expect: {assert: "` + text + `"}}]}]}`,
		name + "weak.yaml": `{id: t, steps: [{id: s, verify: [{run: "echo ` + text + `"}]}]}`,
		name + ".jsonl":    "x",
	} {
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, args := range [][]string{
		{"validate", name + "bad.yaml"}, {"validate", name + "weak.yaml"},
		{"validate", name + "bad.yaml", "--format=json"},
		{"show", name + "bad.yaml"}, {"grade", name + "weak.yaml", name + ".jsonl"}, {"diff", name, name},
		{"import", name + ".md"}, {"new", name}, {"list", "--" + name},
	} {
		var out strings.Builder
		root := rootCommand()
		root.SetArgs(args)
		root.SetOut(&out)
		root.SetErr(&out)
		if err := root.Execute(); err != nil {
			_ = exit.Report(&out, err)
		}
		obeyed := func(r rune) bool { return unicode.IsControl(r) && r != '\n' }
		if strings.ContainsFunc(out.String(), obeyed) || !strings.Contains(out.String(), "]0;x") {
			t.Errorf("%q printed %q", args, out.String())
		}
	}
}
