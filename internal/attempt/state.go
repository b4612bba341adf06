//go:build linux

package attempt

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/jsonfile"
)

// state is the little that an attempt's transcript does not say.
type state struct {
	Format jsonfile.Format1 `json:"format"`
	// ID is that of the transcript. The first release did not store it.
	ID string `json:"id,omitempty"`
	// Lab is the path of the attempt's own copy, or the id of a lab that the first release bundled.
	Lab        string `json:"lab"`
	Learner    string `json:"learner"`
	Transcript string `json:"transcript"` // an absolute path
	// When the transcript held Records records, the guest's next line was Cursor.
	// Counting on from there tells which lines are written, whenever lab was killed.
	Cursor  wire.Cursor `json:"cursor"`
	Records int         `json:"records"`
	// Checked is how many records the transcript held when the learner was last shown their errors.
	Checked int `json:"checked,omitempty"`
	// OldLines is set while the guest holds lines from before a checkpoint, which have been written already.
	OldLines bool `json:"old_lines,omitempty"`
	// Rebooted is set from a reboot until a check has given the cluster its time to start.
	Rebooted bool `json:"rebooted,omitempty"`
	// ExamEnds is when an exam's time runs out, or when its learner finished.
	ExamEnds time.Time `json:"exam_ends,omitzero"`
	// SettingUp is the step whose setup has started, until that step has begun.
	SettingUp string `json:"setting_up,omitempty"`
	// Restoring is set while the guest is on its way back to a checkpoint.
	Restoring *restoring `json:"restoring,omitempty"`
	Restores  int        `json:"restores"`
}

type restoring struct {
	Step   string `json:"step"`
	Rewind bool   `json:"rewind"` // the records since then stop counting
	// Rewinds is how many the transcript is to hold afterwards, so that a second try adds no second one.
	Rewinds int `json:"rewinds,omitempty"`
}

func (a *Attempt) readState() (state, error) {
	s, err := jsonfile.Read[state](a.path(stateFile))
	if errors.Is(err, fs.ErrNotExist) {
		return s, ErrNone
	} else if err != nil {
		return s, fault.WithHint(fmt.Errorf("the attempt's state cannot be read: %w", err),
			"nothing has been changed: upgrade lab or repair that file, or give the attempt up with `lab teardown "+
				"--force`")
	}
	return s, nil
}

func (t *txn) save() error { return jsonfile.Write(t.path(stateFile), t.state) }
