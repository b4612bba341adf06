package grader

import (
	"math"
	"strconv"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"example.com/lab/internal/lazyregexp"
)

// quantityFunction declares quantity(), which gives the value of a Kubernetes quantity such as 200m or 1Gi.
func quantityFunction() cel.EnvOption {
	return cel.Function("quantity",
		cel.Overload("quantity_dyn", []*cel.Type{cel.DynType}, cel.DoubleType, cel.UnaryBinding(quantity)))
}

var quantityParts = lazyregexp.New(
	`^([+-]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30}))([numkMGTPE]?|[KMGTPE]i|[eE][+-]?\d\d?)$`)

var (
	powersOfTen = map[string]string{
		"n": "e-9", "u": "e-6", "m": "e-3", "k": "e3", "M": "e6", "G": "e9", "T": "e12", "P": "e15", "E": "e18",
	}
	powersOfTwo = map[string]int{"Ki": 10, "Mi": 20, "Gi": 30, "Ti": 40, "Pi": 50, "Ei": 60}
)

// quantity rounds only once, so that two spellings of one value are equal.
func quantity(value ref.Val) ref.Val {
	if value.Type() == types.IntType || value.Type() == types.DoubleType { // as `cpu: 1` is in a manifest
		return value.ConvertToType(types.DoubleType)
	}
	parts := quantityParts().FindStringSubmatch(textOf(value))
	if parts == nil {
		return types.NewErr("%s is not a quantity", show(value))
	}
	digits, suffix := parts[1], parts[2]
	if exponent, ok := powersOfTen[suffix]; ok {
		digits += exponent
	} else if powersOfTwo[suffix] == 0 {
		digits += suffix
	}
	number, _ := strconv.ParseFloat(digits, 64) // the pattern admits only numbers that are in range
	return types.Double(math.Ldexp(number, powersOfTwo[suffix]))
}
