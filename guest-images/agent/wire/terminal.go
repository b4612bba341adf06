package wire

import (
	"time"
)

// The operations on a person's recorded terminals.
const (
	// Attach turns the connection into a terminal. Data frames then flow both
	// ways, with a Size from the host and a Status from the agent as Messages.
	Attach Op = "attach"
	Lines  Op = "lines"  // the command lines from Cursor on; earlier ones are forgotten
	Prompt Op = "prompt" // show Text in every terminal's prompt
	Say    Op = "say"    // add to the answer to a Question
	// These two copy the directory, variables, functions and aliases between Terminal and Shell.
	CopyStateToShell    Op = "lend"
	CopyStateToTerminal Op = "return"
	// Ask comes from `lab` in a terminal. Each Answer follows as a Message, and
	// one with Stdout is acknowledged with an empty frame.
	Ask Op = "ask"
	// Record comes from a shim. If the Reply says Started, a Call follows when it
	// ends. Until then the shim answers each empty frame with a Call that is Running.
	Record Op = "record"
	// Hooks comes from a bash inside a terminal. The Reply's Stdout has it record its lines.
	Hooks Op = "hooks"
)

// A Size is a terminal's, in characters.
type Size struct{ Rows, Columns uint16 }

// Attachment describes the terminal that a host attaches to, or starts.
type Attachment struct {
	Size
	Type     string   // for $TERM
	Programs []string // those whose calls are recorded
	Shell    string   // the scripted shell whose state a new terminal starts with
	// Offset is how much of the terminal's output the host has shown. If it is
	// negative, the host wants only the line that the cursor is on.
	Offset int64
}

// Status is a terminal's whole state. It is sent on attaching and on every
// change, so one that is lost does not matter.
type Status struct {
	Offset   int64     // of the next Data frame
	Lines    int64     // how many the agent has recorded
	Question *Question `json:",omitempty"` // the oldest that is still open
	Closed   bool      `json:",omitempty"` // its shell has exited
}

// A Question is a `lab` command that someone typed in the guest.
type Question struct {
	ID      string
	Args    []string
	Columns int  // zero if its output is not a terminal
	Taken   bool // a host has begun to answer it
}

// An Answer is part of what a Question prints.
type Answer struct {
	Question string
	Stdout   string `json:",omitempty"`
	Stderr   string `json:",omitempty"`
	Done     bool   `json:",omitempty"`
	Exit     int    `json:",omitempty"`
	Offer    *Offer `json:",omitempty"` // with Done
}

// An Offer is a command to ask for next, if the person says yes to Text.
type Offer struct {
	Text string
	Args []string
}

// A Cursor is a place among the lines that one agent has recorded.
type Cursor struct {
	Epoch string
	Line  int64
}

// A Line is a command line that a person typed. It comes in several parts if it
// is still running at a check, or if a call of it ends after it has.
type Line struct {
	Text, Dir string
	Part      int // from 1
	Output
	Exit  int
	Ended Ending
	Calls []Call `json:",omitempty"`
	// Age and Took stand in for times, since the guest's clock is not the host's.
	Age, Took time.Duration
}

// A Call is one run of a recorded program.
type Call struct {
	Program string
	Args    []string
	Output
	Exit  int
	Files []File `json:",omitempty"`
	// Running means that it has not ended, and so has no Exit.
	Running bool `json:",omitempty"`
}

// A File is one that a call read.
type File struct {
	Path    string
	Content []byte
}

// Size is roughly how many bytes the call holds.
func (c *Call) Size() int {
	size := 100 + len(c.Program) + len(c.Stdout) + len(c.Stderr)
	for _, arg := range c.Args {
		size += 3 + len(arg)
	}
	for _, f := range c.Files {
		size += 30 + len(f.Path) + len(f.Content)
	}
	return size
}
