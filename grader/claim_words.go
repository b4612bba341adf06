package grader

import (
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"example.com/lab/internal/text"
)

// A relation is what a claim wants of its subject, as words that go before a value.
type relation struct {
	words string
	noun  string // what goes before them after "wanted"
}

var matching = relation{words: "matching "}

// relations has, by function, the relation when it is wanted true and when false.
var relations = map[string]map[bool]relation{
	operators.Equals:        {true: {}, false: {"other than ", "something "}},
	operators.NotEquals:     {true: {"other than ", "something "}, false: {}},
	operators.Less:          {true: {words: "less than "}, false: {words: "at least "}},
	operators.LessEquals:    {true: {words: "at most "}, false: {words: "more than "}},
	operators.Greater:       {true: {words: "more than "}, false: {words: "at most "}},
	operators.GreaterEquals: {true: {words: "at least "}, false: {words: "less than "}},
	operators.In:            {true: {words: "one of "}, false: {words: "none of "}},
	"contains":              {true: {"containing ", "something "}, false: {"without ", "something "}},
	"startsWith":            {true: {"starting with ", "text "}, false: {"not starting with ", "text "}},
	"endsWith":              {true: {"ending in ", "text "}, false: {"not ending in ", "text "}},
	"matches":               {true: matching, false: {words: untold}},
}

// mirrored has the function that says the same with its operands the other way round.
var mirrored = map[string]string{
	operators.Equals: operators.Equals, operators.NotEquals: operators.NotEquals, operators.In: "contains",
	operators.Less: operators.Greater, operators.LessEquals: operators.GreaterEquals,
	operators.Greater: operators.Less, operators.GreaterEquals: operators.LessEquals,
}

// relate reads e as a claim about a subject. The subject is nil if it is no such claim, and other if it needs none.
func (c claim) relate(e ast.Expr, want bool) (subject ast.Expr, r relation, other ast.Expr) {
	function, args := c.call(e)
	if _, known := relations[function]; !known || len(args) != 2 {
		subject, r = e, relation{words: fmt.Sprint(want)}
	} else if c.readsState(args[0]) {
		subject, r, other = args[0], relations[function][want], args[1]
	} else if mirrored[function] != "" {
		subject, r, other = args[1], relations[mirrored[function]][want], args[0]
	}
	if subject == nil || strings.Contains(c.subject(subject), untold) {
		return nil, r, nil
	}
	return subject, r, other
}

// phrase puts a relation to other into words, such as "at least 3".
func (c claim) phrase(r relation, other ast.Expr) string {
	switch {
	case other == nil:
		return r.words
	case c.reads(other, "vars"): // a captured value is one to be found out
		return untold
	case c.readsState(other) && c.item != "":
		return r.words + "the same as " + c.subject(other)
	case c.readsState(other) && r.words == "":
		return "the same as " + c.subject(other) + ", which is " + c.present(other)
	case c.readsState(other):
		return r.words + c.subject(other) + ", which is " + c.present(other)
	case types.IsError(c.value(other)): // it reads the variable of an outer macro
		return untold
	case r == matching:
		return c.pattern(fmt.Sprint(c.value(other)))
	}
	return r.words + c.show(c.value(c.unconverted(other)), c.wanted)
}

// condition puts the test of a macro into words, such as "IMAGE nginx and READY 3".
func (c claim) condition(e ast.Expr, want bool) string {
	switch function, args := c.call(e); function {
	case operators.LogicalAnd, operators.LogicalOr:
		if want == (function == operators.LogicalAnd) {
			return c.condition(args[0], want) + " and " + c.condition(args[1], want)
		}
		return "either " + c.condition(args[0], want) + " or " + c.condition(args[1], want)
	case operators.LogicalNot:
		return c.condition(args[0], !want)
	case operators.Has:
		if want {
			return c.subject(args[0]) + " set"
		}
		return "no " + c.subject(args[0])
	case operators.Exists:
		if want {
			return "an " + c.oneOf(args[0]) + " with " + c.inside(args[1]).condition(args[2], true)
		}
	}
	subject, r, other := c.relate(e, want)
	if subject == nil {
		return untold
	}
	return c.subject(subject) + " " + c.phrase(r, other)
}

// unconverted returns the value that e only converts or tidies, or else e.
func (c claim) unconverted(e ast.Expr) ast.Expr {
	const conversions = "int double string dyn quantity trim lowerAscii upperAscii sort"
	if function, args := c.call(e); text.Among(function, conversions) {
		return c.unconverted(args[0])
	}
	return e
}

// subject names what e reads, such as "spec.replicas" or "the number of rows with STATUS Running".
func (c claim) subject(e ast.Expr) string {
	e = c.unconverted(e)
	switch function, args := c.call(e); {
	case function == "size":
		if c.value(args[0]).Type() == types.StringType {
			return "the length of " + c.subject(args[0])
		}
		return "the number of " + strings.TrimPrefix(c.allOf(args[0]), "the ")
	case function == "orValue":
		return c.subject(args[0])
	case function == operators.Filter:
		return c.allOf(e)
	case function == operators.Map && len(args) == 3:
		return c.inside(args[1]).subject(args[2]) + " of " + c.allOf(args[0])
	case e.Kind() == ast.ListKind:
		var names []string
		for _, element := range c.children(e) {
			names = append(names, c.subject(element))
		}
		return "[" + strings.Join(names, ", ") + "]"
	}
	switch path := c.path(e); {
	case path == "" && c.reads(e, c.item):
		return "the value"
	case path == "" || path == "stdout" || path == "output":
		return c.outputName()
	case path == "stderr":
		return "the error output"
	case path == "exit":
		return "the exit status"
	case path == "rows":
		return "the table"
	default:
		return path
	}
}

// path names a field, such as spec.containers[0].image or "NAME of the last row". The whole document is "".
func (c claim) path(e ast.Expr) string {
	function, args := c.call(e)
	switch {
	case e.Kind() == ast.IdentKind && slices.Contains([]string{"json", "yaml", c.item}, e.AsIdent()):
		return ""
	case e.Kind() == ast.IdentKind && c.readsState(e):
		return e.AsIdent()
	case e.Kind() == ast.SelectKind && function == "":
		return c.member(e.AsSelect().Operand(), e.AsSelect().FieldName())
	case function != operators.Index && function != operators.OptIndex && function != operators.OptSelect:
		return untold
	}
	if key, ok := stringLiteral(args[1]); ok {
		return c.member(args[0], key)
	}
	list := c.path(args[0])
	index, isInt := c.value(args[1]).(types.Int)
	switch inner, _ := c.call(args[0]); {
	case inner == operators.Filter && c.reads(args[0], "rows") && isInt && index == 0:
		return "the first " + c.oneOf(args[0])
	case list == untold || !isInt || c.reads(args[1], "vars"):
		return untold
	case list == "rows" && args[1].Kind() != ast.LiteralKind && c.parts.value("size(rows) - 1") == index:
		return "the last row"
	case list == "rows":
		return fmt.Sprintf("row %d", index+1)
	}
	return fmt.Sprintf("%s[%d]", list, index)
}

// member names a field of parent.
func (c claim) member(parent ast.Expr, key string) string {
	switch of := c.path(parent); {
	case of == untold || strings.Contains(key, untold):
		return untold
	case of == "":
		return key
	case c.reads(parent, "rows"):
		return key + " of " + of
	case strings.ContainsAny(key, "./ "):
		return fmt.Sprintf("%s[%q]", of, key)
	default:
		return of + "." + key
	}
}

// allOf names the items of a list, such as "the rows with READY 3".
func (c claim) allOf(list ast.Expr) string {
	if function, args := c.call(list); function == operators.Filter {
		return c.allOf(args[0]) + " with " + c.inside(args[1]).condition(args[2], true)
	}
	switch name := c.subject(list); {
	case c.path(list) == "rows":
		return "the rows"
	case name == "items" && c.target != nil:
		return "the " + c.name(c.target.kind.plural)
	default:
		return "the items of " + name
	}
}

// oneOf names one item of a list, such as "row".
func (c claim) oneOf(list ast.Expr) string {
	if function, args := c.call(list); function == operators.Filter {
		return c.oneOf(args[0]) + " with " + c.inside(args[1]).condition(args[2], true)
	}
	switch name := c.subject(list); {
	case c.path(list) == "rows":
		return "row"
	case name == "items" && c.target != nil:
		return c.name(c.target.kind.name)
	default:
		return "item of " + name
	}
}

// present puts into words the value that e has.
func (c claim) present(e ast.Expr) string {
	value, name := c.value(c.unconverted(e)), c.subject(e)
	// Kubernetes leaves a count of no pods out.
	isCount := strings.HasPrefix(name, "status.") && strings.HasSuffix(strings.ToLower(name), "replicas")
	if isCount && types.IsError(value) {
		value = types.IntZero
	}
	return c.show(value, c.now)
}

// show puts a value into words, each string or number in it by word.
func (c claim) show(value ref.Val, word func(string) string) string {
	if types.IsError(value) || value == types.NullValue {
		return "not set"
	}
	if weight(value) > maxCost/100 {
		return untold
	}
	var parts []string
	switch v := value.(type) {
	case *types.Optional:
		if !v.HasValue() {
			return "not set"
		}
		return c.show(v.GetValue(), word)
	case traits.Mapper:
		for it := v.Iterator(); it.HasNext() == types.True; {
			key := it.Next()
			parts = append(parts, c.show(key, word)+": "+c.show(v.Get(key), word))
		}
		slices.Sort(parts)
		return brief("{" + listed(parts, ", ") + "}")
	case traits.Lister:
		for it := v.Iterator(); it.HasNext() == types.True; {
			parts = append(parts, c.show(it.Next(), word))
		}
		return brief("[" + listed(parts, ", ") + "]")
	}
	return word(fmt.Sprint(value.Value()))
}

// brief returns a list or a map that has been put into words, unless it is too long to be of help.
func brief(words string) string {
	if len(words) > 2*maxValue {
		return untold
	}
	return words
}
