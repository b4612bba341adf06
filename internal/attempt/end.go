//go:build linux

package attempt

import (
	"context"

	"example.com/lab/internal/exit"
	"example.com/lab/internal/transcript"
	"example.com/lab/provision"
)

func (t *txn) stop(ctx context.Context, _ []string) (Outcome, error) {
	switch t.guest.State() {
	case provision.Stopped:
		t.sayf(sayStoppedAlready)
		return Outcome{Over: true}, t.guest.Stop(ctx)
	case provision.Dead:
		t.sayf(sayNothingToSave)
		return Outcome{Over: true}, nil
	}
	t.detach()
	t.sayf(saySaving)
	t.shell.Close()
	end := t.showWait(stageStop)
	err := t.guest.Stop(ctx)
	end()
	if err != nil {
		return Outcome{}, err
	}
	t.sayf(sayStopped)
	return Outcome{Over: true}, nil
}

func (t *txn) finish(ctx context.Context, flags []string) (Outcome, error) {
	step, number := t.current()
	if number < len(t.Lab.Steps) && len(flags) == 0 {
		t.sayf(sayStepsLeft, number, len(t.Lab.Steps))
		return offerFinish().outcome(), nil
	}
	if step != nil {
		if err := t.resume(ctx); err != nil {
			return Outcome{}, err
		}
		view, err := t.verify(ctx, step, patienceFor(flags))
		if err != nil || t.abandoned() {
			return Outcome{Exit: exit.Failed}, err
		}
		end := passed
		if !view.passes() {
			end = givenUp
		}
		if end == givenUp && len(flags) == 0 {
			return t.stay(view, offerFinish())
		}
		t.detach()
		if err := t.leave(step, end); err != nil {
			return Outcome{}, err
		}
	}
	return t.end(ctx)
}

// end finishes the transcript of an attempt that has had its last check.
func (t *txn) end(ctx context.Context) (Outcome, error) {
	t.detach()
	if t.guest.State() == provision.Running {
		t.tryGuest(ctx, checkWait, t.player().StopJobs) // no check needs what they printed
	}
	if err := t.writer.End(transcript.Finished, ""); err != nil {
		return Outcome{}, err
	}
	return t.gradeAndTearDown(t.writer.Transcript())
}

// gradeAndTearDown gives the grade of a finished transcript, and tears the guest down.
func (t *txn) gradeAndTearDown(finished *transcript.Transcript) (Outcome, error) {
	t.detach()
	t.shell.Close()
	if t.Lab.Handout != nil {
		t.caller.showHandIn(t.state.Transcript)
		return Outcome{Over: true}, t.guest.Teardown()
	}
	result := t.grader.Grade(finished)
	t.caller.showResult(result, t.state.Transcript)
	return Outcome{Exit: exit.ForResult(result), Over: true}, t.guest.Teardown()
}
