package changes

import (
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// listed returns what Command printed in real runs of e2e/testdata/import/drills.md, less kube-system's objects.
func listed(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func said(text string) bool {
	const words = `shop prices tea 3 till pin 4711 clerk reader get list pods web 0 tier front server nginx:1.25
		MODE quiet cpu cache /cache 8080 80 NodePort run idle registry.k8s.io/pause:3.10 default
		sweep busybox echo swept readers`
	return slices.Contains(strings.Fields(words), text) || text == "0 3 * * *"
}

// holds judges a probe on the object that it would get from a list.
func holds(t *testing.T, probe labs.Action, list string) bool {
	t.Helper()
	step := labs.Step{ID: "s", Points: 1, Verify: []labs.Action{probe}}
	data, err := labs.Marshal(&labs.Lab{ID: "l", Steps: []labs.Step{step}})
	if err != nil {
		t.Fatal(err)
	}
	lab, err := labs.Parse("l.yaml", data)
	if err != nil {
		t.Fatal(err)
	}
	g, err := grader.Compile(lab)
	if err != nil {
		t.Fatal(err)
	}
	got := &transcript.Command{Ended: transcript.Exited}
	for line := range strings.Lines(list) {
		for id := range objectsOf(line) {
			if strings.HasPrefix(probe.Run, id.get("-")) {
				got.Stdout = line
			}
		}
	}
	return g.ScopeAfter(&transcript.Transcript{}).Met(&lab.Steps[0].Verify[0], got)
}

func TestProbesClaimWhatAStepSet(t *testing.T) {
	for _, c := range []struct{ before, after string }{
		{"0-clean", "1-made"}, {"1-made", "2-deployed"}, {"2-deployed", "3-changed"}, {"4-open", "5-closed"},
	} {
		before, after := listed(t, c.before), listed(t, c.after)
		got := ""
		for _, probe := range Probes(before, after, said) {
			got += probe.Goal + "\n"
			for _, claim := range probe.Expect.Assert {
				got += "  " + claim.Source + "\n"
			}
			if holds(t, probe, before) || !holds(t, probe, after) {
				t.Errorf("%q is not false before its step and true after it", probe.Goal)
			}
		}
		if want, _ := os.ReadFile("testdata/" + c.after + ".txt"); got != string(want) {
			t.Errorf("from %s to %s:\n%s", c.before, c.after, got)
		}
		if unchanged := Probes(after, after, said); len(unchanged) > 0 {
			t.Errorf("with no change: %s", unchanged[0].Goal)
		}
	}
}
