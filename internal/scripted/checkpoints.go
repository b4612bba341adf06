//go:build linux

package scripted

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"example.com/lab/internal/progress"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
	"example.com/lab/provision"
)

// checkpoints are those of one lab file on one kind of guest.
type checkpoints struct {
	log   *progress.Log
	keys  []string    // keys[i] names the guest as it is before step i
	start *checkpoint // the one to start from, if any
}

// A checkpoint is a saved guest as it was before a step.
type checkpoint struct {
	step       int
	transcript []byte // up to that step
}

func (r Run) findCheckpoints(ctx context.Context) (*checkpoints, error) {
	lab := r.Grader.Lab()
	saves := &checkpoints{log: r.Host.Log}
	if r.From == "" && !r.Checkpoints {
		return saves, nil
	}
	compatibility, err := r.Host.CompatibilityKey(ctx, r.Spec)
	if err != nil {
		return nil, err
	}
	file, err := filepath.Abs(lab.File)
	if err != nil {
		return nil, err
	}
	prefix := fmt.Sprintf("run %q %s ", file, compatibility)
	saves.keys, err = stepKeys(prefix, lab)
	if err != nil {
		return nil, err
	}
	// Those that follow an edited step have keys that no longer come up.
	err = r.Host.DropCheckpoints(prefix, saves.keys...)
	if err != nil || r.Spec.Fresh {
		return saves, err
	}
	from := lab.StepIndex(r.From)
	for step := from; step >= 0; step-- {
		if data, ok := r.Host.FindCheckpoint(saves.keys[step]); ok {
			saves.start = &checkpoint{step: step, transcript: data}
			r.Host.Log.Notef("Starting from the checkpoint before step %d.", step+1)
			return saves, nil
		}
	}
	if from > 0 && !r.Checkpoints {
		r.Host.Log.Notef("No checkpoint leads up to step %d, so the earlier steps run first; "+
			"--checkpoints saves them.", from+1)
	}
	return saves, nil
}

// stepKeys returns, for each step, a key that changes with whatever runs before it. Prose,
// hints, points and questions are no part of it.
func stepKeys(prefix string, lab *labs.Lab) ([]string, error) {
	files, err := lab.ReadFiles()
	if err != nil {
		return nil, err
	}
	sum := sha256.New()
	sum.Write([]byte(labs.FilesDigest(files)))
	before := &labs.Lab{ID: lab.ID, Images: lab.Images, Setup: lab.Setup}
	if lab.Exam != nil {
		for _, step := range lab.Steps {
			before.Steps = append(before.Steps, labs.Step{ID: step.ID, Setup: step.Setup})
		}
	}
	keys := make([]string, len(lab.Steps))
	for i, step := range lab.Steps {
		text, err := labs.Marshal(before)
		if err != nil {
			return nil, err
		}
		sum.Write(text)
		keys[i] = fmt.Sprintf("%s%x", prefix, sum.Sum(nil))
		before = &labs.Lab{Steps: []labs.Step{{ID: step.ID, Setup: step.Setup, Do: step.Do, Verify: step.Verify}}}
	}
	return keys, nil
}

// save keeps the guest as it is before a step, with the transcript so far. The run is
// worth finishing without it, so only losing the guest is an error.
func (c *checkpoints) save(ctx context.Context, guest *provision.Guest, step int, transcriptPath string) error {
	err := c.log.Stage(fmt.Sprint("Save a checkpoint before step ", step+1), 0, func() error {
		recorded, err := os.ReadFile(transcriptPath)
		if err != nil {
			return err
		}
		return guest.Checkpoint(ctx, provision.CheckpointSpec{Key: c.keys[step], Data: recorded, OutlivesGuest: true})
	})
	if err != nil && ctx.Err() == nil && guest.Info().State == provision.Running {
		c.log.Notef("Going on without it: %v", err)
		return nil
	}
	return err
}

// copyRecords carries the steps before the checkpoint into a new transcript, for their captures and jobs.
func (c *checkpoint) copyRecords(w *transcript.Writer) error {
	earlier, err := transcript.Read(bytes.NewReader(c.transcript))
	if err != nil {
		return fmt.Errorf("the checkpoint's transcript: %w", err)
	}
	for _, record := range earlier.Records {
		if err := w.Copy(record); err != nil {
			return err
		}
	}
	return nil
}
