package grader

import (
	"reflect"
	"strings"
	"testing"

	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

func compiledFrom(t *testing.T) func(*labs.Lab, error) *Grader {
	return func(lab *labs.Lab, err error) *Grader {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		g, err := Compile(lab)
		if err != nil {
			t.Fatal(err)
		}
		return g
	}
}

func TestEditionsOfABundledLabHaveTheSameSteps(t *testing.T) {
	for _, id := range []string{"deployment-rollback", "pause-resume", "readiness-gates", "revision-history"} {
		present, first := compiledFrom(t)(labs.Load(id)), compiledFrom(t)(labs.FirstRelease(id))
		isSame := len(present.steps) == len(first.steps)
		for i, s := range first.steps {
			isSame = isSame && present.steps[i].ID == s.ID
		}
		if !isSame {
			t.Errorf("%s: a class with work on both editions needs their steps to be the same, in order", id)
		}
	}
}

func TestAFirstEditionsTranscriptIsGradedInFullByTheLabsID(t *testing.T) {
	present := compiledFrom(t)(labs.Load("deployment-rollback"))
	first, _ := fixture(t)
	for _, name := range []string{"walks/exact", "walks/sloppy", "walks/wrong", "deployment-rollback"} {
		walk, err := transcript.ReadFile("testdata/" + name + ".jsonl")
		if err != nil {
			t.Fatal(err)
		}
		got, want := present.Grade(walk), first.Grade(walk)
		if got.Score != want.Score || got.MaxScore != 10 || got.LabChanged || marks(got) != marks(want) ||
			!reflect.DeepEqual(got.Errors, want.Errors) ||
			got.FirstEdition != (present.lab.Digest != first.lab.Digest) {
			t.Errorf("%s: got %s for %v points, want %s", name, marks(got), got.Score, marks(want))
		}
		if step := present.GradeStep(walk, "break"); step.Verdict != want.Step("break").Verdict {
			t.Errorf("%s: one step alone is a %s", name, step.Verdict)
		}
	}
}

func TestAnAuthorsEditOfABundledLabIsNotReplacedByAnEdition(t *testing.T) {
	first, data := fixture(t)
	source := strings.Replace(first.lab.Source(), "  - id: proxy\n", "  - id: proxy\n    points: 3\n", 1)
	edited := compiledFrom(t)(labs.Parse("edited.yaml", []byte(source)))
	if r := edited.Grade(read(t, data)); r.Score != 12 || r.FirstEdition || !r.LabChanged {
		t.Errorf("got %v points; first edition: %v", r.Score, r.FirstEdition)
	}
}
