//go:build linux

package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"example.com/lab/grader"
	"example.com/lab/internal/runner"
	"example.com/lab/internal/shell"
	"example.com/lab/internal/transcript"
	"example.com/lab/internal/wait"
)

// Defaults for a Replayer's bounds.
const (
	DefaultTimeout = 30 * time.Minute
	DefaultDisk    = 2 << 30
)

// The first replay hurries. Only a step that also fails at the person's own pace is said to differ.
var paces = []pace{
	{pause: 2 * time.Second, watch: 20 * time.Second, patience: 30 * time.Second, lookAgain: 15 * time.Second},
	{pause: 90 * time.Second, watch: 3 * time.Minute, patience: 2 * time.Minute, lookAgain: 30 * time.Second},
}

// A Guest is a clean machine with no way to the host or the network.
type Guest struct {
	Shell *shell.Client
	// Header describes it, for the replay's transcript.
	Header transcript.Header
	// Paths are the host's files and folders that grow as it writes: its disk and its console's log.
	Paths    []string
	Teardown func() error
}

// A Replayer replays one transcript.
type Replayer struct {
	Grader *grader.Grader
	Up     func(context.Context) (Guest, error)
	// Record is the path, less its ending, of the transcript that each replay writes.
	Record string
	// Timeout and Disk bound each replay.
	Timeout time.Duration
	Disk    int64
	OnStep  func(id string)

	paces []pace // for tests
}

// Replay never fails: what goes wrong is in the findings. If ctx ends they mean nothing.
func (r Replayer) Replay(ctx context.Context, t *transcript.Transcript) *Result {
	r.Grader = r.Grader.Edition(t)
	handedIn, moves := r.Grader.Grade(t), plan(t)
	found := &Result{Finding: Unclaimed}
	var inQuestion []int // positions of steps
	for i, s := range handedIn.Steps {
		found.Steps = append(found.Steps, StepResult{ID: s.ID, Finding: Unclaimed})
		if isClaimed(&s) {
			inQuestion = append(inQuestion, i)
		}
	}
	if r.paces == nil {
		r.paces = paces
	}
	for n, pace := range r.paces {
		if len(inQuestion) == 0 || found.Reason != "" {
			break
		}
		if !t.Header.Exam { // nothing after the last step that is in question needs running
			moves = until(moves, handedIn, slices.Max(inQuestion))
		}
		again, caveats, err := r.once(ctx, handedIn, moves, pace, n+1)
		if t.Header.Exam {
			for i := range caveats {
				caveats[i].step = "" // any task may rest on any line
			}
		}
		if again != nil {
			caveats = append(guestCaveats(r.Grader.Lab(), t, again), caveats...)
		}
		if err != nil {
			_, limited := errors.AsType[limitError](err)
			found.Reason, found.HostFault = "the replay stopped: "+err.Error(), !limited
		}
		for _, i := range inQuestion {
			found.Steps[i] = judge(handedIn, again, i, caveats, found.Reason)
		}
		inQuestion = slices.DeleteFunc(inQuestion, func(i int) bool { return found.Steps[i].Finding != Differs })
	}
	ranked := []Finding{Unclaimed, Confirmed, Unverified, Differs}
	for i, s := range found.Steps {
		found.Finding = ranked[max(slices.Index(ranked, found.Finding), slices.Index(ranked, s.Finding))]
		if s.Finding == Confirmed {
			found.Score = grader.RoundScore(found.Score + handedIn.Steps[i].Score)
		} else if s.Result != nil {
			found.Score = grader.RoundScore(found.Score + min(s.Result.Score, handedIn.Steps[i].Score))
		}
	}
	return found
}

// isClaimed reports whether a step passes as handed in, or earns part of its points.
func isClaimed(s *grader.StepResult) bool { return s.Verdict == grader.Pass || s.Score > 0 }

// isEarnedAgain reports whether a step does as well in a replay as it did as handed in.
func isEarnedAgain(handedIn, again *grader.StepResult) bool {
	return again.Verdict == grader.Pass || handedIn.Verdict != grader.Pass && again.Score >= handedIn.Score
}

// losesOnlyAnswers reports whether the checks that passed as handed in, and not again, are all on answers.
// A replay gives the same replies, so those must be compared with what a probe found.
func losesOnlyAnswers(handedIn, again *grader.StepResult) bool {
	lost := slices.DeleteFunc(slices.Clone(again.Checks), func(c grader.Check) bool {
		failedBefore := slices.ContainsFunc(handedIn.Checks, func(before grader.Check) bool {
			return before.Line == c.Line && before.Command == c.Command && before.Verdict != grader.Pass
		})
		return c.Verdict == grader.Pass || failedBefore
	})
	return len(lost) > 0 && again.Reason == "" &&
		!slices.ContainsFunc(lost, func(c grader.Check) bool { return c.Kind != grader.KindAsk })
}

// until returns the moves up to the end of the step at index last.
func until(moves []move, handedIn *grader.Result, last int) []move {
	return slices.DeleteFunc(slices.Clone(moves), func(m move) bool {
		s := handedIn.Step(m.step)
		return s != nil && s.Number > last+1
	})
}

// judge gives the finding on a step that is claimed. stopped is why the replay ended early, if it did.
func judge(handedIn, again *grader.Result, i int, caveats []caveat, stopped string) StepResult {
	found := StepResult{ID: handedIn.Steps[i].ID, Finding: Unverified}
	if again != nil && isEarnedAgain(&handedIn.Steps[i], &again.Steps[i]) {
		found.Finding = Confirmed
		return found
	}
	if stopped != "" {
		found.Reason = stopped
		return found
	}
	found.Result = &again.Steps[i]
	for _, c := range slices.Backward(caveats) {
		if from := handedIn.Step(c.step); from == nil || from.Number <= i+1 {
			found.Reason = c.why
			if from != nil && from.Number <= i {
				found.Reason = fmt.Sprintf("in step %s, %s", c.step, c.why)
			}
			return found
		}
	}
	switch {
	case losesOnlyAnswers(&handedIn.Steps[i], found.Result):
		found.Reason = "an answer is compared with a value that may be another in each guest"
	case found.Result.Verdict != grader.Fail:
		found.Reason = cmp.Or(found.Result.Reason, "the replay could not check it")
	case handedIn.Steps[i].Verdict == grader.Pass:
		found.Finding, found.Reason = Differs, "it passes as handed in, but not when its commands are run again"
	default:
		found.Finding, found.Reason = Differs, "it earns more as handed in than when its commands are run again"
	}
	return found
}

// once replays the moves in a new guest. With an error, the result is of as far as it went, or nil.
func (r Replayer) once(
	ctx context.Context, handedIn *grader.Result, moves []move, pace pace, number int,
) (_ *grader.Result, _ []caveat, err error) {
	guest, err := r.Up(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		guest.Shell.Close()
		teardownErr := guest.Teardown()
		err = errors.Join(err, teardownErr)
	}()
	guest.Header.Learner = handedIn.Learner
	w, err := transcript.Create(r.recordFile(number), guest.Header)
	if err != nil {
		return nil, nil, err
	}
	defer w.Close()

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	tooLong := limitError(fmt.Sprintf("it took longer than %s", r.Timeout))
	ctx, cancel := context.WithTimeoutCause(ctx, r.Timeout, tooLong)
	defer cancel()
	tooLarge := limitError(fmt.Sprintf("its commands wrote more than %d MiB", r.Disk>>20))
	go watchDisk(ctx, guest.Paths, diskUse(guest.Paths)+r.Disk, func() { fail(tooLarge) })

	s := &session{
		typist: typist{
			shell: guest.Shell, writer: w, programs: r.Grader.Programs(), fail: fail, wake: make(chan struct{}, 1),
		},
		grader: r.Grader, player: runner.NewPlayer(r.Grader.Lab(), r.Grader, guest.Shell, w),
		handedIn: handedIn, pace: pace, onStep: r.OnStep, setUp: map[string]bool{},
		edits: map[string]string{}, running: map[*typedLine]*terminal{}, began: map[*typedLine]time.Time{},
	}
	defer s.close() // only after the cause is read, since closing a terminal gives one
	err = s.run(ctx, moves)
	if err == nil {
		err = w.End(transcript.Finished, "")
	} else {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return r.Grader.Grade(w.Transcript()), s.caveats, err
}

func (r Replayer) recordFile(number int) string {
	return fmt.Sprintf("%s-replay-%c.jsonl", r.Record, number)
}

// RemoveRecords removes the transcripts that Replay wrote.
func (r Replayer) RemoveRecords() error {
	for i := range paces {
		if err := os.Remove(r.recordFile(i + 1)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func watchDisk(ctx context.Context, paths []string, limit int64, exceeded func()) {
	for wait.Sleep(ctx, 250*time.Millisecond) == nil {
		if diskUse(paths) > limit {
			exceeded()
		}
	}
}

// diskUse counts blocks, since a guest's disk is a sparse file.
func diskUse(paths []string) (bytes int64) {
	for _, root := range paths {
		_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error { // files may come and go
			var stat syscall.Stat_t
			if syscall.Lstat(path, &stat) == nil {
				bytes += stat.Blocks * 512
			}
			return nil
		})
	}
	return bytes
}
