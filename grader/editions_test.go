package grader

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// edition compiles a bundled lab, as load gives it.
func edition(t *testing.T, load func(id string) (*labs.Lab, error), id string) *Grader {
	t.Helper()
	lab, err := load(id)
	if err != nil {
		t.Fatal(err)
	}
	return compileText(t, lab.Source())
}

func TestEditionsOfABundledLabHaveTheSameSteps(t *testing.T) {
	for _, id := range []string{"deployment-rollback", "pause-resume", "readiness-gates", "revision-history"} {
		present, first := edition(t, labs.Load, id), edition(t, labs.FirstRelease, id)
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
	present := edition(t, labs.Load, "deployment-rollback")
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
	edited := compileText(t, source)
	if r := edited.Grade(read(t, data)); r.Score != 12 || r.FirstEdition || !r.LabChanged {
		t.Errorf("got %v points; first edition: %v", r.Score, r.FirstEdition)
	}
}

// The rows that pass were refused by the first release. The probes are left out, and so are not judged.
func TestRightWorkThatTheFirstReleaseRefused(t *testing.T) {
	const created = "deployment.apps/my-web-deploy created\n"
	for _, tc := range []struct {
		lab, step, answer string
		way
	}{
		{
			"revision-history", "owners", "ReplicaSet",
			passes(printed("k describe po -l app=webapp", described), printed("k describe rs", described)),
		},
		{"revision-history", "owners", "ReplicaSet", passes(printed("k get rs,po -o jsonpath=…", "Pod owned by …"))},
		{"revision-history", "owners", "", fails(printed("k describe rs", described))},
		{
			"revision-history", "update", "4",
			passes(changed("k set image deploy/web-server nginx=nginx:1.16.1", "image updated"),
				printed("k get events", "")),
		},
		{"pause-resume", "record", "", passes(call("k create -f web.yaml --record=true", 0, created, recordWarning))},
		{"pause-resume", "record", "", fails(printed("k create -f web.yaml", created))},
		{"pause-resume", "record", "", fails(call("k create -f w.yaml --record --dry-run", 0, "", recordWarning))},
	} {
		p := person(t, "points: 0")
		p.Grader, p.step = edition(t, labs.Load, tc.lab), tc.step
		first := edition(t, labs.FirstRelease, tc.lab)
		p.Header.LabDigest = first.lab.Digest
		p.typeAll(tc.calls)
		p.event(transcript.Answer, first.stepByID[tc.step].Ask[0].ID, tc.answer)
		isProbe := func(c Check) bool { return c.Kind == string(transcript.Verify) }
		checks := slices.DeleteFunc(p.GradeStep(&p.Transcript, tc.step).Checks, isProbe)
		if worst(checks) != tc.want {
			t.Errorf("%s, typed %v: got %+v, want %s", tc.step, tc.calls, checks, tc.want)
		}
	}
}
