// Package class grades many transcripts as one class. Each file is graded alone,
// into an Entry, on any machine; Settle then works out whose each is, which one
// counts, what the instructor has overridden, and what they have in common.
package class

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"example.com/lab/grader"
	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/shard"
	"example.com/lab/internal/transcript"
)

// An Entry is one file, graded with no regard to any other.
type Entry struct {
	handin.File
	// Result is nil if the file is not a transcript of the lab. Problem then says why.
	Result  *grader.Result
	Problem string
	// Stray means that nothing suggests that it was meant as a transcript.
	Stray  bool
	Traces Traces
	// Work is what Grading.Work kept of the transcript.
	Work   []byte
	Replay *Replay
	Place  *shard.Place
}

// A Grading says how to grade a batch.
type Grading struct {
	Grader *grader.Grader
	Shard  shard.Shard
	// Work, if set, picks what to keep of each transcript. The rest is let go at once.
	Work func(*transcript.Transcript) []byte
}

// bytesAtOnce bounds the size of the files that are graded side by side, so that many
// cores do not multiply the memory that large files take. A larger file is graded alone.
const bytesAtOnce = 32 << 20

// Grade grades the shard's files, side by side. Its only error is that of ctx,
// which it returns without waiting for the files that it has begun.
func (g Grading) Grade(ctx context.Context, files []handin.File) ([]*Entry, error) {
	digest := sha256.New()
	fmt.Fprintln(digest, g.Grader.Lab().Digest)
	for _, f := range files {
		fmt.Fprintln(digest, f.Short)
	}
	batch := fmt.Sprintf("%x", digest.Sum(nil)[:8])

	var entries []*Entry
	room := semaphore.NewWeighted(bytesAtOnce)
	coreShare := bytesAtOnce / int64(runtime.GOMAXPROCS(0))
	for i, f := range files {
		if !g.Shard.Holds(i) {
			continue
		}
		e := &Entry{File: f}
		if !g.Shard.Whole() {
			e.Place = &shard.Place{Batch: batch, Number: i + 1, Files: len(files), Shards: g.Shard.Count}
		}
		entries = append(entries, e)
		share := min(max(f.Size, coreShare), bytesAtOnce)
		if err := room.Acquire(ctx, share); err != nil {
			return nil, err
		}
		go func() {
			defer room.Release(share)
			g.grade(e)
		}()
	}
	if err := room.Acquire(ctx, bytesAtOnce); err != nil {
		return nil, err
	}
	return entries, nil
}

func (g Grading) grade(e *Entry) {
	defer func() {
		// A fault that one file brings out must not cost the others their marks.
		if cause := recover(); cause != nil {
			e.Result, e.Problem = nil, fmt.Sprintf("lab failed on this file: %v", cause)
		}
	}()
	t, err := e.Transcript()
	if err == nil {
		err = g.Grader.Accepts(t)
	}
	if err != nil {
		e.Problem = strings.TrimPrefix(err.Error(), "line 1: ")
		if hint := fault.Hint(err); hint != "" {
			e.Problem += "; " + hint
		}
		meant := slices.Contains([]string{".jsonl", ".json", ".ndjson"}, strings.ToLower(path.Ext(e.Name)))
		e.Stray = errors.Is(err, transcript.ErrForeign) && !meant && !strings.Contains(e.Short, ".jsonl") && (!e.Asked || e.Owner.System != "")
		return
	}
	e.Result, e.Traces = g.Grader.Grade(t), tracesOf(t)
	if g.Work != nil {
		e.Work = g.Work(t)
	}
}

// Outline is a result that has every step and question of the lab, and no work.
func Outline(g *grader.Grader) *grader.Result {
	return g.Grade(&transcript.Transcript{Header: transcript.Header{Mode: transcript.Person}})
}

// A Finding is what replaying showed of one step, or of a whole transcript.
type Finding string

// The findings, from best to worst.
const (
	Unclaimed  Finding = "unclaimed"  // it did not pass as handed in, so there is nothing to verify
	Confirmed  Finding = "confirmed"  // it passed again
	Unverified Finding = "unverified" // something that it may rest on cannot be replayed
	Differs    Finding = "differs"    // the same commands do not pass
)

// A Replay is the outcome of running a transcript's commands again.
type Replay struct {
	Finding Finding `json:"finding"`
	// Reason is set when the replay as a whole stopped early.
	Reason    string       `json:"reason,omitempty"`
	HostFault bool         `json:"host_fault,omitempty"`
	Score     float64      `json:"score"`
	Steps     []StepReplay `json:"steps"`
}

// A StepReplay is the finding on one step.
type StepReplay struct {
	ID      string  `json:"id"`
	Finding Finding `json:"finding"`
	Reason  string  `json:"reason,omitempty"`
	// Result is the step's grade in the replay, unless it passed or was unclaimed.
	Result *grader.StepResult `json:"result,omitempty"`
}
