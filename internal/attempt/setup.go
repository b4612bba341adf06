//go:build linux

package attempt

import (
	"context"
	"errors"

	"example.com/lab/internal/runner"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

const (
	stageStepSetup = "Set the step up"
	saySetupFailed = "This step could not be set up, so it cannot be graded. That is not held against you: " +
		"tell the lab's author. `lab rewind` tries again, and `lab next --skip` goes on."
)

// setUp runs a step's setup. One that fails does not end the attempt, and what it ran and printed is not shown.
func (t *txn) setUp(ctx context.Context, step *labs.Step) error {
	if len(step.Setup) == 0 {
		return nil
	}
	t.state.SettingUp = step.ID
	if err := t.save(); err != nil {
		return err
	}
	end := t.showWait(stageStepSetup)
	err := t.shell.Ping(ctx, checkWait)
	if err == nil {
		err = t.player().SetUpStep(ctx, step)
	}
	end()
	switch {
	case errors.Is(err, shell.ErrBroken):
		t.sayf(saySetupFailed)
		return t.player().FailSetup(step)
	case errors.Is(err, runner.ErrSetup):
		t.sayf(saySetupFailed)
		return nil
	}
	return err
}

// begin records that a step, which has been set up, is the learner's.
func (t *txn) begin(step *labs.Step) error {
	if !t.events(transcript.Begin)[step.ID] {
		if err := t.writer.Event(transcript.Event{Kind: transcript.Begin, Step: step.ID}); err != nil {
			return err
		}
	}
	if t.state.SettingUp == "" {
		return nil
	}
	t.state.SettingUp = ""
	return t.save()
}
