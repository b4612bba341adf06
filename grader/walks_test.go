package grader

import (
	"slices"
	"testing"

	"example.com/lab/internal/transcript"
)

// The transcripts are those of the walks in e2e, typed at a real terminal on a real cluster.
// Its -keep-walks flag makes new ones.
func TestGradesOfRealWalks(t *testing.T) {
	g, _ := fixture(t)
	for name, wantFailed := range map[string][]int{"exact": nil, "sloppy": nil, "wrong": {5, 7, 10}} {
		walk, err := transcript.ReadFile("testdata/walks/" + name + ".jsonl")
		if err != nil {
			t.Fatal(err)
		}
		result := g.Grade(walk)
		var failed []int
		for _, step := range result.Steps {
			if step.Verdict != Pass {
				failed = append(failed, step.Number)
			}
			if step.CaughtUp != (step.Verdict == Fail) {
				t.Errorf("%s: step %d is a %s, and caught up is %v", name, step.Number, step.Verdict, step.CaughtUp)
			}
		}
		if !slices.Equal(failed, wantFailed) || result.Score != float64(10-len(wantFailed)) || result.LabChanged {
			t.Errorf("%s: steps %v failed, for a score of %v; lab changed: %v", name, failed, result.Score,
				result.LabChanged)
		}
		for _, e := range result.Errors {
			if name == "exact" && !e.Expected && e.Step != "proxy" { // curl may come before the proxy listens
				t.Errorf("the exact walk has an unexpected error: %+v", e)
			}
		}
	}
}
