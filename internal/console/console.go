//go:build linux

// Package console is the user's own terminal: its size, its type and its modes.
package console

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"
)

// Files is a process's input and output, either of which may be a terminal.
type Files struct {
	In, Out *os.File
	// keyboard is found out once, since a terminal that has hung up no longer says that it is one.
	keyboard bool
}

// New looks at what the input is.
func New(in, out *os.File) Files { return Files{in, out, term.IsTerminal(int(in.Fd()))} }

// Read reads keys. Only input that is not a terminal ends with io.EOF.
func (f Files) Read(p []byte) (int, error) {
	n, err := f.In.Read(p)
	if errors.Is(err, io.EOF) && f.HasKeyboard() {
		return n, os.ErrClosed
	}
	return n, err
}

func (f Files) Write(p []byte) (int, error) { return f.Out.Write(p) }

// HasKeyboard reports whether the input is a terminal.
func (f Files) HasKeyboard() bool { return f.keyboard }

// HasScreen reports whether the output is a terminal.
func (f Files) HasScreen() bool { return term.IsTerminal(int(f.Out.Fd())) }

// Type returns $TERM.
func (f Files) Type() string { return os.Getenv("TERM") }

// Size returns the screen's size in characters, or zeros if it has none.
func (f Files) Size() (columns, rows int) {
	columns, rows, err := term.GetSize(int(f.Out.Fd()))
	if err != nil {
		return 0, 0
	}
	return columns, rows
}

// OnResize calls resized after each change of the size, until ctx ends.
func (f Files) OnResize(ctx context.Context, resized func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGWINCH)
	go func() {
		defer signal.Stop(signals)
		for {
			select {
			case <-ctx.Done():
				return
			case <-signals:
				resized()
			}
		}
	}()
}

// Raw has each key passed on as it is pressed, with no echo, until restore is called.
// Input that is not a terminal is like that already.
func (f Files) Raw() (restore func()) {
	fd := int(f.In.Fd())
	modes, err := term.MakeRaw(fd)
	if err != nil {
		return func() {}
	}
	return func() { _ = term.Restore(fd, modes) } // fails only if the terminal has gone
}
