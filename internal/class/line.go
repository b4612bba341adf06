package class

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/lab/grader"
	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/shard"
	"example.com/lab/internal/transcript"
)

// A Line is a row in JSON, a public format: a result's keys, with the learner,
// verdict and score as they stand in the class, and some more.
type Line struct {
	Lab      string         `json:"lab"`
	Learner  string         `json:"learner"`
	Verdict  grader.Verdict `json:"verdict"`
	Score    *float64       `json:"score"`
	MaxScore float64        `json:"max_score"`

	Status    Status       `json:"status"`
	Name      string       `json:"name,omitempty"`
	Group     string       `json:"group,omitempty"`
	File      string       `json:"file"`
	LMS       handin.Owner `json:"lms,omitzero"`
	Problem   string       `json:"problem,omitempty"`
	Notes     []string     `json:"notes,omitempty"`
	Flags     []string     `json:"flags,omitempty"`
	Overrides []Override   `json:"overrides,omitempty"`
	Replay    *Replay      `json:"replay,omitempty"`
	// Alone is what grading the transcript by itself gives.
	Alone *alone `json:"transcript,omitempty"`

	*grader.Result
	Steps  []grader.StepResult    `json:"steps"`
	Errors []grader.CapturedError `json:"errors"`

	Shard *shardPart `json:"shard,omitempty"`
	// Share is only ever read, from a result of lab run.
	Share *shard.Place `json:"share,omitempty"`
}

type alone struct {
	Learner  string         `json:"learner"`
	Verdict  grader.Verdict `json:"verdict"`
	Score    float64        `json:"score"`
	MaxScore float64        `json:"max_score"`
}

// A shardPart is the rest of an Entry, which only Merge needs.
type shardPart struct {
	shard.Place
	Short  string `json:"short"`
	Stray  bool   `json:"stray,omitempty"`
	Traces Traces `json:"traces"`
	Work   []byte `json:"work,omitempty"`
}

// Lines returns the rows for JSON. Stray files are left out, except from a shard.
func (c *Class) Lines() []Line {
	var lines []Line
	for _, row := range c.Rows {
		l := Line{
			Lab: c.Lab.Lab, Learner: row.Learner, Verdict: row.Verdict, Score: row.Score, MaxScore: c.MaxScore,
			Status: row.Status, Name: row.FullName(), Group: row.Group, File: row.Name, LMS: row.Owner,
			Problem: row.Problem, Notes: row.Notes, Flags: row.Flags, Overrides: row.Overrides, Replay: row.Replay,
			Result: row.Result, Steps: []grader.StepResult{}, Errors: []grader.CapturedError{},
		}
		if r := row.Result; r != nil {
			l.Alone, l.Steps, l.Errors = &alone{r.Learner, r.Verdict, r.Score, r.MaxScore}, r.Steps, r.Errors
		}
		if row.Place != nil {
			l.Shard = &shardPart{*row.Place, row.Short, row.Stray, row.Traces, row.Work}
		}
		if row.Status != Ignored || l.Shard != nil {
			lines = append(lines, l)
		}
	}
	return lines
}

// Merged is what the JSON of some shards holds: the entries of one class, or the results of lab run.
type Merged struct {
	Entries []*Entry
	Runs    []*grader.Result
	placed  []*shard.Run // Runs as they were read
}

// Merge reads shards' JSON, and refuses it if any file or run is missing. Its errors are marked as bad input.
func Merge(files ...string) (*Merged, error) {
	m := &Merged{}
	for _, file := range files {
		if err := m.read(file); err != nil {
			return nil, fault.Input(err)
		}
	}
	switch {
	case len(m.Runs) > 0 && len(m.Entries) > 0:
		return nil, fault.Inputf("some of these are from `lab run` and some are of a class")
	case len(m.Runs) > 0:
		return m, fault.Input(m.joinRuns())
	case len(m.Entries) == 0:
		return nil, fault.Inputf("these files hold no results")
	}
	return m, fault.Input(m.joinEntries())
}

func (m *Merged) read(file string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	decoder := json.NewDecoder(transform.NewReader(bufio.NewReader(f), unicode.BOMOverride(transform.Nop)))
	for n := 1; ; n++ {
		var l Line
		if err = decoder.Decode(&l); errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || l.Verdict == "" || l.Shard == nil && (l.Status != "" || l.Result == nil || l.Score == nil) {
			return fault.WithHint(fmt.Errorf("%s: record %d is damaged, or is not a shard's result", file, n), "merge what `--shard I/N --format json` wrote")
		}
		m.add(l)
	}
}

func (m *Merged) add(l Line) {
	if l.Shard == nil {
		l.Alone = &alone{l.Learner, l.Verdict, *l.Score, l.MaxScore}
	}
	var r *grader.Result
	if a := l.Alone; a != nil && l.Result != nil {
		r = l.Result
		r.Lab, r.Learner, r.Verdict, r.Score, r.MaxScore, r.Steps, r.Errors = l.Lab, a.Learner, a.Verdict, a.Score, a.MaxScore, l.Steps, l.Errors
	}
	if s := l.Shard; s == nil {
		m.Runs = append(m.Runs, r)
		m.placed = append(m.placed, &shard.Run{Result: r, Share: l.Share})
	} else {
		m.Entries = append(m.Entries, &Entry{
			File:   handin.File{Name: l.File, Short: s.Short, Owner: l.LMS},
			Result: r, Problem: l.Problem, Stray: s.Stray, Traces: s.Traces, Work: s.Work, Replay: l.Replay, Place: &s.Place,
		})
	}
}

// joinEntries leaves each file's entry once, in the batch's order.
func (m *Merged) joinEntries() error {
	const mixed = "the shards did not all see the same lab file and the same files"
	whole, err := shard.Join(m.Entries, func(e *Entry) *shard.Place { return e.Place })
	if err != nil {
		return joinError(err, mixed)
	}
	m.Entries = whole
	steps := len(m.Outline().Steps)
	for _, e := range whole {
		if e.Result != nil && len(e.Result.Steps) != steps {
			return joinError(shard.ErrMixed, mixed)
		}
		e.Place = nil
	}
	return nil
}

// joinRuns is joinEntries for the results of lab run. Those of runs with no --shard say nothing of others.
func (m *Merged) joinRuns() error {
	if !slices.ContainsFunc(m.placed, func(r *shard.Run) bool { return r.Share != nil }) {
		return nil
	}
	whole, err := shard.Join(m.placed, func(r *shard.Run) *shard.Place { return r.Share })
	if err != nil {
		return joinError(err, "the shards were not all given the same labs")
	}
	m.Runs = nil
	for _, r := range whole {
		m.Runs = append(m.Runs, r.Result)
	}
	return nil
}

// joinError words an error of shard.Join for a user. mixed says in what way the shards may differ.
func joinError(err error, mixed string) error {
	if missing, ok := errors.AsType[shard.MissingError](err); ok {
		return fault.WithHint(fmt.Errorf("missing or cut short: shard %s", List(missing, 20)),
			"run it again, and merge all the shards together")
	}
	if errors.Is(err, shard.ErrMixed) {
		return fault.WithHint(errors.New(mixed), "give every shard the same arguments, but for --shard")
	}
	return err
}

// Outline is a result with the lab's steps and, if any entry is a person's, its questions.
func (m *Merged) Outline() *grader.Result {
	var outline *grader.Result
	for _, e := range m.Entries {
		if r := e.Result; r != nil && r.Mode == transcript.Person {
			return r
		} else if r != nil && (outline == nil || outline.Partial != nil) {
			outline = r
		}
	}
	return cmp.Or(outline, &grader.Result{})
}
