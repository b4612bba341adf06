//go:build linux

package attempt

import (
	"context"
	"slices"
	"strings"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/reply"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// step returns the current step.
func (t *txn) step() (*labs.Step, int, error) {
	step, number := t.current()
	if step == nil {
		return nil, 0, fault.WithHint(fault.Inputf("every step is done"),
			"`lab finish` gives your grade; `lab rewind STEP` gives a step another try")
	}
	return step, number, nil
}

// reached returns the step with an id or a number, which must not lie ahead. With no name it is the current one.
func (t *txn) reached(names []string) (*labs.Step, int, error) {
	if len(names) == 0 {
		return t.step()
	}
	number := 1 + t.Lab.FindStep(names[0])
	if number == 0 {
		return nil, 0, fault.WithHint(fault.Inputf("there is no step %.40q", names[0]),
			"give a step's id, or its number from 1 to %d", len(t.Lab.Steps))
	}
	if _, current := t.current(); number > current && t.Lab.Exam == nil {
		return nil, 0, fault.Inputf("you have not reached step %d: this is step %d", number, current)
	}
	return &t.Lab.Steps[number-1], number, nil
}

func (t *txn) task(_ context.Context, args []string) (Outcome, error) {
	if len(args) == 0 {
		t.caller.showTask(t.currentView())
		return Outcome{}, nil
	}
	step, _, err := t.reached(args)
	if err == nil {
		t.caller.showTask(t.view(step))
	}
	return Outcome{}, err
}

func (t *txn) hint(context.Context, []string) (Outcome, error) {
	step, _, err := t.step()
	if err != nil {
		return Outcome{}, err
	}
	taken := t.hintsTaken(step)
	if taken == len(step.Hints) {
		t.caller.showHints(t.view(step), 0)
		t.sayf(sayNoMoreHints)
		return Outcome{}, nil
	}
	event := transcript.Event{Kind: transcript.Hint, Step: step.ID, Text: step.Hints[taken]}
	if err := t.writer.Event(event); err != nil {
		return Outcome{}, err
	}
	t.caller.showHints(t.view(step), taken)
	return Outcome{}, nil
}

// answer takes any question of the current step, and an earlier one that only an instructor will read.
func (t *txn) answer(_ context.Context, args []string) (Outcome, error) {
	id := args[0]
	text := strings.TrimSpace(strings.Join(args[1:], " "))
	if text == "" || len(text) > maxAnswer {
		return Outcome{}, fault.Inputf("an answer must have between 1 and %d bytes", maxAnswer)
	}
	current, number := t.current()
	if t.Lab.Exam != nil {
		var err error
		current, number, err = t.taskAsking(id)
		if err != nil {
			return Outcome{}, err
		}
	}
	for _, step := range slices.Backward(t.Lab.Steps[:min(number, len(t.Lab.Steps))]) {
		i := slices.IndexFunc(step.Ask, func(q labs.Question) bool { return q.ID == id })
		if i < 0 {
			continue
		}
		if t.grader.IsGraded(&step, &step.Ask[i]) && (current == nil || step.ID != current.ID) {
			return Outcome{}, fault.WithHint(fault.Inputf("%s was graded with its step", id),
				"`lab rewind %s` gives that step another try", step.ID)
		}
		if err := t.grader.Markable(step.ID, id, text); err != nil {
			return Outcome{}, sendBack(&step.Ask[i], err)
		}
		event := transcript.Event{Kind: transcript.Answer, Step: step.ID, Question: id, Text: text}
		if err := t.writer.Event(event); err != nil {
			return Outcome{}, err
		}
		t.sayf(sayAnswerRecorded, id)
		return Outcome{}, nil
	}
	return Outcome{}, fault.WithHint(fault.Inputf("this step has no question %.40q", id),
		"`lab task` shows its questions")
}

// sendBack asks again for a reply that cannot be marked.
func sendBack(q *labs.Question, why error) error {
	err := fault.Inputf("that answer was not taken, as %w", why)
	if len(q.Choices) > 0 {
		return fault.WithHint(err, "answer `%s` with one of: %s", q.ID, strings.Join(reply.Labelled(q.Choices), "; "))
	}
	return fault.WithHint(err, "answer `%s` with one number, in digits or in words", q.ID)
}
