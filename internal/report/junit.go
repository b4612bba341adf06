package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/lab/grader"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
)

type junitCounts struct {
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
	Time     string `xml:"time,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name      string        `xml:"name,attr"`
	Classname string        `xml:"classname,attr"`
	Time      string        `xml:"time,attr"`
	Failure   *junitProblem `xml:"failure"`
	Error     *junitProblem `xml:"error"`
	Skipped   *junitProblem `xml:"skipped"`
	Output    string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Detail  string `xml:",chardata"`
}

func junitTime(seconds float64) string { return fmt.Sprintf("%.3f", seconds) }

// JUnit writes one suite for each result, and in it one case for each step.
func JUnit(w io.Writer, results ...*grader.Result) error {
	var all junitSuites
	var total float64
	// GitLab drops all but the first of cases with one class and name.
	taken := map[string]int{}
	for _, r := range results {
		name := text.SafeLine(strings.Join([]string{r.Lab, r.Kubernetes, r.Learner}, " "))
		taken[name]++
		if taken[name] > 1 {
			name += fmt.Sprintf(" #%d", taken[name])
		}
		suite := junitSuite{Name: name, Timestamp: r.Started.UTC().Format("2006-01-02T15:04:05"), Cases: junitCases(r)}
		for i := range suite.Cases {
			suite.Cases[i].Classname = name
			suite.count(suite.Cases[i])
			all.count(suite.Cases[i])
		}
		suite.Time, total = junitTime(r.Seconds), total+r.Seconds
		all.Suites = append(all.Suites, suite)
	}
	all.Time = junitTime(total)
	encoded, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, encoded)
	return err
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

func junitCases(r *grader.Result) []junitCase {
	output := map[string]*Page{}
	for _, e := range r.Errors {
		if output[e.Step] == nil {
			output[e.Step] = NewPage(nil)
		}
		output[e.Step].capturedError(e)
	}
	var cases []junitCase
	for _, s := range r.Steps {
		c := newJUnitCase(fmt.Sprintf("%d %s: %s", s.Number, s.ID, s.Title), s.Verdict, s.Reason, s.Checks)
		if problem := cmp.Or(c.Failure, c.Error); problem != nil && passesByMark(r) {
			problem.Message = "not passed, and not needed for the pass mark: " + problem.Message
			c.Failure, c.Error, c.Skipped = nil, nil, problem
		}
		c.Time = junitTime(s.Seconds)
		if used := Help(s); used != "" {
			c.Output = "used " + used + "\n"
		}
		if part := PartEarned(s.Score, s.MaxScore); part != "" {
			c.Output += "earned " + part + "\n"
		}
		if p := output[s.ID]; p != nil {
			c.Output += p.String()
		}
		cases = append(cases, c)
	}
	// What spoils a run outside its steps must turn CI red too.
	if r.Verdict != grader.Pass && (r.Reason != "" || slices.ContainsFunc(r.Teardown, wentWrong)) {
		checks := slices.Concat(r.Setup, r.Teardown)
		cases = append(cases, newJUnitCase("the run as a whole", r.Verdict, r.Reason, checks))
	}
	return cases
}

// passesByMark reports whether a person has passed an exam in which not every task is needed.
func passesByMark(r *grader.Result) bool {
	return r.Mode == transcript.Person && r.PassMark > 0 && r.Verdict == grader.Pass
}

func newJUnitCase(name string, verdict grader.Verdict, reason string, checks []grader.Check) junitCase {
	if i := slices.IndexFunc(checks, wentWrong); i >= 0 && reason == "" {
		reason = checks[i].Reason
		if reason == "" {
			m := checks[i].Mismatches[0]
			reason = "want " + m.Want + "; got " + m.Got
		}
	}
	detail := NewPage(nil)
	detail.Checks(checks)
	problem := &junitProblem{text.SafeLine(reason), detail.String()}
	c := junitCase{Name: text.SafeLine(name), Time: junitTime(0)}
	switch verdict {
	case grader.Pass:
	case grader.Fail:
		c.Failure = problem
	case grader.Skipped:
		c.Skipped = problem
	default:
		c.Error = problem
	}
	return c
}
