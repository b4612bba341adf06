package class

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/lab/grader"
	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/shard"
	"example.com/lab/internal/text"
)

// Merged is what the JSON of some shards holds: the entries of one class, or the results of lab run.
type Merged struct {
	Entries []*Entry
	Runs    []*grader.Result
	places  map[*grader.Result]*shard.Place // of those Runs that were given a --shard
}

// Merge reads shards' JSON, and refuses it if any file or run is missing. Its errors are marked as bad input.
func Merge(files ...string) (*Merged, error) {
	m := &Merged{places: map[*grader.Result]*shard.Place{}}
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
		var j JSONRow
		err := decoder.Decode(&j)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || !j.isFromShard() {
			return fault.WithHint(fmt.Errorf("%s: record %d is damaged, or is not a shard's result", file, n),
				"merge what `--shard I/N --format json` wrote")
		}
		m.add(j)
	}
}

// isFromShard reports whether the row is an entry of a shard of a class, or the result of a run.
func (j *JSONRow) isFromShard() bool {
	isRun := j.Status == "" && j.Result != nil && j.Score != nil
	return j.Verdict != "" && (j.Shard != nil || isRun)
}

func (m *Merged) add(j JSONRow) {
	if j.Shard == nil {
		j.Own = &ownGrade{j.Learner, j.Verdict, *j.Score, j.MaxScore}
	}
	var r *grader.Result
	if a := j.Own; a != nil && j.Result != nil {
		r = j.Result
		r.Lab, r.Steps, r.Errors = j.Lab, j.Steps, j.Errors
		r.Learner, r.Verdict, r.Score, r.MaxScore = a.Learner, a.Verdict, a.Score, a.MaxScore
	}
	if s := j.Shard; s == nil {
		m.Runs = append(m.Runs, r)
		if j.Share != nil {
			m.places[r] = j.Share
		}
	} else {
		m.Entries = append(m.Entries, &Entry{
			File:   handin.File{Name: j.File, Short: s.Short, Owner: j.LMS},
			Result: r, Problem: j.Problem, Stray: s.Stray, Traces: s.Traces,
			Work: s.Work, Replay: j.Replay, Place: &s.Place,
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
	steps := len(m.Outlines()[0].Steps)
	for _, e := range whole {
		if e.Result != nil && len(e.Result.Steps) != steps {
			return joinError(shard.ErrMixed, mixed)
		}
		e.Place = nil
	}
	return nil
}

// joinRuns is joinEntries for the results of lab run. Those of runs with no --shard say nothing of others.
func (m *Merged) joinRuns() (err error) {
	if len(m.places) == 0 {
		return nil
	}
	m.Runs, err = shard.Join(m.Runs, func(r *grader.Result) *shard.Place { return m.places[r] })
	return joinError(err, "the shards were not all given the same labs")
}

// joinError words an error of shard.Join for a user. mixed says in what way the shards may differ.
func joinError(err error, mixed string) error {
	if missing, ok := errors.AsType[shard.MissingError](err); ok {
		return fault.WithHint(fmt.Errorf("missing or cut short: shard %s", text.List(missing, 20)),
			"run it again, and merge all the shards together")
	}
	if errors.Is(err, shard.ErrMixed) {
		return fault.WithHint(errors.New(mixed), "give every shard the same arguments, but for --shard")
	}
	return err
}

// Outlines has, for each edition of the lab, a result with its steps and, if any entry is a person's, its questions.
// There is at least one.
func (m *Merged) Outlines() []*grader.Result {
	if outlines := outlinesIn(m.Entries); len(outlines) > 0 {
		return outlines
	}
	return []*grader.Result{{}}
}
