//go:build linux

package terminal

import (
	"bytes"
	"os"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"example.com/lab/guest-images/agent/proc"
	"example.com/lab/guest-images/agent/wire"
)

const (
	// keepShown is how much output is kept for a host that attaches again.
	keepShown = 128 << 10
	// batch is the most that goes in one frame. A terminal yields 4 KiB a read,
	// and in an emulated guest each frame costs two switches of process.
	batch = 32 << 10
)

// A terminal is one recorded bash. It runs on while no host is attached.
type terminal struct {
	number int
	files  string
	hooks  []byte // hooks.bash, with this terminal's values
	master *os.File
	bash   *proc.Process
	spool  *spool
	host   atomic.Pointer[wire.Conn] // set under mu, but closed without it to unblock a write

	// mu is held from reading the terminal until what was read has been recorded
	// and sent, so that whoever drains it has seen all that was printed before.
	mu        sync.Mutex
	buf       [batch]byte
	splitter  splitter
	recorder  *recorder
	shown     []byte // the end of the output
	offset    int64  // of the end of shown
	unsent    int    // bytes at the end of shown
	told      int64  // the spool's count in the last Status
	questions []*question
	closed    bool
}

// pump passes on the terminal's output until its shell exits.
func (t *terminal) pump() {
	raw, err := t.master.SyscallConn()
	if err == nil {
		go func() {
			_ = raw.Read(func(fd uintptr) bool { // ends when the terminal is closed
				for {
					t.mu.Lock()
					more := t.read(int(fd))
					t.mu.Unlock()
					if !more {
						return false
					}
				}
			})
		}()
	}
	<-t.bash.Done
	t.do(func() {
		t.recorder.close(t.bash.Status)
		t.closed = true
	})
	t.master.Close()
}

// read takes in one batch of output, and reports whether there may be more.
func (t *terminal) read(fd int) (more bool) {
	size := 0
	for size < batch {
		n, _ := unix.Read(fd, t.buf[size:])
		if n <= 0 {
			break
		}
		size += n
	}
	_, _ = t.splitter.Write(t.buf[:size]) // never fails
	t.send()
	if t.told != t.spool.count() {
		t.sendStatus()
	}
	return size == batch
}

// do runs change once all that has been printed so far is recorded, then tells the host.
func (t *terminal) do(change func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	proc.WithFD(t.master, func(fd int) {
		for range 4 { // more than the kernel buffers
			more := t.read(fd)
			if !more {
				break
			}
		}
	})
	change()
	t.sendStatus()
}

func (t *terminal) show(p []byte) {
	t.recorder.text(p)
	t.shown = append(t.shown, p...)
	t.offset += int64(len(p))
	t.unsent += len(p)
}

func (t *terminal) send() {
	if host := t.host.Load(); host != nil && t.unsent > 0 {
		// A host that has gone will say what it missed.
		_ = host.WriteFrame(wire.Data, t.shown[len(t.shown)-t.unsent:])
	}
	t.unsent = 0
	if len(t.shown) > 4*keepShown {
		t.shown = t.shown[:copy(t.shown, t.shown[len(t.shown)-keepShown:])]
	}
}

func (t *terminal) sendStatus() {
	t.told = t.spool.count()
	status := wire.Status{Offset: t.offset - int64(t.unsent), Lines: t.told, Closed: t.closed}
	if len(t.questions) > 0 {
		status.Question = &t.questions[0].Question
	}
	if host := t.host.Load(); host != nil {
		_ = host.Send(status) // it is sent again on attaching
	}
}

// attach gives the terminal to a host, taking it from any other, until that one leaves.
func (t *terminal) attach(host *wire.Conn, a wire.Attachment) {
	old := t.host.Swap(nil)
	if old != nil {
		old.Close()
	}
	t.mu.Lock()
	t.host.Store(host)
	missed := t.offset - a.Offset
	fresh := a.Offset < 0 || missed < 0
	t.unsent = int(min(missed, int64(len(t.shown))))
	if fresh {
		t.unsent = min(len(t.shown)-1-bytes.LastIndexByte(t.shown, '\n'), batch)
		if len(t.questions) > 0 {
			t.unsent = 0
		}
	}
	t.sendStatus()
	t.send()
	busy := t.recorder.open != nil
	t.mu.Unlock()
	if fresh && busy {
		proc.Resize(t.master, a.Rows, a.Columns+1) // makes a full-screen program draw itself again
	}
	proc.Resize(t.master, a.Rows, a.Columns)

	defer t.host.CompareAndSwap(host, nil)
	for {
		kind, payload, err := host.ReadFrame()
		if err != nil {
			return
		}
		var size wire.Size
		if kind == wire.Data {
			t.recorder.paste.watch(payload)
			_, _ = t.master.Write(payload) // if the shell has gone, a Status says so
		} else if wire.Decode(payload, &size) == nil {
			proc.Resize(t.master, size.Rows, size.Columns)
		}
	}
}
