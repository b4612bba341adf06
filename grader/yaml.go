package grader

import (
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"gopkg.in/yaml.v3"
)

var errNotYAML = errors.New("stdout is not YAML")

// maxYAMLDepth bounds nesting, and so an alias that holds itself.
const maxYAMLDepth = 1000

// parseYAML gives what parseJSON would for the same object, and a list for several documents.
// It walks the nodes itself, to pay for each that an alias repeats.
func parseYAML(text string, pay func(cost int)) ref.Val {
	pay(len(text))
	var documents []any
	decoder := yaml.NewDecoder(strings.NewReader(text + "\n")) // a last block of text ends with its newline
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return types.WrapErr(errNotYAML)
		}
		value, err := readYAML(document.Content[0], 0, pay)
		if err != nil {
			return types.WrapErr(errNotYAML)
		}
		if value != types.NullValue {
			documents = append(documents, value)
		}
	}
	switch len(documents) {
	case 0:
		return types.WrapErr(errNotYAML)
	case 1:
		return types.DefaultTypeAdapter.NativeToValue(documents[0])
	}
	return types.DefaultTypeAdapter.NativeToValue(documents)
}

func readYAML(n *yaml.Node, depth int, pay func(cost int)) (any, error) {
	pay(2 + len(n.Value)/bytesPerUnit)
	switch {
	case depth > maxYAMLDepth:
		return nil, errNotYAML
	case n.Kind == yaml.AliasNode:
		return readYAML(n.Alias, depth+1, pay)
	case n.Kind == yaml.ScalarNode:
		return readScalar(n)
	}
	items := make([]any, len(n.Content))
	for i, child := range n.Content {
		var err error
		items[i], err = readYAML(child, depth+1, pay)
		if err != nil {
			return nil, err
		}
	}
	if n.Kind == yaml.SequenceNode {
		return items, nil
	}
	object, own := map[string]any{}, map[string]any{}
	for i := 0; i < len(items); i += 2 {
		if key := n.Content[i]; key.ShortTag() != "!!merge" {
			own[key.Value] = items[i+1]
			continue
		}
		sources, isList := items[i+1].([]any)
		if !isList {
			sources = items[i+1 : i+2]
		}
		for _, source := range slices.Backward(sources) {
			merged, _ := source.(map[string]any) // anything else adds no key
			pay(len(merged))
			maps.Copy(object, merged)
		}
	}
	maps.Copy(object, own)
	return object, nil
}

func readScalar(n *yaml.Node) (any, error) {
	switch n.ShortTag() {
	case "!!null":
		return types.NullValue, nil
	case "!!bool", "!!int", "!!float":
		var value any
		err := n.Decode(&value)
		if f, ok := value.(float64); ok && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
			return int64(f), err
		}
		return value, err
	}
	return n.Value, nil // a time too, as it is in JSON
}
