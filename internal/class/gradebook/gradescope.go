package gradebook

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/lab/grader"
	"example.com/lab/internal/class"
	"example.com/lab/internal/class/classreport"
	"example.com/lab/internal/report"
	"example.com/lab/internal/text"
)

// Gradescope shows output as HTML unless each part says that it is text.
const plainText = "text"

type gradescopeResults struct {
	Score            float64          `json:"score"`
	Output           string           `json:"output"`
	OutputFormat     string           `json:"output_format"`
	TestOutputFormat string           `json:"test_output_format"`
	TestNameFormat   string           `json:"test_name_format"`
	Tests            []gradescopeTest `json:"tests"`
}

type gradescopeTest struct {
	Name         string  `json:"name"`
	NameFormat   string  `json:"name_format"`
	Number       string  `json:"number"`
	Score        float64 `json:"score"`
	MaxScore     float64 `json:"max_score"`
	Status       string  `json:"status"`
	Output       string  `json:"output"`
	OutputFormat string  `json:"output_format"`
	Visibility   string  `json:"visibility"`
}

// Gradescope writes the results.json of a class that is one submission. The
// format needs a score, so where there is no mark it has zero and says why.
func Gradescope(w io.Writer, c *class.Class) error {
	results := gradescopeResults{
		OutputFormat: plainText, TestOutputFormat: plainText, TestNameFormat: plainText, Tests: []gradescopeTest{},
	}
	worked := slices.DeleteFunc(slices.Clone(c.Learners), func(row *class.Row) bool { return !row.Worked() })
	var said []string
	for _, row := range c.Learners {
		if row.Worked() || !row.Stray || len(worked) == 0 {
			said = append(said, classreport.Remarks(c, row)...)
			for _, flag := range row.Flags { // they come of this submission's own files
				said = append(said, text.Safe(flag))
			}
		}
	}
	switch len(worked) {
	case 0:
		said = slices.Insert(said, 0, "Nothing here could be graded. Hand in the .jsonl file that `lab finish` named.")
	case 1:
		row := worked[0]
		results.Score = *row.Score
		said = slices.Insert(said, 0, "Graded "+text.Safe(row.Short)+".")
		for _, s := range row.Result.Steps {
			test, err := newGradescopeTest(row, s)
			if err != nil {
				return err
			}
			results.Tests = append(results.Tests, test)
		}
	default:
		var names []string
		for _, row := range worked {
			names = append(names, text.Safe(row.Learner))
		}
		said = []string{fmt.Sprintf("Not graded: these are the transcripts of %d learners, %s. Hand in only your own.",
			len(worked), text.List(names, 4))}
	}
	results.Output = strings.Join(said, "\n")
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(results)
}

func newGradescopeTest(row *class.Row, s grader.StepResult) (gradescopeTest, error) {
	var output strings.Builder
	err := report.Step(&output, s)
	for _, a := range s.Answers {
		if a.Given { // for whoever marks them in Gradescope
			output.WriteString(text.Safe(fmt.Sprintf("\n%s\n> %s\n", a.Prompt, a.Text)))
		}
	}
	score, verdict := row.Step(s)
	test := gradescopeTest{
		Name: text.Safe(s.Title), NameFormat: plainText, Number: fmt.Sprint(s.Number),
		Score: score, MaxScore: s.MaxScore,
		Status: "failed", Output: output.String(), OutputFormat: plainText, Visibility: "visible",
	}
	if row.Result.Confidential { // or one empty upload would show every answer, in time for the next
		test.Visibility = "after_published"
	}
	if verdict == grader.Pass || verdict == grader.Skipped {
		test.Status = "passed"
	}
	return test, err
}
