// Package labs holds the lab file format, its strict parser and the bundled labs.
//
// The tags on the types are the format's one definition, read by both the parser
// and the JSON Schema: key is the YAML key, form narrows a string (see forms),
// and doc is what an editor shows.
package labs

import (
	"math"
	"slices"
	"time"
)

// Format is the newest lab file format that this program reads.
const Format = 1

// DefaultTimeout bounds one try of an action that sets no timeout.
const DefaultTimeout = 5 * time.Minute

// A Lab is one exercise: its text, its solution and its checks.
type Lab struct {
	Format int    `key:"format" doc:"The version of the lab file format."`
	ID     string `key:"id,required" form:"name" doc:"The lab's name in commands, transcripts and results."`
	Title  string `key:"title" doc:"One line. The id, if left out."`
	Text   string `key:"text" doc:"Markdown, shown before the first step."`

	Level   string `key:"level" form:"level" doc:"Whom it suits: beginner, intermediate or advanced."`
	Minutes int    `key:"minutes" form:"minutes" doc:"About how long it takes a learner."`
	Exam    *Exam  `key:"exam" doc:"Makes it an exam: tasks in any order, no feedback, and state probed at the end."`

	Kubernetes string `key:"kubernetes" form:"version" doc:"A minor version, such as 1.37. The default, if left out."`

	Cluster  Cluster   `key:"cluster" doc:"How the cluster differs from the usual one."`
	Images   []Image   `key:"images" doc:"The image names that the guest's registry mirror answers to."`
	Files    []string  `key:"files" form:"file" doc:"Files and folders beside the lab file, to copy to the home."`
	Errors   []Pattern `key:"errors" doc:"Regular expressions for errors and warnings that any step may cause."`
	Setup    []Action  `key:"setup" doc:"Runs before the first step and is not graded."`
	Steps    []Step    `key:"steps,required" doc:"The graded parts of the lab, in order."`
	Teardown []Action  `key:"teardown" doc:"Runs after the last step, and goes on after a failure."`

	Handout *Handout `key:"handout" doc:"Written by lab handout. The lab then records work, and judges none."`

	Schema string `key:"$schema" doc:"Where an editor finds this schema. It has no effect on the lab."`

	File    string // where it was read from, for messages
	Digest  string // "sha256:…" of the file, whatever its line endings
	source  string // the text that Digest is of
	builtIn bool   // it is one of the bundled labs
	// KubernetesLine and FilesLine are where those keys were written, or 0.
	KubernetesLine, FilesLine int
	// Todo, here and in a step or an action, is what a draft leaves to its author.
	// Marshal writes it under DraftKey, which Parse refuses.
	Todo []string
}

// Exam holds the terms of a lab that is an exam.
type Exam struct {
	// TimeLimit is zero if there is none.
	TimeLimit time.Duration `key:"time_limit" doc:"How long a learner has, such as 2h. No limit, if left out."`
	// PassMark is zero if there is none.
	PassMark Percent `key:"pass_mark" doc:"The share of the points that passes, such as 66%. All, if left out."`
}

// Handout is what a learner's copy of a lab must know of the whole lab, for its transcripts to be graded with that.
type Handout struct {
	Of       string   `key:"of,required" doc:"The digest of the whole lab."`
	Programs []string `key:"programs" form:"shell" doc:"The programs whose calls are recorded."`
	Demands  []string `key:"demands" doc:"A step's id and a digest, for each thing that the step asks."`
	Numbers  []string `key:"numbers" doc:"A step's id and a question's, for each answer that must be one number."`
}

// A Percent is a share out of 100.
type Percent float64

// Cluster is how a lab's cluster differs from the usual one. The zero value is the usual one.
type Cluster struct {
	FeatureGates map[string]bool `key:"feature_gates" doc:"Kubernetes feature gates to turn on or off."`
	KeepTaint    bool            `key:"keep_taint" doc:"Leave the control-plane taint on the node."`
	Addons       []string        `key:"addons" form:"addon" doc:"What to add to the cluster, such as storage."`
	// None asks for a node with no cluster yet.
	None bool `key:"init,negated" doc:"If false, the node has no cluster yet: kubeadm init is the exercise."`
}

// An Image is a name that the guest's registry mirror must answer to.
type Image struct {
	Name string `key:"name,required" form:"image" doc:"The exact reference that pods use."`
	From string `key:"from" form:"image" doc:"The image to serve under that name. The name's own, if left out."`
	Line int
}

// A Step is the unit that is graded. Its points are all or nothing, unless its checks have points.
type Step struct {
	ID      string     `key:"id,required" form:"name" doc:"The step's name in commands, transcripts and results."`
	Title   string     `key:"title" doc:"One line. The id, if left out."`
	Text    string     `key:"text" doc:"Markdown for the learner."`
	Erratum string     `key:"erratum" doc:"Where the source text is wrong. A learner is not shown it."`
	Points  float64    `key:"points" doc:"What the step is worth. If left out: the sum of its checks' points, or 1."`
	Hints   []string   `key:"hints" doc:"Given one at a time, on request."`
	Setup   []Action   `key:"setup" doc:"Runs as the step begins, ungraded and unseen."`
	Do      []Action   `key:"do" doc:"The solution: what lab run types."`
	Also    [][]Action `key:"also" doc:"Other right ways, each a list of actions. Each must pass in lab test."`
	Wrong   [][]Action `key:"wrong" doc:"Near misses, each a list of actions. Each must fail in lab test."`
	Verify  []Action   `key:"verify" doc:"Read-only probes that run as the step ends, for people too."`
	Errors  []Pattern  `key:"errors" doc:"Regular expressions for errors and warnings that this step means to cause."`
	Ask     []Question `key:"ask" doc:"Questions that a person answers in writing."`

	Explanation string `key:"explanation" doc:"Markdown, shown once the step is passed or given up."`

	Todo []string
	Line int
}

// CheckPoints is the sum of the points of the step's checks, which is 0 if the step is all or nothing.
func (s *Step) CheckPoints() float64 {
	sum := 0.0
	for _, a := range slices.Concat(s.Do, s.Verify) {
		sum += a.Points
	}
	for _, q := range s.Ask {
		sum += q.Points
	}
	return RoundPoints(sum)
}

// RoundPoints takes the error of binary arithmetic out of a sum of points, so that 0.1 + 0.2 prints as 0.3.
func RoundPoints(points float64) float64 { return math.Round(points*1e6) / 1e6 }

// A Question asks a person for a written answer.
type Question struct {
	ID     string `key:"id,required" form:"name" doc:"The question's name in lab answer."`
	Prompt string `key:"prompt,required" doc:"The question."`

	Choices []string `key:"choices" doc:"Shown with the question. A person must name one of them."`
	Answer  *Answer  `key:"answer" doc:"What a right answer is. If left out, the instructor reads the answer."`
	Points  float64  `key:"points" doc:"What a right answer earns, in a step that can be part-earned."`

	Line int
}

// An Answer says what is right. It has Number, or Choice, or else Assert and claims about the text.
type Answer struct {
	Number *float64 `key:"number" form:"number" doc:"The one number in the reply, in digits or in words."`
	Choice string   `key:"choice" doc:"The right one of the question's choices."`
	Assert []Expr   `key:"assert" doc:"CEL that must hold, over answer, number, vars and kubernetes."`
	Text
}

// An Action has exactly one of Run, Write and Stop.
type Action struct {
	Run        string `key:"run" form:"shell" doc:"Bash text, sent as it is."`
	Background string `key:"background" form:"name" doc:"With run: start it as a job of this name and go on."`
	Write      string `key:"write" form:"shell" doc:"A file to save in the guest, relative to the shell's directory."`
	Content    string `key:"content" form:"verbatim" doc:"With write: what the file holds."`
	Stop       string `key:"stop" form:"name" doc:"End this background job. Its expect judges all that it printed."`

	Goal   string  `key:"goal" doc:"On a check: what a learner is shown for it, in one line."`
	Points float64 `key:"points" doc:"On a check: what it earns. The step is worth the sum, and can be part-earned."`

	TTY  bool   `key:"tty" doc:"Run on a terminal, whose text is judged as output."`
	Send []Keys `key:"send" doc:"With tty: what to type."`

	Within time.Duration `key:"within" doc:"Repeat until expect holds, for at most this long."`
	Holds  time.Duration `key:"holds" doc:"Expect must keep holding for this long."`
	// Timeout is never zero once parsed.
	Timeout time.Duration `key:"timeout" doc:"The limit for each try. 5m, if left out."`

	Expect *Expect `key:"expect" doc:"What the last try must show. If left out: exit 0, and not asked of a person."`

	Capture []Capture `key:"capture" doc:"Regular expressions with one group of stdout each. CEL reads vars.NAME."`

	SolutionOnly bool `key:"solution_only" doc:"Evidence that the solution gathers and a person is not asked for."`
	Invariant    bool `key:"invariant" doc:"On a verify: it is meant to be true before the step as well."`

	When *Expr `key:"when" doc:"CEL over kubernetes.major, .minor and .patch. If false, it is skipped at no cost."`

	Todo []string
	Line int
}

// Command is the text under which the action is recorded and later matched.
func (a *Action) Command() string {
	switch {
	case a.Write != "":
		return "write " + a.Write
	case a.Stop != "":
		return "stop " + a.Stop
	}
	return a.Run
}

// Keys are typed at a terminal once Wait, if set, has appeared on it.
type Keys struct {
	Wait string `key:"wait" form:"keys" doc:"Text that must appear first."`
	Type string `key:"type,required" form:"keys" doc:"The keys. Enter is \\r, inside double quotes."`
}

// A Capture keeps the one group of Pattern as vars.Name.
type Capture struct {
	Name    string
	Pattern Pattern
}

// Expect is what an action's last try must show.
type Expect struct {
	// Exit has its default filled in by the parser.
	Exit   Exit   `key:"exit" doc:"A status, nonzero, timeout or any. If left out: 0, or any for a stop."`
	Stdout *Text  `key:"stdout" doc:"Claims about standard output."`
	Stderr *Text  `key:"stderr" doc:"Claims about standard error."`
	Output *Text  `key:"output" doc:"Claims about both streams together."`
	Assert []Expr `key:"assert" doc:"CEL that must hold, over stdout, stderr, exit, json, rows, vars and kubernetes."`
}

// ExitKind says how an Exit is to be read.
type ExitKind int

// The ways in which a command may be expected to end.
const (
	ExitCode ExitKind = iota
	ExitNonzero
	ExitTimeout
	ExitAny
)

// Exit is how a command is expected to end. The zero value means status 0.
type Exit struct {
	Kind ExitKind
	Code int
}

// Text is a set of claims about some text, all of which must hold.
type Text struct {
	Equals   *string   `key:"equals" form:"verbatim" doc:"The whole text, less white space at its end."`
	Contains []string  `key:"contains" form:"fragment" doc:"Each must appear."`
	Lacks    []string  `key:"lacks" form:"fragment" doc:"None may appear."`
	Matches  []Pattern `key:"matches" doc:"Unanchored RE2 regular expressions. Each must match."`
}

// IsEmpty reports whether t claims nothing.
func (t *Text) IsEmpty() bool {
	return t.Equals == nil && len(t.Contains)+len(t.Lacks)+len(t.Matches) == 0
}

// An Expr is CEL source, which the grader compiles.
type Expr struct {
	Source string
	Line   int
}
