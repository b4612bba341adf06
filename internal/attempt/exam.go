//go:build linux

package attempt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/report"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

const (
	sayExamCommands = "`lab task N` shows another task. Do them in any order: all are checked at the end, " +
		"after `lab finish`."
	sayTimeLeft     = "**Time left: %s.** The clock does not stop."
	sayClockRunsOn  = "The exam's clock runs on while the guest is stopped: %s is left."
	sayExamIsOver   = "The exam is over. Nothing that you type now counts."
	sayUnanswered   = "You have not answered %s."
	sayProbing      = "Checking the guest. If the cluster is still at work, it gets up to %s."
	askFinishExam   = "End the exam for good, as `lab finish --yes` does?"
	stageProbeTasks = "Check the guest"
)

// An ExamView is what a learner sees of an exam as a whole.
type ExamView struct {
	Tasks []Task `json:"tasks"`
	// TimeLeft is such as 1h05m, or empty if there is no limit.
	TimeLeft string `json:"time_left,omitempty"`
}

// A Task is a line in the list of an exam's steps.
type Task struct {
	Title  string  `json:"title"`
	Points float64 `json:"points"`
}

// examView is nil unless the lab is an exam.
func (t *txn) examView() *ExamView {
	if t.Lab.Exam == nil {
		return nil
	}
	v := &ExamView{TimeLeft: t.state.timeLeft()}
	for _, step := range t.Lab.Steps {
		v.Tasks = append(v.Tasks, Task{Title: text.OneLine(step.Title), Points: step.Points})
	}
	return v
}

// showTasks lists an exam's tasks, and marks the one with that number.
func (c Caller) showTasks(exam *ExamView, onShow int) {
	fmt.Fprintln(c.Out)
	for i, task := range exam.Tasks {
		mark, unit := " ", "points"
		if i+1 == onShow {
			mark = ">"
		}
		if task.Points == 1 {
			unit = "point"
		}
		fmt.Fprintf(c.Out, "%s %2d  %s (%s %s)\n", mark, i+1, text.Safe(task.Title), report.Points(task.Points), unit)
	}
}

// footer is Markdown for below a task.
func (v *ExamView) footer() string {
	if v.TimeLeft == "" {
		return sayExamCommands
	}
	return fmt.Sprintf(sayTimeLeft, v.TimeLeft) + " " + sayExamCommands
}

// inExam returns what a command does in an exam.
func (t *txn) inExam(c Command) commandFunc {
	switch {
	case c.Name == stopName:
		return (*txn).stopExam
	case t.state.examIsOver():
		return (*txn).endExam
	}
	switch c.Name {
	case "task":
		return (*txn).pickTask
	case "next":
		return (*txn).nextTask
	case "answer":
		return c.run
	case finishName:
		return (*txn).finishExam
	}
	return func(*txn, context.Context, []string) (Outcome, error) { return Outcome{}, notInExam(c.Name) }
}

func notInExam(command string) error {
	return fault.WithHint(fault.Inputf("there is no `lab %s` in an exam", command),
		"`lab task` lists the tasks, and `lab finish` has them all checked")
}

// startClock comes after the setup, whose time is not the learner's.
func (t *txn) startClock() {
	if exam := t.Lab.Exam; exam != nil && exam.TimeLimit > 0 {
		t.state.ExamEnds = time.Now().UTC().Add(exam.TimeLimit)
	}
}

// onShow returns the task that was shown last, and its number.
func (t *txn) onShow() (*labs.Step, int) {
	for _, r := range slices.Backward(t.writer.Transcript().Records) {
		if r.Event == nil || r.Event.Kind != transcript.Begin {
			continue
		}
		if i := t.Lab.StepIndex(r.Event.Step); i >= 0 {
			return &t.Lab.Steps[i], i + 1
		}
	}
	return &t.Lab.Steps[0], 1
}

func (t *txn) pickTask(ctx context.Context, args []string) (Outcome, error) {
	_, number, err := t.reached(args)
	if err != nil {
		return Outcome{}, err
	}
	return Outcome{}, t.putOnShow(ctx, number)
}

func (t *txn) nextTask(ctx context.Context, flags []string) (Outcome, error) {
	if len(flags) > 0 && flags[0] != "--skip" {
		return Outcome{}, notInExam("next " + flags[0])
	}
	_, number := t.onShow()
	return Outcome{}, t.putOnShow(ctx, number%len(t.Lab.Steps)+1)
}

func (t *txn) putOnShow(ctx context.Context, number int) error {
	if _, shown := t.onShow(); number != shown {
		if err := t.writer.Event(transcript.Event{Kind: transcript.Begin, Step: t.Lab.Steps[number-1].ID}); err != nil {
			return err
		}
		if t.checkRunning() == nil {
			t.tryGuest(ctx, briefWait, t.setPrompt)
		}
	}
	t.caller.showTask(t.currentView())
	return nil
}

// taskAsking returns the task that a question's id means, and its number: the one on show, unless
// only another has that question.
func (t *txn) taskAsking(id string) (*labs.Step, int, error) {
	shown, number := t.onShow()
	var asking []int
	for i, step := range t.Lab.Steps {
		if slices.ContainsFunc(step.Ask, func(q labs.Question) bool { return q.ID == id }) {
			asking = append(asking, i+1)
		}
	}
	switch {
	case len(asking) == 0 || slices.Contains(asking, number):
		return shown, number, nil
	case len(asking) > 1:
		return nil, 0, fault.WithHint(fault.Inputf("several tasks have a question %s", id),
			"show the one that you mean first, as with `lab task %d`", asking[0])
	}
	return &t.Lab.Steps[asking[0]-1], asking[0], nil
}

func (t *txn) stopExam(ctx context.Context, args []string) (Outcome, error) {
	outcome, err := t.stop(ctx, args)
	if left := t.state.timeLeft(); err == nil && left != "" {
		t.sayf(sayClockRunsOn, left)
	}
	return outcome, err
}

func (t *txn) finishExam(ctx context.Context, flags []string) (Outcome, error) {
	if len(flags) > 0 {
		// For good, even if lab is killed: how long the probes take could tell which tasks are wrong.
		t.state.ExamEnds = time.Now().UTC()
		if err := t.save(); err != nil {
			return Outcome{}, err
		}
		return t.endExam(ctx, nil)
	}
	if open := t.unanswered(t.Lab.Steps); open != "" {
		t.sayf(sayUnanswered, open)
	}
	if left := t.state.timeLeft(); left != "" {
		t.sayf(sayTimeLeft, left)
	}
	t.sayf("`lab finish --yes` ends the exam. No task can be changed after that.")
	return Offer{Question: askFinishExam, Args: []string{finishName, "--yes"}}.outcome(), nil
}

// unanswered lists the questions of steps that have had no answer, or is empty.
func (t *txn) unanswered(steps []labs.Step) string {
	answered := map[[2]string]bool{}
	for _, r := range t.writer.Transcript().Counted() {
		if e := r.Event; e != nil && e.Kind == transcript.Answer {
			answered[[2]string{e.Step, e.Question}] = true
		}
	}
	var open []string
	for _, step := range steps {
		for _, q := range step.Ask {
			if !answered[[2]string{step.ID, q.ID}] {
				open = append(open, fmt.Sprintf("`%s` in %s", q.ID, text.OneLine(step.Title)))
			}
		}
	}
	return strings.Join(open, ", ")
}

// endExam probes every task of an exam that is over, and ends the attempt. It can be run again from any point.
func (t *txn) endExam(ctx context.Context, _ []string) (Outcome, error) {
	t.detach()
	t.sayf(sayExamIsOver)
	t.caller.gone = nil // the cluster gets its time whether or not anyone waits
	if longest := t.player().LongestWait(t.Lab.Steps); longest > 0 {
		t.sayf(sayProbing, text.Duration(longest))
	}
	end := t.showWait(stageProbeTasks)
	err := t.survey(ctx, t.Lab.Steps, nil, t.silence)
	end()
	if err != nil {
		return Outcome{}, err
	}
	for _, step := range t.Lab.Steps {
		if err := t.writer.Event(transcript.Event{Kind: transcript.Done, Step: step.ID}); err != nil {
			return Outcome{}, err
		}
	}
	return t.end(ctx)
}

// survey records what has been typed and what the steps' probes find. A guest that is broken fails every probe.
func (t *txn) survey(ctx context.Context, steps []labs.Step, stopWaiting <-chan struct{}, watchers ...watcher) error {
	if err := t.resume(ctx); err != nil {
		return err
	}
	probe := func(ctx context.Context) error {
		if err := t.collectAll(ctx); err != nil {
			return err
		}
		if probed := slices.IndexFunc(steps, hasProbes); probed >= 0 && t.state.Rebooted {
			if err := t.awaitCluster(ctx, &steps[probed]); err != nil {
				return err
			}
		}
		player := t.player()
		if err := player.Survey(ctx, steps, stopWaiting); err != nil {
			return err
		}
		step, _ := t.current()
		return player.Observe(ctx, step.ID)
	}
	t.guestErr = watching(ctx, probe, watchers...)
	if !errors.Is(t.guestErr, shell.ErrBroken) {
		return t.guestErr
	}
	player := t.player()
	for i := range steps {
		if err := player.FailCheck(&steps[i]); err != nil {
			return err
		}
	}
	return nil
}

func hasProbes(step labs.Step) bool { return len(step.Verify) > 0 }
