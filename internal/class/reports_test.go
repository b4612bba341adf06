package class_test

import (
	"io"
	"strings"
	"testing"

	"example.com/lab/internal/class"
	"example.com/lab/internal/class/classreport"
	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/class/htmlreport"
)

// adasEntries returns those of a class of one, who has 7 of 10.
func adasEntries(t *testing.T) []*class.Entry {
	batch := must(handin.Find(save(t, files{"ada.jsonl": by("ada", wrong)})))
	return must(class.Grading{Grader: compiled(), Work: htmlreport.Work}.Grade(t.Context(), batch.Files))
}

func reportOn(t *testing.T, c *class.Class, write func(io.Writer, *class.Class) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out, c); err != nil {
		t.Fatal(err)
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

func TestClassReportsSayWhatHelpWasUsed(t *testing.T) {
	entries := adasEntries(t)
	step := &entries[0].Result.Steps[1]
	step.Hints, step.Rewinds, step.SawSolution = []string{"a", "b"}, 3, true
	c := must(class.New(class.Outline(compiled()), entries, class.Rules{}))
	const used = "2 hints, 3 rewinds and the solution (shown)"
	if table := reportOn(t, c, classreport.Text); !strings.Contains(table, "step 2: "+used) {
		t.Errorf("the table is %s", table)
	}
	if !strings.Contains(reportOn(t, c, htmlreport.Write), `"help":"`+used+`"`) {
		t.Error("the page does not say so")
	}
}

func TestJUnitGoesByThePassMarkAfterOverrides(t *testing.T) {
	for overrides, isRed := range map[string]bool{"": true, "ada,adjust,1": false} {
		entries, outline := adasEntries(t), class.Outline(compiled())
		entries[0].Result.PassMark, outline.PassMark = 80, 80
		all := must(class.ReadOverrides(csv(t, "learner,item,points\n"+overrides), outline))
		got := reportOn(t, must(class.New(outline, entries, class.Rules{Overrides: all})), classreport.JUnit)
		if strings.Contains(got, "<failure") != isRed {
			t.Errorf("with %q: %s", overrides, got)
		}
	}
}
