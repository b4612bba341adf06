package report

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/lab/grader"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/text"
)

// Formats are those that Write takes. The first is the default.
var Formats = []string{"text", "json", "junit"}

// Write writes results in one of Formats.
func Write(w io.Writer, format string, results ...*grader.Result) error {
	switch format {
	case "text":
		return texts(w, results)
	case "json":
		return JSONLines(w, results...)
	case "junit":
		return JUnit(w, results...)
	}
	return UnknownFormat(format, Formats)
}

func texts(w io.Writer, results []*grader.Result) error {
	for i, r := range results {
		if i > 0 {
			fmt.Fprintln(w)
		}
		if err := Text(w, r); err != nil {
			return err
		}
	}
	return nil
}

// UnknownFormat is the bad-usage error for a format that is not one of known.
func UnknownFormat(format string, known []string) error {
	return fault.WithHint(fault.Inputf("unknown format %q", format), "use one of: %s", strings.Join(known, ", "))
}

// JSONLines writes each value as one line of JSON, with nothing in it that a terminal would obey.
func JSONLines[T any](w io.Writer, values ...T) error {
	for _, value := range values {
		var line strings.Builder
		encoder := json.NewEncoder(&line)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(value); err != nil {
			return err
		}
		if _, err := io.WriteString(w, escapeControls(line.String())); err != nil {
			return err
		}
	}
	return nil
}

// escapeControls escapes the control characters that JSON lets stand as they are.
func escapeControls(encoded string) string {
	for {
		i := strings.IndexFunc(encoded, text.IsControl)
		if i < 0 {
			return encoded
		}
		r, _ := utf8.DecodeRuneInString(encoded[i:])
		encoded = strings.ReplaceAll(encoded, string(r), fmt.Sprintf(`\u%04x`, r))
	}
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
		name := text.SafeLine(strings.Join([]string{r.Lab, r.Kubernetes, r.Learner}, " "))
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
