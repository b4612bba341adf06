//go:build linux

package shim

import (
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"example.com/lab/guest-images/agent/capture"
	"example.com/lab/guest-images/agent/proc"
)

const (
	keepStream = 512 << 10 // from each end
	// lateOutput is how long a stream is read after the program has exited, if a child still holds it.
	lateOutput = 100 * time.Millisecond
	// afterReader is how long a stream is recorded once its reader has gone, so
	// that `| head -1` does not cost a short command its output and its status.
	afterReader = time.Second
)

// A relay records a stream on its way to one of this process's own files.
type relay struct {
	in, out, to *os.File
	terminal    bool
	stream      *capture.Stream
	broken      bool
	record      io.Writer
}

// newRelay uses a terminal where standard output is one, since programs ask.
// Standard error is always a pipe, as a pager would try to read keys from it.
func newRelay(to *os.File, kept *capture.Ends) (r *relay, err error) {
	r = &relay{to: to, record: kept}
	r.terminal = to == os.Stdout && term.IsTerminal(1)
	if r.terminal {
		r.out, r.in, err = proc.Terminal(0, 0)
		if err == nil {
			_, err = term.MakeRaw(int(r.in.Fd())) // the real terminal turns newlines, once
		}
		r.record = &capture.Plain{W: kept}
	} else {
		r.out, r.in, err = os.Pipe()
	}
	if err != nil {
		return nil, err
	}
	r.resize()
	r.stream = capture.Copy(r, r.out)
	return r, nil
}

func (r *relay) resize() {
	if size, err := unix.IoctlGetWinsize(1, unix.TIOCGWINSZ); err == nil && r.terminal {
		proc.Resize(r.out, size.Row, size.Col)
	}
}

func (r *relay) Write(p []byte) (int, error) {
	if !r.broken && len(p) > 0 {
		if _, err := r.to.Write(p); err != nil {
			r.broken = true
			time.AfterFunc(afterReader, func() { r.out.Close() })
		}
	}
	return r.record.Write(p)
}

func (r *relay) finish() {
	r.in.Close()
	capture.Finish(lateOutput, r.stream)
}
