package class

import (
	"example.com/lab/grader"
	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/replay"
	"example.com/lab/internal/shard"
)

// A JSONRow is a row in JSON, a public format: a result's keys, with the learner,
// verdict and score as they stand in the class, and some more.
type JSONRow struct {
	Lab      string         `json:"lab"`
	Learner  string         `json:"learner"`
	Verdict  grader.Verdict `json:"verdict"`
	Score    *float64       `json:"score"`
	MaxScore float64        `json:"max_score"`

	Status    Status         `json:"status"`
	Name      string         `json:"name,omitempty"`
	Group     string         `json:"group,omitempty"`
	File      string         `json:"file"`
	LMS       handin.Owner   `json:"lms,omitzero"`
	Problem   string         `json:"problem,omitempty"`
	Notes     []string       `json:"notes,omitempty"`
	Flags     []string       `json:"flags,omitempty"`
	Overrides []Override     `json:"overrides,omitempty"`
	Replay    *replay.Result `json:"replay,omitempty"`
	// Own is what grading the transcript by itself gives.
	Own *ownGrade `json:"transcript,omitempty"`

	*grader.Result
	Steps  []grader.StepResult    `json:"steps"`
	Errors []grader.CapturedError `json:"errors"`

	Shard *shardPart `json:"shard,omitempty"`
	// Share is only ever read, from a result of lab run.
	Share *shard.Place `json:"share,omitempty"`
}

type ownGrade struct {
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

// JSONRows returns the rows for JSON. Stray files are left out, except from a shard.
func (c *Class) JSONRows() []JSONRow {
	var rows []JSONRow
	for _, row := range c.Rows {
		j := JSONRow{
			Lab: c.Lab.Lab, Learner: row.Learner, Verdict: row.Verdict, Score: row.Score, MaxScore: c.MaxScore,
			Status: row.Status, Name: row.FullName(), Group: row.Group, File: row.Name, LMS: row.Owner,
			Problem: row.Problem, Notes: row.Notes, Flags: row.Flags, Overrides: row.Overrides, Replay: row.Replay,
			Result: row.Result, Steps: []grader.StepResult{}, Errors: []grader.CapturedError{},
		}
		if r := row.Result; r != nil {
			j.Own, j.Steps, j.Errors = &ownGrade{r.Learner, r.Verdict, r.Score, r.MaxScore}, r.Steps, r.Errors
		}
		if row.Place != nil {
			j.Shard = &shardPart{*row.Place, row.Short, row.Stray, row.Traces, row.Work}
		}
		if row.Status != Ignored || j.Shard != nil {
			rows = append(rows, j)
		}
	}
	return rows
}
