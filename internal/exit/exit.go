// Package exit chooses the status that a command ends with, and words the error that caused it.
// It serves the command line on the host and the lab command inside a learner's guest alike.
package exit

import (
	"errors"
	"fmt"
	"io"

	"example.com/lab/grader"
	"example.com/lab/internal/fault"
	"example.com/lab/internal/text"
)

// A Status is an exit status. As an error, it ends a command quietly: all there is to say has been said.
type Status int

// The statuses. Of several, the worst is the largest.
const (
	OK          Status = 0
	Failed      Status = 1
	BadInput    Status = 2
	CannotCheck Status = 3 // the host or the guest failed
	Interrupted Status = 130
)

func (s Status) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Err returns s as an error, which is nil for OK.
func (s Status) Err() error {
	if s == OK {
		return nil
	}
	return s
}

// ForResult returns the status that a grade calls for.
func ForResult(r *grader.Result) Status {
	switch {
	case r.Verdict == grader.Pass:
		return OK
	case r.HostFault:
		return CannotCheck
	}
	return Failed
}

// Report prints err with its hint, and returns the status that it calls for.
func Report(w io.Writer, err error) Status {
	if status, ok := errors.AsType[Status](err); ok {
		return status
	}
	// An error may quote a file's name or text.
	fmt.Fprintln(w, "lab:", text.Safe(err.Error()))
	if hint := fault.Hint(err); hint != "" {
		fmt.Fprintln(w, "hint:", text.Safe(hint))
	}
	if fault.IsInput(err) {
		return BadInput
	}
	return CannotCheck
}
