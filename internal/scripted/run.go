//go:build linux

// Package scripted runs a lab's solution from end to end: it gets a guest,
// has the runner walk the steps, keeps checkpoints, and releases the guest.
package scripted

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"example.com/lab/grader"
	"example.com/lab/internal/labguest"
	"example.com/lab/internal/runner"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
	"example.com/lab/provision"
)

// A Run is one walk through a lab's solution: what to run, and where.
type Run struct {
	Host   *provision.Host
	Spec   provision.Spec
	Grader *grader.Grader
	// Transcript is the file to write, or empty for a new one under ./transcripts.
	Transcript string
	// Keep leaves up a guest that the run brought up.
	Keep bool
	// From and To are the ids or numbers of the first and last steps to grade. Steps before
	// From are run all the same, as far as no checkpoint holds their work.
	From, To string
	// Checkpoints saves the guest between steps.
	Checkpoints bool
	// Probe runs each verify once before its step.
	Probe bool
	// Test, if set, has each verify probed before its step, and the step's ways tried as a person.
	Test *Test

	// private always takes a guest of its own, and never the one that Spec names.
	private bool
}

// Check refuses a run that could not be carried out, before there is a guest. It turns step numbers into ids.
func (r *Run) Check() error {
	lab := r.Grader.Lab()
	for _, step := range []*string{&r.From, &r.To} {
		if i := lab.FindStep(*step); i >= 0 {
			*step = lab.Steps[i].ID
		}
	}
	if _, err := runner.Span(lab, r.From, r.To); err != nil {
		return err
	}
	if _, err := lab.ReadFiles(); err != nil {
		return err
	}
	return transcript.CheckPlace(r.Transcript)
}

// Execute returns the transcript, if the run got as far as starting one, even with an error.
func (r Run) Execute(ctx context.Context) (recorded *transcript.Transcript, err error) {
	saves, err := r.findCheckpoints(ctx)
	if err != nil {
		return nil, err
	}
	spec := r.Spec
	if saves.start != nil {
		spec.Checkpoint = saves.keys[saves.start.step]
	}
	guest, err := labguest.ForRun(ctx, r.Host, spec, labguest.Terms{Private: r.private, Prefix: "run", Keep: r.Keep})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, guest.Release()) }()
	if !guest.AtCheckpoint {
		saves.start = nil
	}

	header := labguest.Header(r.Grader, guest.Info(), transcript.Scripted)
	header.From, header.To = r.From, r.To
	w, err := transcript.Create(r.Transcript, header)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	err = r.walk(ctx, guest.Guest, w, saves)
	r.Host.Log.Notef("Transcript: %s", w.Path())
	if ctx.Err() == nil && (err != nil || r.Grader.Grade(w.Transcript()).Verdict != grader.Pass) {
		r.saveDiagnostics(ctx, guest.Guest, w)
	}
	return w.Transcript(), err
}

func (r Run) walk(ctx context.Context, guest *provision.Guest, w *transcript.Writer, saves *checkpoints) error {
	lab := r.Grader.Lab()
	client := shell.For(guest.Node())
	defer client.Close()
	config := runner.Config{Lab: lab, Grader: r.Grader, Shell: client, Transcript: w, To: r.To, Probe: r.Probe}
	next := 0 // the step that runs next
	if saves.start != nil {
		next = saves.start.step
		config.From = lab.Steps[next].ID
		if err := saves.start.copyRecords(w); err != nil {
			return err
		}
	}
	title := func() string {
		if next == len(lab.Steps) || next > 0 && lab.Steps[next-1].ID == r.To {
			return "Finish"
		}
		return fmt.Sprintf("Step %d of %d, %s", next+1, len(lab.Steps), text.Safe(lab.Steps[next].Title))
	}
	end := r.Host.Log.Start(title(), 0)
	defer func() { end("") }()
	sound := true   // a checkpoint after a failed step would hand its failure on to later runs
	onTrack := true // after a failed step, the ways of later ones would prove nothing
	if r.Test != nil {
		tester, tidy := r.newTester(guest, client, w)
		defer tidy()
		config.Probe = true
		config.BeforeSolution = func(ctx context.Context, step *labs.Step) error {
			if !onTrack || next < lab.StepIndex(r.From) {
				return nil
			}
			trials, err := tester.Step(ctx, step)
			r.Test.Trials = append(r.Test.Trials, trials...)
			return err
		}
	}
	config.AfterStep = func(ctx context.Context, step *labs.Step) error {
		outcome := ""
		if step != nil {
			next++
			verdict := r.Grader.GradeStep(fromStart(w.Transcript()), step.ID).Verdict
			if lab.Exam == nil || verdict == grader.Fail { // an exam's probes are yet to come
				outcome = string(verdict)
				sound = sound && (verdict == grader.Pass || verdict == grader.Skipped)
			}
			onTrack = onTrack && verdict != grader.Fail
		}
		end(outcome)
		var err error
		if r.Checkpoints && sound && next < len(lab.Steps) && (step != nil || len(lab.Setup)+len(lab.Files) > 0) {
			err = saves.save(ctx, guest, next, w.Path())
		}
		end = r.Host.Log.Start(title(), 0)
		return err
	}
	return runner.Run(ctx, config)
}

// fromStart is a view of a partial run in which the steps that led up to it are graded too.
func fromStart(t *transcript.Transcript) *transcript.Transcript {
	whole := *t
	whole.Header.From = ""
	return &whole
}

// saveDiagnostics leaves beside a failed run's transcript what the guest can tell of itself.
func (r Run) saveDiagnostics(ctx context.Context, guest *provision.Guest, w *transcript.Writer) {
	path := strings.TrimSuffix(w.Path(), ".jsonl") + ".diagnostics.txt"
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = f.WriteString(w.Redact(guest.Node().Diagnostics(ctx)))
		err = errors.Join(err, f.Close())
	}
	if err != nil {
		r.Host.Log.Notef("Diagnostics could not be saved: %v", err)
		return
	}
	r.Host.Log.Notef("Diagnostics: %s", path)
}
