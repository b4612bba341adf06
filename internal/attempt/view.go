//go:build linux

package attempt

import (
	"slices"

	"example.com/lab/grader"
	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// A View is all that a learner may see of an open attempt, and what every front end renders.
// It has no later step, no hint that has not been taken, no answer, and no solution of a step that is not over.
type View struct {
	Title      string `json:"title"`
	Intro      string `json:"intro"` // Markdown
	Steps      int    `json:"steps"`
	Transcript string `json:"transcript"` // its path
	// Exam is nil unless the lab is one.
	Exam *ExamView `json:"exam,omitempty"`
	// Handout means that work is recorded and not judged.
	Handout bool `json:"handout,omitempty"`
	// Step is nil once every step is done.
	Step *StepView `json:"step,omitempty"`

	// The rest is how the step stands. It is set only if the step has been graded for this view.
	Feedback *grader.Feedback `json:"feedback,omitempty"`
	// GuestError is why the guest could not be checked, if so.
	GuestError string `json:"guest_error,omitempty"`
	// Offer is a way past the step, unless it passes or the cluster is still at work.
	Offer *Offer `json:"offer,omitempty"`
}

// A StepView is a step as it is put to a learner.
type StepView struct {
	ID        string     `json:"id"`
	Number    int        `json:"number"`
	Title     string     `json:"title"`
	Markdown  string     `json:"markdown"`
	Questions []Question `json:"questions,omitempty"`
	// Hints are those taken so far, out of HintCount.
	Hints     []string `json:"hints,omitempty"`
	HintCount int      `json:"hint_count"`
	// Explanation, in Markdown, and the solution's commands are set once the step is over, if the lab explains it.
	Explanation string   `json:"explanation,omitempty"`
	Solution    []string `json:"solution,omitempty"`
}

// A Question is one that a step asks, without its answer.
type Question struct {
	ID      string   `json:"id"`
	Prompt  string   `json:"prompt"`
	Choices []string `json:"choices,omitempty"`
}

// An Offer is a command that the learner may want to give next.
type Offer struct {
	Explanation string   `json:"explanation"` // Markdown
	Question    string   `json:"question"`    // to which the answer is yes or no
	Args        []string `json:"args"`        // for Do, if it is yes
}

// outcome is that of a command which ends with the offer.
func (o Offer) outcome() Outcome {
	return Outcome{Exit: exit.Failed, Offer: &wire.Offer{Text: o.Question, Args: o.Args}}
}

// view shows a step that has been reached, or with nil that all are done.
func (t *txn) view(step *labs.Step) View {
	v := View{Title: t.Lab.Title, Intro: t.Lab.Text, Steps: len(t.Lab.Steps), Transcript: t.state.Transcript}
	v.Exam, v.Handout = t.examView(), t.Lab.Handout != nil
	if step == nil {
		return v
	}
	v.Step = &StepView{
		ID: step.ID, Number: t.Lab.StepIndex(step.ID) + 1, Title: step.Title, Markdown: step.Text,
		Hints: slices.Clone(step.Hints[:t.hintsTaken(step)]), HintCount: len(step.Hints),
	}
	for _, q := range step.Ask {
		v.Step.Questions = append(v.Step.Questions,
			Question{ID: q.ID, Prompt: text.OneLine(q.Prompt), Choices: q.Choices})
	}
	if t.explains(step) && t.events(transcript.Done)[step.ID] {
		v.Step.Explanation, v.Step.Solution = step.Explanation, step.Solution()
	}
	return v
}

// explains reports whether the step's explanation and solution are shown when it is over.
func (t *txn) explains(step *labs.Step) bool { return step.Explanation != "" && t.Lab.Exam == nil }

// feedback is how the step stands by the transcript, with the errors that have not been shown yet.
func (t *txn) feedback(step *labs.Step) *grader.Feedback {
	f := t.grader.Feedback(t.writer.Transcript(), step.ID, t.state.Checked)
	if t.state.Rebooted && f.Outlook == grader.AtRest { // what it says of its pods may be from before
		f.Outlook = grader.Unknown
	}
	return f
}

func (t *txn) currentView() View {
	step, _ := t.current()
	return t.view(step)
}

// gradedView is view with how the step stands.
func (t *txn) gradedView(step *labs.Step) View {
	v := t.view(step)
	v.Feedback = t.feedback(step)
	if t.guestErr != nil {
		v.GuestError = t.guestErr.Error()
	}
	switch {
	case v.passes(), len(v.Feedback.Happening) > 0 && !t.stalled && t.guestErr == nil:
	case len(step.Do) == 0 || len(step.Verify) > 0 && v.Feedback.Outlook == "": // later steps have all that they need
		v.Offer = offerSkip()
	case t.hasCheckpoint(step):
		v.Offer = offerSolve()
	default:
		v.Offer = offerSolveHere()
	}
	return v
}

func (v View) passes() bool { return v.Feedback.Verdict == grader.Pass }

// hintsTaken counts those of earlier tries at the step too.
func (t *txn) hintsTaken(step *labs.Step) int {
	taken := 0
	for _, r := range t.writer.Transcript().Records {
		if e := r.Event; e != nil && e.Kind == transcript.Hint && e.Step == step.ID {
			taken++
		}
	}
	return min(taken, len(step.Hints))
}
