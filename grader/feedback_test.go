package grader

import (
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// walk returns testdata/checklist.yaml, changed by pairs of old and new text, and a real walk through it.
func walk(t *testing.T, changes ...string) (*Grader, *transcript.Transcript) {
	t.Helper()
	source, err := os.ReadFile("testdata/checklist.yaml")
	if err != nil {
		t.Fatal(err)
	}
	lab, err := labs.Parse("checklist.yaml", []byte(strings.NewReplacer(changes...).Replace(string(source))))
	if err != nil {
		t.Fatal(err)
	}
	g, err := Compile(lab)
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile("testdata/checklist.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	return g, read(t, data)
}

// The numbers of records that the walk had at some of its checks.
const (
	nothingMade   = 6
	wrongValues   = 10
	rollingOut    = 22
	rolledOut     = 35
	pullFailed    = 43
	pullBackedOff = 48
)

// told is all that the feedback says when the walk had so many records, a line for each thing.
func told(g *Grader, whole *transcript.Transcript, records, since int) string {
	t := *whole
	t.Records = whole.Records[:records]
	f := g.Feedback(&t, t.Records[records-1].Step(), since)
	lines := []string{string(f.Verdict) + " " + string(f.Outlook)}
	for _, item := range f.Items {
		lines = append(lines, item.Details...)
	}
	lines = slices.Concat(lines, f.Happening, f.Stuck)
	for _, e := range f.Errors {
		lines = append(lines, map[bool]string{false: "error ", true: "warning "}[e.Warning]+e.Text[:20])
	}
	return strings.Join(lines, "\n")
}

const (
	noSuchRow = "no row has IMAGES nginx:1.25 and READY 2; there are: IMAGES nginx:1.2.5, READY 0; " +
		"IMAGES nginx:1.24, READY 2\n"
	cannotPull = `a pod of deployment "web" cannot pull its image `
)

func TestEachMistakeHasItsOwnFeedback(t *testing.T) {
	g, tr := walk(t)
	since := 0
	for _, tc := range []struct {
		records int
		want    string
	}{
		{nothingMade, `fail wrong
there is no deployment "web"
there is no deployment "web"
error bash: kubctl: comman`},
		{wrongValues, `fail wrong
spec.replicas is 1; wanted 2
status.availableReplicas is 1; wanted 2
CHANGE-CAUSE of the last row is "First version"; wanted "first version" (mind the capitals)`},
		{rollingOut, `fail happening
status.availableReplicas is 1; wanted 2
deployment "web" is rolling out
a pod of deployment "web" is starting
warning Warning: v1 Endpoint
error Error from server (N`},
		{rolledOut, "pass "},
		{pullFailed, "fail at_rest\n" + noSuchRow + cannotPull + "(ErrImagePull)\nerror default/pod/web-5464"},
		{pullBackedOff, "fail at_rest\n" + noSuchRow + cannotPull + "(ImagePullBackOff)"},
	} {
		if got := told(g, tr, tc.records, since); got != tc.want {
			t.Errorf("after %d records:\n%s\nwant\n%s", tc.records, got, tc.want)
		}
		since = tc.records
	}
}

func TestOutlookAllowsForWhatMayYetHappen(t *testing.T) {
	const claim = "r.READY == '2'"
	for name, changes := range map[string][]string{
		"the progress deadline is inside within": {"within: 2m", "within: 11m"},
		"the claim is on how a container ends":   {claim, claim + " && r.NAME != 'Completed'"},
	} {
		g, tr := walk(t, changes...)
		if got := told(g, tr, pullBackedOff, 0); !strings.HasPrefix(got, "fail unknown\n") {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

func TestSignsGiveNoAnswerAway(t *testing.T) {
	const hints = "    hints: [Look at kubectl set.]\n"
	for _, added := range []string{
		"ask: [{id: q, prompt: Why, choices: [ImagePullBackOff, Other], answer: {choice: ImagePullBackOff}}]",
		"ask: [{id: q, prompt: Why, answer: {contains: ImagePullBackOff}}]",
		"setup: [{run: x}]",
	} {
		g, tr := walk(t, hints, "    "+added+"\n")
		got := told(g, tr, pullBackedOff, 0)
		if strings.Contains(got, "Pull") || !strings.Contains(got, "something in the cluster is held up") {
			t.Errorf("with %s:\n%s", added, got)
		}
	}
}

func TestAnErrorsSourceIsKeptBackWhileItIsAskedFor(t *testing.T) {
	const asked = "    ask: [{id: q, prompt: Who, choices: [scheduler, kubelet], answer: {choice: kubelet}}]\n"
	for added, want := range map[string]bool{"": true, asked: false} {
		g, tr := walk(t, "    hints: [Look at kubectl set.]\n", added)
		tr.Records = tr.Records[:pullFailed]
		if got := g.Feedback(tr, "update", 0).Errors[0].Explanation; strings.Contains(got, "kubelet") != want {
			t.Errorf("with %q: %s", added, got)
		}
	}
}

// The walk was made with the first release, whose agent gave no signs, on its lab, which has no goals.
func TestFeedbackOnTheFirstRelease(t *testing.T) {
	g, _ := fixture(t)
	data, err := os.ReadFile("testdata/walks/wrong.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	tr := read(t, data)
	for _, s := range g.steps {
		f := g.Feedback(tr, s.ID, 0)
		if f.Outlook != "" && f.Outlook != Unknown {
			t.Errorf("%s has the outlook %s", s.ID, f.Outlook)
		}
		for _, item := range f.Items {
			if item.Goal == "" || (item.Verdict == Pass) != (len(item.Details) == 0) {
				t.Errorf("%s has the item %+v", s.ID, item)
			}
		}
	}
}

// paused.jsonl is cut from a walk of pause-resume: its step `pause` with a wrong limit, and then what the
// cluster said during the next step's rollout.
func TestWhatIsMeantOrRoutineIsNoTrouble(t *testing.T) {
	g, data := recording(t, "pause-resume", "testdata/paused.jsonl")
	tr := read(t, data)
	got := told(g, tr, len(tr.Records)-1, 0)
	if !strings.Contains(got, "is 512M; wanted 512Mi") || strings.Contains(got, "is paused") {
		t.Errorf("the feedback is:\n%s", got)
	}
	for _, e := range g.Grade(tr).Errors {
		if e.Reason == "FailedMount" {
			t.Errorf("a deleted pod's mount is an error: %+v", e)
		}
	}
}
