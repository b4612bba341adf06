package grader

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"github.com/go-json-experiment/json/jsontext"
)

var errNotJSON = errors.New("stdout is not JSON")

// jsonCost is what it costs to parse text, most of which goes on memory for objects.
func jsonCost(text string) int {
	return len(text)/bytesPerUnit + 8*strings.Count(text, "{") + 2*(strings.Count(text, ",")+strings.Count(text, "["))
}

func parseJSON(text string) ref.Val {
	in := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowInvalidUTF8(true),
		jsontext.AllowDuplicateNames(true))
	value, err := readJSON(in)
	if err != nil || in.InputOffset() != int64(len(text)) {
		return types.WrapErr(errNotJSON)
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

// readJSON decodes one value. It differs from json.Unmarshal in that whole numbers are exact ints.
func readJSON(in *jsontext.Decoder) (any, error) {
	token, err := in.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		object := map[string]any{}
		for in.PeekKind() != '}' {
			name, err := in.ReadToken()
			if err != nil {
				return nil, err
			}
			key := name.String()
			object[key], err = readJSON(in)
			if err != nil {
				return nil, err
			}
		}
		_, err = in.ReadToken()
		return object, err
	case '[':
		list := []any{}
		for in.PeekKind() != ']' {
			item, err := readJSON(in)
			if err != nil {
				return nil, err
			}
			list = append(list, item)
		}
		_, err = in.ReadToken()
		return list, err
	case '0':
		if n, err := strconv.ParseInt(token.String(), 10, 64); err == nil {
			return n, nil
		}
		f, err := strconv.ParseFloat(token.String(), 64)
		if f == math.Trunc(f) && math.Abs(f) < 1<<53 {
			return int64(f), err
		}
		return f, err
	case '"':
		return token.String(), nil
	case 'n':
		return types.NullValue, nil
	}
	return token.Bool(), nil
}
