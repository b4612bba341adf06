package wire

import "time"

// Hello is the first thing that the agent says on a connection.
type Hello struct {
	Version int
	// Epoch is drawn when the agent starts. A restored guest keeps it; a
	// rebooted one, whose shells and recorded lines are gone, does not.
	Epoch string
}

// An Op is what a Request asks for.
type Op string

// The operations on scripted shells.
const (
	Run     Op = "run"     // run Text in Shell and wait for it
	Start   Op = "start"   // start Text as Job, from Shell's state
	Look    Op = "look"    // what Job has printed so far
	Stop    Op = "stop"    // end Job
	Observe Op = "observe" // the cluster's errors
	Reset   Op = "reset"   // end every shell and job, and all that they started
)

// A Request is carried out once, however often it is sent with the same ID.
type Request struct {
	ID      string `json:",omitempty"`
	Op      Op
	Shell   string        `json:",omitempty"` // started on first use
	Home    bool          `json:",omitempty"` // go to the home directory first
	Job     string        `json:",omitempty"`
	Text    string        `json:",omitempty"`
	Timeout time.Duration `json:",omitempty"`
	TTY     bool          `json:",omitempty"`
	Send    []Keys        `json:",omitempty"`

	Activity bool `json:",omitempty"` // with Observe: what the cluster is busy with too. An older agent ignores it

	Terminal   int         `json:",omitempty"` // numbered from 1
	Attachment *Attachment `json:",omitempty"`
	Cursor     *Cursor     `json:",omitempty"`
	Flush      bool        `json:",omitempty"` // with Lines: the finished calls of running lines too
	Question   *Question   `json:",omitempty"`
	Answer     *Answer     `json:",omitempty"`
	Call       *Call       `json:",omitempty"`
}

// Keys are typed once Wait has appeared on the terminal.
type Keys struct {
	Wait string
	Type string
}

// An Ending says how a command ended. The values are the transcript's.
type Ending string

// The endings of a command.
const (
	Exited   Ending = "exit"
	TimedOut Ending = "timeout"
	Started  Ending = "started"
	Running  Ending = "running"
	Stopped  Ending = "stopped"
)

// Output is what a command printed, which need not be UTF-8.
type Output struct {
	Stdout    []byte `json:",omitempty"`
	Stderr    []byte `json:",omitempty"`
	Merged    bool   `json:",omitempty"`
	Truncated bool   `json:",omitempty"`
}

// A Reply answers a Request.
type Reply struct {
	Error string `json:",omitempty"` // the agent could not do it
	Output
	Exit  int    `json:",omitempty"`
	Ended Ending `json:",omitempty"`

	Lines  []Line  `json:",omitempty"`
	Cursor *Cursor `json:",omitempty"` // of the first of Lines, or of the next to come
}
