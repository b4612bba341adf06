//go:build linux

package attempt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"example.com/lab/grader"
	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
	"example.com/lab/provision"
)

const (
	maxAnswer = 16 << 10
	// windDown is how long an interrupted command has to reach a tidy end.
	windDown = 15 * time.Second
)

// A Command is one of the things that a learner can ask for, at the recorded
// shell or on the host. The guest can ask for nothing else.
type Command struct {
	Name, Operands, Summary string
	Flags                   []Flag
	// Offline commands work while the guest is stopped or has gone down.
	Offline bool

	urgent   bool   // it does not wait for the end of another terminal's check
	operands [2]int // at least, at most; -1 for any number
	run      func(t *turn, ctx context.Context, args []string) (Outcome, error)
}

// A Flag is a switch of a Command.
type Flag struct{ Name, Summary string }

// Commands lists a learner's commands.
func Commands() []Command {
	return []Command{
		{
			Name: "task", Operands: "[STEP]", Summary: "Show the current step, or an earlier one",
			Offline: true, operands: [2]int{0, 1}, run: (*turn).task,
		},
		{Name: "check", Summary: "Say how the current step stands, and what is missing", run: (*turn).check},
		{Name: "hint", Summary: "Show the step's next hint", Offline: true, run: (*turn).hint},
		{
			Name: "answer", Operands: "ID TEXT", Summary: "Answer one of the step's questions",
			Offline: true, operands: [2]int{2, -1}, run: (*turn).answer,
		},
		{Name: "next", Summary: "Grade the current step and go on to the next", run: (*turn).next, Flags: []Flag{
			{"solve", "if the step fails, undo it, have its solution run, ungraded, and go on"},
			{"solve-here", "the same without the undoing, for a step whose start is not saved"},
			{"skip", "if the step fails, go on with the guest as it is"},
		}},
		{
			Name: "rewind", Operands: "[STEP]", Summary: "Take the whole guest back to the start of a step",
			Offline: true, urgent: true, operands: [2]int{0, 1}, run: (*turn).rewind,
		},
		{Name: stopName, Summary: "Save the guest to disk for another day", Offline: true, urgent: true, run: (*turn).stop},
		{Name: finishName, Summary: "Give the final grade, and tear the guest down", run: (*turn).finish, Flags: []Flag{
			{"yes", "even if steps are left to do"},
		}},
	}
}

// The commands that can do without a transcript that takes records.
const (
	stopName   = "stop"
	finishName = "finish"
)

// A Voice is the way to the person who gave a command.
type Voice struct {
	Out      io.Writer
	terminal int // the recorded terminal that they are at, if any
	// gone is closed if they stop waiting.
	gone <-chan struct{}
	// leave is called before their shell is taken from under them. Out leads to them afterwards too.
	leave func()
}

// An Outcome is how a command ended.
type Outcome struct {
	Exit  int
	Offer *wire.Offer
	Over  bool // the guest has been stopped or torn down
}

// Do carries out a command, given as its name and arguments.
func (a *Attempt) Do(ctx context.Context, v Voice, args []string) (outcome Outcome, err error) {
	if len(args) == 0 || args[0] == "help" || slices.Contains(args[:min(2, len(args))], "--help") || args[0] == "-h" {
		_, err := io.WriteString(v.Out, usage())
		return outcome, err
	}
	command, err := Find(args)
	if err != nil {
		return outcome, err
	}
	if v.gone == nil {
		v.gone = ctx.Done()
	}
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(windDown, cancel) })()
	withdraw := func() {}
	if command.urgent {
		withdraw = a.urge(ctx)
		defer withdraw()
	}
	err = a.hold(ctx, v, func(t *turn) error {
		withdraw()
		err := t.prepare(work, command)
		if err != nil && command.Name == stopName && !errors.Is(err, ErrNone) && work.Err() == nil {
			t.leave()
			exit.Report(v.Out, err) // what has been typed is saved with the guest
		} else if err != nil {
			return err
		}
		outcome, err = command.run(t, work, args[1:])
		return err
	})
	if finished, ok := errors.AsType[finishedError](err); ok && (command.Name == finishName || v.terminal > 0) {
		return finished.outcome, nil
	}
	return outcome, err
}

// prepare brings the transcript up to date for a command.
func (t *turn) prepare(ctx context.Context, command Command) error {
	if err := t.openTranscript(); err != nil {
		return err
	}
	// A restore that was cut short comes first, or it would undo what the command records.
	if command.Offline && t.state.Restoring == nil && t.guest.State() != provision.Running {
		return nil
	}
	return t.settle(ctx, true)
}

// Find returns the command that args name, if they suit it.
func Find(args []string) (Command, error) {
	commands := Commands()
	i := slices.IndexFunc(commands, func(c Command) bool { return c.Name == args[0] })
	if i < 0 {
		return Command{}, fault.WithHint(fault.Inputf("%.40q is not a command of this shell", args[0]), "`lab help` lists them")
	}
	c, operands := commands[i], len(args)-1
	if operands == 1 && slices.ContainsFunc(c.Flags, func(f Flag) bool { return "--"+f.Name == args[1] }) {
		operands = 0
	}
	if operands < c.operands[0] || operands > c.operands[1] && c.operands[1] >= 0 {
		return c, fault.Inputf("usage: lab %s", c.synopsis())
	}
	return c, nil
}

func (c Command) synopsis() string {
	var flags []string
	for _, f := range c.Flags {
		flags = append(flags, "--"+f.Name)
	}
	if flags != nil {
		return fmt.Sprintf("%s [%s]", c.Name, strings.Join(flags, "|"))
	}
	return strings.TrimSpace(c.Name + " " + c.Operands)
}

// step returns the current step.
func (t *turn) step() (*labs.Step, int, error) {
	step, number := t.current()
	if step == nil {
		return nil, 0, fault.WithHint(fault.Inputf("every step is done"), "`lab finish` gives your grade; `lab rewind STEP` gives a step another try")
	}
	return step, number, nil
}

// reached returns the step with an id or a number, which must not lie ahead. With no name it is the current one.
func (t *turn) reached(names []string) (*labs.Step, int, error) {
	if len(names) == 0 {
		return t.step()
	}
	number := 1 + t.Lab.FindStep(names[0])
	if number == 0 {
		return nil, 0, fault.WithHint(fault.Inputf("there is no step %.40q", names[0]), "give a step's id, or its number from 1 to %d", len(t.Lab.Steps))
	}
	if _, current := t.current(); number > current {
		return nil, 0, fault.Inputf("you have not reached step %d: this is step %d", number, current)
	}
	return &t.Lab.Steps[number-1], number, nil
}

func (t *turn) task(_ context.Context, args []string) (Outcome, error) {
	if len(args) == 0 {
		t.showCurrent()
		return Outcome{}, nil
	}
	step, number, err := t.reached(args)
	if err == nil {
		t.showTask(step, number)
	}
	return Outcome{}, err
}

func (t *turn) hint(context.Context, []string) (Outcome, error) {
	step, _, err := t.step()
	if err != nil {
		return Outcome{}, err
	}
	given := 0
	for _, r := range t.writer.Transcript().Records {
		if e := r.Event; e != nil && e.Kind == transcript.Hint && e.Step == step.ID {
			given++
		}
	}
	if given >= len(step.Hints) {
		for i := range step.Hints {
			t.showHint(step, i)
		}
		t.sayf("This step has no more hints. `lab check` says what is missing.")
		return Outcome{}, nil
	}
	if err := t.writer.Event(transcript.Event{Kind: transcript.Hint, Step: step.ID, Text: step.Hints[given]}); err != nil {
		return Outcome{}, err
	}
	t.showHint(step, given)
	return Outcome{}, nil
}

// answer takes any question of the current step, and an earlier one that only an instructor will read.
func (t *turn) answer(_ context.Context, args []string) (Outcome, error) {
	id, text := args[0], strings.TrimSpace(strings.Join(args[1:], " "))
	if text == "" || len(text) > maxAnswer {
		return Outcome{}, fault.Inputf("an answer must have between 1 and %d characters", maxAnswer)
	}
	current, number := t.current()
	for _, step := range slices.Backward(t.Lab.Steps[:min(number, len(t.Lab.Steps))]) {
		i := slices.IndexFunc(step.Ask, func(q labs.Question) bool { return q.ID == id })
		if i < 0 {
			continue
		}
		if step.Ask[i].Answer != nil && (current == nil || step.ID != current.ID) {
			return Outcome{}, fault.WithHint(fault.Inputf("%s was graded with its step", id), "`lab rewind %s` gives that step another try", step.ID)
		}
		if err := t.writer.Event(transcript.Event{Kind: transcript.Answer, Step: step.ID, Question: id, Text: text}); err != nil {
			return Outcome{}, err
		}
		t.sayf("Your answer to %s is recorded.", id)
		return Outcome{}, nil
	}
	return Outcome{}, fault.WithHint(fault.Inputf("this step has no question %.40q", id), "`lab task` shows its questions")
}

func (t *turn) leave() {
	if t.voice.leave != nil {
		t.voice.leave()
	}
}

func (t *turn) rewind(ctx context.Context, args []string) (Outcome, error) {
	step, number, err := t.reached(args)
	if err != nil {
		return Outcome{}, err
	}
	if !t.hasCheckpoint(step) {
		return Outcome{}, fault.WithHint(fmt.Errorf("the guest as it was at the start of step %d is not saved", number),
			"the oldest checkpoints go when the disk is short of room")
	}
	t.leave()
	t.sayf("Going back to the start of step %d.", number)
	if err := t.restore(ctx, step, true); err != nil {
		return Outcome{}, err
	}
	t.showCurrent()
	if t.trouble != nil && number > 1 {
		t.sayf("The guest does not answer yet. If it was broken before this step began, try `lab rewind %d`.", number-1)
	}
	return Outcome{}, nil
}

func (t *turn) stop(ctx context.Context, _ []string) (Outcome, error) {
	switch t.guest.State() {
	case provision.Stopped:
		t.sayf("The attempt is stopped already.")
		return Outcome{Over: true}, nil
	case provision.Dead:
		t.sayf("The guest has gone down, so there is nothing to save. `lab start` goes on with the attempt.")
		return Outcome{Over: true}, nil
	}
	t.leave()
	t.sayf("Saving the guest.")
	t.shell.Close()
	end := t.showWait("Save the guest")
	err := t.guest.Stop(ctx)
	end()
	if err != nil {
		return Outcome{}, err
	}
	t.sayf("Stopped. `lab start` goes on from here.")
	return Outcome{Over: true}, nil
}

func (t *turn) finish(ctx context.Context, flags []string) (Outcome, error) {
	step, number := t.current()
	if left := len(t.Lab.Steps) - number; left > 0 && len(flags) == 0 {
		t.sayf("This is step %d of %d, and the later ones would score nothing. "+
			"`lab stop` saves the attempt for another day.", number, len(t.Lab.Steps))
		return finishAnyway(), nil
	}
	if step != nil {
		result, graded, err := t.verify(ctx, step, len(flags) == 0)
		if err != nil || t.abandoned() {
			return Outcome{Exit: 1}, err
		}
		if graded.Verdict != grader.Pass && len(flags) == 0 {
			t.showCheck(result, step)
			return finishAnyway(), nil
		}
		if err := t.writer.Event(transcript.Event{Kind: transcript.Done, Step: step.ID}); err != nil {
			return Outcome{}, err
		}
	}
	t.leave()
	t.ask(ctx, checkWait, t.player().StopJobs) // no check needs what they printed
	if err := t.writer.End(transcript.Finished, ""); err != nil {
		return Outcome{}, err
	}
	return t.putAway(t.writer.Transcript())
}

// putAway gives the grade of a finished transcript, and tears the guest down.
func (t *turn) putAway(finished *transcript.Transcript) (Outcome, error) {
	t.leave()
	result := t.grader.Grade(finished)
	t.showResult(result)
	t.shell.Close()
	return Outcome{Exit: int(exit.ForResult(result)), Over: true}, t.guest.Teardown()
}

func finishAnyway() Outcome {
	offer := &wire.Offer{Text: "Finish all the same, as `lab finish --yes` does?", Args: []string{finishName, "--yes"}}
	return Outcome{Exit: 1, Offer: offer}
}
