//go:build linux

package classreplay

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/class"
	"example.com/lab/internal/class/classtest"
	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/progress"
	"example.com/lab/internal/replay"
	"example.com/lab/labs"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAGroupIsReplayedOnceAndAFailedGuestIsTheHostsFault(t *testing.T) {
	const root = "../../.."
	g := must(grader.Compile(must(labs.Load(filepath.Join(root, classtest.Lab)))))
	dir := t.TempDir()
	if err := classtest.Write(root, dir, 1); err != nil {
		t.Fatal(err)
	}
	batch := must(handin.Find(dir))
	defer batch.Close()
	entry := must(class.Grading{Grader: g}.Grade(t.Context(), batch.Files))[0]
	rows := []*class.Row{
		{Entry: new(*entry), Learner: "Ana", Group: "Red"},
		{Entry: new(*entry), Learner: "Ben", Group: "Red"},
		{Entry: &class.Entry{}, Learner: "Cy"},
	}
	var asked []string
	options := Options{
		Replayer: replay.Replayer{Grader: g}, Jobs: 1, Log: progress.New(io.Discard),
		Up: func(_ context.Context, _ *grader.Grader, learner, kubernetes string) (replay.Guest, error) {
			asked = append(asked, learner+" "+kubernetes)
			return replay.Guest{}, errors.New("no memory")
		},
	}
	if err := options.Replay(t.Context(), rows); err != nil {
		t.Fatal(err)
	}
	if want := []string{"ana " + entry.Result.Kubernetes}; !slices.Equal(asked, want) {
		t.Errorf("guests were started for %q, want %q", asked, want)
	}
	for _, row := range rows[:2] {
		if r := row.Replay; r == nil || r.Finding != replay.Unverified || !r.HostFault {
			t.Errorf("%s: %+v", row.Learner, r)
		}
	}
	if rows[2].Replay != nil {
		t.Error("a learner who handed in nothing was replayed")
	}
}
