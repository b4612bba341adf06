// Package wait sleeps and polls in ways that can be cancelled.
package wait

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Sleep waits for d, or returns why ctx ended.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// OrAbandon waits for do, or returns why ctx ended and leaves do running. It is for work that takes no context.
func OrAbandon(ctx context.Context, do func() error) error {
	done := make(chan error, 1)
	go func() { done <- do() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent marks an error after which a Poll is not to try again.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// A timeoutError ends a Poll whose time ran out. It wraps the error of the last whole try.
type timeoutError struct {
	poll Poll
	last error
}

func (e timeoutError) Error() string {
	return fmt.Sprintf("%s: gave up after %s: %v", e.poll.What, e.poll.Limit, e.last)
}

func (e timeoutError) Unwrap() error { return e.last }

// TimedOut reports whether err is from a Poll whose time ran out.
func TimedOut(err error) bool { return errors.As(err, new(timeoutError)) }

// A Clock sets a time limit, as context.WithTimeout does.
type Clock func(context.Context, time.Duration) (context.Context, context.CancelFunc)

// A Poll is something to try again and again.
type Poll struct {
	What       string // starts the error
	Limit, Gap time.Duration
	Clock      Clock // the host's, if nil
}

// Until tries until it works.
func (p Poll) Until(ctx context.Context, try func(context.Context) error) error {
	if p.Clock == nil {
		p.Clock = context.WithTimeout
	}
	limited, cancel := p.Clock(ctx, p.Limit)
	defer cancel()
	last := errors.New("no answer")
	for {
		err := try(limited)
		switch {
		case err == nil:
			return nil
		case limited.Err() != nil: // the try was cut short, and its error says only that
		case errors.As(err, new(permanentError)):
			return fmt.Errorf("%s: %w", p.What, err)
		default:
			last = err
		}
		if Sleep(limited, p.Gap) == nil {
			continue
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return timeoutError{p, last}
	}
}
