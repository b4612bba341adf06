// Package transcript reads and writes the record of one attempt at a lab:
// versioned JSON Lines, one record a line, told apart by "type".
package transcript

import "time"

// Format is the transcript format that this program writes.
const Format = 1

// Mode says who typed the commands.
type Mode string

// The modes of a transcript.
const (
	Scripted Mode = "scripted" // lab run typed the solution
	Person   Mode = "person"   // someone typed at a recorded shell
)

// Header is a transcript's first record.
type Header struct {
	Format      int       `json:"format"`
	ID          string    `json:"id"` // random, one for each attempt
	Mode        Mode      `json:"mode"`
	Lab         string    `json:"lab"`
	LabDigest   string    `json:"lab_digest"`
	Learner     string    `json:"learner"`
	Kubernetes  string    `json:"kubernetes"` // such as "1.37.2"
	Image       string    `json:"image"`
	Cluster     string    `json:"cluster"` // the same for all guests of one saved cluster
	Accelerator string    `json:"accelerator"`
	Network     string    `json:"network"`
	StandIns    []string  `json:"stand_ins"`
	Addons      []string  `json:"addons,omitempty"`
	Started     time.Time `json:"started"`
	// Files is the digest of the lab's files, if it has any.
	Files string `json:"files,omitempty"`
	// Exam means that the steps came in any order, and were probed at the end. TimeLimit is its seconds, if any.
	Exam      bool    `json:"exam,omitzero"`
	TimeLimit float64 `json:"time_limit,omitzero"`
	// Handout means that it was made with a lab's handout, which judged nothing. LabDigest is the whole lab's.
	Handout bool `json:"handout,omitzero"`
	// From and To name the first and last step of a partial run.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Demands has, by step, a digest of each thing that it asked. An older transcript has none.
	Demands map[string][]string `json:"demands,omitempty"`
}

// Role says why a command was run.
type Role string

// The roles of a command.
const (
	Setup    Role = "setup"
	Do       Role = "do" // the solution's action, or a person's command line
	Verify   Role = "verify"
	Teardown Role = "teardown"
	Probe    Role = "probe"   // a verify that lab test ran before its step; not graded
	CatchUp  Role = "catchup" // the solution, run for a person; not graded
	// Observe reads the cluster's own errors. Its stdout is one Observation a
	// line. The one with no step, before setup, holds what was there already.
	Observe Role = "observe"
)

// GradedRoles are those of a lab's own actions, and of what a person types in their place.
var GradedRoles = []Role{Setup, Do, Verify, Teardown}

// Ending says how a command ended.
type Ending string

// The endings of a command.
const (
	Exited   Ending = "exit"
	TimedOut Ending = "timeout"
	Started  Ending = "started" // a background job, whose output comes with its stop
	Running  Ending = "running" // a look at a job's output while a stop waits for it
	Stopped  Ending = "stopped" // a background job that lab ended
	Lost     Ending = "lost"    // the host or the guest failed; says nothing of the command
	// Rebooted means that the command took the guest or its agent down with it, and so has no status.
	Rebooted Ending = "reboot"
	// Unanswered is a probe of a person's guest that did not work, though the host let it run.
	Unanswered Ending = "unanswered"
)

// Output is what a command or a call printed.
type Output struct {
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	// Merged means that a terminal mixed both streams into Stdout.
	Merged bool `json:"merged"`
	// Truncated means that the middle of a stream was cut; a line there says how much.
	Truncated bool `json:"truncated"`
}

// A Command is one try of an action, or one command line of a person.
type Command struct {
	Step string `json:"step"` // empty for the lab's setup and teardown
	Role Role   `json:"role"`
	// Try starts at 1 for each action, so two actions with one text in one step can be told from two tries of
	// one action. It also numbers the parts of a person's line that was recorded before it had ended.
	Try  int    `json:"attempt"`
	Text string `json:"text"`
	Output
	Exit   int       `json:"exit"`
	Ended  Ending    `json:"ended"`
	Start  time.Time `json:"start"`
	Finish time.Time `json:"finish"`
	Job    string    `json:"job,omitempty"`   // the background job that it starts or stops
	Dir    string    `json:"dir,omitempty"`   // where a person typed it
	Calls  []Call    `json:"calls,omitempty"` // only in a person's records
	// Redacted has a digest of each short credential that was first taken out
	// here, so that whoever goes on with the transcript knows it again.
	Redacted []string `json:"redacted,omitempty"`
}

// A Call is one run of a checked program inside a person's command line, seen
// before any pipe or redirection.
type Call struct {
	Program string   `json:"program"`
	Args    []string `json:"args"`
	Output
	Exit  int    `json:"exit"`
	Files []File `json:"files,omitempty"`
	// Running means that it had not ended at a check, so that Exit says nothing.
	Running bool `json:"running,omitempty"`
}

// A File is one that a call read, kept so that work done in an editor replays.
type File struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// An Observation is a Warning event or a container's waiting message.
type Observation struct {
	Kind    string `json:"kind"`   // "event" or "waiting"
	UID     string `json:"uid"`    // of the event, or of the waiting pod
	Object  string `json:"object"` // such as "default/pod/web-0"
	Source  string `json:"source"` // the reporting component, such as "kubelet"
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// EventKind says what an Event marks.
type EventKind string

// The kinds of event.
const (
	Begin  EventKind = "begin"  // the step starts, or an exam's is put on show
	Done   EventKind = "done"   // the step is over and its verify has run
	Hint   EventKind = "hint"   // Text is the hint given
	Answer EventKind = "answer" // Question and Text; the last one counts
	Rewind EventKind = "rewind" // earlier records of Step and of later steps no longer count
	// SetupFailed means that the guest is not as the step's setup should leave it.
	SetupFailed EventKind = "setup_failed"
	// Solution means that the step has been given up, and its solution shown but not run.
	Solution EventKind = "solution"
)

// An Event is something that happened between commands.
type Event struct {
	Kind     EventKind `json:"kind"`
	Step     string    `json:"step"`
	Question string    `json:"question,omitempty"`
	Text     string    `json:"text,omitempty"`
	Time     time.Time `json:"time"`
}

// Outcome says why a transcript ends.
type Outcome string

// The outcomes of an attempt.
const (
	Finished    Outcome = "finished"
	Interrupted Outcome = "interrupted"
	Faulted     Outcome = "fault" // the host, the guest or the lab's setup failed
)

// End is a transcript's last record.
type End struct {
	Outcome Outcome   `json:"outcome"`
	Reason  string    `json:"reason,omitempty"`
	Time    time.Time `json:"time"`
}

// A Record is one line between the header and the end. One field is set.
type Record struct {
	Command *Command
	Event   *Event
}

// A Transcript is a whole file, or as much of it as was written.
type Transcript struct {
	Header  Header
	Records []Record
	End     *End // nil when it was cut short

	unredacted map[Record]Record // what each record was that lost a credential as it was read
}
