package grader

import (
	"slices"
	"time"

	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// A Verdict is the outcome of a check, a step or a whole attempt.
type Verdict string

// The verdicts.
const (
	Pass    Verdict = "pass"
	Fail    Verdict = "fail"
	Error   Verdict = "error" // could not check
	Skipped Verdict = "skipped"
	// Incomplete is only ever the verdict of a whole attempt: its transcript stops early.
	Incomplete Verdict = "incomplete"
)

// A Result is the grade of one transcript. Its JSON form is a public format.
type Result struct {
	Lab      string  `json:"lab"`
	Learner  string  `json:"learner"`
	Verdict  Verdict `json:"verdict"`
	Score    float64 `json:"score"`
	MaxScore float64 `json:"max_score"`
	// PassMark is the percentage of MaxScore that passes, in an exam that has one.
	PassMark float64 `json:"pass_mark,omitempty"`
	// Reason says why the verdict is Error or Incomplete, when no single check does.
	Reason    string `json:"reason,omitempty"`
	HostFault bool   `json:"host_fault,omitempty"`
	// Partial is set when only some steps were run. The others are in neither score.
	Partial *Range `json:"partial,omitempty"`
	// LabChanged means that the lab file is not the one the transcript was made with.
	LabChanged bool `json:"lab_changed,omitempty"`
	// FirstEdition means that the transcript was made, and graded, with the first edition of a bundled lab.
	FirstEdition bool `json:"first_edition,omitempty"`
	// Confidential means that it is of an exam or a handout, and quotes what its learner was not to see.
	Confidential bool `json:"confidential,omitempty"`

	Title      string          `json:"title"`
	File       string          `json:"-"` // the lab's file, to which Check.Line refers
	Attempt    string          `json:"attempt"`
	Mode       transcript.Mode `json:"mode"`
	Kubernetes string          `json:"kubernetes"`
	StandIns   []string        `json:"stand_ins,omitempty"`
	Started    time.Time       `json:"started"`
	Seconds    float64         `json:"seconds"`

	Setup    []Check         `json:"setup,omitempty"`
	Steps    []StepResult    `json:"steps"`
	Teardown []Check         `json:"teardown,omitempty"`
	Errors   []CapturedError `json:"errors"`
	// ErrorsLeftOut counts those that were met past the limits on different ones.
	ErrorsLeftOut int `json:"errors_left_out,omitempty"`
}

// A Range is the first and last step of a partial run.
type Range struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// RoundScore takes the error of binary arithmetic out of a sum of points, so that 0.1 + 0.2 prints as 0.3.
func RoundScore(score float64) float64 { return labs.RoundPoints(score) }

// Step returns the result of the step with that id, or nil.
func (r *Result) Step(id string) *StepResult {
	if i := slices.IndexFunc(r.Steps, func(s StepResult) bool { return s.ID == id }); i >= 0 {
		return &r.Steps[i]
	}
	return nil
}

// A StepResult is the grade of one step.
type StepResult struct {
	ID       string  `json:"id"`
	Number   int     `json:"number"` // from 1
	Title    string  `json:"title"`
	Verdict  Verdict `json:"verdict"`
	Score    float64 `json:"score"`
	MaxScore float64 `json:"max_score"`
	// Reason is set when the step as a whole was left out or never reached.
	Reason  string  `json:"reason,omitempty"`
	Seconds float64 `json:"seconds"` // over all tries
	Erratum string  `json:"erratum,omitempty"`
	// Advice is the lab's first hint, on a step that failed.
	Advice   string   `json:"advice,omitempty"`
	Hints    []string `json:"hints,omitempty"` // those that the learner took
	Rewinds  int      `json:"rewinds,omitempty"`
	CaughtUp bool     `json:"caught_up,omitempty"` // in any try, undone or not
	// SawSolution means that the learner gave the step up, was shown its solution, and then tried again.
	SawSolution bool     `json:"saw_solution,omitempty"`
	Checks      []Check  `json:"checks"`
	Answers     []Answer `json:"answers,omitempty"`
}

// An Answer is a person's last reply to a question.
type Answer struct {
	Question string   `json:"question"`
	Prompt   string   `json:"prompt"`
	Choices  []string `json:"choices,omitempty"`
	Text     string   `json:"text"`
	Given    bool     `json:"given"`
	// Tries counts every reply that was taken, undone by a rewind or not. Earlier are the latest before Text.
	Tries   int      `json:"tries"`
	Earlier []string `json:"earlier,omitempty"`
	// Verdict is Skipped when the lab leaves the answer for an instructor to read.
	Verdict Verdict `json:"verdict"`
}

// KindAsk is the Kind of a check on a written answer.
const KindAsk = "ask"

// A Check is the grade of one action or one question.
type Check struct {
	Kind    string  `json:"kind"`    // setup, do, verify, teardown or ask
	Command string  `json:"command"` // as the lab has it, or the question's id
	Line    int     `json:"line"`
	Verdict Verdict `json:"verdict"`
	// Goal is what the lab shows a learner for the check, if anything.
	Goal string `json:"goal,omitempty"`
	// Score and MaxScore are set in a step whose checks have points.
	Score    float64 `json:"score,omitzero"`
	MaxScore float64 `json:"max_score,omitzero"`
	// Reason says why a check was skipped, could not be made or had no evidence.
	Reason string `json:"reason,omitempty"`
	// Typed is the person's command line that met the check, or came nearest.
	Typed      string     `json:"typed,omitempty"`
	Tries      int        `json:"tries"`
	Seconds    float64    `json:"seconds"`
	Mismatches []Mismatch `json:"mismatches,omitempty"`
	// Output is the two ends of what a failing command printed.
	Output string `json:"output,omitempty"`
	// Missing says what is still to do, without the solution or the wanted values.
	Missing string `json:"missing,omitempty"`

	invariant bool
	idle      bool    // it fails a person for having typed nothing
	probed    *action // the `do` that lab ran itself, if the check rests on that
}

// A Claim is a kind of thing that a lab can want.
type Claim string

// The claims, named as in a lab file.
const (
	ClaimExit     Claim = "exit"
	ClaimEquals   Claim = "equals"
	ClaimContains Claim = "contains"
	ClaimLacks    Claim = "lacks"
	ClaimMatches  Claim = "matches"
	ClaimAssert   Claim = "assert"
	ClaimNumber   Claim = "number"
	ClaimChoice   Claim = "choice"
	ClaimCapture  Claim = "capture"
	ClaimHolds    Claim = "holds"
	// ClaimOne is that a reply gives one number or choice, where its question asks for one.
	ClaimOne Claim = "one"
	// ClaimCost stands for all of an action's claims, when trying them would cost too much.
	ClaimCost Claim = "cost"
)

// A Mismatch is one claim that did not hold.
type Mismatch struct {
	Claim Claim  `json:"claim"`
	Want  string `json:"want"`
	Got   string `json:"got"` // one fact a line
	// Expected and Actual are two texts worth comparing: both whole for equals,
	// and the wanted text and the nearest line for contains.
	Expected string `json:"expected,omitempty"`
	Actual   string `json:"actual,omitempty"`
	// Unsure means that the evidence could not settle the claim.
	Unsure bool `json:"unsure,omitempty"`
}

// An Origin is the part of the system that an error came from.
type Origin string

// The origins.
const (
	FromShell      Origin = "shell"
	FromClient     Origin = "client"
	FromServer     Origin = "server"
	FromKubelet    Origin = "kubelet"
	FromController Origin = "controller"
)

// A CapturedError is an error or warning that a step met, named by a check or not.
type CapturedError struct {
	Step        string `json:"step"` // empty in setup and teardown
	Command     string `json:"command"`
	Text        string `json:"text"`
	Origin      Origin `json:"origin"`
	Expected    bool   `json:"expected"`
	Fingerprint string `json:"fingerprint"`

	Role    transcript.Role `json:"role"`
	Warning bool            `json:"warning,omitempty"`
	Count   int             `json:"count"`
	// Transient means that it came from an early try of a `within` that then passed.
	Transient bool `json:"transient,omitempty"`
	// Object and Reason are set when the cluster reported it, and not a command.
	// If Count is more than 1, Object is the first of which it was said.
	Object string `json:"object,omitempty"`
	Reason string `json:"reason,omitempty"`
}
