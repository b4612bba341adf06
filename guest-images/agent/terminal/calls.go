//go:build linux

package terminal

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"example.com/lab/guest-images/agent/wire"
)

const (
	// killedStatus is given to a call whose shim vanished, as only SIGKILL makes it do.
	killedStatus = 128 + int(unix.SIGKILL)
	// progressWait is how long a shim has to say what its program has printed so far.
	progressWait = 2 * time.Second
)

// An openCall is one that has not ended.
type openCall struct {
	line *line
	tap  *transcriber // set if the call has the terminal to itself
	// sofar is the call as its shim last described it, and told as it was last recorded.
	sofar, told wire.Call

	shim     *wire.Conn
	asked    atomic.Bool   // its shim has yet to answer, as one under Ctrl-Z cannot
	answered chan struct{} // closed when the call has ended
}

// Record takes one call from a shim, if that runs in a recorded terminal. The
// shim waits until it is recorded, so a call never trails its line.
func (ts *Terminals) Record(shim *wire.Conn, req wire.Request) error {
	ancestry := peerAncestry(shim)
	t := ts.origin(ancestry, req.Terminal)
	if t == nil || req.Call == nil {
		return shim.Send(wire.Reply{})
	}
	c := &openCall{sofar: *req.Call, shim: shim, answered: make(chan struct{}, 1)}
	c.sofar.Running = true
	if c.sofar.Merged {
		c.tap = newTranscriber(keepLine)
	}
	t.do(func() {
		c.line = t.recorder.starter(ancestry)
		t.recorder.calls = append(t.recorder.calls, c)
		// This must come before any question. If it fails, so does the next read.
		_ = shim.Send(wire.Reply{Ended: wire.Started})
	})
	call := c.follow(t)
	t.do(func() { t.recorder.ended(c, call) })
	close(c.answered)
	return nil
}

// follow takes the shim's reports, and returns the last.
func (c *openCall) follow(t *terminal) wire.Call {
	for {
		var call wire.Call
		if c.shim.Receive(&call) != nil {
			break
		}
		if !call.Running {
			return call
		}
		t.do(func() { c.sofar = call })
		c.asked.Store(false)
		select {
		case c.answered <- struct{}{}:
		default:
		}
	}
	killed := c.sofar
	killed.Running, killed.Exit, killed.Truncated = false, killedStatus, true
	return killed
}

// refresh asks the shim what its program has printed so far.
func (c *openCall) refresh() {
	if c.asked.Swap(true) {
		return
	}
	select {
	case <-c.answered: // an answer that came too late
	default:
	}
	if c.shim.WriteFrame(wire.Data, nil) != nil {
		return
	}
	select {
	case <-c.answered:
	case <-time.After(progressWait):
	}
}

// flush records all that is running in the terminal, as far as it has gone.
func (t *terminal) flush() {
	t.mu.Lock()
	calls := slices.Clone(t.recorder.calls)
	t.mu.Unlock()
	var all sync.WaitGroup
	for _, c := range calls {
		all.Go(c.refresh)
	}
	all.Wait()
	t.do(t.recorder.flush)
}
