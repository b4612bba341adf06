//go:build linux

package scripted

import (
	"context"

	"example.com/lab/internal/proof"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/transcript"
	"example.com/lab/provision"
)

// A Test makes a run gather what proves a lab, and holds the trials afterwards.
type Test struct {
	// Patient is that of the proof.Tester.
	Patient bool
	Trials  []proof.Trial
}

// testCheckpoint is the one checkpoint that a test keeps: that of the step which it has reached.
type testCheckpoint struct {
	guest *provision.Guest
	key   string
}

func (c testCheckpoint) Save(ctx context.Context) error {
	return c.guest.Checkpoint(ctx, provision.CheckpointSpec{Key: c.key})
}

func (c testCheckpoint) Restore(ctx context.Context) error { return c.guest.Restore(ctx, c.key) }

// newTester also returns what deletes the tester's checkpoint, for a guest that stays up.
func (r Run) newTester(guest *provision.Guest, client *shell.Client, w *transcript.Writer) (proof.Tester, func()) {
	checkpoint := testCheckpoint{guest, "test " + w.Transcript().Header.ID}
	tester := proof.Tester{
		Grader: r.Grader, Guest: checkpoint, Shell: client, Run: w, Log: r.Host.Log, Patient: r.Test.Patient,
	}
	return tester, func() { _ = r.Host.DropCheckpoints(checkpoint.key) } // it goes with the guest in any case
}
