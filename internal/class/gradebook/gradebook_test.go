package gradebook_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/class"
	"example.com/lab/internal/class/classtest"
	"example.com/lab/internal/class/gradebook"
	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/class/roster"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

const root = "../../.."

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func save(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// classOf grades real transcripts: ana has 10 of 10, ben 7, and cy's is cut short.
// The roster and the overrides are CSV, or empty for none.
func classOf(t *testing.T, rosterCSV, overridesCSV string) *class.Class {
	t.Helper()
	sources, dir := must(classtest.Sources(root)), t.TempDir()
	for learner, source := range map[string][]byte{
		"ana": sources[0], "ben": sources[2], "cy": sources[0][:len(sources[0])/2],
	} {
		save(t, filepath.Join(dir, learner+".jsonl"), string(classtest.NewSource(source).Copy(learner)))
	}
	g := must(grader.Compile(must(labs.Load(filepath.Join(root, classtest.Lab)))))
	var rules class.Rules
	if rosterCSV != "" {
		rules.Roster = must(roster.Read(save(t, filepath.Join(t.TempDir(), "roster.csv"), rosterCSV)))
	}
	if overridesCSV != "" {
		file := save(t, filepath.Join(t.TempDir(), "marks.csv"), overridesCSV)
		rules.Overrides = must(class.ReadOverrides(file, class.Outline(g)))
	}
	batch := must(handin.Find(dir))
	defer batch.Close()
	return must(class.Grading{Grader: g}.Class(t.Context(), batch.Files, rules))
}

func written(t *testing.T, c *class.Class, write func(io.Writer, *class.Class) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out, c); err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(out.String(), "\r\n", "\n")
}

func TestCanvasGetsOnlyFinalMarksInTheAssignmentsPoints(t *testing.T) {
	const header = "Student,ID,SIS Login ID,Section,Quiz (5),Lab (77)\n"
	const want = "Student,ID,SIS Login ID,Section,Lab (77)\nPoints Possible,,,,2.5\nBen,2,ben,A,1.75\n"
	c := classOf(t, header+"Points Possible,,,,9,\"2,50\"\n"+
		"Di,4,di,A,1,2\nCy,3,cy,A,,1\nBen,2,ben,A,EX,\"1,75\"\nAna,1,ana,A,,ex\n", "")
	for _, assignment := range []string{"77", "lab", "Lab (77)"} {
		var notes strings.Builder
		lms := gradebook.Import{Assignment: assignment, Notes: &notes}
		if got := written(t, c, lms.Canvas); got != want {
			t.Errorf("%s: got\n%s", assignment, got)
		}
		if got := notes.String(); !strings.Contains(got, "excused (1): ana") || strings.Contains(got, "replaces") {
			t.Errorf("%s: notes: %s", assignment, got)
		}
	}
}

func TestCanvasRefusesToGuessBetweenAssignments(t *testing.T) {
	c := classOf(t, "Student,ID,SIS Login ID,Section,Lab (5),Lab (77)\nAna,1,ana,A,,\n", "")
	err := gradebook.Import{Assignment: "Lab", Notes: io.Discard}.Canvas(io.Discard, c)
	if err == nil || !strings.Contains(err.Error(), `"Lab (5)" or "Lab (77)"`) {
		t.Error(err)
	}
}

func TestAScalesWordBeginsAtItsPercentage(t *testing.T) {
	c := classOf(t, "Identifier,Full name,Username,Grade,Scale\nParticipant 8,Ben,ben,,\"Poor\nFair\nGood\"\n", "")
	for scale, want := range map[string]string{"70.1,80": "Poor", "70,80": "Fair", "50%, 70%": "Good"} {
		lms := gradebook.Import{Scale: scale, Notes: io.Discard}
		if got := written(t, c, lms.Moodle); !strings.Contains(got, "\nParticipant 8,Ben,ben,"+want+",") {
			t.Errorf("%s: got\n%s", scale, got)
		}
	}
	for _, scale := range []string{"", "50", "80,50", "50,101", "50,60,70"} {
		if err := (gradebook.Import{Scale: scale, Notes: io.Discard}).Moodle(io.Discard, c); err == nil {
			t.Errorf("--scale %q was taken", scale)
		}
	}
}

func TestAMoodleCommentStaysText(t *testing.T) {
	c := classOf(t, "Username\nana\n", "learner,item,points,comment\nana,adjust,-1,<b>Late\n")
	lms := gradebook.Import{Assignment: "Lab", Notes: io.Discard}
	want := "Username,Lab,Lab (Feedback)\nana,9,\"adjust: -1 points. &lt;b&gt;Late\"\n"
	if got := written(t, c, lms.Moodle); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestWrittenOverridesKeepEveryMark(t *testing.T) {
	const marks = "learner;item;points;out of;comment\n" +
		"ana;proxy/looked;1,5;2;=good\nben;7;0,5\ncy;total;4\nzed;total;3\n"
	first := classOf(t, "", marks)
	again := classOf(t, "", written(t, first, gradebook.Overrides))
	var got []string
	for _, row := range again.Learners {
		got = append(got, fmt.Sprint(row.Learner, " ", *row.Score, "/", again.MaxScore, " ", row.Overrides[0].Comment))
	}
	if want := []string{"ana 11.5/12 =good", "ben 7.5/12 ", "cy 4/12 "}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if len(again.Unused) != 1 {
		t.Errorf("the mark of a learner who has handed in nothing yet: %v", again.Unused)
	}
}

func TestGradescopeGradesOnlyOneLearner(t *testing.T) {
	c := classOf(t, "", "")
	var results struct {
		Score  float64
		Output string
		Tests  []struct{ Score float64 }
	}
	read := func() {
		if err := json.Unmarshal([]byte(written(t, c, gradebook.Gradescope)), &results); err != nil {
			t.Fatal(err)
		}
	}
	read()
	if results.Score != 0 || !strings.Contains(results.Output, "3 learners, ana, ben and cy") {
		t.Errorf("%+v", results)
	}
	c.Learners = c.Learners[1:2]
	read()
	if results.Score != 7 || len(results.Tests) != 10 || results.Tests[4].Score != 0 || results.Tests[5].Score != 1 {
		t.Errorf("%+v", results)
	}
}

func TestGradescopeHoldsBackTheAnswersOfAnExamOrAHandout(t *testing.T) {
	source := must(labs.Load(filepath.Join(root, classtest.Lab))).Source()
	for _, tc := range []struct {
		exam    string
		handout bool
		want    string
	}{{"", false, "visible"}, {"", true, "after_published"}, {"\nexam: {pass_mark: 50%}", false, "after_published"}} {
		g := must(grader.Compile(must(labs.Parse("lab.yaml", []byte(source+tc.exam)))))
		handedIn := must(transcript.ReadFile(filepath.Join(root, "grader/testdata/walks/wrong.jsonl")))
		handedIn.Header.Handout = tc.handout
		c := classOf(t, "", "")
		c.Learners = c.Learners[1:2]
		c.Learners[0].Result = g.Grade(handedIn)
		if got := strings.Count(written(t, c, gradebook.Gradescope), `"visibility": "`+tc.want); got != 10 {
			t.Errorf("%+v: that is so of %d steps", tc, got)
		}
	}
}

func TestFeedbackReplacesOnlyFeedback(t *testing.T) {
	dir := t.TempDir()
	anas, bens := filepath.Join(dir, "ana-feedback.txt"), filepath.Join(dir, "ben-feedback.txt")
	for overrides, want := range map[string]string{
		"": "Mark: 7/10", "learner,item,points\nben,total,8\n": "Mark: 8/10",
	} {
		if err := gradebook.Feedback(t.Context(), dir, classOf(t, "", overrides)); err != nil {
			t.Fatal(err)
		}
		if got := string(must(os.ReadFile(bens))); !strings.Contains(got, want) {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
	save(t, bens, "My own notes")
	if err := os.Remove(anas); err != nil {
		t.Fatal(err)
	}
	err := gradebook.Feedback(t.Context(), dir, classOf(t, "", ""))
	_, statErr := os.Stat(anas)
	if err == nil || statErr == nil || string(must(os.ReadFile(bens))) != "My own notes" {
		t.Errorf("something was written beside or over notes: %v", err)
	}
}
