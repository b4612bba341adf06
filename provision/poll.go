//go:build linux

package provision

import (
	"context"
	"errors"
	"fmt"
	"time"
)

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// permanent marks an error that poll is not to try again after.
func permanent(err error) error { return permanentError{err} }

// A timeoutError ends a poll whose time ran out. It wraps the error of the last whole try.
type timeoutError struct {
	what  string
	limit time.Duration
	last  error
}

func (e timeoutError) Error() string {
	return fmt.Sprintf("%s: gave up after %s: %v", e.what, e.limit, e.last)
}

func (e timeoutError) Unwrap() error { return e.last }

// A clock sets a time limit, as context.WithTimeout does.
type clock func(context.Context, time.Duration) (context.Context, context.CancelFunc)

// poll tries until it works, with a gap between tries, for as long as limit on the host's clock.
func poll(ctx context.Context, what string, limit, gap time.Duration, try func(context.Context) error) error {
	return clock(context.WithTimeout).poll(ctx, what, limit, gap, try)
}

// poll is for what the guest has to do: its limit is in the guest's running time.
func (g *Guest) poll(ctx context.Context, what string, limit, gap time.Duration, try func(context.Context) error) error {
	return clock(g.WithTimeout).poll(ctx, what, limit, gap, try)
}

func (withTimeout clock) poll(ctx context.Context, what string, limit, gap time.Duration, try func(context.Context) error) error {
	limited, cancel := withTimeout(ctx, limit)
	defer cancel()
	last := errors.New("no answer")
	for {
		err := try(limited)
		switch {
		case err == nil:
			return nil
		case limited.Err() != nil: // the try was cut short, and its error says only that
		case errors.As(err, new(permanentError)):
			return fmt.Errorf("%s: %w", what, err)
		default:
			last = err
		}
		if pause(limited, gap) {
			continue
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return timeoutError{what, limit, last}
	}
}

// pause waits, and reports whether ctx lasted that long.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
