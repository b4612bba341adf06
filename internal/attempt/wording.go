//go:build linux

package attempt

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"example.com/lab/grader"
	"example.com/lab/internal/reply"
	"example.com/lab/internal/report"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// What is printed here is for someone who may have walked away, so a failed
// write never fails the command: its work is in the transcript.

// The stages that are shown while they last.
const (
	stageSetup      = "Set the lab up"
	stageCheckpoint = "Save a checkpoint"
	stageRestore    = "Restore the checkpoint"
	stageStop       = "Save the guest"
	stageReboot     = "Wait for the guest to reboot"
	stageSilent     = "Wait for the guest to answer"
)

// What is said on starting.
const (
	sayGuestBusy         = "Waiting for another lab command that is using the guest %s."
	sayWaitingForLock    = "Waiting for another lab command of this attempt."
	sayLabChanged        = "The lab has changed. This attempt goes on with the lab as it was when it began."
	sayTranscriptInPlace = "The attempt's transcript is still in its place, so --transcript is not used."
	sayWentDown          = "The guest went down without being saved. The transcript is whole up to the last command. " +
		"The guest can go back to the start of step %d, or boot from its disk, which may have lost recent work."
	askGoBack = "Go back to the start of step %d?"
	sayBooted = "The guest has booted from its disk: files are there, but shell variables and background jobs are not."
)

// What commands say.
const (
	sayNoMoreHints    = "This step has no more hints."
	sayCheckAgain     = "If the cluster is still working on it, check again. `lab next` waits for it."
	sayHappening      = "The cluster is still working on it. Check again, or let `lab next` wait for it."
	sayWrong          = "That needs a change from you: waiting will not mend it."
	sayWrongMeanwhile = "The cluster is still at work, but that will not mend everything above."
	sayAtRest         = "The cluster has settled, so waiting will not mend it."
	sayWaitingFor     = "Still happening: %s. Waiting for it; Ctrl-C stops waiting."
	sayStalled        = "The cluster is taking too long over it, so the wait is over. `lab next` waits again."
	sayStillChecking  = "Still checking the guest's state. Ctrl-C stops waiting."
	sayAnswerRecorded = "Your answer to %s is recorded."
	sayNoCheckpoint   = "The guest could not be saved, so `lab rewind` cannot come back to this step: %v"
	sayGoingBack      = "Going back to the start of the step."
	sayGoingBackTo    = "Going back to the start of step %d."
	sayRewindFurther  = "The guest does not answer yet. If it was broken before this step began, try `lab rewind %d`."
	sayStoppedAlready = "The attempt is stopped already."
	sayNothingToSave  = "The guest has gone down, so there is nothing to save. `lab start` goes on with the attempt."
	saySaving         = "Saving the guest."
	sayStopped        = "Stopped. `lab start` goes on from here."
	sayStepsLeft      = "This is step %d of %d, and the later ones would score nothing. " +
		"`lab stop` saves the attempt for another day."
)

// What is said when something happens to a shell. A line is printed as it is, and not as Markdown.
const (
	hintRewind = "`lab rewind` takes it back to the start of the step"
	saySilent  = "The guest does not answer. Your shell comes back when it does. " +
		"If something that you did has broken it, press Ctrl-C, and then " + hintRewind + "."
	sayGoingDown = "The guest is going down, and will start again. Your shell comes back when it has."
	sayRestarted = "\nThe guest has restarted, and this is a new shell: files are there, " +
		"but shell variables and background jobs are not."
	sayRestoredElsewhere = "\nThe guest has been taken back to an earlier state from elsewhere."
	lineEndedElsewhere   = "\nThe attempt has been ended from elsewhere."
	lineStoppedElsewhere = "\nThe attempt has been stopped. `lab start` goes on with it."
	lineStillOpen        = "The attempt is still open: `lab start` goes on with it, `lab stop` saves it, " +
		"and `lab finish` ends it."
)

func offerSkip() *Offer {
	return &Offer{
		Explanation: "You can keep working on this step, or go on without its points: `lab next --skip`.",
		Question:    "Go on without its points?",
		Args:        []string{"next", "--skip"},
	}
}

func offerSolve() *Offer {
	return &Offer{
		Explanation: "You can keep working on this step, or give up its points and have the solution run: " +
			"`lab next --solve`. That first undoes all you did in this step, so that the next one starts as it should.",
		Question: "Run the solution and go on?",
		Args:     []string{"next", "--solve"},
	}
}

func offerSolveHere() *Offer {
	return &Offer{
		Explanation: "The start of this step is not saved, so what you did in it cannot be undone. " +
			"You can keep working on it, or give up its points and have the solution run on top of your work, " +
			"where it may fail: `lab next --solve-here`.",
		Question: "Run the solution on top of your work, and go on?",
		Args:     []string{"next", "--solve-here"},
	}
}

func offerFinish() *Offer {
	return &Offer{Question: "Finish all the same, as `lab finish --yes` does?", Args: []string{finishName, "--yes"}}
}

// say prints Markdown after an empty line.
func (c Caller) say(markdown string) {
	fmt.Fprintln(c.Out)
	_ = report.Markdown(c.Out, markdown)
}

func (t *txn) sayf(format string, args ...any) { t.caller.say(fmt.Sprintf(format, args...)) }

func (c Caller) showWelcome(view View) {
	if view.Step != nil && view.Step.Number == 1 {
		c.say("# " + view.Title + "\n\n" + view.Intro)
	}
	c.say("**This shell is recorded.** Each command line and its output go into your transcript, " +
		"with any password or other secret in them. Type no secret of your own here.")
	fmt.Fprintln(c.Out, text.Safe(view.Transcript))
	c.showTask(view)
}

func (c Caller) showTask(view View) {
	step := view.Step
	if step == nil {
		c.say(view.afterLastStep())
		return
	}
	unit := "Step"
	if view.Exam != nil {
		unit = "Task"
		c.showTasks(view.Exam, step.Number)
	}
	c.say(fmt.Sprintf("# %s %d of %d: %s\n\n%s", unit, step.Number, view.Steps, step.Title, step.Markdown))
	if step.Explanation != "" {
		c.showExplanation(step)
		return
	}
	var questions strings.Builder
	if len(step.Questions) > 0 {
		questions.WriteString("Answer with `lab answer ID TEXT`:\n\n")
	}
	for _, q := range step.Questions {
		fmt.Fprintf(&questions, "- `%s`: %s\n", q.ID, q.Prompt)
		for _, choice := range reply.Labelled(q.Choices) {
			fmt.Fprintf(&questions, "  - %s\n", choice)
		}
	}
	c.say(questions.String() + "\n" + view.whatNext())
}

func (v View) whatNext() string {
	switch {
	case v.Exam != nil:
		return v.Exam.footer()
	case v.Handout:
		return sayHandoutCommands
	}
	return "`lab check` says how it stands, `lab next` goes on, `lab help` lists the rest."
}

func (v View) afterLastStep() string {
	if v.Handout {
		return "That was the last step. `lab finish` ends the attempt, and names the file to hand in."
	}
	return "That was the last step. `lab finish` gives your grade and ends the attempt."
}

// showHints prints the hints that have been taken, from the one with that index.
func (c Caller) showHints(view View, from int) {
	for i := from; i < len(view.Step.Hints); i++ {
		c.say(fmt.Sprintf("**Hint %d of %d.** %s", i+1, view.Step.HintCount, view.Step.Hints[i]))
	}
}

func (c Caller) showFeedback(view View) {
	_ = report.Feedback(c.Out, view.Feedback)
	if view.GuestError != "" {
		c.say("The check could not be made: " + view.GuestError +
			". `lab rewind` takes the guest back to the start of the step.")
	}
}

// showOutlook says whether waiting may help a step that does not pass.
func (c Caller) showOutlook(view View) {
	switch f := view.Feedback; {
	case view.GuestError != "":
	case f.Outlook == grader.Wrong && len(f.Happening) > 0:
		c.say(sayWrongMeanwhile)
	case f.Outlook == grader.Wrong:
		c.say(sayWrong)
	case f.Outlook == grader.AtRest:
		c.say(sayAtRest)
	case f.Outlook == grader.Happening:
		c.say(sayHappening)
	case f.Outlook == grader.Unknown && f.Within > 0:
		c.say(sayCheckAgain)
	}
}

// showExplanation prints what the lab has to say of a step that is over.
func (c Caller) showExplanation(step *StepView) {
	if len(step.Solution) > 0 {
		c.say("**One solution:**\n\n    " + strings.ReplaceAll(strings.Join(step.Solution, "\n"), "\n", "\n    "))
	}
	if step.Explanation != "" {
		c.say(step.Explanation)
	}
}

// showAction prints a command of the solution, for a learner who has given up the step's points.
func (c Caller) showAction(a *labs.Action) {
	fmt.Fprintf(c.Out, "  $ %s\n", strings.ReplaceAll(text.Safe(strings.TrimSpace(a.Spell())), "\n", "\n    "))
}

// showOutput prints what that command printed.
func (c Caller) showOutput(command *transcript.Command) { _ = report.Output(c.Out, command.Output) }

// showResult prints the whole grade of an attempt that is over.
func (c Caller) showResult(result *grader.Result, transcriptPath string) {
	fmt.Fprintln(c.Out)
	_ = report.Text(c.Out, result)
	fmt.Fprintf(c.Out, "\nYour transcript, to hand in: %s\n", text.Safe(transcriptPath))
}

func usage() string {
	var out strings.Builder
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, c := range Commands() {
		fmt.Fprintf(table, "lab %s\t%s\n", c.synopsis(), c.Summary)
	}
	_ = table.Flush() // a strings.Builder takes every write
	return out.String()
}
