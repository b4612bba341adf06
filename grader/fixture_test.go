package grader

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// fixture returns a real, passing run on v1.37.2 and the lab as it was for that run.
func fixture(t testing.TB) (*Grader, []byte) {
	t.Helper()
	return recording(t, "../labs/first/deployment-rollback.yaml", "testdata/deployment-rollback.jsonl")
}

// recording returns the grader of a lab, given by its file or id, and the text of a transcript.
func recording(t testing.TB, labName, transcriptFile string) (*Grader, []byte) {
	t.Helper()
	lab, err := labs.Load(labName)
	if err != nil {
		t.Fatal(err)
	}
	g, err := Compile(lab)
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(transcriptFile)
	if err != nil {
		t.Fatal(err)
	}
	return g, data
}

func read(t testing.TB, data []byte) *transcript.Transcript {
	t.Helper()
	tr, err := transcript.Read(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return tr
}

// marks is the first letter of each step's verdict.
func marks(r *Result) (s string) {
	for _, step := range r.Steps {
		s += string(step.Verdict[0])
	}
	return s
}

func TestARealRun(t *testing.T) {
	g, data := fixture(t)
	tr := read(t, data)
	results := make([]*Result, 4)
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() { results[i] = g.Grade(tr) })
	}
	wg.Wait()
	for _, r := range results {
		if r.Verdict != Pass || r.Score != 10 || r.LabChanged || marks(r) != "pppppppppp" {
			t.Fatalf("%s, score %v, steps %s", r.Verdict, r.Score, marks(r))
		}
	}
	var got []string
	for _, e := range results[0].Errors {
		got = append(got, e.Step+" "+string(e.Origin))
		if !e.Expected {
			t.Errorf("unexpected: %+v", e)
		}
	}
	want := "run kubelet, refusals server, refusals client, old-api client, selector server, break kubelet, " +
		"deadline controller, deadline kubelet, undo client, history-limit client"
	if got := strings.Join(slices.Compact(got), ", "); got != want {
		t.Errorf("errors from\n%s, want\n%s", got, want)
	}
}

func TestDamagedCopiesOfARealRun(t *testing.T) {
	g, data := fixture(t)
	for _, tc := range []struct{ old, damage, want string }{
		{`"stdout":"still here`, `"stdout":"gone`, "fail fppppppppp"},
		{"pod/update-demo created", "deployment.apps/update-demo created", "fail pfpppppppp"},
		{"unknown flag: --generator", "unknown flag", "fail ppfppppppp"},
		{"Required value", "Optional value", "fail ppppfppppp"},
		{`\"updatedReplicas\": 2`, `\"updatedReplicas\": 4`, "fail ppppppffpp"},
		{`"step":"old-api"`, `"step":"other"`, "error pppepppppp"},
		{`unable to find specified revision 3`, `rolled back`, "fail pppppppppf"},
	} {
		r := g.Grade(read(t, bytes.ReplaceAll(data, []byte(tc.old), []byte(tc.damage))))
		if got := fmt.Sprintf("%s %s", r.Verdict, marks(r)); got != tc.want ||
			r.Score != float64(strings.Count(marks(r), "p")) {
			t.Errorf("%s as %s: got %s, score %v; want %s", tc.old, tc.damage, got, r.Score, tc.want)
		}
	}
}

func TestARealRunCutShortNeverFailsOrPasses(t *testing.T) {
	g, data := fixture(t)
	score := 0.0
	for n := bytes.IndexByte(data, '\n'); n < len(data)-2; n += 499 {
		r := g.Grade(read(t, data[:n]))
		if r.Verdict != Incomplete || strings.Contains(marks(r), "f") || r.Score < score {
			t.Fatalf("cut at %d: %s %s, score %v after %v", n, r.Verdict, marks(r), r.Score, score)
		}
		score = r.Score
	}
	if score != 10 {
		t.Errorf("the longest part scores %v", score)
	}
}

func TestEveryActionOfARealRunIsNeeded(t *testing.T) {
	g, data := fixture(t)
	whole := read(t, data)
	for _, record := range whole.Records {
		gone := record.Command
		if gone == nil || gone.Role != transcript.Do && gone.Role != transcript.Verify {
			continue
		}
		tr := *whole
		tr.Records = slices.DeleteFunc(slices.Clone(whole.Records), func(r transcript.Record) bool {
			return r.Command != nil && r.Command.Step == gone.Step && r.Command.Role == gone.Role &&
				r.Command.Text == gone.Text
		})
		if r := g.Grade(&tr); r.Step(gone.Step).Verdict != Error || r.Score != 9 {
			t.Errorf("without %q: %s", gone.Text, marks(r))
		}
	}
}

func BenchmarkReadAndGrade(b *testing.B) {
	g, data := fixture(b)
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		g.Grade(read(b, data))
	}
}
