package class

import (
	"cmp"
	"slices"

	"example.com/lab/grader"
)

// A Summary is how the learners who did the lab fared.
type Summary struct {
	Worked int
	Steps  []StepSummary
	// Errors are ranked by how many learners met them.
	Errors []*CommonError
}

// A StepSummary counts learners, but for Hints. Its JSON is for the class page.
type StepSummary struct {
	Passed    int `json:"passed"`
	Failed    int `json:"failed"`
	Unchecked int `json:"unchecked"`
	Hinted    int `json:"hinted"`
	Hints     int `json:"hints"`
	Rewound   int `json:"rewound"`
	CaughtUp  int `json:"caughtUp"`
	// Median is the seconds spent, among those who reached the step.
	Median float64 `json:"median"`
}

// A CommonError is one error, by its fingerprint, in one step.
type CommonError struct {
	// CapturedError is the first sighting. It is Expected only if all were.
	grader.CapturedError
	Number   int   // of the step; 0 for setup and teardown
	Learners []int // positions in Class.Learners
}

// Summarize looks at each learner's work that counts.
func (c *Class) Summarize() Summary {
	s := Summary{Steps: make([]StepSummary, len(c.Lab.Steps))}
	times := make([][]float64, len(s.Steps))
	type key struct{ step, fingerprint string }
	seen := map[key]*CommonError{}
	for i, row := range c.Learners {
		if !row.Worked() {
			continue
		}
		s.Worked++
		for j, step := range row.Result.Steps {
			s.Steps[j].add(row, step)
			if step.Reason == "" {
				times[j] = append(times[j], step.Seconds)
			}
		}
		for _, e := range row.Result.Errors {
			t := seen[key{e.Step, e.Fingerprint}]
			if t == nil {
				t = &CommonError{CapturedError: e}
				if step := c.Lab.Step(e.Step); step != nil {
					t.Number = step.Number
				}
				seen[key{e.Step, e.Fingerprint}] = t
				s.Errors = append(s.Errors, t)
			}
			t.Expected = t.Expected && e.Expected
			if n := len(t.Learners); n == 0 || t.Learners[n-1] != i {
				t.Learners = append(t.Learners, i)
			}
		}
	}
	for j := range s.Steps {
		s.Steps[j].Median = median(times[j])
	}
	slices.SortStableFunc(s.Errors, func(a, b *CommonError) int {
		return cmp.Or(cmp.Compare(len(b.Learners), len(a.Learners)), cmp.Compare(a.Number, b.Number))
	})
	return s
}

func (s *StepSummary) add(row *Row, step grader.StepResult) {
	switch _, verdict := row.Step(step); verdict {
	case grader.Pass:
		s.Passed++
	case grader.Fail:
		s.Failed++
	case grader.Error:
		s.Unchecked++
	}
	s.Hints += len(step.Hints)
	s.Hinted += min(len(step.Hints), 1)
	s.Rewound += min(step.Rewinds, 1)
	if step.CaughtUp || step.SawSolution {
		s.CaughtUp++
	}
}

func median(values []float64) float64 {
	n := len(values)
	if n == 0 {
		return 0
	}
	slices.Sort(values)
	return (values[(n-1)/2] + values[n/2]) / 2
}
