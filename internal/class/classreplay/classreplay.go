//go:build linux

// Package classreplay replays the transcripts of a class, several at once.
package classreplay

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"example.com/lab/internal/class"
	"example.com/lab/internal/class/naming"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/progress"
	"example.com/lab/internal/replay"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
)

// Options say how a class is replayed.
type Options struct {
	// Replayer has the grader and the bounds. The rest of it is set for each transcript.
	Replayer replay.Replayer
	Up       Guests
	Jobs     int
	// Keep is the folder under which the replays' own transcripts are kept. If it is empty, they are not.
	Keep string
	Log  *progress.Log
}

// Replay gives a Replay to each row that holds a person's transcript. A group's is replayed once.
func (o Options) Replay(ctx context.Context, rows []*class.Row) error {
	if err := os.MkdirAll(cmp.Or(o.Keep, os.TempDir()), 0o755); err != nil {
		return fault.Input(err)
	}
	dir, err := os.MkdirTemp(o.Keep, "lab-replay-")
	if err != nil {
		return fault.Input(err)
	}
	if o.Keep == "" {
		defer os.RemoveAll(dir)
	} else {
		defer o.Log.Notef("The replays' transcripts are in %s", dir)
	}
	jobs, jobsCtx := errgroup.WithContext(ctx)
	jobs.SetLimit(o.Jobs)
	replayed := map[string]*class.Row{} // by file, which a group's members share
	for i, row := range rows {
		switch {
		case row.Result == nil || row.Group != "" && replayed[row.Name] != nil:
		case row.Result.Mode != transcript.Person:
			row.Notes = append(row.Notes, "not replayed, as no person typed it")
		default:
			replayed[row.Name] = row
			record := filepath.Join(dir, fmt.Sprint(i+1, "-", naming.FileName(row.Learner)))
			jobs.Go(func() error { return o.replayRow(jobsCtx, row, record) })
		}
	}
	if err := jobs.Wait(); err != nil {
		return err
	}
	for _, row := range rows {
		if first := replayed[row.Name]; first != nil && row.Group != "" {
			row.Replay = first.Replay
		}
	}
	return ctx.Err()
}

func (o Options) replayRow(ctx context.Context, row *class.Row, record string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	t, err := row.Transcript()
	if err != nil {
		return fault.Inputf("%s: %w", text.Safe(row.Name), err)
	}
	learner := naming.FileName(row.Learner)
	log := o.Log.For(learner)
	endStep := func(string) {}

	r := o.Replayer
	r.Grader, r.Record = r.Grader.Edition(t), record
	r.Up = func(ctx context.Context) (replay.Guest, error) {
		return o.Up(ctx, r.Grader, learner, t.Header.Kubernetes)
	}
	r.OnStep = func(id string) {
		endStep("")
		endStep = log.Start("Replay step "+id, 0)
	}
	row.Replay = r.Replay(ctx, t)
	endStep("")
	if ctx.Err() == nil {
		log.Notef("Replayed: %s", row.Replay.Finding)
	}
	if o.Keep != "" {
		return nil
	}
	return r.RemoveRecords() // a class's worth could fill the temporary folder
}
