//go:build linux

package capture

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"example.com/lab/guest-images/agent/proc"
)

// maxBuffered is the most that the kernel holds for a pipe or a terminal.
const maxBuffered = 1 << 20

var buffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// A Stream copies a pipe or a terminal to a writer until told that the command
// is over. It goes on reading after that, so that a child that was left behind
// neither blocks nor dies of SIGPIPE.
type Stream struct {
	file *os.File
	over chan struct{}
}

// Copy starts a Stream, which owns f. The file must be non-blocking.
func Copy(w io.Writer, f *os.File) *Stream {
	s := &Stream{f, make(chan struct{})}
	go func() {
		defer f.Close()
		buf := buffers.Get().(*[64 << 10]byte)
		defer buffers.Put(buf)
		err := pour(w, f, buf[:])
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			close(s.over)
			return
		}
		_ = f.SetReadDeadline(time.Time{}) // it has just had one
		drain(w, f, buf[:])
		close(s.over)
		_ = pour(io.Discard, f, buf[:])
	}()
	return s
}

func pour(w io.Writer, f *os.File, buf []byte) error {
	for {
		n, err := f.Read(buf)
		_, _ = w.Write(buf[:n]) // the writers here keep to memory
		if err != nil {
			return err
		}
	}
}

// drain copies what a non-blocking file holds now, without waiting for more.
func drain(w io.Writer, f *os.File, buf []byte) {
	proc.WithFD(f, func(fd int) {
		for total := 0; total < maxBuffered; {
			n, _ := unix.Read(fd, buf)
			if n <= 0 {
				return
			}
			_, _ = w.Write(buf[:n])
			total += n
		}
	})
}

// Over is closed once the writer has had all that it will get.
func (s *Stream) Over() <-chan struct{} { return s.over }

// Finish waits for each stream's end, but no longer than grace for one that
// some process still holds open. All that was written before the call is kept.
func Finish(grace time.Duration, streams ...*Stream) {
	for _, s := range streams {
		_ = s.file.SetReadDeadline(time.Now().Add(grace)) // fails only if the stream has ended
	}
	for _, s := range streams {
		<-s.over
	}
}
