package grader

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"example.com/lab/internal/text"
)

// maxValue is how much of one value a failure shows, in bytes.
const maxValue = 200

// compileCost is the cost of compiling a byte of CEL.
const compileCost = 50

// maxFacts is how many facts explain one assert.
const maxFacts = 100

// An explanation gathers the values of the parts that made an assert false.
type explanation struct {
	*expression
	in    *activation
	facts []string
}

func (e *expression) explain(in *activation) string {
	x := explanation{expression: e, in: in}
	x.condition(e.tree.Expr(), types.True)
	if len(x.facts) == 0 {
		return "false"
	}
	return strings.Join(x.facts, "\n")
}

func (x *explanation) text(e ast.Expr) string {
	// Every node of a parsed expression can be printed again; one that is not fails to compile in value.
	s, _ := cel.ExprToString(e, x.tree.SourceInfo(), cel.FormatWrapOnColumn(1<<20))
	return s
}

func (x *explanation) value(source string) ref.Val {
	// It pays for compiling even a part that is known, so that no result depends on what was graded before.
	if !x.in.budget.trySpend(compileCost * len(source)) {
		return types.WrapErr(errTooCostly)
	}
	program, ok := x.parts.Load(source)
	if !ok {
		checked, issues := assertEnv().Compile(source)
		err := issues.Err()
		if err == nil {
			program, err = x.plan(assertEnv(), checked)
		}
		if err != nil {
			return types.WrapErr(err)
		}
		x.parts.Store(source, program)
	}
	value, _ := evaluate(program.(cel.Program), x.in)
	return value
}

// add notes a fact, if it is new and there is room for it.
func (x *explanation) add(fact string) {
	if len(x.facts) < maxFacts && !slices.Contains(x.facts, fact) {
		x.facts = append(x.facts, fact)
	}
}

// condition explains why e does not have the value want, if it does not.
func (x *explanation) condition(e ast.Expr, want types.Bool) {
	value := x.value(x.text(e))
	if value == want || len(x.facts) == maxFacts {
		return
	}
	if macro, ok := x.tree.SourceInfo().GetMacroCall(e.ID()); ok {
		x.macro(e, macro, want, value)
		return
	}
	switch function, args := callOf(e); function {
	case operators.LogicalAnd, operators.LogicalOr:
		x.condition(args[0], want)
		x.condition(args[1], want)
	case operators.LogicalNot:
		x.condition(args[0], !want)
	case operators.Conditional:
		branch := args[2]
		if x.value(x.text(args[0])) == types.True {
			branch = args[1]
		}
		x.operand(args[0])
		x.condition(branch, want)
	case "", operators.Index:
		x.operand(e)
	default:
		before := len(x.facts)
		for _, arg := range args {
			x.operand(arg)
		}
		if len(x.facts) == before && types.IsError(value) && before == 0 {
			x.add(text.Clip(fmt.Sprint(value), 2*maxValue))
		}
	}
}

// macro explains has, all, exists and exists_one, naming the items to blame where there are any.
func (x *explanation) macro(e, macro ast.Expr, want types.Bool, value ref.Val) {
	function, args := callOf(macro)
	if e.Kind() == ast.SelectKind && want == types.False {
		x.operand(args[0])
		return
	}
	if e.Kind() != ast.ComprehensionKind || len(args) != 3 {
		x.operand(e)
		return
	}
	list := e.AsComprehension().IterRange()
	blamed := x.text(args[2])
	switch {
	case types.IsError(value):
		if !types.IsError(x.value(x.text(list))) {
			x.add(fmt.Sprintf("an item of %s gives an error: %.400v", x.text(list), value))
		}
	case function == operators.All && want == types.True, function == operators.Exists && want == types.False:
		items := x.value(fmt.Sprintf("(%s).filter(%s, (%s) != %t)", x.text(list), x.text(args[1]), blamed, want))
		if items, ok := items.(traits.Lister); ok {
			shown := 0
			for it := items.Iterator(); it.HasNext() == types.True && shown < 5; shown++ {
				x.add(fmt.Sprintf("%t for %s = %s", !want, x.text(args[1]), show(it.Next())))
			}
			if more := int(items.Size().(types.Int)) - shown; more > 0 {
				x.add(fmt.Sprintf("and for %d more", more))
			}
			return
		}
	}
	x.operand(list)
}

// operand shows the value of e, and of what it is worked out from.
func (x *explanation) operand(e ast.Expr) {
	source := x.text(e)
	if constant(e) {
		return
	}
	value := x.value(source)
	function, args := callOf(e)
	path := isPath(e)
	switch {
	case types.IsError(value) && strings.HasPrefix(fmt.Sprint(value), "no such key") && path:
		x.missing(e)
		return
	case types.IsError(value):
		x.add(fmt.Sprintf("%s has no value: %.400v", source, value))
		return
	}
	x.add(source + " is " + show(value))
	if !path && function != "size" && function != "int" && function != "string" {
		for _, arg := range args {
			x.operand(arg)
		}
	}
}

// missing names the first key of a path that is not there.
func (x *explanation) missing(e ast.Expr) {
	parent := pathParent(e)
	value := x.value(x.text(parent))
	if types.IsError(value) && pathParent(parent) != nil {
		x.missing(parent)
		return
	}
	fact := x.text(e) + " is missing"
	if m, ok := value.(traits.Mapper); ok && m.Size() != types.IntZero {
		var keys []string
		for it := m.Iterator(); it.HasNext() == types.True; {
			keys = append(keys, fmt.Sprint(it.Next()))
		}
		slices.Sort(keys)
		fact += fmt.Sprintf(" (%s has %s)", x.text(parent), text.Clip(strings.Join(keys, ", "), maxValue))
	}
	x.add(fact)
}

// pathParent returns the a of a.b and of a["b"], or nil.
func pathParent(e ast.Expr) ast.Expr {
	if e.Kind() == ast.SelectKind && !e.AsSelect().IsTestOnly() {
		return e.AsSelect().Operand()
	}
	if function, args := callOf(e); function == operators.Index && args[1].Kind() == ast.LiteralKind {
		return args[0]
	}
	return nil
}

func isPath(e ast.Expr) bool {
	if parent := pathParent(e); parent != nil {
		return isPath(parent)
	}
	return e.Kind() == ast.IdentKind
}

// constant reports whether e reads nothing.
func constant(e ast.Expr) bool {
	reads := false
	ast.PostOrderVisit(e, ast.NewExprVisitor(func(node ast.Expr) {
		reads = reads || node.Kind() == ast.IdentKind && slices.Contains(assertNames, node.AsIdent())
	}))
	return !reads
}

// show writes a value as CEL would, with a map's keys in order.
func show(value ref.Val) string {
	if s, ok := value.(types.String); ok {
		return quote(string(s))
	}
	if weight(value) > maxCost/8 {
		return "too large to show"
	}
	return text.Clip(types.Format(value), maxValue)
}

func quote(s string) string {
	if len(s) > maxValue {
		return strconv.Quote(strings.ToValidUTF8(s[:maxValue], "")) + "…"
	}
	if strings.Contains(s, `"`) && !strings.Contains(s, "'") && strconv.CanBackquote(s) {
		return "'" + s + "'"
	}
	return strconv.Quote(s)
}
