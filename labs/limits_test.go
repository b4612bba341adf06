package labs

import (
	"fmt"
	"strings"
	"testing"

	"example.com/lab/internal/costtest"
)

func TestACostlyLabIsRefusedCheaply(t *testing.T) {
	const patterns, aliases = "250000 instructions", "aliases expand"
	const oneStep = "steps: [{id: s, points: 0}]\n"
	var chain strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&chain, "- &m%d {<<: *m%d, k%d: 1}\n", i+1, i, i)
	}
	for name, tc := range map[string]struct{ text, want string }{
		"counts":  {oneStep + "errors: '" + strings.Repeat(".{1000}", 2000) + "'", patterns},
		"classes": {oneStep + `errors: ['^a\pL{999}$', '^b\pL{999}$', '^c\pL{999}$', '^d\pL{999}$']`, patterns},
		"folding": {oneStep + "errors: '(?i)" + strings.Repeat(`[B-\x{1e942}]`, 1000) + "'", patterns},
		"actions": {"steps:\n- &s {id: s, do: [&a {run: x}" + strings.Repeat(", *a", 500) + "]}\n" +
			strings.Repeat("- *s\n", 500), aliases},
		"merges": {"x:\n- &m0 {a: 1}\n" + chain.String() + "cluster: *m5000", aliases},
		"faults": {"steps: [" + strings.Repeat("a,\n", 5000) + "]", "too many problems"},
	} {
		t.Run(name, func(t *testing.T) {
			costtest.AtMost(t, 128, func() {
				_, err := Parse("demo.yaml", []byte("id: demo\n"+tc.text))
				if err == nil || strings.Count(err.Error(), tc.want) != 1 {
					t.Errorf("got %.300v, want %s once", err, tc.want)
				}
			})
		})
	}
}

func TestARepeatedPatternCountsOnce(t *testing.T) {
	text := "id: demo\nsteps: [{id: s, points: 0}]\nerrors: [&p '.{1000}'" + strings.Repeat(", *p", 1000) + "]"
	if _, err := Parse("demo.yaml", []byte(text)); err != nil {
		t.Error(err)
	}
}
