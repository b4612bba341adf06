package class_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/class"
	"example.com/lab/internal/class/gradebook"
	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/class/htmlreport"
	"example.com/lab/labs"
)

// twoEditions returns a class's entries and the outlines of two editions. Ada has 7 of 10 on the first.
// Ben has all of a later one, in which the first step is worth 11 and has another question.
func twoEditions(t *testing.T) (entries []*class.Entry, outlines []*grader.Result) {
	edit := strings.NewReplacer("  - id: proxy\n", "  - id: proxy\n    points: 11\n", "id: looked", "id: served")
	later := must(grader.Compile(must(labs.Parse("later.yaml", []byte(edit.Replace(compiled().Lab().Source()))))))
	for g, handedIn := range map[*grader.Grader]files{
		compiled(): {"ada.jsonl": by("ada", wrong)}, later: {"ben.jsonl": by("ben", exact)},
	} {
		batch := must(handin.Find(save(t, handedIn)))
		e := must(class.Grading{Grader: g}.Grade(t.Context(), batch.Files))[0]
		e.Result.FirstEdition = g != later
		entries = append(entries, e)
	}
	return entries, []*grader.Result{class.Outline(later), class.Outline(compiled())}
}

func TestAClassWithWorkOnTwoEditions(t *testing.T) {
	entries, outlines := twoEditions(t)
	for overrides, want := range map[string][3]float64{
		"":                         {14, 20, 20},
		"ada,selector,1":           {16, 20, 20},
		"ada,total,10\nben,1,5":    {20, 14, 20},
		"ada,proxy/looked,10,10":   {17, 20, 20},
		"ben,proxy/served,10,10":   {21, 30, 30},
		"ada,adjust,-2\nben,2,0.5": {10, 19.5, 20},
	} {
		file := csv(t, "learner,item,points,out of\n"+overrides)
		c := must(class.New(outlines[0], entries, class.Rules{Overrides: must(class.ReadOverrides(file, outlines...))}))
		ada, _ := c.Mark(c.Learners[0])
		ben, _ := c.Mark(c.Learners[1])
		if got := [3]float64{ada, ben, c.MaxScore}; got != want {
			t.Errorf("with %q: got %v, want %v", overrides, got, want)
		}
	}
	for _, overrides := range []string{"ada,proxy,11", "ben,proxy/looked,1"} {
		all := must(class.ReadOverrides(csv(t, "learner,item,points\n"+overrides), outlines...))
		if _, err := class.New(outlines[0], entries, class.Rules{Overrides: all}); err == nil {
			t.Errorf("%q is taken, though it is for the other edition", overrides)
		}
	}

	c := must(class.New(outlines[0], entries, class.Rules{}))
	var sheet, page bytes.Buffer
	if err := gradebook.Overrides(&sheet, c); err != nil {
		t.Fatal(err)
	}
	if got := sheet.String(); !strings.Contains(got, "ada,proxy/looked,,,,\"In the website's") ||
		!strings.Contains(got, "ben,proxy/served") || strings.Contains(got, "ada,proxy/served") {
		t.Errorf("the answers to mark are\n%s", got)
	}
	if err := htmlreport.Write(&page, c); err != nil || !strings.Contains(page.String(), "proxy/looked") {
		t.Errorf("the page lacks the first edition's question: %v", err)
	}
}

func TestAClassWhoseWorkIsAllOnTheFirstEditionKeepsItsScale(t *testing.T) {
	entries, outlines := twoEditions(t)
	entries = slices.DeleteFunc(entries, func(e *class.Entry) bool { return !e.Result.FirstEdition })
	c := must(class.New(outlines[0], entries, class.Rules{}))
	if row := c.Learners[0]; *row.Score != 7 || c.MaxScore != 10 || len(row.Notes) > 0 {
		t.Errorf("got %v of %v, with notes %q", *row.Score, c.MaxScore, row.Notes)
	}
}
