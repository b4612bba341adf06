package author

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/lab/internal/volatile"
	"example.com/lab/labs"
)

var (
	isIdentifier = lazyMatcher(`^[A-Za-z][A-Za-z0-9]*$`)
	isPlainValue = lazyMatcher(`^[\w ./:@%=-]{0,80}$`)
	isCELKeyword = lazyMatcher(`^(?:in|null|true|false)$`)
)

// suggestAsserts returns claims on the near and lasting fields of a JSON object,
// or nil if stdout is not one.
func suggestAsserts(stdout string) []labs.Expr {
	const most, deepest = 12, 2
	var asserts []labs.Expr
	var visit func(path string, raw json.RawMessage, depth int)
	visit = func(path string, raw json.RawMessage, depth int) {
		var (
			fields map[string]json.RawMessage
			items  []json.RawMessage
			text   string
		)
		claim := func(format string, value any) {
			asserts = append(asserts, labs.Expr{Source: fmt.Sprintf(format, path, value)})
		}
		switch {
		case string(raw) == "null":
		case json.Unmarshal(raw, &fields) == nil:
			// Backwards, so that status comes before spec, and both before metadata.
			for _, key := range slices.Backward(slices.Sorted(maps.Keys(fields))) {
				if depth < deepest && isIdentifier(key) && !isCELKeyword(key) && !isVolatileKey(key+":") {
					visit(path+"."+key, fields[key], depth+1)
				}
			}
		case depth == 0:
		case json.Unmarshal(raw, &items) == nil:
			if depth == 1 {
				claim("size(%s) == %d", len(items))
			}
		case json.Unmarshal(raw, &text) == nil:
			if isPlainValue(text) && volatile.Mask(text) == text {
				claim("%s == '%s'", text)
			}
		case len(raw) < 10: // a boolean, or a number too small to be a time
			claim("%s == %s", string(raw))
		}
	}
	visit("json", json.RawMessage(strings.TrimSpace(stdout)), 0)
	return asserts[:min(len(asserts), most)]
}
