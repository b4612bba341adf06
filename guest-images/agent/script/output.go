//go:build linux

package script

import (
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"example.com/lab/guest-images/agent/capture"
)

// keepBytes is how much is kept from each end of each stream.
const keepBytes = 1 << 20

// A fifo is a pipe that a running bash can open. Each command gets new ones,
// so that a child left behind cannot write into a later command's output.
type fifo struct {
	*capture.Stream
	path string
	// close gives up the agent's own hold on the pipe, without which it would
	// read as ended before bash had opened it.
	close func()
}

func (s *Shells) openFIFO(w io.Writer) (*fifo, error) {
	path := s.newPath("pipe")
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, &os.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	if err := s.reaper.Own(path); err != nil {
		return nil, err
	}
	r, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	hold, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		r.Close()
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return &fifo{capture.Copy(w, r), path, sync.OnceFunc(func() {
		_ = unix.Unlink(path) // the folder goes with the agent in any case
		_ = unix.Close(hold)
	})}, nil
}
