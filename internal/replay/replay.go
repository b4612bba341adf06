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
	{pause: 2 * time.Second, watch: 20 * time.Second, patience: 30 * time.Second, settle: 15 * time.Second},
	{pause: 90 * time.Second, watch: 3 * time.Minute, patience: 2 * time.Minute, settle: 30 * time.Second},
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
	claim, cues := r.Grader.Grade(t), plan(t)
	found := &Result{Finding: Unclaimed}
	for _, s := range claim.Steps {
		found.Steps = append(found.Steps, StepResult{ID: s.ID, Finding: Unclaimed})
	}
	if r.paces == nil {
		r.paces = paces
	}
	// Nothing after the last step that is in question needs running.
	open := func(i int) bool { return claim.Steps[i].Verdict == grader.Pass }
	for n, pace := range r.paces {
		last := len(claim.Steps) - 1
		for last >= 0 && !open(last) {
			last--
		}
		if last < 0 {
			break
		}
		again, doubts, err := r.once(ctx, claim, until(cues, claim, last), pace, n+1)
		if again != nil {
			doubts = append(standingDoubts(r.Grader.Lab(), t, again), doubts...)
		}
		if err != nil {
			_, limited := errors.AsType[limitError](err)
			found.Reason, found.HostFault = "the replay stopped: "+err.Error(), !limited
		}
		for i := range found.Steps {
			if open(i) {
				found.Steps[i] = judge(claim, again, i, doubts, found.Reason)
			}
		}
		if open = func(i int) bool { return found.Steps[i].Finding == Differs }; err != nil {
			break
		}
	}
	ranked := []Finding{Unclaimed, Confirmed, Unverified, Differs}
	for i, s := range found.Steps {
		found.Finding = ranked[max(slices.Index(ranked, found.Finding), slices.Index(ranked, s.Finding))]
		if s.Finding == Confirmed {
			found.Score = grader.RoundScore(found.Score + claim.Steps[i].Score)
		}
	}
	return found
}

// until returns the cues up to the end of the step at index last.
func until(cues []cue, claim *grader.Result, last int) []cue {
	return slices.DeleteFunc(slices.Clone(cues), func(c cue) bool {
		s := claim.Step(c.step)
		return s != nil && s.Number > last+1
	})
}

// judge gives the finding on a step that passed as handed in. stopped is why the replay ended early, if it did.
func judge(claim, again *grader.Result, i int, doubts []doubt, stopped string) StepResult {
	found := StepResult{ID: claim.Steps[i].ID, Finding: Unverified}
	if again != nil && again.Steps[i].Verdict == grader.Pass {
		found.Finding = Confirmed
		return found
	}
	if stopped != "" {
		found.Reason = stopped
		return found
	}
	found.Result = &again.Steps[i]
	for _, d := range slices.Backward(doubts) {
		if from := claim.Step(d.step); from == nil || from.Number <= i+1 {
			if found.Reason = d.why; from != nil && from.Number <= i {
				found.Reason = fmt.Sprintf("in step %s, %s", d.step, d.why)
			}
			return found
		}
	}
	if found.Result.Verdict == grader.Fail {
		found.Finding, found.Reason = Differs, "it passes as handed in, but not when its commands are run again"
	} else {
		found.Reason = cmp.Or(found.Result.Reason, "the replay could not check it")
	}
	return found
}

// once replays the cues in a new guest. With an error, the result is of as far as it went, or nil.
func (r Replayer) once(ctx context.Context, claim *grader.Result, cues []cue, pace pace, number int) (_ *grader.Result, _ []doubt, err error) {
	guest, err := r.Up(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		guest.Shell.Close()
		err = errors.Join(err, guest.Teardown())
	}()
	guest.Header.Learner = claim.Learner
	w, err := transcript.Create(r.recordFile(number), guest.Header)
	if err != nil {
		return nil, nil, err
	}
	defer w.Close()

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, r.Timeout, limitError(fmt.Sprintf("it took longer than %s", r.Timeout)))
	defer cancel()
	go watchDisk(ctx, guest.Paths, diskUse(guest.Paths)+r.Disk, func() { fail(limitError(fmt.Sprintf("its commands wrote more than %d MiB", r.Disk>>20))) })

	s := &session{
		typist: typist{shell: guest.Shell, writer: w, programs: r.Grader.Programs(), fail: fail, wake: make(chan struct{}, 1)},
		grader: r.Grader, player: runner.NewPlayer(r.Grader.Lab(), r.Grader, guest.Shell, w), claim: claim, pace: pace, onStep: r.OnStep,
		edits: map[string]string{}, running: map[*line]*terminal{}, began: map[*line]time.Time{},
	}
	defer s.close() // only after the cause is read, since closing a terminal gives one
	if err = s.run(ctx, cues); err == nil {
		err = w.End(transcript.Finished, "")
	} else {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return r.Grader.Grade(w.Transcript()), s.doubts, err
}

func (r Replayer) recordFile(number int) string {
	return fmt.Sprintf("%s-replay-%d.jsonl", r.Record, number)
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
