// Package drift compares runs of one lab, to show what a Kubernetes version changed.
package drift

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"example.com/lab/grader"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// A Report is two or more runs side by side. Its JSON form is a public format.
type Report struct {
	Lab string `json:"lab"`
	// Graded is false when the lab was not at hand, so that there are no verdicts.
	Graded      bool         `json:"graded"`
	Different   bool         `json:"different"`
	Runs        []Run        `json:"runs"`
	Steps       []Step       `json:"steps"`
	Comparisons []Comparison `json:"comparisons"` // of each run with the one before
}

// A Run is one transcript.
type Run struct {
	Label      string         `json:"label"`
	Kubernetes string         `json:"kubernetes"`
	Attempt    string         `json:"attempt"`
	Verdict    grader.Verdict `json:"verdict,omitempty"`
}

// A Step has one verdict for each run.
type Step struct {
	ID       string           `json:"id"`
	Title    string           `json:"title"`
	Verdicts []grader.Verdict `json:"verdicts,omitempty"`
}

// A Comparison is how one run differs from another.
type Comparison struct {
	From        string       `json:"from"`
	To          string       `json:"to"`
	SameVersion bool         `json:"same_version"`
	Differences []Difference `json:"differences"`
	// Timing has what depends on the moment at which a run looked. It does not count.
	Timing []Difference `json:"timing"`
}

// A Kind is the sort of thing that differs.
type Kind string

// The kinds of difference.
const (
	Verdict     Kind = "verdict"
	Command     Kind = "command"
	Exit        Kind = "exit"
	ErrorString Kind = "error"
	Output      Kind = "output"
)

// A Difference holds masked lines that only one of two runs has.
type Difference struct {
	Step    string   `json:"step"` // or "setup", "teardown" or "the whole run"
	Kind    Kind     `json:"kind"`
	Change  string   `json:"change"` // "appeared", "vanished" or "changed"
	Command string   `json:"command,omitempty"`
	Before  []string `json:"before,omitempty"`
	After   []string `json:"after,omitempty"`
}

// addDifference adds the difference between before and after to list, if there is one.
func addDifference(list *[]Difference, step string, kind Kind, command string, before, after []string) {
	d := Difference{step, kind, "changed", command, without(before, after), without(after, before)}
	switch {
	case len(d.Before)+len(d.After) == 0:
		return
	case len(d.Before) == 0:
		d.Change = "appeared"
	case len(d.After) == 0:
		d.Change = "vanished"
	}
	*list = append(*list, d)
}

// without returns the lines of a that b lacks, counting repeats. Order is
// ignored, since kubectl sorts by names that are partly random.
func without(a, b []string) []string {
	count := map[string]int{}
	for _, line := range b {
		count[line]++
	}
	var rest []string
	for _, line := range a {
		count[line]--
		if count[line] < 0 {
			rest = append(rest, line)
		}
	}
	return rest
}

// Compare sets transcripts of one lab side by side; there must be at least
// one. With a nil g it compares everything but verdicts.
func Compare(g *grader.Grader, transcripts ...*transcript.Transcript) (*Report, error) {
	report := &Report{Graded: g != nil, Comparisons: []Comparison{}}
	if g == nil {
		var err error
		g, err = grader.Compile(outline(transcripts))
		if err != nil {
			return nil, err
		}
	}
	report.Lab = g.Lab().ID
	// Setup sorts first, and whatever is not a step last.
	order := map[string]int{string(transcript.Setup): -len(g.Lab().Steps) - 1}
	for i, s := range g.Lab().Steps {
		report.Steps = append(report.Steps, Step{ID: s.ID, Title: s.Title})
		order[s.ID] = i - len(g.Lab().Steps)
	}

	var previous *maskedRun
	for i, t := range transcripts {
		if err := g.Accepts(t); err != nil {
			return nil, err
		}
		run := Run{Label: label(transcripts, i), Kubernetes: t.Header.Kubernetes, Attempt: t.Header.ID}
		if report.Graded {
			result := g.Grade(t)
			run.Verdict = result.Verdict
			for n, s := range result.Steps {
				report.Steps[n].Verdicts = append(report.Steps[n].Verdicts, s.Verdict)
			}
		}
		report.Runs = append(report.Runs, run)
		current := maskRun(g, t)
		if i > 0 {
			c := report.compare(i, previous, current)
			for _, list := range [][]Difference{c.Differences, c.Timing} {
				slices.SortStableFunc(list, func(a, b Difference) int { return order[a.Step] - order[b.Step] })
			}
			report.Comparisons = append(report.Comparisons, c)
			report.Different = report.Different || len(c.Differences) > 0
		}
		previous = current
	}
	return report, nil
}

// outline is a lab with the transcripts' steps and no checks.
func outline(transcripts []*transcript.Transcript) *labs.Lab {
	lab := &labs.Lab{ID: transcripts[0].Header.Lab}
	seen := map[string]bool{"": true}
	for _, t := range transcripts {
		for _, r := range t.Records {
			if id := r.Step(); !seen[id] {
				seen[id] = true
				lab.Steps = append(lab.Steps, labs.Step{ID: id, Title: id})
			}
		}
	}
	return lab
}

// label is a run's version, with its place among the runs if that is not enough.
func label(all []*transcript.Transcript, i int) string {
	version := all[i].Header.Kubernetes
	for j, t := range all {
		if j != i && t.Header.Kubernetes == version {
			return fmt.Sprintf("%s (run %d)", version, i+1)
		}
	}
	return version
}

func (r *Report) compare(i int, a, b *maskedRun) Comparison {
	from, to := r.Runs[i-1], r.Runs[i]
	c := Comparison{from.Label, to.Label, from.Kubernetes == to.Kubernetes, []Difference{}, []Difference{}}
	for _, s := range r.Steps {
		if r.Graded {
			addDifference(&c.Differences, s.ID, Verdict, "", []string{string(s.Verdicts[i-1])},
				[]string{string(s.Verdicts[i])})
		}
	}
	addDifference(&c.Differences, "the whole run", Verdict, "", []string{a.outcome}, []string{b.outcome})
	onlyInB := slices.DeleteFunc(slices.Clone(b.order), func(key actionKey) bool { return a.last[key] != nil })
	for _, key := range slices.Concat(a.order, onlyInB) {
		c.commands(key, a.last[key], b.last[key])
	}
	c.cluster(a.cluster, b.cluster)
	return c
}

func (c *Comparison) commands(key actionKey, a, b *lastTry) {
	step := cmp.Or(key.step, string(key.role))
	if a == nil || b == nil {
		addDifference(&c.Differences, step, Command, key.text, a.ending(), b.ending())
		return
	}
	addDifference(&c.Differences, step, Exit, key.text, a.ending(), b.ending())
	addDifference(&c.Differences, step, ErrorString, key.text, a.errors, b.errors)
	list := &c.Differences
	if a.moving || b.moving {
		list = &c.Timing
	}
	addDifference(list, step, Output, key.text, a.lines, b.lines)
	addDifference(&c.Timing, step, Output, key.text, a.status, b.status)
}

func (a *lastTry) ending() []string {
	switch {
	case a == nil:
		return nil
	case a.Ended == transcript.Exited:
		return []string{"exit " + strconv.Itoa(a.Exit)}
	}
	return []string{string(a.Ended)}
}
