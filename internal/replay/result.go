// Package replay types a person's command lines again in a clean guest, and says
// whether the steps that they passed pass again. The commands are untrusted. They
// run only in the guest, within bounds on time, disk and output.
package replay

import "example.com/lab/grader"

// A Finding is what replaying showed of one step, or of a whole transcript.
type Finding string

// The findings, from best to worst.
const (
	Unclaimed  Finding = "unclaimed"  // it earns nothing as handed in, so there is nothing to verify
	Confirmed  Finding = "confirmed"  // it did as well again
	Unverified Finding = "unverified" // something that it may rest on cannot be replayed
	Differs    Finding = "differs"    // the same commands do not pass
)

// A Result is the outcome of running a transcript's commands again.
type Result struct {
	Finding Finding `json:"finding"`
	// Reason is set when the replay as a whole stopped early.
	Reason    string       `json:"reason,omitempty"`
	HostFault bool         `json:"host_fault,omitempty"`
	Score     float64      `json:"score"`
	Steps     []StepResult `json:"steps"`
}

// A StepResult is the finding on one step.
type StepResult struct {
	ID      string  `json:"id"`
	Finding Finding `json:"finding"`
	Reason  string  `json:"reason,omitempty"`
	// Result is the step's grade in the replay, unless it passed or was unclaimed.
	Result *grader.StepResult `json:"result,omitempty"`
}
