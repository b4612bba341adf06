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
)

// maxListed is how many items of a list a finding shows.
const maxListed = 8

// A claim turns the parts of one assert that do not hold into findings. It never quotes the CEL, which may
// spell out an answer: what it has no words for is untold.
type claim struct {
	*inspection
	parts *explanation
	item  string // the variable of the macro that it is inside, if any
}

// call is callOf for the expression as it was written, in which a macro is a call too.
func (c claim) call(e ast.Expr) (string, []ast.Expr) {
	if !c.in.budget.trySpend(claimCost) { // a nested part is put into words once for each level above it
		return "", nil
	}
	if macro, ok := c.parts.tree.SourceInfo().GetMacroCall(e.ID()); ok {
		return callOf(macro)
	}
	return callOf(e)
}

func (c claim) value(e ast.Expr) ref.Val { return c.parts.value(c.parts.text(e)) }

// children returns the expressions that e is made of.
func (c claim) children(e ast.Expr) []ast.Expr {
	if function, args := c.call(e); function != "" {
		return args
	}
	if e.Kind() == ast.SelectKind {
		return []ast.Expr{e.AsSelect().Operand()}
	}
	if e.Kind() == ast.ListKind {
		return e.AsList().Elements()
	}
	var values []ast.Expr
	if e.Kind() == ast.MapKind {
		for _, entry := range e.AsMap().Entries() {
			values = append(values, entry.AsMapEntry().Value())
		}
	}
	return values
}

// reads reports whether e reads any of the variables.
func (c claim) reads(e ast.Expr, names ...string) bool {
	if e.Kind() == ast.IdentKind {
		return slices.Contains(names, e.AsIdent())
	}
	return slices.ContainsFunc(c.children(e), func(child ast.Expr) bool { return c.reads(child, names...) })
}

// readsState reports whether e depends on what the probe found.
func (c claim) readsState(e ast.Expr) bool {
	return c.reads(e, printedNames...) || c.reads(e, c.item, "exit")
}

// require explains why e does not have the value want, if it does not.
func (c claim) require(e ast.Expr, want bool) {
	if len(c.findings) > maxFacts || !c.readsState(e) || c.value(e) == types.Bool(want) {
		return
	}
	switch function, args := c.call(e); function {
	case operators.LogicalAnd, operators.LogicalOr:
		c.both(args, want, want == (function == operators.LogicalOr))
	case operators.LogicalNot:
		c.require(args[0], !want)
	case operators.Conditional:
		branch := args[2]
		if c.value(args[0]) == types.True {
			branch = args[1]
		}
		c.require(branch, want)
	case operators.Has:
		c.presence(args[0], want)
	case operators.Exists, operators.All, operators.ExistsOne:
		c.search(function, args, want)
	default:
		c.comparison(e, want)
	}
}

// both explains the two sides of && or ||. If either would do, neither is firm.
func (c claim) both(sides []ast.Expr, want, either bool) {
	first := len(c.findings)
	c.require(sides[0], want)
	second := len(c.findings)
	c.require(sides[1], want)
	if !either || first == second || second == len(c.findings) {
		return
	}
	for i := range c.findings[first:] {
		c.findings[first+i].firm = false
	}
	if other := &c.findings[second]; other.text != "" && c.findings[second-1].text != "" {
		other.text = "or else: " + other.text
	}
}

func (c claim) presence(path ast.Expr, want bool) {
	c.about(path)
	if want {
		c.say(c.subject(path) + " is not set")
	} else {
		c.against(c.subject(path), c.present(path), "it not to be set")
	}
}

// about notes the field that the next finding is about.
func (c claim) about(e ast.Expr) {
	c.field = ""
	if c.reads(e, "json", "yaml") {
		c.field = c.subject(e)
	} else if c.reads(e, "stdout") && c.target != nil {
		c.field = c.target.field()
	}
}

func (c claim) comparison(e ast.Expr, want bool) {
	subject, relation, other := c.relate(e, want)
	if subject == nil {
		c.readings(e)
		return
	}
	catchesUp := other != nil && (relation.words == "" || relation.words == "at least ")
	if catchesUp && c.subject(subject) == "status.observedGeneration" && c.subject(other) == "metadata.generation" {
		c.say("the controller has not yet acted on the latest change")
		return
	}
	c.about(subject)
	if function, _ := c.call(e); function == "contains" && want && subject.Kind() == ast.IdentKind {
		if needle, ok := stringLiteral(other); ok {
			c.lacking(c.subject(subject), fmt.Sprint(c.value(subject)), needle)
			return
		}
	}
	now := c.present(subject)
	wanted := c.phrase(relation, other)
	if other != nil && wanted == now { // such as "1" and 1
		wanted += ", as a value of type " + c.value(other).Type().TypeName()
	}
	if other != nil && (c.readsState(other) || c.reads(other, "vars")) {
		c.field = "" // what is wanted may change
	}
	c.against(c.subject(subject), now, relation.noun+wanted)
}

// readings gives the fields that e reads, for a claim that has no words of its own.
func (c claim) readings(e ast.Expr) {
	if subject := c.subject(e); c.readsState(e) && !strings.Contains(subject, untold) {
		c.against(subject, c.present(e), untold)
		return
	}
	for _, child := range c.children(e) {
		c.readings(child)
	}
}

// search explains exists, all or exists_one, by the fields of each item that its test reads.
func (c claim) search(function string, args []ast.Expr, want bool) {
	list, test := args[0], args[2]
	c.about(list)
	inner := c.inside(args[1])
	if types.IsError(c.value(list)) {
		wanted := untold
		if want {
			wanted = "an item with " + inner.condition(test, true)
		}
		c.against(c.subject(list), c.present(list), wanted)
		return
	}
	one, holds := c.oneOf(list), inner.condition(test, true)
	items, byResult := inner.items(list, test)
	var headline, label string
	switch {
	case function == operators.ExistsOne && want && len(byResult[true]) > 1:
		headline, label, items = "more than one "+one+" has ", "they are", byResult[true]
	case function == operators.All && want:
		headline, label, items = "not every "+one+" has ", "the others have", byResult[false]
	case function != operators.All && want:
		headline, label = "no "+one+" has ", "there are"
	case function == operators.Exists:
		headline, label, items = "no "+one+" should have ", "there are", byResult[true]
	default:
		headline, label = untold, "there are"
	}
	found := "; " + label + ": " + listed(items, "; ")
	if len(items) == 0 {
		found = "; there are none"
	}
	c.say(headline+holds+found, headline+holds, headline+"what the step asks for"+found,
		c.subject(list)+": "+notAsAsked)
}

// inside returns the claim for the inside of a macro with that variable.
func (c claim) inside(variable ast.Expr) claim {
	c.item = variable.AsIdent()
	return c
}

// maxSearchedItems is how many items of a list are looked at.
const maxSearchedItems = 50

// items describes the items of a list: all of them, and by whether they pass the test.
func (c claim) items(list, test ast.Expr) (all []string, byResult map[bool][]string) {
	byResult = map[bool][]string{}
	whole, ok := c.value(list).(traits.Lister)
	if !ok {
		return []string{untold}, byResult
	}
	fields := c.fieldsRead(test)
	for i := range min(int(whole.Size().(types.Int)), maxSearchedItems) {
		alone := fmt.Sprintf("[(%s)[%d]]", c.parts.text(list), i)
		of := func(source string) ref.Val {
			return c.parts.value(fmt.Sprintf("%s.map(%s, %s)[0]", alone, c.item, source))
		}
		var cells []string
		for _, field := range fields {
			cell := c.show(of(field.source), c.now)
			if len(fields) > 1 {
				cell = field.name + " " + cell
			}
			cells = append(cells, cell)
		}
		item, passes := strings.Join(cells, ", "), of(c.parts.text(test)) == types.True
		all, byResult[passes] = append(all, item), append(byResult[passes], item)
	}
	return all, byResult
}

// An itemField is something that a macro's test reads of each item, and the CEL that reads it.
type itemField struct{ name, source string }

// fieldsRead returns, once each, the paths in e that start at the macro's variable.
func (c claim) fieldsRead(e ast.Expr) []itemField {
	if !c.reads(e, c.item) {
		return nil
	}
	if c.path(e) != untold {
		return []itemField{{c.subject(e), c.parts.text(e)}}
	}
	var fields []itemField
	if function, args := c.call(e); function == operators.Exists || function == operators.All {
		inner := c.inside(args[1])
		for _, field := range inner.fieldsRead(args[2]) {
			source := fmt.Sprintf("(%s).map(%s, %s)", c.parts.text(args[0]), inner.item, field.source)
			fields = append(fields, itemField{field.name, source})
		}
		return fields
	}
	for _, child := range c.children(e) {
		for _, field := range c.fieldsRead(child) {
			if !slices.Contains(fields, field) {
				fields = append(fields, field)
			}
		}
	}
	return fields
}

// listed joins items, and counts those that are too many.
func listed(items []string, separator string) string {
	if len(items) > maxListed {
		items = append(items[:maxListed:maxListed], fmt.Sprintf("and %d more", len(items)-maxListed))
	}
	return strings.Join(items, separator)
}
