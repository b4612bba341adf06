//go:build linux

package script

import (
	"bytes"
	"io"
	"os"
	"strings"

	"example.com/lab/guest-images/agent/capture"
	"example.com/lab/guest-images/agent/proc"
	"example.com/lab/guest-images/agent/wire"
)

// The size of a scripted terminal: wide, so that programs do not fold lines.
const terminalRows, terminalColumns = 50, 200

// A job is a command in a bash and a session of its own.
type job struct {
	bash    *proc.Process
	began   proc.Moment
	output  *capture.Output
	streams []*capture.Stream
	files   []string
}

// startJob runs req from the state saved in one file, and if keep is not empty
// saves there the state that results.
func (s *Shells) startJob(state string, req wire.Request, keep string) (*job, error) {
	text := s.newPath("text")
	if err := s.reaper.WriteFile(text, []byte(strings.ReplaceAll(req.Text, "\x00", ""))); err != nil {
		return nil, err
	}
	from, env, err := s.inherit(state, s.newPath("state"))
	if err != nil {
		return nil, err
	}
	j := &job{began: proc.Now(), output: capture.NewOutput(keepBytes, req.TTY), files: []string{text, from}}
	args := []string{"--norc", "-c", string(jobScript), "bash", s.Driver(), from, text, keep}

	if req.TTY {
		master, slave, err := s.reaper.Terminal(terminalRows, terminalColumns)
		if err != nil {
			return nil, err
		}
		defer slave.Close()
		typist := newTypist(master, req.Send)
		stream := capture.Copy(&capture.Plain{W: io.MultiWriter(&j.output.Stdout, typist)}, master)
		go typist.work(stream.Over())
		j.streams = append(j.streams, stream)
		j.bash, err = s.reaper.Bash(args, env, slave, slave, slave)
		return j, err
	}
	var pipes []*os.File
	for _, w := range []io.Writer{&j.output.Stdout, &j.output.Stderr} {
		r, pipe, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer pipe.Close()
		pipes = append(pipes, pipe)
		j.streams = append(j.streams, capture.Copy(w, r))
	}
	j.bash, err = s.reaper.Bash(args, proc.With(env, "TERM=dumb"), s.null, pipes[0], pipes[1])
	return j, err
}

// over reports whether the job has ended and nothing can print for it any more.
func (j *job) over() bool {
	for _, stream := range j.streams {
		select {
		case <-stream.Over():
		default:
			return false
		}
	}
	return j.bash.Ended()
}

func (j *job) look() wire.Reply {
	if j.over() {
		return wire.Reply{Output: j.output.Snapshot(), Exit: j.bash.Status, Ended: wire.Exited}
	}
	return wire.Reply{Output: j.output.Snapshot(), Ended: wire.Running}
}

func (j *job) stop(reaper *proc.Reaper) wire.Reply {
	ended := wire.Stopped
	if j.bash.Ended() {
		ended = wire.Exited
	}
	reaper.EndSession(j.bash)
	<-j.bash.Done
	capture.Finish(lateOutput, j.streams...)
	j.removeFiles()
	return wire.Reply{Output: j.output.Snapshot(), Exit: j.bash.Status, Ended: ended}
}

func (j *job) removeFiles() {
	for _, file := range j.files {
		_ = os.Remove(file) // the folder goes with the agent in any case
	}
}

// A typist is written a terminal's text, and types each of its keys once the
// text that they wait for has followed the text that the last ones waited for.
type typist struct {
	terminal io.Writer
	waiting  []wire.Keys
	unread   []byte
	due      chan string
}

func newTypist(terminal io.Writer, keys []wire.Keys) *typist {
	t := &typist{terminal: terminal, waiting: keys, due: make(chan string, len(keys))}
	_, _ = t.Write(nil) // keys that wait for nothing are due at once
	return t
}

func (t *typist) Write(p []byte) (int, error) {
	t.unread = append(t.unread, p...)
	for len(t.waiting) > 0 {
		next := t.waiting[0]
		_, rest, seen := bytes.Cut(t.unread, []byte(next.Wait))
		if !seen {
			t.unread = t.unread[max(0, len(t.unread)-len(next.Wait)):]
			return len(p), nil
		}
		t.due <- next.Type
		t.unread, t.waiting = rest, t.waiting[1:]
	}
	t.unread = nil
	return len(p), nil
}

// work types apart from Write, which must not block on a full keyboard buffer.
func (t *typist) work(over <-chan struct{}) {
	for {
		select {
		case keys := <-t.due:
			_, _ = io.WriteString(t.terminal, keys) // a program may exit without reading
		case <-over:
			return
		}
	}
}
