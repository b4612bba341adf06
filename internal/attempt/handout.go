//go:build linux

package attempt

import (
	"context"
	"fmt"

	"example.com/lab/internal/exit"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/runner"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

const (
	sayHandoutCommands = "When you have done it, `lab next` records it for your instructor and goes on. " +
		"`lab help` lists the rest."
	sayBlindWait = "The lab gives the cluster %s to get there, and a handout cannot tell when it has. If you " +
		"can see that it has, press Ctrl-C: `lab next --skip` then records the step at once, at no cost."
	sayAnswerFirst  = "Answer with `lab answer ID TEXT`, or go on without: `lab next --skip`."
	sayStepRecorded = "Step %d is recorded, and your instructor will grade it."
	sayGuestBroken  = "The guest does not answer, so the step's state could not be recorded. " +
		"`lab rewind` takes it back to the start of the step, and `lab next --skip` goes on without."
	sayHandedOut = "Your work is recorded. A handout has no answers in it, so the grade comes from your instructor."
)

// inHandout returns what a command does in a handout that is not an exam.
func inHandout(c Command) commandFunc {
	switch c.Name {
	case "check":
		return func(*txn, context.Context, []string) (Outcome, error) { return Outcome{}, cannotJudge("checks") }
	case "next":
		return (*txn).recordAndGoOn
	case finishName:
		return (*txn).finishHandout
	}
	return c.run
}

func cannotJudge(lacking string) error {
	return fault.WithHint(fault.Inputf("this is a handout, which has no %s in it", lacking),
		"`lab next` records the step for your instructor to grade")
}

func (t *txn) recordAndGoOn(ctx context.Context, flags []string) (Outcome, error) {
	if len(flags) > 0 && flags[0] != "--skip" {
		return Outcome{}, cannotJudge("solutions")
	}
	step, number, err := t.step()
	if err != nil {
		return Outcome{}, err
	}
	skip := len(flags) > 0
	done, err := t.recordStep(ctx, step, !skip, skip)
	if err != nil || !done {
		return Outcome{Exit: exit.Failed}, err
	}
	t.sayf(sayStepRecorded, number)
	t.caller.showTask(t.currentView())
	return Outcome{}, t.enter(ctx)
}

func (t *txn) finishHandout(ctx context.Context, flags []string) (Outcome, error) {
	step, number := t.current()
	if number < len(t.Lab.Steps) && len(flags) == 0 {
		t.sayf(sayStepsLeft, number, len(t.Lab.Steps))
		return offerFinish().outcome(), nil
	}
	if step != nil {
		done, err := t.recordStep(ctx, step, true, len(flags) > 0)
		if err != nil || !done {
			return Outcome{Exit: exit.Failed}, err
		}
	}
	return t.end(ctx)
}

// recordStep probes a step and marks it done. Unless insistent, it leaves open one that is plainly not ready.
func (t *txn) recordStep(ctx context.Context, step *labs.Step, patient, insistent bool) (done bool, err error) {
	steps := []labs.Step{*step}
	if open := t.unanswered(steps); open != "" && !insistent {
		t.sayf(sayUnanswered+" "+sayAnswerFirst, open)
		return false, nil
	}
	stopWaiting := runner.NoWait()
	if longest := t.player().LongestWait(steps); patient && longest > 0 {
		t.sayf(sayBlindWait, text.Duration(longest))
		stopWaiting = t.caller.gone
	}
	if err := t.survey(ctx, steps, stopWaiting, t.silence, t.overtaking); err != nil || t.abandoned() {
		return false, err
	}
	if t.guestErr != nil && !insistent {
		t.sayf(sayGuestBroken)
		return false, nil
	}
	return true, t.writer.Event(transcript.Event{Kind: transcript.Done, Step: step.ID})
}

// showHandIn stands for the grade of a handout's attempt.
func (c Caller) showHandIn(transcriptPath string) {
	c.say(sayHandedOut)
	fmt.Fprintf(c.Out, "\nYour transcript, to hand in: %s\n", text.Safe(transcriptPath))
}
