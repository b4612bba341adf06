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

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/exit"
	"example.com/lab/internal/fault"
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
	run      commandFunc
}

type commandFunc func(t *txn, ctx context.Context, args []string) (Outcome, error)

// A Flag is a switch of a Command.
type Flag struct{ Name, Summary string }

// Commands lists a learner's commands.
func Commands() []Command {
	return []Command{
		{
			Name: "task", Operands: "[STEP]", Summary: "Show the current step, an earlier one, or any of an exam's",
			Offline: true, operands: [2]int{0, 1}, run: (*txn).task,
		},
		{Name: "check", Summary: "Say how the current step stands, and what is missing", run: (*txn).check},
		{Name: "hint", Summary: "Show the step's next hint", Offline: true, run: (*txn).hint},
		{
			Name: "answer", Operands: "ID TEXT", Summary: "Answer one of the step's questions",
			Offline: true, operands: [2]int{2, -1}, run: (*txn).answer,
		},
		{Name: "next", Summary: "Grade the current step and go on to the next", run: (*txn).next, Flags: []Flag{
			{"solve", "if the step fails, undo it, have its solution run, ungraded, and go on"},
			{"solve-here", "the same without the undoing, for a step whose start is not saved"},
			{"skip", "if the step fails, go on with the guest as it is"},
		}},
		{
			Name: "rewind", Operands: "[STEP]", Summary: "Take the whole guest back to the start of a step",
			Offline: true, urgent: true, operands: [2]int{0, 1}, run: (*txn).rewind,
		},
		{
			Name: stopName, Summary: "Save the guest to disk for another day", Offline: true, urgent: true,
			run: (*txn).stop,
		},
		{
			Name: finishName, Summary: "Give the final grade, and tear the guest down", Offline: true,
			run: (*txn).finish, Flags: []Flag{{"yes", "even if steps are left to do"}},
		},
	}
}

// The commands that can do without a transcript that takes records.
const (
	stopName   = "stop"
	finishName = "finish"
)

// A Caller is the person who gave a command.
type Caller struct {
	Out io.Writer
	// Confirm asks them a question, and reports whether the answer is yes. Start and Revive need it.
	Confirm func(question string) bool

	terminal int // the recorded terminal that they are at, if any
	// gone is closed if they stop waiting.
	gone <-chan struct{}
	// detach is called before their shell is taken from under them. Out leads to them afterwards too.
	detach func()
}

// nobody is the caller of work that is done in the background.
var nobody = Caller{Out: io.Discard}

// An Outcome is how a command ended.
type Outcome struct {
	Exit  exit.Status
	Offer *wire.Offer
	Over  bool // the guest has been stopped or torn down
}

// Do carries out a command, given as its name and arguments.
func (a *Attempt) Do(ctx context.Context, caller Caller, args []string) (outcome Outcome, err error) {
	if asksForHelp(args) {
		_, err := io.WriteString(caller.Out, usage())
		return outcome, err
	}
	command, err := Find(args)
	if err != nil {
		return outcome, err
	}
	if caller.gone == nil {
		caller.gone = ctx.Done()
	}
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(windDown, cancel) })()
	withdraw := func() {}
	if command.urgent {
		withdraw = a.interruptChecks(ctx)
		defer withdraw()
	}
	err = a.withLock(ctx, caller, func(t *txn) error {
		withdraw()
		err := t.prepare(work, command)
		if err != nil && command.Name == stopName && !errors.Is(err, ErrNone) && work.Err() == nil {
			t.detach()
			_ = exit.Report(caller.Out, err) // what has been typed is saved with the guest
		} else if err != nil {
			return err
		}
		outcome, err = t.meaning(command)(t, work, args[1:])
		return err
	})
	if finished, ok := errors.AsType[finishedError](err); ok && (command.Name == finishName || caller.terminal > 0) {
		return finished.outcome, nil
	}
	return outcome, err
}

// meaning returns what a command does in this kind of lab.
func (t *txn) meaning(c Command) commandFunc {
	switch {
	case t.Lab.Exam != nil:
		return t.inExam(c)
	case t.Lab.Handout != nil:
		return inHandout(c)
	}
	return c.run
}

func asksForHelp(args []string) bool {
	return len(args) == 0 || args[0] == "help" || args[0] == "-h" || slices.Contains(args[:min(2, len(args))], "--help")
}

// prepare brings the transcript up to date for a command.
func (t *txn) prepare(ctx context.Context, command Command) error {
	if err := t.openTranscript(); err != nil {
		return err
	}
	// A restore that was cut short comes first, or it would undo what the command records.
	if command.Offline && t.state.Restoring == nil && t.guest.State() != provision.Running {
		return nil
	}
	return t.reconcile(ctx, true)
}

// Find returns the command that args name, if they suit it.
func Find(args []string) (Command, error) {
	commands := Commands()
	i := slices.IndexFunc(commands, func(c Command) bool { return c.Name == args[0] })
	if i < 0 {
		return Command{}, fault.WithHint(fault.Inputf("%.40q is not a command of this shell", args[0]),
			"`lab help` lists them")
	}
	c := commands[i]
	operands := len(args) - 1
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

// detach parts the caller from their recorded shell, if they are at one.
func (t *txn) detach() {
	if t.caller.detach != nil {
		t.caller.detach()
	}
}
