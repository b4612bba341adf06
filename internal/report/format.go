package report

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/lab/grader"
	"example.com/lab/internal/fault"
)

// Formats are those that Write takes. The first is the default.
var Formats = []string{"text", "json", "junit"}

// Write writes results in one of Formats.
func Write(w io.Writer, format string, results ...*grader.Result) error {
	var each func(io.Writer, *grader.Result) error
	switch format {
	case "text":
		each = Text
	case "json":
		each = JSON
	case "junit":
		return JUnit(w, results...)
	default:
		return UnknownFormat(format, Formats)
	}
	for i, r := range results {
		if i > 0 && format == "text" {
			fmt.Fprintln(w)
		}
		if err := each(w, r); err != nil {
			return err
		}
	}
	return nil
}

// UnknownFormat is the bad-usage error for a format that is not one of known.
func UnknownFormat(format string, known []string) error {
	return fault.WithHint(fault.Inputf("unknown format %q", format), "use one of: %s", strings.Join(known, ", "))
}

// JSON writes the result as one line.
func JSON(w io.Writer, r *grader.Result) error { return JSONLine(w, r) }

// JSONLine writes value as one line of JSON, with nothing in it that a terminal would obey.
func JSONLine(w io.Writer, value any) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// JSON lets some controls stand as they are, and it is often read on a terminal.
	text := line.String()
	for {
		i := strings.IndexFunc(text, isControl)
		if i < 0 {
			break
		}
		r := []rune(text[i:min(i+3, len(text))])[0]
		text = strings.ReplaceAll(text, string(r), fmt.Sprintf(`\u%04x`, r))
	}
	_, err := io.WriteString(w, text)
	return err
}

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
		name := SafeLine(strings.Join([]string{r.Lab, r.Kubernetes, r.Learner}, " "))
		if taken[name]++; taken[name] > 1 {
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
	text, err := xml.MarshalIndent(all, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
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
		c.Time = junitTime(s.Seconds)
		if p := output[s.ID]; p != nil {
			c.Output = p.String()
		}
		cases = append(cases, c)
	}
	// What spoils a run outside its steps must turn CI red too.
	if r.Verdict != grader.Pass && (r.Reason != "" || slices.ContainsFunc(r.Teardown, bad)) {
		cases = append(cases, newJUnitCase("the run as a whole", r.Verdict, r.Reason, slices.Concat(r.Setup, r.Teardown)))
	}
	return cases
}

func newJUnitCase(name string, verdict grader.Verdict, reason string, checks []grader.Check) junitCase {
	if i := slices.IndexFunc(checks, bad); i >= 0 && reason == "" {
		if reason = checks[i].Reason; reason == "" {
			m := checks[i].Mismatches[0]
			reason = "want " + m.Want + "; got " + m.Got
		}
	}
	detail := NewPage(nil)
	detail.Checks(checks)
	problem := &junitProblem{SafeLine(reason), detail.String()}
	c := junitCase{Name: SafeLine(name), Time: junitTime(0)}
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
