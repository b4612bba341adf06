package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// ErrSetup means that an action of a setup did not go as the lab expects. Its wrapper quotes the action.
var ErrSetup = errors.New("setup failed")

// Setup copies the lab's files, notes the errors that the cluster has already, and runs the lab's setup.
// In an exam, every step's follows.
func (p *Player) Setup(ctx context.Context) error {
	if err := p.copyKubeconfig(ctx); err != nil {
		return err
	}
	if err := p.copyFiles(ctx); err != nil {
		return err
	}
	if err := p.shell.Reset(ctx); err != nil {
		return err
	}
	if err := p.Observe(ctx, ""); err != nil {
		return err
	}
	if err := p.setUp(ctx, "", p.lab.Setup); err != nil || p.lab.Exam == nil {
		return err
	}
	for _, step := range p.lab.Steps {
		if err := p.setUp(ctx, step.ID, step.Setup); err != nil {
			return err
		}
	}
	return nil
}

// SetUpStep runs a step's setup. If that fails, the transcript says so.
func (p *Player) SetUpStep(ctx context.Context, step *labs.Step) error {
	if p.lab.Exam != nil { // Setup has
		return nil
	}
	err := p.setUp(ctx, step.ID, step.Setup)
	if errors.Is(err, ErrSetup) {
		return cmp.Or(p.FailSetup(step), err)
	}
	return err
}

// FailSetup records that the guest is not as a step's setup should leave it, so that the step cannot be graded.
func (p *Player) FailSetup(step *labs.Step) error {
	return p.writer.Event(transcript.Event{Kind: transcript.SetupFailed, Step: step.ID})
}

// setUp runs the setup of a step, or with no step the lab's, as far as the first action that fails.
func (p *Player) setUp(ctx context.Context, step string, actions []labs.Action) error {
	for i := range actions {
		a := &actions[i]
		last, met, err := p.perform(ctx, origin{step: step, role: transcript.Setup}, a, nil)
		if err != nil {
			return fmt.Errorf("setup: %w", err)
		}
		if !met {
			return p.setupError(a, last)
		}
	}
	return nil
}

func (p *Player) setupError(a *labs.Action, c *transcript.Command) error {
	how := fmt.Sprintf("exited %d", c.Exit)
	switch {
	case c.Ended == transcript.TimedOut:
		how = fmt.Sprintf("timed out after %s", a.Timeout)
	case c.Exit == 0:
		how = "did not give what the lab expects"
	}
	if said := strings.TrimSpace(cmp.Or(c.Stderr, c.Stdout)); said != "" {
		how += ": " + text.Quote(said[strings.LastIndexByte(said, '\n')+1:])
	}
	return fault.WithHint(fmt.Errorf("%w at %s:%d: %s %s", ErrSetup, p.lab.File, a.Line, text.Quote(c.Text), how),
		"its whole output is in %s", p.writer.Path())
}
