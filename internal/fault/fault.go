// Package fault lets an error carry what the command line needs to report it:
// whose fault it is, and what to do next.
package fault

import (
	"errors"
	"fmt"
	"io/fs"
)

type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// Input marks err as bad usage or a bad file. Unmarked errors are the host's.
func Input(err error) error {
	if err == nil {
		return nil
	}
	return inputError{err}
}

// Inputf is Input of a formatted error.
func Inputf(format string, args ...any) error { return Input(fmt.Errorf(format, args...)) }

// IsInput reports whether err was marked by Input.
func IsInput(err error) bool { return errors.As(err, new(inputError)) }

type hintError struct {
	error
	hint string
}

func (e hintError) Unwrap() error { return e.error }

// WithHint adds a line that tells the user what to do about err.
func WithHint(err error, format string, args ...any) error {
	if err == nil {
		return nil
	}
	return hintError{err, fmt.Sprintf(format, args...)}
}

// Hint returns the outermost hint in err, or "".
func Hint(err error) string {
	var h hintError
	errors.As(err, &h)
	return h.hint
}

// WithoutPath returns just the cause of a file system's error, for a message that names the file itself.
func WithoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
