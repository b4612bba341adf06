// Package runner types a lab's solution into a guest and records what happens.
// It decides nothing about the grade, which comes from the transcript alone.
package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// tidyLimit bounds the clean-up after a run that was interrupted or failed.
const tidyLimit = 10 * time.Second

// Config is one run of a lab.
type Config struct {
	Lab        *labs.Lab
	Grader     *grader.Grader
	Shell      *shell.Client
	Transcript *transcript.Writer

	// From is the first step to run. The guest must be as it was before that
	// step, and Transcript must hold the records up to that point.
	From string
	// To is the last step to run. There is then no teardown, and jobs run on.
	To string
	// Probe runs each verify once before its step, to show whether the step is what makes it true.
	Probe bool
	// BeforeSolution, if set, is called in each step that is ready to be done. It must leave the guest as it was.
	BeforeSolution func(ctx context.Context, step *labs.Step) error
	// AfterStep, if set, is called after setup, with no step, and after each step.
	AfterStep func(ctx context.Context, step *labs.Step) error
}

// Run walks the lab and ends the transcript, however the walk ends. A failed
// check is not an error; a failed setup, host or guest is.
func Run(ctx context.Context, c Config) error {
	p := NewPlayer(c.Lab, c.Grader, c.Shell, c.Transcript)
	err := c.walk(ctx, p)
	if err == nil {
		return c.Transcript.End(transcript.Finished, "")
	}
	if !fault.IsInput(err) {
		tidy, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyLimit)
		defer cancel()
		_ = p.Close(tidy) // the guest may be what failed, and err says so
	}
	return errors.Join(err, Abandon(ctx, c.Transcript, err))
}

// Abandon ends a transcript whose run has failed with err, or was interrupted if ctx has ended.
func Abandon(ctx context.Context, w *transcript.Writer, err error) error {
	if ctx.Err() != nil {
		return w.End(transcript.Interrupted, "")
	}
	return w.End(transcript.Faulted, err.Error())
}

// Span returns the steps from one id to another, where an empty id means that end of the lab.
func Span(lab *labs.Lab, from, to string) ([]labs.Step, error) {
	ends := []int{0, len(lab.Steps) - 1}
	for i, id := range []string{from, to} {
		if id == "" {
			continue
		}
		ends[i] = lab.StepIndex(id)
		if ends[i] < 0 {
			return nil, fault.WithHint(fault.Inputf("%s has no step %q", lab.ID, id), "`lab show` lists its steps")
		}
	}
	if ends[0] > ends[1] {
		return nil, fault.Inputf("step %s comes after step %s", from, to)
	}
	return lab.Steps[ends[0] : ends[1]+1], nil
}

func (c Config) walk(ctx context.Context, p *Player) error {
	steps, err := Span(c.Lab, c.From, c.To)
	if err != nil {
		return err
	}
	if c.From == "" {
		if err := p.Setup(ctx); err != nil {
			return err
		}
		if err := c.after(ctx, nil); err != nil {
			return err
		}
	}
	for i := range steps {
		if err := c.step(ctx, p, &steps[i]); err != nil {
			return fmt.Errorf("step %s: %w", steps[i].ID, err)
		}
		if err := c.after(ctx, &steps[i]); err != nil {
			return err
		}
	}
	if c.Lab.Exam != nil {
		if err := c.concludeExam(ctx, p, &steps[len(steps)-1]); err != nil {
			return err
		}
	}
	if c.To != "" {
		return p.recordJobs(ctx, p.shell.Look)
	}
	if err := p.Play(ctx, "", transcript.Teardown, c.Lab.Teardown); err != nil {
		return fmt.Errorf("teardown: %w", err)
	}
	return p.Close(ctx)
}

func (c Config) after(ctx context.Context, step *labs.Step) error {
	if c.AfterStep == nil {
		return nil
	}
	return c.AfterStep(ctx, step)
}

func (c Config) step(ctx context.Context, p *Player, step *labs.Step) error {
	if err := c.Transcript.Event(transcript.Event{Kind: transcript.Begin, Step: step.ID}); err != nil {
		return err
	}
	if err := p.SetUpStep(ctx, step); err != nil {
		return err
	}
	if c.Probe {
		if err := p.Play(ctx, step.ID, transcript.Probe, step.Verify); err != nil {
			return err
		}
	}
	if c.BeforeSolution != nil {
		if err := c.BeforeSolution(ctx, step); err != nil {
			return err
		}
	}
	if err := p.Play(ctx, step.ID, transcript.Do, step.Do); err != nil {
		return err
	}
	if c.Lab.Exam != nil {
		return p.Observe(ctx, step.ID)
	}
	return c.conclude(ctx, p, step)
}

// concludeExam probes each task up to the last that was done, as a later one may have spoilt it.
func (c Config) concludeExam(ctx context.Context, p *Player, last *labs.Step) error {
	for i := range c.Lab.StepIndex(last.ID) + 1 {
		step := &c.Lab.Steps[i]
		if err := c.conclude(ctx, p, step); err != nil {
			return fmt.Errorf("step %s: %w", step.ID, err)
		}
	}
	return nil
}

func (c Config) conclude(ctx context.Context, p *Player, step *labs.Step) error {
	if err := p.Play(ctx, step.ID, transcript.Verify, step.Verify); err != nil {
		return err
	}
	if err := p.Observe(ctx, step.ID); err != nil {
		return err
	}
	return c.Transcript.Event(transcript.Event{Kind: transcript.Done, Step: step.ID})
}
