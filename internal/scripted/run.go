//go:build linux

// Package scripted is one scripted run of a lab from end to end: it finds or brings up a
// guest, has the runner walk the steps, keeps checkpoints, and puts the guest away.
package scripted

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"

	"example.com/lab/grader"
	"example.com/lab/internal/runner"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
	"example.com/lab/provision"
)

// A Trial says what to run, and where.
type Trial struct {
	Host   *provision.Host
	Spec   provision.Spec
	Grader *grader.Grader
	// Transcript is the file to write, or empty for a new one under ./transcripts.
	Transcript string
	// Private always takes a guest of its own, and never the one that Spec names.
	Private bool
	// Keep leaves up a guest that the trial brought up.
	Keep bool
	// From and To are the ids or numbers of the first and last steps to grade. Steps before
	// From are run all the same, as far as no checkpoint holds their work.
	From, To string
	// Checkpoints saves the guest between steps.
	Checkpoints bool
	// Probe runs each verify once before its step.
	Probe bool
}

// Check refuses a trial that could not be run, before there is a guest. It turns step numbers into ids.
func (t *Trial) Check() error {
	lab := t.Grader.Lab()
	for _, step := range []*string{&t.From, &t.To} {
		if i := lab.FindStep(*step); i >= 0 {
			*step = lab.Steps[i].ID
		}
	}
	if _, err := runner.Span(lab, t.From, t.To); err != nil {
		return err
	}
	return transcript.CheckPlace(t.Transcript)
}

// Run returns the transcript, if the run got as far as starting one, even with an error.
func (t Trial) Run(ctx context.Context) (recorded *transcript.Transcript, err error) {
	saves, err := t.findCheckpoints(ctx)
	if err != nil {
		return nil, err
	}
	guest, putAway, err := t.takeGuest(ctx, saves)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, putAway()) }()

	header := Header(t.Grader, guest.Info(), transcript.Scripted)
	header.From, header.To = t.From, t.To
	w, err := transcript.Create(t.Transcript, header)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	err = t.walk(ctx, guest, w, saves)
	t.Host.Log.Notef("Transcript: %s", w.Path())
	if ctx.Err() == nil && (err != nil || t.Grader.Grade(w.Transcript()).Verdict != grader.Pass) {
		t.saveDiagnostics(ctx, guest, w)
	}
	return w.Transcript(), err
}

// Header starts the transcript of a lab that is done in a guest.
func Header(g *grader.Grader, guest provision.Info, mode transcript.Mode) transcript.Header {
	lab := g.Lab()
	return transcript.Header{
		Mode: mode, Lab: lab.ID, LabDigest: lab.Digest, Kubernetes: guest.Kubernetes, Image: guest.Image,
		Cluster: guest.Cluster, Accelerator: guest.Accelerator, Network: guest.Network, StandIns: guest.StandIns,
		Demands: g.Demands(guest.Kubernetes),
	}
}

func (t Trial) walk(ctx context.Context, guest *provision.Guest, w *transcript.Writer, saves *checkpoints) error {
	lab := t.Grader.Lab()
	client := shell.For(guest.Node())
	defer client.Close()
	config := runner.Config{Lab: lab, Grader: t.Grader, Shell: client, Transcript: w, To: t.To, Probe: t.Probe}
	next := 0 // the step that runs next
	if saves.found != nil {
		next, config.From = saves.step, lab.Steps[saves.step].ID
		if err := saves.copyRecords(w); err != nil {
			return err
		}
	}
	title := func() string {
		if next == len(lab.Steps) || next > 0 && lab.Steps[next-1].ID == t.To {
			return "Finish"
		}
		return fmt.Sprintf("Step %d of %d, %s", next+1, len(lab.Steps), text.Safe(lab.Steps[next].Title))
	}
	end := t.Host.Log.Start(title(), 0)
	defer func() { end("") }()
	sound := true // a checkpoint after a failed step would hand its failure on to later runs
	config.AfterStep = func(ctx context.Context, step *labs.Step) error {
		outcome := ""
		if step != nil {
			next++
			verdict := t.Grader.GradeStep(fromStart(w.Transcript()), step.ID).Verdict
			outcome, sound = string(verdict), sound && (verdict == grader.Pass || verdict == grader.Skipped)
		}
		end(outcome)
		var err error
		if t.Checkpoints && sound && next < len(lab.Steps) && (step != nil || len(lab.Setup) > 0) {
			err = saves.save(ctx, guest, next, w.Path())
		}
		end = t.Host.Log.Start(title(), 0)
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

// takeGuest returns a clean guest, or one at the checkpoint found, and what to do with it afterwards.
func (t Trial) takeGuest(ctx context.Context, saves *checkpoints) (guest *provision.Guest, putAway func() error, err error) {
	spec := t.Spec
	spec.Temporary = true
	if !t.Private {
		if guest, err := t.borrow(ctx, saves); err != nil {
			return nil, nil, err
		} else if guest != nil {
			return guest, func() error { guest.Close(); return nil }, nil
		}
	}
	for guest == nil {
		if t.Private {
			spec.Name = "run-" + strings.ToLower(rand.Text()[:6])
		}
		if spec.Checkpoint = ""; saves.found != nil {
			spec.Checkpoint = saves.found.Key
		}
		guest, err = t.Host.Up(ctx, spec)
		switch {
		case errors.Is(err, provision.ErrExists) || errors.Is(err, provision.ErrBusy):
			if !t.Private {
				t.Host.Log.Notef("The guest %s has been worked in or does not suit this run, which takes a temporary one.", spec.Name)
			}
			t.Private = true
		case err != nil && saves.found != nil && ctx.Err() == nil:
			t.Host.Log.Notef("The checkpoint cannot be used, so the run starts from the beginning: %v", err)
			saves.found = nil
		case err != nil:
			return nil, nil, err
		}
	}
	if _, err := guest.MarkUsed(); err != nil {
		return nil, nil, errors.Join(err, guest.Teardown())
	}
	if !t.Keep {
		return guest, guest.Teardown, nil
	}
	return guest, func() error {
		t.Host.Log.Notef("The guest is still up: `lab ssh --name %s` logs in, and `lab teardown --name %[1]s` ends it.", spec.Name)
		return guest.Persist()
	}, nil
}

// borrow returns the guest that Spec names if `lab up` has left it clean and it suits the run.
func (t Trial) borrow(ctx context.Context, saves *checkpoints) (*provision.Guest, error) {
	guest, err := t.Host.Find(t.Spec.Name)
	if errors.Is(err, provision.ErrNoGuest) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if t.Spec.Fresh || saves.found != nil || !guest.Info().Clean() || !guest.Matches(t.Spec) {
		return nil, nil
	}
	if _, err := guest.Lock(); errors.Is(err, provision.ErrBusy) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	clean, err := guest.MarkUsed()
	if clean && err == nil {
		t.Host.Log.Notef("Using the guest %s, which stays up afterwards.", t.Spec.Name)
		if err = guest.Node().SetMirrorImages(ctx, t.Spec.Images); err == nil {
			return guest, nil
		}
	}
	guest.Close()
	return nil, err
}

// saveDiagnostics leaves beside a failed run's transcript what the guest can tell of itself.
func (t Trial) saveDiagnostics(ctx context.Context, guest *provision.Guest, w *transcript.Writer) {
	path := strings.TrimSuffix(w.Path(), ".jsonl") + ".diagnostics.txt"
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = f.WriteString(w.Redact(guest.Node().Diagnostics(ctx)))
		err = errors.Join(err, f.Close())
	}
	if err != nil {
		t.Host.Log.Notef("Diagnostics could not be saved: %v", err)
		return
	}
	t.Host.Log.Notef("Diagnostics: %s", path)
}
