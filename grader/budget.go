package grader

import (
	"example.com/lab/internal/bash"
	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// Work is counted in CEL's units: about one for each operation, or for bytesPerUnit bytes that are read or made.
const (
	bytesPerUnit = 16
	// maxCost bounds one evaluation of an expression.
	maxCost = 2_000_000
	// Grading a transcript may take baseBudget, and budgetPerByte more for each byte of its commands and output.
	baseBudget    = 10 * maxCost
	budgetPerByte = 4
)

const overBudget = "nothing, as grading this transcript has reached its cost limit"

// A budget is the work that may still be done. Every action may be held against every call, so without
// one, grading would cost the lab's size times the transcript's.
type budget struct {
	left     int
	refusals int // how often it could not afford something
}

func budgetFor(t *transcript.Transcript) budget {
	size := 0
	for _, record := range t.Records {
		if c := record.Command; c != nil {
			size += len(c.Text) + len(c.Stdout) + len(c.Stderr)
			for _, call := range c.Calls {
				size += callSize + len(call.Stdout) + len(call.Stderr)
			}
		}
	}
	return budget{left: baseBudget + budgetPerByte*size}
}

// callSize is about what a call takes in a transcript, without its output.
const callSize = 100

// trySpend takes cost from the budget, unless there is less than that left.
func (b *budget) trySpend(cost int) bool {
	if cost > b.left {
		b.refusals++
		return false
	}
	b.left -= cost
	return true
}

// reserve tops the budget up to one of so many equal shares of baseBudget, whatever earlier work has taken.
func (b *budget) reserve(shares int) { b.left = max(b.left, baseBudget/shares) }

// charge takes from the budget the cost of work that has been done already.
func (b *budget) charge(cost int) { b.left -= cost }

// claimCost is what trying one claim costs, however short the text.
const claimCost = 10

// matchCost is the most that matching a pattern against text may cost.
func matchCost(p labs.Pattern, text string) int {
	const stepsPerUnit = 100 // few matches come near the worst case
	return 1 + p.Instructions*len(text)/stepsPerUnit
}

// parseCost is what it costs to parse text as bash.
func parseCost(text string) int { return min(len(text), bash.MaxSize) }

// textCost is what it costs to try every claim about a text.
func textCost(want *labs.Text, text string) int {
	if want == nil {
		return 0
	}
	cost := (1 + len(want.Contains) + len(want.Lacks)) * (claimCost + len(text)/(8*bytesPerUnit))
	for _, p := range want.Matches {
		cost += claimCost + matchCost(p, text)
	}
	return cost
}

// cost is what it costs to try a's claims on e, apart from evaluating its asserts.
func (a *action) cost(e *evidence) int {
	cost := claimCost * (1 + len(a.asserts))
	for _, c := range a.Capture {
		cost += claimCost + matchCost(c.Pattern, e.Stdout)
	}
	if a.Expect == nil {
		return cost
	}
	cost += textCost(a.Expect.Stdout, e.Stdout) + textCost(a.Expect.Stderr, e.Stderr)
	return cost + textCost(a.Expect.Output, e.Stdout) + textCost(a.Expect.Output, e.Stderr)
}

// tooCostly stands for all of an action's claims, when the budget cannot pay for trying them.
func tooCostly() []Mismatch {
	return []Mismatch{{Claim: ClaimCost, Want: "its claims to be checked", Got: overBudget, Unsure: true}}
}

// chargeFor takes from the budget the text that a check adds to the result, or leaves that out.
func (b *budget) chargeFor(check *Check) {
	size := len(check.Typed) + len(check.Output)
	for _, m := range check.Mismatches {
		size += len(m.Got) + len(m.Expected) + len(m.Actual)
	}
	if b.trySpend(size) {
		return
	}
	check.Typed, check.Output = "", ""
	for i := range check.Mismatches {
		m := &check.Mismatches[i]
		m.Got, m.Expected, m.Actual = text.Clip(m.Got, maxValue), "", ""
	}
}
