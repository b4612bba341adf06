package drift

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// Two real runs of one lab on v1.37.2.
const (
	labFile   = "../../labs/first/deployment-rollback.yaml"
	firstRun  = "../../grader/testdata/deployment-rollback.jsonl"
	secondRun = "testdata/second-run.jsonl"
)

// load reads a transcript, with each pair of replacements made in its text.
func load(t *testing.T, path string, replacements ...string) *transcript.Transcript {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	tr, err := transcript.Read(strings.NewReader(strings.NewReplacer(replacements...).Replace(string(data))))
	if err != nil {
		t.Fatal(err)
	}
	return tr
}

func compile(t *testing.T, path string) *grader.Grader {
	t.Helper()
	lab, err := labs.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	g, err := grader.Compile(lab)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestCompare(t *testing.T) {
	g := compile(t, labFile)
	first := load(t, firstRun)
	for _, tc := range []struct{ old, edit, want string }{
		{"no edit", "", ""},
		{"ImagePullBackOff", "ErrImagePull", ""},
		{"unknown flag: --generator", "no such flag", "refusals verdict changed, refusals error changed"},
		{`\nensure CRDs are installed first`, "", "old-api error changed"},
		{`scaled\n","stderr":""`, `scaled\n","stderr":"Warning: new\n"`, "scale error appeared"},
		{"deleted from default namespace", "deleted", "old-api output changed, teardown output changed"},
		{
			"failed to resolve image", "failed to resolve reference",
			"run output changed, run error changed, break error changed",
		},
		{
			`usage.\n","merged":false,"truncated":false,"exit":1`, `usage.\n","exit":2`,
			"refusals verdict changed, refusals exit changed",
		},
		{`"text":"rm -rf`, `"text":"rm -r`, "teardown command vanished, teardown command appeared"},
		{`"outcome":"finished"`, `"outcome":"interrupted"`, "the whole run verdict changed"},
	} {
		for _, g := range []*grader.Grader{g, nil} {
			r, err := Compare(g, first, load(t, secondRun, tc.old, tc.edit))
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, d := range r.Comparisons[0].Differences {
				got = append(got, fmt.Sprintf("%s %s %s", d.Step, d.Kind, d.Change))
			}
			want := tc.want
			if g == nil {
				want = strings.TrimPrefix(want, "refusals verdict changed, ")
			}
			if strings.Join(slices.Compact(got), ", ") != want || r.Different != (want != "") {
				t.Errorf("%q as %q: got %q, want %q\n%+v", tc.old, tc.edit, got, want, r.Comparisons[0].Differences)
			}
		}
	}
}

func TestEachRunIsComparedWithTheOneBefore(t *testing.T) {
	older := load(t, firstRun, `"kubernetes":"1.37.2"`, `"kubernetes":"1.35.4"`, "image updated", "updated")
	r, err := Compare(nil, older, load(t, firstRun), load(t, secondRun))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, c := range r.Comparisons {
		got = append(got, fmt.Sprintf("%s to %s: %d", c.From, c.To, len(c.Differences)))
	}
	if want := []string{"1.35.4 to 1.37.2 (run 2): 1", "1.37.2 (run 2) to 1.37.2 (run 3): 0"}; !slices.Equal(got,
		want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// These real runs of readiness-gates watched rollouts, and listed failed probes, at other moments.
func TestWhatARunHappenedToSeeIsNoDifference(t *testing.T) {
	g := compile(t, "../../labs/first/readiness-gates.yaml")
	const older, newer = "testdata/readiness-gates-1.36.jsonl", "testdata/readiness-gates-1.37.jsonl"
	r, err := Compare(g, load(t, older), load(t, newer))
	if err != nil || r.Different || len(r.Comparisons[0].Timing) == 0 {
		t.Errorf("%v: %+v", err, r.Comparisons)
	}
	// A probe that is answered in other words is news.
	r, err = Compare(nil, load(t, older), load(t, newer, "HTTP probe failed with statuscode", "the answer was"))
	if err != nil || !r.Different {
		t.Errorf("%v: %+v", err, r.Comparisons)
	}
}

func TestWhichOutputIsAMatterOfTiming(t *testing.T) {
	for text, want := range map[string]bool{
		"kubectl events --for pod/web": true, "k get ev": true, "kubectl -n shop get events -o wide | tail": true,
		"kubectl get deploy event-log": false, "kubectl get pods | grep events": false, "kubectl get pod/events": false,
	} {
		a := lastTry{Command: &transcript.Command{Text: text}}
		if a.read(); a.moving != want {
			t.Errorf("%s: got %t", text, a.moving)
		}
	}
	a := lastTry{
		Command: &transcript.Command{
			Output: transcript.Output{Stdout: "Name: a\nEvents:\n  Normal  Pulled\n\nName: b\n  Port: none\n"},
		},
	}
	if a.read(); !slices.Equal(a.lines, []string{"Name: a", "Name: b", "Port: none"}) {
		t.Errorf("a description's lasting lines are %q", a.lines)
	}
}
