package grader

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/decls"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"

	"example.com/lab/internal/text"
	"example.com/lab/labs"
)

// Limits on a lab's CEL.
const (
	maxCEL = 256 << 10 // bytes in all its different expressions
	// maxComputedKeys is how many maps of one expression may have a key that is not a literal.
	// Each can double the size of a type, which CEL's checker then spells out.
	maxComputedKeys = 8
	// maxWrappers is how many of its lists, maps and optional values may hold more than literals.
	// Each can deepen a type, and checking costs the cube of a type's depth.
	maxWrappers = 32
)

var whenEnv = sync.OnceValue(func() *cel.Env {
	return mustEnv(cel.NewEnv(
		ext.Strings(), ext.Lists(), cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true), cel.EnableMacroCallTracking(),
		cel.ASTValidators(cel.ValidateRegexLiterals(), cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals()),
		cel.Variable("kubernetes", cel.MapType(cel.StringType, cel.IntType)),
	))
})

var assertEnv = sync.OnceValue(func() *cel.Env {
	texts := cel.MapType(cel.StringType, cel.StringType)
	return mustEnv(whenEnv().Extend(
		cel.Variable("stdout", cel.StringType), cel.Variable("stderr", cel.StringType),
		cel.Variable("output", cel.StringType), cel.Variable("exit", cel.IntType), cel.Variable("json", cel.DynType),
		cel.Variable("rows", cel.ListType(texts)), cel.Variable("vars", texts), cel.Variable("yaml", cel.DynType),
		cel.Variable("answer", cel.StringType), cel.Variable("number", cel.DynType), quantityFunction(),
	))
})

var declarations = sync.OnceValue(func() map[string]*decls.FunctionDecl { return whenEnv().Functions() })

func mustEnv(env *cel.Env, err error) *cel.Env {
	if err != nil {
		panic(err) // the declarations above are constant
	}
	return env
}

var (
	printedNames  = []string{"stdout", "stderr", "output", "json", "yaml", "rows"}
	assertNames   = slices.Concat(printedNames, []string{"exit", "vars", "kubernetes"})
	answerNames   = []string{"answer", "number", "vars", "kubernetes"}
	versionFields = []string{"major", "minor", "patch"}
)

// An expression is compiled CEL, with what it reads.
type expression struct {
	source   string
	tree     *ast.AST
	program  cel.Program
	reads    map[string]bool         // top-level names
	vars     []string                // each NAME of vars.NAME
	allVars  bool                    // it uses vars in some other way
	strings  []string                // its string literals
	wrappers int                     // see maxWrappers
	patterns map[string]labs.Pattern // the literals that it gives to matches
	parts    sync.Map                // source -> cel.Program, for explaining a failure
}

// compileExpression returns the expression, or problems without a file or line.
func compileExpression(source string, when bool, patterns *labs.Patterns) (*expression, []labs.Problem) {
	env, key := assertEnv(), "assert"
	if when {
		env, key = whenEnv(), "when"
	}
	bad := func(message, hint string) labs.Problem {
		message = fmt.Sprintf("bad CEL in %s `%s`: %s", key, text.Clip(text.OneLine(source), 80), message)
		return labs.Problem{Message: message, Hint: hint}
	}
	e := &expression{source: source, reads: map[string]bool{}, patterns: map[string]labs.Pattern{}}
	checked, issues := env.Parse(source)
	if issues.Err() == nil {
		if err := e.measure(checked.NativeRep(), patterns); err != nil {
			return nil, []labs.Problem{bad(err.Error(), "write it more simply")}
		}
		checked, issues = env.Check(checked)
	}
	if issues.Err() != nil {
		// Later errors mostly follow from the first.
		first := issues.Errors()[0]
		message, _, _ := strings.Cut(first.Message, " (in container")
		message, _, _ = strings.Cut(message, " (did you mean")
		message, _, _ = strings.Cut(message, " expecting {")
		located := fmt.Sprintf("%s, at column %d", message, max(first.Location.Column(), 0)+1)
		return nil, []labs.Problem{bad(located, celHint(env, source, message, when))}
	}
	if t := checked.OutputType(); !t.IsExactType(cel.BoolType) && !t.IsExactType(cel.DynType) {
		message := fmt.Sprintf("it gives %s, not true or false", cel.FormatCELType(t))
		return nil, []labs.Problem{bad(message, "compare it with something, as in `… == 3`")}
	}
	program, err := e.plan(env, checked)
	if err != nil {
		return nil, []labs.Problem{bad(err.Error(), "")}
	}
	e.tree, e.program = checked.NativeRep(), program
	var problems []labs.Problem
	for _, node := range ast.MatchDescendants(ast.NavigateAST(e.tree), ast.AllMatcher()) {
		if s, ok := stringLiteral(node); ok {
			e.strings = append(e.strings, s)
		}
		if node.Kind() != ast.IdentKind {
			continue
		}
		name := node.AsIdent()
		e.reads[name] = e.reads[name] || !isLoopVariable(node)
		field, named := fieldOf(node)
		switch {
		case name == "vars" && !named:
			e.allVars = true
		case name == "vars" && !slices.Contains(e.vars, field):
			e.vars = append(e.vars, field)
		case name == "kubernetes" && named && !slices.Contains(versionFields, field):
			problems = append(problems, bad("kubernetes has no field "+field, "it has major, minor and patch"))
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return e, nil
}

// isLoopVariable reports whether an identifier is a macro's own, as `number` is in `list.all(number, number > 0)`.
func isLoopVariable(ident ast.NavigableExpr) bool {
	for node, ok := ident.Parent(); ok; node, ok = node.Parent() {
		if node.Kind() == ast.ComprehensionKind && node.AsComprehension().IterVar() == ident.AsIdent() {
			return true
		}
	}
	return false
}

// measure compiles the literal patterns of a parsed expression, and refuses one that would cost too much to check.
func (e *expression) measure(tree *ast.AST, patterns *labs.Patterns) error {
	computedKeys := 0
	isNotLiteral := func(child ast.NavigableExpr) bool { return child.Kind() != ast.LiteralKind }
	isComputed := func(entry ast.EntryExpr) bool { return entry.AsMapEntry().Key().Kind() != ast.LiteralKind }
	for _, node := range ast.MatchDescendants(ast.NavigateAST(tree), ast.AllMatcher()) {
		if node.Kind() == ast.MapKind && slices.ContainsFunc(node.AsMap().Entries(), isComputed) {
			computedKeys++
		}
		function, args := callOf(node)
		wraps := node.Kind() == ast.ListKind || node.Kind() == ast.MapKind ||
			text.Among(function, "of ofNonZeroValue type")
		if wraps && slices.ContainsFunc(node.Children(), isNotLiteral) {
			e.wrappers++
		}
		if function != overloads.Matches || len(args) == 0 {
			continue
		}
		source, ok := stringLiteral(args[len(args)-1])
		if !ok {
			continue
		}
		pattern, err := patterns.Compile(source)
		if errors.Is(err, labs.ErrPatternTooLong) || errors.Is(err, labs.ErrPatternsTooLarge) {
			return err
		}
		if err == nil { // the checker reports bad syntax, with its column
			e.patterns[source] = pattern
		}
	}
	if e.wrappers > maxWrappers {
		return fmt.Errorf("more than %d computed lists, maps and optional values, the limit for an expression",
			maxWrappers)
	}
	if computedKeys > maxComputedKeys {
		return fmt.Errorf("more than %d maps with a computed key, the limit for an expression", maxComputedKeys)
	}
	return nil
}

// plan makes a program of e, or of a part of it.
func (e *expression) plan(env *cel.Env, checked *cel.Ast) (cel.Program, error) {
	return env.Program(checked, cel.CostLimit(maxCost), cel.CostTracking(bySize{}),
		cel.CustomDecoratorV2(guards(e.patterns)))
}

// fieldOf returns the constant key with which an identifier is read: x.key, x.?key or x["key"].
func fieldOf(ident ast.NavigableExpr) (string, bool) {
	parent, ok := ident.Parent()
	if !ok {
		return "", false
	}
	if parent.Kind() == ast.SelectKind {
		return parent.AsSelect().FieldName(), true
	}
	switch function, args := callOf(parent); function {
	case operators.Index, operators.OptIndex, operators.OptSelect:
		return stringLiteral(args[1])
	}
	return "", false
}

// callOf returns the function that e calls, or "", and its operands, receiver first.
func callOf(e ast.Expr) (string, []ast.Expr) {
	if e.Kind() != ast.CallKind {
		return "", nil
	}
	call := e.AsCall()
	if call.IsMemberFunction() {
		return call.FunctionName(), append([]ast.Expr{call.Target()}, call.Args()...)
	}
	return call.FunctionName(), call.Args()
}

func stringLiteral(e ast.Expr) (string, bool) {
	if e.Kind() != ast.LiteralKind {
		return "", false
	}
	s, ok := e.AsLiteral().(types.String)
	return string(s), ok
}

func celHint(env *cel.Env, source, message string, when bool) string {
	if name, ok := strings.CutPrefix(message, "undeclared reference to '"); ok {
		name = strings.TrimSuffix(name, "'")
		if name == "len" || name == "length" {
			return "did you mean size?"
		}
		if when && name != "kubernetes" && text.Nearest(name, []string{"kubernetes"}) == "" {
			return "`when` can read only kubernetes.major, kubernetes.minor and kubernetes.patch"
		}
		macros := []string{"all", "exists", "exists_one", "filter", "map", "has"}
		known := slices.Concat(assertNames, answerNames, macros, slices.Sorted(maps.Keys(env.Functions())))
		if near := text.Nearest(name, known); near != "" {
			return fmt.Sprintf("did you mean %s?", near)
		}
		return "an assert can read " + strings.Join(assertNames, ", ") +
			", and in an answer, answer and number; put text in quotes"
	}
	mistyped := strings.Contains(message, "no matching overload")
	switch {
	case mistyped && strings.Contains(message, "string") && strings.Contains(message, "int"):
		return "the cells of rows and all vars are strings: compare with \"3\", or convert with int(…)"
	case mistyped:
		return "check the types of the operands"
	case strings.Contains(message, "matches"):
		return "patterns are RE2; a raw string such as r'\\d+' needs no doubled backslashes"
	case strings.Contains(source, " = "):
		return "compare with ==, not ="
	case strings.Contains(source, " and ") || strings.Contains(source, " or ") || strings.HasPrefix(source, "not "):
		return "write &&, || and ! for and, or and not"
	case strings.Contains(source, `\`):
		return "for a backslash in a pattern use a raw string, such as r'\\d+'"
	}
	return "look for an unclosed quote or bracket, or a missing operand"
}

// evaluate returns the program's value, which is a *types.Err when it has none.
func evaluate(program cel.Program, in *activation) (value ref.Val, tooCostly bool) {
	if !in.budget.trySpend(claimCost) {
		return types.WrapErr(errTooCostly), true
	}
	in.allowance = maxCost
	value, details, err := program.Eval(in)
	if cost := details.ActualCost(); cost != nil {
		in.budget.charge(int(min(*cost, maxCost)))
	}
	if err != nil {
		return types.WrapErr(err), errors.As(err, new(interpreter.EvalCancelledError))
	}
	return value, false
}

var errTooCostly = interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: "too costly"}

// denies reports whether e says of anything that it is not so.
func (e *expression) denies() bool {
	return slices.ContainsFunc(ast.MatchDescendants(ast.NavigateAST(e.tree), ast.AllMatcher()),
		func(node ast.NavigableExpr) bool {
			function, _ := callOf(node)
			return function == operators.NotEquals || function == operators.LogicalNot
		})
}

func (e *expression) readsPrinted() bool {
	return slices.ContainsFunc(printedNames, func(name string) bool { return e.reads[name] })
}

// survivesCut reports whether e, being true of output whose middle was cut, is true of the whole.
func survivesCut(e ast.Expr) bool {
	switch function, args := callOf(e); function {
	case operators.LogicalAnd, operators.LogicalOr:
		return survivesCut(args[0]) && survivesCut(args[1])
	case "contains", "startsWith", "endsWith", "matches":
		return args[0].Kind() == ast.IdentKind
	case operators.Greater, operators.GreaterEquals:
		inner, _ := callOf(args[0])
		return inner == "size" && args[1].Kind() == ast.LiteralKind
	case operators.Equals, operators.NotEquals:
		return args[0].Kind() == ast.IdentKind && args[0].AsIdent() == "exit"
	}
	return false
}
