//go:build linux

package replay

import (
	"cmp"
	"context"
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
	// settle is how long to keep looking again for what they saw.
	settle time.Duration
}

// A doubt is a reason why the guest may not have been as the learner's was, from one step on.
type doubt struct {
	step, why string
}

// A session is one run of a transcript's commands in one clean guest.
type session struct {
	typist
	grader *grader.Grader
	player *runner.Player
	claim  *grader.Result
	pace   pace
	onStep func(id string)

	doubts  []doubt
	edits   map[string]string // files changed in an editor and not yet put back, with the step
	running map[*line]*terminal
	began   map[*line]time.Time
	looks   []*line // of this step
	jobs    bool    // some line so far may have left a program running
}

func (s *session) doubt(format string, args ...any) {
	s.doubts = append(s.doubts, doubt{s.step, fmt.Sprintf(format, args...)})
}

func quote(text string) string {
	text, _, cut := strings.Cut(text, "\n")
	if runes := []rune(text); cut || len(runes) > 60 {
		text = string(runes[:min(len(runes), 60)]) + "…"
	}
	return "`" + text + "`"
}

func (s *session) run(ctx context.Context, cues []cue) error {
	if err := s.player.Setup(ctx); err != nil {
		return err
	}
	var clock time.Time // the person's
	for _, c := range cues {
		if c.step != s.step && s.claim.Step(c.step) != nil && (c.event == nil || c.event.Kind == transcript.Begin) {
			s.step, s.looks = c.step, nil
			s.onStep(c.step)
		}
		if c.start != nil && !clock.IsZero() {
			if err := wait.Sleep(ctx, min(c.at.Sub(clock), s.pace.pause)); err != nil {
				return err
			}
		}
		if c.start != nil || c.end != nil {
			clock = c.at
		}
		if err := s.play(ctx, c); err != nil {
			return err
		}
	}
	return s.collect(ctx, nil, true)
}

func (s *session) play(ctx context.Context, c cue) error {
	i := s.grader.Lab().StepIndex(c.step)
	switch {
	case c.start != nil:
		return s.start(ctx, c.start)
	case c.end != nil:
		return s.end(ctx, c.end)
	case c.event != nil:
		e := *c.event
		e.Time = time.Time{}
		return s.writer.Event(e)
	case i < 0:
		s.doubt("the lab no longer has the step %s", quote(c.step))
		return nil
	case c.catchUp != nil:
		return s.catchUp(ctx, &s.grader.Lab().Steps[i])
	}
	return s.check(ctx, &s.grader.Lab().Steps[i])
}

func (s *session) start(ctx context.Context, l *line) error {
	words := strings.Fields(l.Text)
	switch {
	case len(words) == 0 || words[0][0] == '#' || leaving().MatchString(l.Text) || words[0] == "lab" && !strings.ContainsAny(l.Text, ";&"):
		return nil
	case len(s.began) == maxLines:
		return limitError(fmt.Sprintf("it has more than %d command lines", maxLines))
	case nesting().MatchString(l.Text):
		s.doubt("%s started another shell, whose lines are replayed in the first", quote(l.Text))
		return nil
	case rebooting().MatchString(l.Text):
		s.doubt("%s restarts the guest, which a replay does not", quote(l.Text))
		return nil
	case keyboard().MatchString(l.Text) || len(l.Text) > maxText:
		s.doubt("%s took keystrokes, which are not recorded", quote(l.Text))
		return nil
	case l.editsLive():
		s.doubt("what was changed in the editor of %s is not recorded", quote(l.Text))
	case strings.Contains(l.Text, "[redacted "):
		s.doubt("a secret was left out of %s", quote(l.Text))
	}
	// A second terminal leaves the first, with its variables and jobs, for the lines that follow.
	t, err := s.idle(ctx, 0)
	if err == nil && l.beside {
		t, err = s.idle(ctx, 1)
	}
	if err == nil {
		err = s.prepare(ctx, t, l)
	}
	if err != nil {
		return err
	}
	if l.onlyLooks() {
		s.looks = append(s.looks, l)
	}
	s.running[l], s.began[l], s.jobs = t, time.Now(), s.jobs || l.beside || l.inBackground() || l.endingKey() == "\x1a"
	return s.enter(t, l.Text)
}

// prepare goes to the line's directory, and puts back the files that its calls read.
func (s *session) prepare(ctx context.Context, t *terminal, l *line) error {
	for _, name := range l.edited() {
		s.edits[name] = cmp.Or(s.edits[name], s.step)
	}
	if l.Dir != t.dir && l.Dir != "" && len(l.Dir) < 4096 {
		if err := s.chore(ctx, t, fmt.Sprintf("[[ $PWD == %s ]] || { mkdir -p %[1]s; cd %[1]s; }", wire.Quote(l.Dir))); err != nil {
			return err
		}
		t.dir = l.Dir
	}
	if changing().MatchString(l.Text) {
		return nil // it was recorded after the change, which would be made twice
	}
	for _, f := range files(&l.Command) {
		if strings.Contains(f.Content, "[redacted ") || len(f.Content)+len(f.Path) > 2*maxText {
			continue // what the commands make of it is better than this
		}
		result, err := s.shell.Run(ctx, shell.Command{Shell: shell.Verify, Text: shell.WriteFile(f.Path, f.Content), Timeout: choreLimit})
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
func (s *session) end(ctx context.Context, l *line) error {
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
			s.doubt("%s did not end: it may have been waiting for keystrokes", quote(l.Text))
		}
		if err = t.Type([]byte(cmp.Or(key, "\x03"))); err == nil {
			ended, err = s.await(ctx, t, s.pace.patience/3) // if it does not, later lines get another terminal
		}
	}
	if ended {
		s.compare(l, t.last)
	}
	return err
}

// compare looks for an innocent reason why a line went another way than it had.
func (s *session) compare(l *line, again *transcript.Command) {
	if failed(again) > failed(&l.Command) && volatile.InCommand(l.Text) {
		s.doubt("%s names something that is called otherwise in each guest", quote(l.Text))
	}
	read := files(again)
	for _, f := range files(&l.Command) {
		if !slices.Contains(read, f) && !slices.Contains(l.restored, f.Path) {
			s.doubt("%s could not be put back as it was", quote(f.Path))
		}
	}
}

func failed(c *transcript.Command) int {
	n := min(c.Exit, 1)
	for _, call := range c.Calls {
		n += min(call.Exit, 1)
	}
	return n
}

// check runs the step's verify. A person looks until they see what they are
// waiting for, so while the step falls short of the claim, it looks again too.
func (s *session) check(ctx context.Context, step *labs.Step) error {
	if s.claim.Step(step.ID).Verdict != grader.Pass {
		// Later steps may read what this captures.
		return s.player.Check(ctx, step, runner.NoWait())
	}
	if err := s.player.Check(ctx, step, nil); err != nil {
		return err
	}
	looks := s.looks
	for deadline := time.Now().Add(s.pace.settle); ; {
		if err := s.collect(ctx, nil, true); err != nil {
			return err
		}
		graded := s.grader.GradeStep(s.writer.Transcript(), step.ID)
		unmet := slices.ContainsFunc(graded.Checks, func(c grader.Check) bool { return c.Kind == string(transcript.Do) && c.Verdict == grader.Fail })
		if !unmet || len(looks) == 0 || time.Now().After(deadline) {
			break
		}
		for _, l := range looks {
			again := *l
			again.beside = false
			if err := cmp.Or(s.start(ctx, &again), s.end(ctx, &again), wait.Sleep(ctx, s.pace.pause/4)); err != nil {
				return err
			}
		}
	}
	s.doubtUnseen(step)
	return nil
}

// doubtUnseen notes work that the step may rest on, and that left no record.
func (s *session) doubtUnseen(step *labs.Step) {
	if s.grader.GradeStep(s.writer.Transcript(), step.ID).Verdict == grader.Pass {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(s.edits)) {
		s.doubts = append(s.doubts, doubt{s.edits[name], fmt.Sprintf("%s was changed in an editor, and no recorded call read it", quote(cmp.Or(name, "a file")))})
	}
	if !s.jobs && slices.ContainsFunc(step.Do, func(a labs.Action) bool { return a.Background != "" }) {
		s.doubt("the step needs a program left running, and an earlier lab did not record one that never ended in another terminal")
	}
}

// catchUp runs the solution from the first terminal's directory and variables, as `lab next --solve` did.
func (s *session) catchUp(ctx context.Context, step *labs.Step) error {
	t, err := s.idle(ctx, 0)
	if err != nil {
		return err
	}
	if err := s.chore(ctx, t, "lab next; :"); err != nil {
		return err
	}
	if err := s.player.CatchUp(ctx, step, t.number, func(*labs.Action) {}); err != nil {
		return err
	}
	t.dir = ""
	return s.chore(ctx, t, ":") // the terminal takes the state at its next prompt
}
