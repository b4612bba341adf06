package grader

import (
	"fmt"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// Weaknesses returns what can be seen to be wrong with a lab without running
// it: checks that cannot fail, and steps that ask nothing of a person.
func (g *Grader) Weaknesses() []labs.Problem {
	var found []labs.Problem
	in := &activation{budget: &budget{left: baseBudget}}
	truisms := map[*expression]bool{}
	note := g.noteIn(&found)
	patterns := func(t *labs.Text) {
		if t == nil {
			return
		}
		for _, p := range t.Matches {
			if p.SeemsToMatchAnything() {
				note(p.Line, "anchor it, or require at least one character",
					"the pattern /%s/ cannot fail: it matches any text", p)
			}
		}
	}
	for _, s := range g.steps {
		for _, a := range s.actions() {
			if a.Expect != nil {
				patterns(a.Expect.Stdout)
				patterns(a.Expect.Stderr)
				patterns(a.Expect.Output)
			}
			for i, e := range a.asserts {
				if _, known := truisms[e]; !known {
					x := explanation{expression: e, in: in}
					truisms[e] = x.alwaysTrue(e.tree.Expr())
				}
				if truisms[e] {
					note(a.Expect.Assert[i].Line, "compare something that the command printed with what it should be",
						"the assert `%s` cannot fail", text.OneLine(e.source))
				}
			}
			if a.claimsNothing() {
				note(a.Line, "add `stdout`, `stderr`, `output` or `assert` to its `expect`",
					"the check on `%s` cannot fail: it passes whatever the command finds",
					text.Clip(text.OneLine(a.Command()), 80))
			}
		}
		for _, q := range s.ask {
			if q.isGraded() {
				patterns(&q.Answer.Text)
			}
			for _, e := range q.claims.asserts {
				if !e.reads["answer"] && !e.reads["number"] {
					note(q.Line, "compare `answer` or `number` with what it should be",
						"the assert `%s` does not read the reply", text.OneLine(e.source))
				}
			}
		}
		if len(s.Ask) == 0 && !slices.ContainsFunc(s.actions(), (*action).setsTask) {
			note(s.Line, "add a `verify`, an `ask`, or an `expect` on a command that people are asked to run",
				"step %q asks nothing of a person", s.ID)
		}
	}
	return found
}

// noteIn returns a function that adds a problem of the lab to found.
func (g *Grader) noteIn(found *[]labs.Problem) func(line int, hint, format string, args ...any) {
	return func(line int, hint, format string, args ...any) {
		*found = append(*found,
			labs.Problem{File: g.lab.File, Line: line, Message: fmt.Sprintf(format, args...), Hint: hint})
	}
}

// claimsNothing reports whether a is meant as a check, but has no claim on the output and none on the status.
func (a *action) claimsNothing() bool {
	if a.Run == "" || a.Background != "" || len(a.Capture) > 0 || a.Expect == nil && a.role != transcript.Verify {
		return false
	}
	if e := a.Expect; e != nil && (e.Stdout != nil || e.Stderr != nil || e.Output != nil || len(e.Assert) > 0) {
		return false
	}
	wanted := a.wantedExit()
	return wanted.Kind == labs.ExitAny || wanted == labs.Exit{} && a.script.cannotFail
}

// alwaysTrue knows the usual ways of writing a truism. It does not know all of them.
func (x *explanation) alwaysTrue(node ast.Expr) bool {
	if constant(node) {
		return x.value(x.text(node)) == types.True
	}
	function, args := callOf(node)
	switch function {
	case operators.LogicalOr:
		return slices.ContainsFunc(args, x.alwaysTrue)
	case operators.LogicalAnd:
		return x.alwaysTrue(args[0]) && x.alwaysTrue(args[1])
	case operators.Equals, operators.GreaterEquals, operators.LessEquals:
		left, right := x.text(args[0]), x.text(args[1])
		inner, _ := callOf(args[0])
		return left == right || function == operators.GreaterEquals && inner == "size" && right == "0"
	case "contains", "startsWith", "endsWith", "matches":
		s, ok := stringLiteral(args[1])
		return ok && (s == "" || function == "matches" && s == ".*")
	}
	return false
}
