package proof

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"example.com/lab/grader"
	"example.com/lab/internal/progress"
	"example.com/lab/internal/runner"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/internal/wait"
	"example.com/lab/labs"
)

// A Guest keeps one checkpoint.
type Guest interface {
	Save(context.Context) error
	Restore(context.Context) error
}

// A Tester tries the ways of each step as a person, in the middle of a scripted run.
type Tester struct {
	Grader *grader.Grader
	Guest  Guest
	Shell  *shell.Client
	// Run is the scripted run's transcript.
	Run *transcript.Writer
	Log *progress.Log
	// Patient gives every check of a near miss the whole of its `within`.
	Patient bool
}

// A Trial is how a Way was graded.
type Trial struct {
	Way
	// Unmet has the checks that did not pass.
	Unmet []grader.Check
	// Slip, if set, is why the way could not be judged.
	Slip string
	// Transcript is the file that shows it, which is kept only if the trial is not fair.
	Transcript string
}

// IsFair reports whether a right way passed, or a wrong one failed.
func (t Trial) IsFair() bool {
	if t.isRight() {
		return t.Slip == "" && len(t.Unmet) == 0
	}
	return t.Slip == "" && slices.ContainsFunc(t.Unmet, failed)
}

func failed(c grader.Check) bool { return c.Verdict == grader.Fail }

// Step tries the ways of a step that has begun, and leaves the guest as it was.
func (t Tester) Step(ctx context.Context, step *labs.Step) ([]Trial, error) {
	answering, working := otherWays(step)
	first := append([]Way{{Step: step, Kind: Solution, Actions: step.Do}}, answering...)
	if t.setsTask(step) {
		first = slices.Insert(first, 0, Way{Step: step, Kind: Nothing})
	} else if len(answering)+len(working)+len(step.Verify) == 0 {
		return nil, nil
	}
	// The ways of one sitting follow each other, with no return to the checkpoint.
	sittings := [][]Way{first}
	for _, way := range working {
		sittings = append(sittings, []Way{way})
	}
	if err := t.Guest.Save(ctx); err != nil {
		return nil, fmt.Errorf("save a checkpoint: %w", err)
	}
	var all []Trial
	for _, ways := range sittings {
		trials, err := t.sit(ctx, ways)
		all = append(all, trials...)
		if err != nil {
			return all, err
		}
		t.Shell.Close()
		if err := t.Guest.Restore(ctx); err != nil {
			return all, fmt.Errorf("go back to the checkpoint: %w", err)
		}
	}
	return all, nil
}

// setsTask reports whether the step has a check that is meant to fail until a person has done some work.
func (t Tester) setsTask(step *labs.Step) bool {
	return slices.ContainsFunc(step.Verify, isTask) ||
		slices.ContainsFunc(step.Do, func(a labs.Action) bool { return t.Grader.Asked(&a) })
}

// isTask reports whether a verify is meant to be false before its step.
func isTask(a labs.Action) bool { return !a.Invariant && (a.Expect != nil || len(a.Capture) == 0) }

// A sitting is one person at one step, with a transcript of their own.
type sitting struct {
	Tester
	person *person
	player *runner.Player
	step   *labs.Step
}

func (t Tester) sit(ctx context.Context, ways []Way) (trials []Trial, err error) {
	step := ways[0].Step
	w, err := t.beginTranscript(ways[0])
	if err != nil {
		return nil, err
	}
	defer w.Close()
	s := sitting{Tester: t, step: step, player: runner.NewPlayer(t.Grader.Lab(), t.Grader, t.Shell, w)}
	s.person = &person{
		keyboard: keyboard{shell: t.Shell, writer: w, programs: t.Grader.Programs(), step: step.ID},
		scope:    t.Grader.ScopeAfter(w.Transcript()), jobs: map[string]string{},
	}
	defer s.person.close()
	for _, way := range ways {
		end := t.Log.Start(fmt.Sprintf("  %s, %s", step.ID, strings.TrimSuffix(way.String(), ",")), 0)
		trial, err := s.try(ctx, way)
		if err != nil {
			end("stopped")
			return trials, errors.Join(err, runner.Abandon(ctx, w, err))
		}
		end(trial.outcome())
		trials = append(trials, trial)
		if way.Kind == Solution && trial.Slip != "" {
			break // the terminal may be of no more use
		}
	}
	if !slices.ContainsFunc(trials, func(trial Trial) bool { return !trial.IsFair() }) {
		return trials, os.Remove(w.Path())
	}
	return trials, w.End(transcript.Finished, "")
}

// beginTranscript starts that of a person who has taken the solution of every step so far.
func (t Tester) beginTranscript(way Way) (*transcript.Writer, error) {
	run := t.Run.Transcript()
	header := run.Header
	header.Mode, header.ID, header.From, header.To = transcript.Person, "", "", ""
	name := string(Solution)
	if way.Number > 0 {
		name = fmt.Sprint(way.Kind, way.Number)
	}
	path := fmt.Sprintf("%s-%s-%s.jsonl", strings.TrimSuffix(t.Run.Path(), ".jsonl"), way.Step.ID, name)
	w, err := transcript.Create(path, header)
	if err != nil {
		return nil, err
	}
	for _, record := range run.Records {
		if record.Command != nil {
			c := *record.Command
			if c.Role == transcript.Do {
				c.Role = transcript.CatchUp
			}
			record.Command = &c
		}
		if err := w.Copy(record); err != nil {
			w.Close()
			return nil, err
		}
	}
	return w, nil
}

func (s sitting) try(ctx context.Context, way Way) (Trial, error) {
	trial := Trial{Way: way, Transcript: s.person.writer.Path()}
	s.person.answered = nil
	err := s.person.do(ctx, way.Actions)
	if _, slipped := errors.AsType[slip](err); slipped {
		trial.Slip = err.Error()
		return trial, nil
	}
	if err != nil {
		return trial, err
	}
	for _, id := range s.person.answered {
		if !slices.ContainsFunc(s.step.Ask, func(q labs.Question) bool { return q.ID == id }) {
			trial.Slip = "the step has no question " + text.Quote(id)
			return trial, nil
		}
	}
	if _, err := s.person.collect(ctx, true); err != nil {
		return trial, err
	}
	if way.Number > 0 && way.onlyAnswers() {
		trial.Unmet = slices.DeleteFunc(s.unmet(), func(c grader.Check) bool { return c.Kind != grader.KindAsk })
		return trial, nil
	}
	if err := s.await(ctx, way); err != nil {
		return trial, err
	}
	trial.Unmet = s.unmet()
	return trial, nil
}

// await checks the step as `lab next` does: again and again, until it passes or the cluster has had its chance.
func (s sitting) await(ctx context.Context, way Way) error {
	patient := s.Patient
	if !way.isRight() && !patient {
		var err error
		patient, err = s.person.hasJobs(ctx) // of whose work the cluster gives no sign
		if err != nil {
			return err
		}
	}
	first, err := s.look(ctx)
	if err != nil {
		return err
	}
	w := runner.NewWait(s.Shell.WithTimeout, first)
	defer w.Close()
	for w.GoesOn() || patient && w.HasTimeLeft() && !runner.FailsWhateverTheState(w.Last) {
		if err := wait.Sleep(ctx, lookAgain); err != nil {
			return err
		}
		now, err := s.look(ctx)
		if err != nil {
			return err
		}
		w.Note(now)
	}
	return nil
}

// look checks the step once, and returns how it stands apart from its questions.
func (s sitting) look(ctx context.Context) (*grader.Feedback, error) {
	if err := s.player.Check(ctx, s.step, runner.NoWait()); err != nil {
		return nil, err
	}
	recorded := s.person.writer.Transcript()
	f := s.Grader.Feedback(recorded, s.step.ID, len(recorded.Records))
	f.Items = slices.DeleteFunc(f.Items, func(item grader.Item) bool { return item.Kind == grader.KindAsk })
	return f, nil
}

// unmet returns the checks that do not pass, apart from the questions that the way has left alone.
func (s sitting) unmet() []grader.Check {
	checks := s.Grader.GradeStep(s.person.writer.Transcript(), s.step.ID).Checks
	return slices.DeleteFunc(checks, func(c grader.Check) bool {
		leftAlone := c.Kind == grader.KindAsk && !slices.Contains(s.person.answered, c.Command)
		return leftAlone || c.Verdict == grader.Pass || c.Verdict == grader.Skipped
	})
}

// outcome is for a line of progress.
func (t Trial) outcome() string {
	outcome := "passes"
	if t.Slip != "" {
		outcome = "cannot be judged"
	} else if len(t.Unmet) > 0 {
		outcome = "fails " + describe(t.Unmet[0])
	}
	if !t.IsFair() {
		return "UNFAIR, it " + outcome
	}
	return outcome
}

// describe names a check as its author knows it.
func describe(c grader.Check) string {
	switch {
	case c.Kind == grader.KindAsk:
		return "the question " + text.Quote(c.Command)
	case c.Goal != "":
		return `the goal "` + text.SafeLine(text.Shorten(c.Goal, 120)) + `"`
	}
	return "the check " + text.Quote(c.Command)
}
