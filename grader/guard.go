package grader

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"

	"example.com/lab/labs"
)

// CEL charges for a call once it has returned, which is too late for one that makes gigabytes or takes hours.
// A call whose work can outgrow its arguments is therefore guarded: it pays first, from activation.allowance.

// allowanceName is how a guarded call finds its activation. No expression can spell it.
const allowanceName = "@allowance"

// A predictor works out what a call will cost from its arguments, receiver first.
type predictor func(args []ref.Val) int

func predictorOf(function string) predictor {
	switch function {
	case "replace":
		return func(args []ref.Val) int {
			return pieces(args, 3) * len(textOf(args[2])) / bytesPerUnit
		}
	case "split":
		return func(args []ref.Val) int { return pieces(args, 2) }
	case "join":
		return func(args []ref.Val) int {
			return weight(args[0]) + length(args[0])*len(textOf(args[len(args)-1]))/bytesPerUnit
		}
	case "format":
		return func(args []ref.Val) int { return len(textOf(args[0])) + weight(args[1]) }
	case "indexOf", "lastIndexOf":
		return func(args []ref.Val) int { return len(textOf(args[0])) * len(textOf(args[1])) / (8 * bytesPerUnit) }
	case "flatten", "sort", operators.Equals, operators.NotEquals:
		return func(args []ref.Val) int { return weight(args[0]) }
	case "@sortByAssociatedKeys":
		return func(args []ref.Val) int { return weight(args[1]) }
	case operators.In:
		return func(args []ref.Val) int { return weight(args[0]) * max(length(args[1]), 1) }
	case "distinct", "hasAll", "hasAny", "hasExactly", "hasOnly":
		return func(args []ref.Val) int {
			a, b := args[0], args[len(args)-1]
			return weight(a)*(1+length(b)/8) + weight(b)*(1+length(a)/8)
		}
	}
	return nil
}

func textOf(value ref.Val) string {
	text, _ := value.(types.String)
	return string(text)
}

// length is the number of items in a list, and 0 for any other value.
func length(value ref.Val) int {
	if list, ok := value.(traits.Lister); ok {
		return int(list.Size().(types.Int))
	}
	return 0
}

// pieces is how often the second argument is in the first, up to the limit that args[limitAt] may give.
func pieces(args []ref.Val, limitAt int) int {
	found := strings.Count(textOf(args[0]), textOf(args[1]))
	if len(args) > limitAt {
		if limit, ok := args[limitAt].(types.Int); ok && limit >= 0 {
			return min(found, int(limit))
		}
	}
	return found
}

// weight is the cost of reading a whole value, or a little over maxCost. A value may hold another many times over.
func weight(value ref.Val) int { return addWeight(0, value) }

func addWeight(total int, value ref.Val) int {
	total++
	switch v := value.(type) {
	case types.String:
		total += len(v) / bytesPerUnit
	case types.Bytes:
		total += len(v) / bytesPerUnit
	case *types.Optional:
		if v.HasValue() {
			total = addWeight(total, v.GetValue())
		}
	case traits.Iterable:
		mapping, isMap := v.(traits.Mapper)
		for it := v.Iterator(); total <= maxCost && it.HasNext() == types.True; {
			item := it.Next()
			total = addWeight(total, item)
			if isMap {
				total = addWeight(total, mapping.Get(item))
			}
		}
	}
	return total
}

// A guardedCall is a call that pays before it runs.
type guardedCall struct {
	interpreter.InterpretableCall
	args []interpreter.InterpretableV2
	run  func(in *activation, args []ref.Val) ref.Val
}

func (c *guardedCall) Eval(in interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(in, c.Exec)
}

func (c *guardedCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	args := make([]ref.Val, len(c.args))
	for i, arg := range c.args {
		args[i] = arg.Exec(frame)
		if types.IsError(args[i]) {
			return args[i]
		}
	}
	in, _ := frame.ResolveName(allowanceName)
	result := c.run(in.(*activation), args)
	frame.CostTracker().EvalVarArgs(frame, c.ID(), c, args, result)
	return result
}

// guards returns a decorator that guards a program's calls. Patterns has compiled its literal patterns.
func guards(patterns map[string]labs.Pattern) interpreter.InterpretableDecoratorV2 {
	return func(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		call, ok := node.(interpreter.InterpretableCall)
		if !ok {
			return node, nil
		}
		if call.Function() == overloads.Matches {
			return &guardedCall{call, call.Args(), guardedMatches(patterns)}, nil
		}
		predict := predictorOf(call.Function())
		if predict == nil {
			return node, nil
		}
		run, err := implementation(call.Function())
		return &guardedCall{call, call.Args(), func(in *activation, args []ref.Val) ref.Val {
			in.pay(predict(args))
			return run(args...)
		}}, err
	}
}

// implementation returns CEL's own code for a function, which chooses among its overloads.
func implementation(function string) (functions.FunctionOp, error) {
	switch function {
	case operators.Equals:
		return func(args ...ref.Val) ref.Val { return types.Equal(args[0], args[1]) }, nil
	case operators.NotEquals:
		return func(args ...ref.Val) ref.Val { return types.Bool(types.Equal(args[0], args[1]) != types.True) }, nil
	}
	bindings, err := declarations()[function].Bindings()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(bindings, func(b *functions.Overload) bool { return b.Operator == function })
	if i < 0 {
		return nil, fmt.Errorf("%s has no implementation", function)
	}
	binding := bindings[i]
	return func(args ...ref.Val) ref.Val {
		switch {
		case binding.OperandTrait != 0 && !args[0].Type().HasTrait(binding.OperandTrait):
			return types.NewErr("no such overload: %s", function)
		case len(args) == 1 && binding.Unary != nil:
			return binding.Unary(args[0])
		case len(args) == 2 && binding.Binary != nil:
			return binding.Binary(args[0], args[1])
		}
		return binding.Function(args...)
	}, nil
}

// guardedMatches returns CEL's matches, which here pays for compiling a pattern that is not a literal.
func guardedMatches(literals map[string]labs.Pattern) func(*activation, []ref.Val) ref.Val {
	return func(in *activation, args []ref.Val) ref.Val {
		if args[0].Type() != types.StringType || args[1].Type() != types.StringType {
			return types.NoSuchOverloadErr()
		}
		text, source := textOf(args[0]), textOf(args[1])
		pattern, known := literals[source]
		if !known {
			var patterns labs.Patterns
			var err error
			pattern, err = patterns.Compile(source)
			if patterns.Full() || errors.Is(err, labs.ErrPatternTooLong) {
				in.pay(maxCost + 1)
			}
			in.pay(2 * (len(source) + patterns.Size()))
			if err != nil {
				return types.WrapErr(err)
			}
		}
		in.pay(matchCost(pattern, text))
		return types.Bool(pattern.MatchString(text))
	}
}

// bySize charges for calls that CEL takes to be cheap whatever their size, as it does all calls on json's values.
type bySize struct{}

func (bySize) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	const long = 1 << 10
	size := 0
	for _, arg := range args {
		switch v := arg.(type) {
		case types.String:
			size += len(v)
		case types.Bytes:
			size += len(v)
		}
	}
	_, accumulates := result.(traits.MutableLister) // as map and filter do, an item at a time
	if function == operators.Add && !accumulates {
		size += length(result) * bytesPerUnit / 4
	}
	if size < long {
		return nil
	}
	return new(uint64(size / bytesPerUnit))
}
