package grader

import (
	"reflect"
	"strings"
	"testing"

	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

const fourSteps = `# The first draft.
id: demo
setup: [{run: up}]
steps:
  - id: s1
    text: Make it.
    do: [{run: touch a}]
    verify:
      - run: test -e a && echo yes

  - id: s2
    do: [{run: kubectl scale x, expect: {exit: 0}}]
  - id: s3
    ask: [{id: q, prompt: How many, answer: {equals: 2}}]
  - id: s4
    do: [{run: touch b}]
    verify: [{run: test -e b, within: 1m}]
`

func compileText(t *testing.T, text string) *Grader {
	t.Helper()
	lab, err := labs.Parse("demo.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	g, err := Compile(lab)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// leftUndone is an attempt at fourSteps that passes the first step, skips two and never reaches the last.
func leftUndone(t *testing.T) *tape {
	p := &tape{Grader: compileText(t, fourSteps)}
	p.Header = transcript.Header{Mode: transcript.Person, LabDigest: p.lab.Digest, Demands: p.Demands("")}
	p.End = &transcript.End{Outcome: transcript.Finished}
	p.tries(transcript.Setup, "up", "")
	p.step = "s1"
	p.tries(transcript.Verify, "test -e a && echo yes", "yes")
	for _, p.step = range []string{"s1", "s2", "s3"} {
		p.event(transcript.Done, "", "")
	}
	return p
}

func TestOnlyWhatAStepAsksAffectsIt(t *testing.T) {
	const same, unknown = "pfff", "peee"
	for name, tc := range map[string]struct {
		edits             []string // pairs of old and new text
		want, byFileAlone string
	}{
		"a last comment":   {[]string{"1m}]\n", "1m}]\n\n# a comment\n"}, same, same},
		"a longer comment": {[]string{"draft.\n", "draft.\n#\n# More.\n\n"}, same, same},
		"blank lines":      {[]string{"steps:", "\nsteps:", "  - id: s4", "\n  - id: s4"}, same, same},
		"several comments": {
			[]string{"# The", "# a\n# The", "id: s2", "id: s2  # b", "  - id: s4", "  # c\n  - id: s4"}, same, same,
		},
		"prose": {[]string{"Make it.", "Make a file.", "How many", "Count them"}, same, unknown},
		"a command's shape": {
			[]string{"test -e a && echo yes", "|\n          # probe\n          test -e a &&\n            echo  yes"},
			same, unknown,
		},
		"the solution":    {[]string{"touch b", "touch ./b", "scale x", "scale y"}, same, unknown},
		"a wait or a key": {[]string{"1m", "2m", "equals: 2", "equals: 3"}, same, unknown},
		"setup's check":   {[]string{"run: up", "run: up, expect: {exit: 1}"}, same, unknown},
		"a new call":      {[]string{"kubectl scale", "kubectl patch"}, "peff", unknown},
		"a new question":  {[]string{"id: q,", "id: r,"}, "pfef", unknown},
		"a new verify":    {[]string{"test -e b", "test -s b"}, "pffe", unknown},
		"a new step":      {[]string{"1m}]\n", "1m}]\n  - {id: s5, points: 0}\n"}, "pfffe", "peeee"},
	} {
		p := leftUndone(t)
		edited := compileText(t, strings.NewReplacer(tc.edits...).Replace(fourSteps))
		if r := edited.Grade(&p.Transcript); marks(r) != tc.want || !r.LabChanged || r.HostFault {
			t.Errorf("%s: got %s, want %s: %+v", name, marks(r), tc.want, r)
		}
		p.Header.Demands = nil
		if got := marks(edited.Grade(&p.Transcript)); got != tc.byFileAlone {
			t.Errorf("%s, with no demands in the header: got %s, want %s", name, got, tc.byFileAlone)
		}
	}
}

func TestTheSpellingOfDemandsIsKept(t *testing.T) {
	want := map[string][]string{
		"s1": {"4e52769c8597"}, "s2": {"32626fece7ef"}, "s3": {"b16b9400d6e4"}, "s4": {"bd0fccd86c38"},
	}
	if got := compileText(t, fourSteps).Demands("1.37.2"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v: stored transcripts hold %v", got, want)
	}
}

func TestTakingTheSolutionFailsAStepWhateverItAsked(t *testing.T) {
	p := leftUndone(t)
	p.Header.LabDigest, p.Header.Demands, p.step = "unknown", nil, "s2"
	p.tries(transcript.CatchUp, "kubectl scale x", "")
	p.want(t, "fail 1: pass fail error error")
}

func TestAnEditedCopyOfABundledLab(t *testing.T) {
	lab, err := labs.Load("deployment-rollback")
	if err != nil {
		t.Fatal(err)
	}
	attempt := &transcript.Transcript{
		Header: transcript.Header{Mode: transcript.Person, LabDigest: lab.Digest, Kubernetes: "1.37.2"},
		End:    &transcript.End{Outcome: transcript.Finished},
	}
	lab.Steps[0].Text = "Other words."
	lab.Steps = append(lab.Steps, labs.Step{ID: "new"})
	text, err := labs.Marshal(lab)
	if err != nil {
		t.Fatal(err)
	}
	want := strings.Repeat("f", len(lab.Steps)-1) + "e"
	if got := marks(compileText(t, string(text)).Grade(attempt)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
