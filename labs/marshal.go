package labs

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"example.com/lab/internal/text"
)

// Marshal writes a lab as a file, leaving out what is the default.
func Marshal(lab *Lab) ([]byte, error) {
	var out bytes.Buffer
	enc := yaml.NewEncoder(&out)
	enc.SetIndent(2)
	if err := enc.Encode(encode(reflect.ValueOf(lab))); err != nil {
		return nil, err
	}
	err := enc.Close()
	// yaml escapes other controls, and leaves these to reorder the text on an author's screen.
	var file []byte
	for _, r := range out.String() {
		if text.IsControl(r) { // which textNode has put in double quotes
			file = fmt.Appendf(file, `\u%04x`, r)
		} else {
			file = utf8.AppendRune(file, r)
		}
	}
	return file, err
}

func encode(v reflect.Value) *yaml.Node {
	v = reflect.Indirect(v)
	switch x := v.Interface().(type) {
	case string:
		return textNode(x)
	case bool:
		return plainNode(strconv.FormatBool(x))
	case int:
		return plainNode(strconv.Itoa(x))
	case float64:
		return plainNode(strconv.FormatFloat(x, 'f', -1, 64))
	case Percent:
		return plainNode(strconv.FormatFloat(float64(x), 'f', -1, 64) + "%")
	case time.Duration:
		return plainNode(exactDuration(x))
	case Exit:
		if x.Kind == ExitCode {
			return plainNode(strconv.Itoa(x.Code))
		}
		return plainNode(exitWords[x.Kind])
	case Pattern:
		return textNode(x.String())
	case Expr:
		return textNode(x.Source)
	case Image:
		if x.From == "" {
			return textNode(x.Name)
		}
	case []Capture:
		n := &yaml.Node{Kind: yaml.MappingNode}
		for _, c := range x {
			n.Content = append(n.Content, textNode(c.Name), textNode(c.Pattern.String()))
		}
		return n
	case map[string]bool:
		n := &yaml.Node{Kind: yaml.MappingNode}
		for _, name := range slices.Sorted(maps.Keys(x)) {
			n.Content = append(n.Content, textNode(name), plainNode(strconv.FormatBool(x[name])))
		}
		return n
	}
	if v.Kind() != reflect.Slice {
		return encodeStruct(v)
	}
	if v.Len() == 1 && takesOne(v.Type().Elem()) {
		return encode(v.Index(0))
	}
	n := &yaml.Node{Kind: yaml.SequenceNode}
	for i := range v.Len() {
		n.Content = append(n.Content, encode(v.Index(i)))
	}
	return n
}

func encodeStruct(v reflect.Value) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	add := func(key string, value *yaml.Node) { n.Content = append(n.Content, plainNode(key), value) }
	for _, f := range fieldsOf(v.Type()) {
		value := v.FieldByIndex(f.index)
		switch {
		case isDefault(v, f):
		case f.negated:
			add(f.key, plainNode("false"))
		default:
			add(f.key, encode(value))
		}
	}
	if v.Type() == reflect.TypeFor[Expect]() && len(n.Content) == 0 {
		add("exit", plainNode("0"))
	}
	if todo := v.FieldByName("Todo"); todo.IsValid() && todo.Len() > 0 {
		// Under what names the mapping, where it is seen before a long text or list.
		at := 0
		leading := []string{"format", "id", "title", "run", "background", "write", "stop"}
		for at < len(n.Content) && slices.Contains(leading, n.Content[at].Value) {
			at += 2
		}
		n.Content = slices.Insert(n.Content, at, plainNode(DraftKey), encode(todo))
	}
	if a, ok := v.Interface().(Action); ok && a.Stop != "" && a.Expect != nil && a.Expect.Exit == (Exit{}) {
		spellOutExit(n)
	}
	return n
}

func isDefault(v reflect.Value, f field) bool {
	value := v.FieldByIndex(f.index)
	switch f.key {
	case "points":
		if s, isStep := v.Interface().(Step); isStep {
			return s.Points == cmp.Or(s.CheckPoints(), 1)
		}
	case "timeout":
		return value.IsZero() || time.Duration(value.Int()) == DefaultTimeout
	case "content":
		return v.FieldByName("Write").IsZero()
	}
	return value.IsZero()
}

// spellOutExit adds `exit: 0` to a stop's expect, where it is not the default.
func spellOutExit(action *yaml.Node) {
	for pair := range slices.Chunk(action.Content, 2) {
		if expect := pair[1]; pair[0].Value == "expect" && expect.Content[0].Value != "exit" {
			expect.Content = slices.Insert(expect.Content, 0, plainNode("exit"), plainNode("0"))
		}
	}
}

func plainNode(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

func textNode(s string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	// yaml writes a block that it cannot read back if the text opens with white
	// space, and tags the one plain word that would be a merge key.
	if s == "<<" || strings.TrimLeft(s, " \t\n") != s || strings.ContainsAny(s, "\u0085\u2028\u2029") ||
		strings.ContainsFunc(s, text.IsControl) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// exactDuration spells a duration as a lab file does, with no rounding: 2m, not 2m0s.
func exactDuration(d time.Duration) string {
	s := d.String()
	if strings.HasSuffix(s, "m0s") {
		s = strings.TrimSuffix(s, "0s")
	}
	if strings.HasSuffix(s, "h0m") {
		s = strings.TrimSuffix(s, "0m")
	}
	return s
}
