package class_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/class"
	"example.com/lab/internal/class/classtest"
	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/class/roster"
	"example.com/lab/internal/fault"
	"example.com/lab/labs"
)

const root = "../.."

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var compiled = sync.OnceValue(func() *grader.Grader {
	return must(grader.Compile(must(labs.Load(filepath.Join(root, classtest.Lab)))))
})

// The real transcripts: two that pass, and one with 7 of 10.
var exact, sloppy, wrong = func() (a, b, c []byte) { s := must(classtest.Sources(root)); return s[0], s[1], s[2] }()

// by is a separate attempt by a learner.
func by(learner string, transcript []byte) []byte {
	return classtest.NewSource(transcript).Copy(learner)
}

type files map[string][]byte

func save(t *testing.T, all files) string {
	dir := t.TempDir()
	for name, content := range all {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func csv(t *testing.T, text string) string {
	return filepath.Join(save(t, files{"a.csv": []byte(text)}), "a.csv")
}

func entries(t *testing.T, all files) []*class.Entry {
	batch := must(handin.Find(save(t, all)))
	defer batch.Close()
	return must(class.Grading{Grader: compiled()}.Grade(t.Context(), batch.Files))
}

func classOf(t *testing.T, all files, rules class.Rules) *class.Class {
	return must(class.New(class.Outline(compiled()), entries(t, all), rules))
}

// expect compares each learner's name, status and gradebook mark.
func expect(t *testing.T, c *class.Class, want ...string) {
	t.Helper()
	var got []string
	for _, row := range c.Learners {
		line := fmt.Sprint(row.Learner, " ", row.Status)
		if mark, ok := c.Mark(row); ok {
			line += fmt.Sprint(" ", mark)
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func flags(c *class.Class) string {
	var all []string
	for _, row := range c.Learners {
		for _, flag := range row.Flags {
			all = append(all, row.Learner+": "+flag)
		}
	}
	return strings.Join(all, "\n")
}

func scripted() []byte { return must(os.ReadFile(root + "/grader/testdata/deployment-rollback.jsonl")) }

func TestABadFileIsARowAndNeverAZero(t *testing.T) {
	mailed := append([]byte("\uFEFF"), bytes.ReplaceAll(by("ana", exact), []byte("\n"), []byte("\r\n\r\n"))...)
	all := files{
		"renamed.txt": mailed, "cut.jsonl": by("ben", exact)[:len(exact)/2], "empty.jsonl": nil,
		"notes.pdf":      []byte("%PDF-1.7"),
		"damaged.jsonl":  bytes.Replace(by("cy", exact), []byte(`{"type":"command"`), []byte(`{"typ`), 1),
		"other.jsonl":    bytes.Replace(by("di", exact), []byte(`"lab":"deployment-rollback"`), []byte(`"lab":"x"`), 1),
		"solution.jsonl": scripted(), "eve_12_345_report.pdf": []byte("%PDF-1.7"),
	}
	c := classOf(t, all, class.Rules{})
	expect(t, c, "ana graded 10", "ben partial", "damaged unreadable", "empty unreadable", "eve unreadable",
		"other unreadable", "solution scripted")
	if got := strings.Join(c.Warnings(), "\n"); !strings.Contains(got, "Ignored, as not transcripts (1): notes.pdf") {
		t.Error(got)
	}
	c = classOf(t, all, class.Rules{CountPartial: true, AllowScripted: true})
	for _, i := range []int{1, 6} {
		if mark, ok := c.Mark(c.Learners[i]); !ok || mark == 0 {
			t.Errorf("%s has %v, %v", c.Learners[i].Learner, mark, ok)
		}
	}
}

func TestRunsAloneAreAnAuthors(t *testing.T) {
	expect(t, classOf(t, files{"run.jsonl": scripted()}, class.Rules{}), "run graded 10")
	expect(t, classOf(t, files{"run.jsonl": scripted()}, class.Rules{OneSubmitter: true}), "run scripted")
	expect(t, classOf(t, files{"ana_1_234_run.jsonl": scripted()}, class.Rules{}), "ana scripted")
}

func TestResubmissions(t *testing.T) {
	later := func(transcript []byte) []byte { return bytes.ReplaceAll(transcript, []byte(`"20`), []byte(`"21`)) }
	all := files{
		"ana_1_100_t.jsonl": by("a", exact), "ana_LATE_1_200_t-1.jsonl": later(by("a", wrong)),
		"ben_2_300_t.jsonl": by("b", exact), "ben_2_400_left.jsonl": later(by("b", exact))[:5000],
		"ben_2_500_x.jsonl": []byte("x"),
		"ben_3_600_t.jsonl": by("c", wrong),
	}
	expect(t, classOf(t, all, class.Rules{}), "ana graded 7", "ben (2) graded 10", "ben (3) graded 7")
	expect(t, classOf(t, all, class.Rules{Best: true}), "ana graded 10", "ben (2) graded 10", "ben (3) graded 7")
}

func TestRosters(t *testing.T) {
	canvas := must(roster.Read(csv(t, "STUDENT;id;SIS User ID;SIS Login ID;Section\n    Points Possible;;;;\n"+
		"Núñez, Ana;1.0;007;ana;A\nOkafor, Ben;2;;ben;A\nLi, Cy;3;0042;cy;A\nRoy, Di;4;;di;A\n"+
		"Student, Test;9;;0f3a;A\n")))
	c := classOf(t, files{
		"nunezana_1_100_t.jsonl":   by("ben", wrong), // what Canvas says outranks the header
		"mail.jsonl":               by("42", exact),
		"Di Roy/t.jsonl":           by("ubuntu", sloppy),
		"okaforben_77_100_t.jsonl": by("x", exact), // a namesake from another course
	}, class.Rules{Roster: canvas})
	expect(t, c, "ana graded 7", "ben missing", "cy graded 10", "di graded 10", "okaforben graded 10")
	if got := flags(c); got != "ana: nunezana_1_100_t.jsonl was recorded under the name of ben" {
		t.Error(got)
	}
	want := []string{"Not on the roster (1): okaforben", "Nothing handed in (1): ben"}
	if got := c.Warnings(); !slices.Equal(got[:2], want) {
		t.Error(got)
	}

	moodle := files{
		"Ana Nun\u0303ez_11_assignsubmission_file_/t.jsonl": by("x", exact),
		"Jo Kim_12_assignsubmission_file/t.jsonl":           by("jo2", wrong),
		"Jo Kim_13_assignsubmission_file_t.jsonl":           by("y", exact),
	}
	gradebook := must(roster.Read(csv(t, "First name,Last name,Email address\nAna,Núñez,ana@x.edu\n"+
		"Jo,Kim,jo1@x.edu\nJo,Kim,jo2@x.edu\n")))
	expect(t, classOf(t, moodle, class.Rules{Roster: gradebook}), "ana@x.edu graded 10", "Jo Kim graded 10",
		"jo1@x.edu missing", "jo2@x.edu graded 7")
	worksheet := must(roster.Read(csv(t, "Identifier,Full name,Email address,Grade\n"+
		"Participant 11,Ana Núñez,ana@x.edu,\nParticipant 13,Jo Kim,jo1@x.edu,\nParticipant 12,Jo Kim,jo2@x.edu,\n")))
	expect(t, classOf(t, moodle, class.Rules{Roster: worksheet}), "ana@x.edu graded 10", "jo1@x.edu graded 10",
		"jo2@x.edu graded 7")
}

func TestHonestWorkFromOneSavedClusterIsNotFlagged(t *testing.T) {
	// Real attempts from one saved cluster have the very same pod names.
	c := classOf(t, files{"a_1_100_t": exact, "b_2_100_t": sloppy, "c_3_100_t": wrong}, class.Rules{})
	a, b := c.Learners[0].Traces, c.Learners[2].Traces
	inBoth := func(pod string) bool { return slices.Contains(b.Pods, pod) }
	if len(a.UIDs) == 0 || !slices.ContainsFunc(a.Pods, inBoth) || flags(c) != "" {
		t.Errorf("%v\n%v\n%s", a, b, flags(c))
	}
}

func TestCopiesAreFlagged(t *testing.T) {
	header, rest, _ := bytes.Cut(exact, []byte("\n"))
	newHeader, _, _ := bytes.Cut(by("ben", exact), []byte("\n"))
	for want, copied := range map[string][]byte{
		"the attempt id, object UIDs and command times": slices.Concat(header, []byte("\n"), rest),
		"object UIDs and command times":                 slices.Concat(newHeader, []byte("\n"), rest),
		"pod names":                                     elsewhere(by("ben", exact)),
	} {
		got := flags(classOf(t, files{"ana_1_100_t": exact, "ana_1_200_again": exact, "ben_2_100_t": copied},
			class.Rules{}))
		if want := fmt.Sprintf("ana: shares %s with ben\nben: shares %[1]s with ana", want); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestOnlyUIDsOfNewObjectsAreTraces(t *testing.T) {
	const objects = `items:\n- metadata:\n    creationTimestamp: \"2027-01-01T09:00:00Z\"\n    uid: old\n` +
		`- involvedObject:\n    uid: node\n  metadata:\n    creationTimestamp: \"2027-01-01T10:05:00Z\"\n` +
		`    ownerReferences:\n    - kind: Node\n      uid: node\n    uid: new\n` +
		`- involvedObject:\n    uid: node\n`
	e := entries(t, files{"t.jsonl": []byte(`{"type":"header","format":1,"mode":"person","lab":"deployment-rollback",` +
		`"started":"2027-01-01T10:00:00Z"}
{"type":"command","step":"run","role":"do","ended":"exit","stdout":"` + objects + `"}`)})
	if got := e[0].Traces.UIDs; !slices.Equal(got, []string{"new 2027-01-01T10:05:00Z"}) {
		t.Error(got)
	}
}

func TestOverrides(t *testing.T) {
	all := entries(t, files{
		"ana_1_100_t": by("a", wrong), "ben_2_100_t": by("cy", exact), "cut.jsonl": by("di", exact)[:len(exact)/2],
		"eve.jsonl": nil,
	})
	apply := func(rows string) (*class.Class, error) {
		lab := class.Outline(compiled())
		overrides, err := class.ReadOverrides(csv(t, "Learner;Item;Points;Out of;Comment;Answer\n"+rows), lab)
		if err != nil {
			return nil, err
		}
		return class.New(lab, all, class.Rules{Overrides: overrides})
	}
	c := must(apply("ana;proxy/looked;0\nANA;break;0,5\n1;10;1\nana;adjust;-2;;late\n" +
		"ben;proxy/looked;1.5;2;;an earlier answer\ndi;total;6\neve;total;0\ncy;total;1\n"))
	expect(t, c, "ana graded 6.5", "ben graded 11.5", "di graded 6", "eve unreadable 0")
	if c.MaxScore != 12 || len(c.Unused) != 1 ||
		flags(c) != "ben: the answer to proxy/looked has changed since it was marked" {
		t.Errorf("max %v, unused %v, flags %s", c.MaxScore, c.Unused, flags(c))
	}
	// Ana has answered this too, so her mark waits for it.
	expect(t, must(apply("ben;proxy/looked;1;2\n")), "ana partial", "ben graded 11", "di partial", "eve unreadable")
	c = must(apply("ana;5;1\nana;7;1\nana;10;1\n"))
	if c.Learners[0].Verdict != grader.Pass || all[0].Result.Score != 7 {
		t.Errorf("verdict %s, own score %v", c.Learners[0].Verdict, all[0].Result.Score)
	}
	for rows, want := range map[string]string{
		"ana;brake;1": `:2: the lab has no item "brake"`, "ana;break;10": "takes from 0 to 1",
		"ana;break;NaN":   "not a number",
		"ana;total;1,000": "thousands", "ana;break;1\n1;7;0": ":3: line 2 already has break", ";break;1": "no learner",
		"ana;break;1;2":                        "only a written answer",
		"ana;run/state;1;2\nben;run/state;1;3": "an earlier row has 2", "ana;run/state;3;2": "takes from 0 to 2",
	} {
		if _, err := apply(rows); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %s", rows, err, want)
		}
	}
}

func TestOverridesAreHeldToAnExamsPassMark(t *testing.T) {
	all := entries(t, files{"ana.jsonl": by("ana", wrong)}) // 7 of 10
	lab := class.Outline(compiled())
	lab.PassMark = 80
	for rows, want := range map[string]grader.Verdict{
		"ana;5;1": grader.Pass, "ana;5;0.9": grader.Fail, "ana;total;8": grader.Pass,
		"ana;5;1\nana;7;1\nana;10;1\nana;adjust;-3": grader.Fail,
	} {
		overrides := must(class.ReadOverrides(csv(t, "Learner;Item;Points\n"+rows), lab))
		if got := must(class.New(lab, all, class.Rules{Overrides: overrides})).Learners[0].Verdict; got != want {
			t.Errorf("%q gives %s, want %s", rows, got, want)
		}
	}
}

func TestSummary(t *testing.T) {
	s := classOf(t, files{"a": by("a", exact), "b": by("b", wrong), "c": by("c", wrong), "d.jsonl": nil},
		class.Rules{}).Summarize()
	if s.Worked != 3 || s.Steps[0].Passed != 3 || s.Steps[6].Passed != 1 || s.Steps[6].Failed != 2 ||
		s.Steps[6].Median <= 0 {
		t.Errorf("%+v", s.Steps)
	}
	if first, last := s.Errors[0], s.Errors[len(s.Errors)-1]; len(first.Learners) != 3 || len(last.Learners) >= 3 {
		t.Errorf("first %+v, last %+v", first, last)
	}
}

func BenchmarkGeneratedClass(b *testing.B) {
	dir := b.TempDir()
	if err := classtest.Write(root, dir, 150); err != nil {
		b.Fatal(err)
	}
	batch := must(handin.Find(dir))
	for b.Loop() {
		must(class.New(class.Outline(compiled()),
			must(class.Grading{Grader: compiled()}.Grade(b.Context(), batch.Files)), class.Rules{}))
	}
}
