// Package class grades many transcripts as one class. Each file is graded alone,
// into an Entry, on any machine; New then works out whose each is, which one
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
	"example.com/lab/internal/replay"
	"example.com/lab/internal/shard"
	"example.com/lab/internal/text"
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
	Replay *replay.Result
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

// Class grades the shard's files and makes a class of them.
func (g Grading) Class(ctx context.Context, files []handin.File, rules Rules) (*Class, error) {
	entries, err := g.Grade(ctx, files)
	if err != nil {
		return nil, err
	}
	// One upload, or one shard, may well hold no transcript.
	if !rules.OneSubmitter && (g.Shard.Whole() || len(files) == 0) {
		if err := NeedTranscript(entries); err != nil {
			return nil, err
		}
	}
	return New(Outline(g.Grader), entries, rules)
}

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
		e.Stray = errors.Is(err, transcript.ErrForeign) && !e.isMeantAsTranscript()
		return
	}
	e.Result, e.Traces = g.Grader.Grade(t), tracesOf(t)
	if g.Work != nil {
		e.Work = g.Work(t)
	}
}

func (e *Entry) isMeantAsTranscript() bool {
	extension := strings.ToLower(path.Ext(e.Name))
	return slices.Contains([]string{".jsonl", ".json", ".ndjson"}, extension) ||
		strings.Contains(e.Short, ".jsonl") || e.Asked && e.Owner.System == ""
}

// Outline is a result that has every step and question of the lab, and no work.
func Outline(g *grader.Grader) *grader.Result {
	return g.Grade(&transcript.Transcript{Header: transcript.Header{Mode: transcript.Person}})
}

// NeedTranscript refuses entries among which there is nothing to grade, as they are
// from the wrong folder or of the wrong lab. Its error is marked as bad input.
func NeedTranscript(entries []*Entry) error {
	if slices.ContainsFunc(entries, func(e *Entry) bool { return e.Result != nil }) {
		return nil
	}
	if len(entries) == 0 {
		return fault.Inputf("there are no files to grade")
	}
	firstMeant := slices.IndexFunc(entries, func(e *Entry) bool { return !e.Stray })
	example := entries[max(firstMeant, 0)]
	return fault.Inputf("no transcript of this lab among %s; %q: %s",
		text.Count(len(entries), "file"), example.Name, text.Safe(example.Problem))
}
