//go:build linux

package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"example.com/lab/grader"
	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/runner"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/internal/volatile"
	"example.com/lab/internal/wait"
	"example.com/lab/labs"
)

const (
	maxLines = 2000
	maxText  = 256 << 10 // of one line, as the recorder has it
)

// A pace says how much of a person's time a replay keeps.
type pace struct {
	pause time.Duration // the longest between two lines
	watch time.Duration // the longest that a line runs which they ended by hand
	// patience is how much longer than three times theirs a line may take.
	patience time.Duration
	// lookAgain is how long to keep looking again for what they saw.
	lookAgain time.Duration
}

// A caveat is a reason why the guest may not have been as the learner's was, from one step on.
type caveat struct {
	step, why string
}

// A session is one run of a transcript's commands in one clean guest.
type session struct {
	typist
	grader   *grader.Grader
	player   *runner.Player
	handedIn *grader.Result
	pace     pace
	onStep   func(id string)

	caveats []caveat
	setUp   map[string]bool   // by step
	edits   map[string]string // files changed in an editor and not yet put back, with the step
	running map[*typedLine]*terminal
	began   map[*typedLine]time.Time
	looks   []*typedLine // the lines of this step that only look
	jobs    bool         // some line so far may have left a program running
}

func (s *session) addCaveat(format string, args ...any) {
	s.caveats = append(s.caveats, caveat{s.step, fmt.Sprintf(format, args...)})
}

func quote(command string) string { return "`" + text.Shorten(command, 60) + "`" }

func (s *session) run(ctx context.Context, moves []move) error {
	if err := s.player.Setup(ctx); err != nil {
		return err
	}
	var clock time.Time // the person's
	for _, m := range moves {
		mayBeginStep := m.event == nil || m.event.Kind == transcript.Begin
		if mayBeginStep && m.step != s.step && s.handedIn.Step(m.step) != nil {
			s.step, s.looks = m.step, nil
			s.onStep(m.step)
		}
		if m.start != nil && !clock.IsZero() {
			if err := wait.Sleep(ctx, min(m.at.Sub(clock), s.pace.pause)); err != nil {
				return err
			}
		}
		if m.start != nil || m.end != nil {
			clock = m.at
		}
		if err := s.play(ctx, m); err != nil {
			return err
		}
	}
	return s.collect(ctx, nil, true)
}

func (s *session) play(ctx context.Context, m move) error {
	i := s.grader.Lab().StepIndex(m.step)
	switch {
	case m.start != nil:
		return s.start(ctx, m.start)
	case m.end != nil:
		return s.end(ctx, m.end)
	case m.event != nil:
		return s.event(ctx, *m.event)
	case i < 0:
		s.addCaveat("the lab no longer has the step %s", quote(m.step))
		return nil
	case m.catchUp != nil:
		return s.catchUp(ctx, &s.grader.Lab().Steps[i])
	}
	return s.check(ctx, &s.grader.Lab().Steps[i])
}

// event records one of the person's events again, and sets a step up as it first begins.
func (s *session) event(ctx context.Context, e transcript.Event) error {
	if e.Kind == transcript.SetupFailed {
		s.addCaveat("the setup of step %s had failed", quote(e.Step))
		return nil
	}
	lab := s.grader.Lab()
	if i := lab.StepIndex(e.Step); i >= 0 && e.Kind == transcript.Begin && !s.setUp[e.Step] {
		s.setUp[e.Step] = true
		err := s.player.SetUpStep(ctx, &lab.Steps[i])
		if errors.Is(err, runner.ErrSetup) {
			s.addCaveat("the step's setup failed in the replay")
		} else if err != nil {
			return err
		}
	}
	e.Time = time.Time{}
	return s.writer.Event(e)
}

// start types a line, unless it is no work or cannot be replayed.
func (s *session) start(ctx context.Context, l *typedLine) error {
	commands := l.parse()
	switch {
	case commands.isNoWork():
		return nil
	case len(s.began) == maxLines:
		return limitError(fmt.Sprintf("it has more than %d command lines", maxLines))
	case commands.opensShell():
		s.addCaveat("%s started another shell, whose lines are replayed in the first", quote(l.Text))
		return nil
	case commands.reboots():
		s.addCaveat("%s restarts the guest, which a replay does not", quote(l.Text))
		return nil
	case commands.takesKeys() || len(l.Text) > maxText:
		s.addCaveat("%s took keystrokes, which are not recorded", quote(l.Text))
		return nil
	case l.editsLive():
		s.addCaveat("what was changed in the editor of %s is not recorded", quote(l.Text))
	case strings.Contains(l.Text, "[redacted "):
		s.addCaveat("a secret was left out of %s", quote(l.Text))
	}
	// A second terminal leaves the first, with its variables and jobs, for the lines that follow.
	t, err := s.idle(ctx, 0)
	if err == nil && l.beside {
		t, err = s.idle(ctx, 1)
	}
	if err != nil {
		return err
	}
	if err := s.prepare(ctx, t, l, commands); err != nil {
		return err
	}
	key := l.endingKey()
	if key == "" && commands.onlyLooks() {
		s.looks = append(s.looks, l)
	}
	s.running[l], s.began[l] = t, time.Now()
	s.jobs = s.jobs || l.beside || commands.startsJob() || key == ctrlZ
	return s.enter(t, l.Text)
}

// prepare goes to the line's directory, and puts back the files that its calls read.
func (s *session) prepare(ctx context.Context, t *terminal, l *typedLine, commands script) error {
	for _, name := range commands.edited() {
		s.edits[name] = cmp.Or(s.edits[name], s.step)
	}
	if l.Dir != t.dir && l.Dir != "" && len(l.Dir) < 4096 {
		enterDir := fmt.Sprintf("[[ $PWD == %s ]] || { mkdir -p %[1]s; cd %[1]s; }", wire.Quote(l.Dir))
		if err := s.runOwn(ctx, t, enterDir); err != nil {
			return err
		}
		t.dir = l.Dir
	}
	if commands.changesInPlace() {
		return nil // it was recorded after the change, which would be made twice
	}
	for _, f := range filesRead(&l.Command) {
		if strings.Contains(f.Content, "[redacted ") || len(f.Content)+len(f.Path) > 2*maxText {
			continue // what the commands make of it is better than this
		}
		write := shell.Command{Shell: shell.Verify, Text: shell.WriteFile(f.Path, f.Content), Timeout: ownLimit}
		result, err := s.shell.Run(ctx, write)
		if err != nil {
			return err
		}
		if result.Exit == 0 {
			delete(s.edits, path.Base(f.Path))
			l.restored = append(l.restored, f.Path)
		}
	}
	return nil
}

// end waits for a line, or ends it as the person did.
func (s *session) end(ctx context.Context, l *typedLine) error {
	t := s.running[l]
	if t == nil {
		return nil
	}
	key, limit := l.endingKey(), min(3*l.took()+s.pace.patience, labs.DefaultTimeout)
	if key != "" {
		// A key that came before bash had read the line would only discard it.
		limit = min(l.took()+s.pace.pause+time.Second, s.pace.watch) - time.Since(s.began[l])
	}
	ended, err := s.await(ctx, t, limit)
	if err == nil && !ended && !t.closed.Load() {
		if key == "" {
			s.addCaveat("%s did not end: it may have been waiting for keystrokes", quote(l.Text))
		}
		if err := t.Type([]byte(cmp.Or(key, ctrlC))); err != nil {
			return err
		}
		ended, err = s.await(ctx, t, s.pace.patience/3) // if it does not, later lines get another terminal
	}
	if ended {
		s.compare(l, t.last)
	}
	return err
}

// compare looks for an innocent reason why a line went another way than it had.
func (s *session) compare(l *typedLine, again *transcript.Command) {
	if failures(again) > failures(&l.Command) && volatile.InCommand(l.Text) {
		s.addCaveat("%s names something that is called otherwise in each guest", quote(l.Text))
	}
	read := filesRead(again)
	for _, f := range filesRead(&l.Command) {
		if !slices.Contains(read, f) && !slices.Contains(l.restored, f.Path) {
			s.addCaveat("%s could not be put back as it was", quote(f.Path))
		}
	}
}

// check runs the step's verify. A person looks until they see what they are
// waiting for, so while the step falls short of what was handed in, it looks again too.
func (s *session) check(ctx context.Context, step *labs.Step) error {
	if !isClaimed(s.handedIn.Step(step.ID)) {
		// Later steps may read what this captures.
		return s.player.Check(ctx, step, runner.NoWait())
	}
	if err := s.player.Check(ctx, step, nil); err != nil {
		return err
	}
	looks := s.looks
	deadline := time.Now().Add(s.pace.lookAgain)
	isUnmetCall := func(c grader.Check) bool { return c.Kind == string(transcript.Do) && c.Verdict == grader.Fail }
	for {
		if err := s.collect(ctx, nil, true); err != nil {
			return err
		}
		graded := s.grader.GradeStep(s.writer.Transcript(), step.ID)
		if !slices.ContainsFunc(graded.Checks, isUnmetCall) || len(looks) == 0 || time.Now().After(deadline) {
			break
		}
		for _, l := range looks {
			if err := s.repeat(ctx, *l); err != nil {
				return err
			}
		}
	}
	s.noteUnrecorded(step)
	return nil
}

// repeat types a copy of a line again in the first terminal.
func (s *session) repeat(ctx context.Context, l typedLine) error {
	l.beside = false
	if err := s.start(ctx, &l); err != nil {
		return err
	}
	if err := s.end(ctx, &l); err != nil {
		return err
	}
	return wait.Sleep(ctx, s.pace.pause/4)
}

// noteUnrecorded notes work that the step may rest on, and that left no record.
func (s *session) noteUnrecorded(step *labs.Step) {
	if isEarnedAgain(s.handedIn.Step(step.ID), new(s.grader.GradeStep(s.writer.Transcript(), step.ID))) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(s.edits)) {
		why := quote(cmp.Or(name, "a file")) + " was changed in an editor, and no recorded call read it"
		s.caveats = append(s.caveats, caveat{s.edits[name], why})
	}
	if !s.jobs && slices.ContainsFunc(step.Do, func(a labs.Action) bool { return a.Background != "" }) {
		s.addCaveat("the step needs a program left running, " +
			"and an earlier lab did not record one that never ended in another terminal")
	}
}

// catchUp runs the solution from the first terminal's directory and variables, as `lab next --solve` did.
func (s *session) catchUp(ctx context.Context, step *labs.Step) error {
	t, err := s.idle(ctx, 0)
	if err != nil {
		return err
	}
	if err := s.runOwn(ctx, t, "lab next; :"); err != nil {
		return err
	}
	if err := s.player.CatchUp(ctx, step, t.number, func(*labs.Action) {}); err != nil {
		return err
	}
	t.dir = ""
	return s.runOwn(ctx, t, ":") // the terminal takes the state at its next prompt
}
