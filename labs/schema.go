package labs

import (
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

type schema = jsonschema.Schema

// Schema returns the JSON Schema of a lab file, for editors. It accepts what
// Parse accepts, but leaves the rules that span several values to Parse.
func Schema() ([]byte, error) {
	defs := definitions{}
	root := defs.object(reflect.TypeFor[Lab]())
	// Draft 7 is the one that every editor reads.
	root.Schema = "http://json-schema.org/draft-07/schema#"
	root.Title = "A lab file"
	root.Definitions = defs
	data, err := json.MarshalIndent(root, "", "  ")
	return append(data, '\n'), err
}

// definitions holds the schema of each struct, by its name.
type definitions map[string]*schema

func (defs definitions) object(t reflect.Type) *schema {
	s := &schema{Type: "object", Properties: map[string]*schema{}, AdditionalProperties: &schema{Not: &schema{}}}
	for _, f := range fieldsOf(t) {
		property := defs.of(f.typ, f)
		if property.Ref != "" {
			// Draft 7 ignores whatever stands beside a $ref.
			property = &schema{AllOf: []*schema{property}}
		}
		property.Description = f.doc
		s.Properties[f.key] = property
		s.PropertyOrder = append(s.PropertyOrder, f.key)
		if f.required {
			s.Required = append(s.Required, f.key)
		}
	}
	switch t {
	case reflect.TypeFor[Text](), reflect.TypeFor[Expect](), reflect.TypeFor[Answer]():
		s.MinProperties = new(1)
	case reflect.TypeFor[Action]():
		for _, verb := range verbs {
			s.OneOf = append(s.OneOf, &schema{Required: []string{verb}})
		}
		s.DependencyStrings = map[string][]string{
			"write": {"content"}, "content": {"write"}, "send": {"tty"}, "background": {"run"},
		}
	}
	return s
}

func (defs definitions) of(t reflect.Type, f field) *schema {
	switch t {
	case reflect.TypeFor[string](), reflect.TypeFor[Pattern](), reflect.TypeFor[Expr]():
		return textSchema(f.form)
	case reflect.TypeFor[bool]():
		return &schema{Type: "boolean"}
	case reflect.TypeFor[int]():
		if f.form == "minutes" {
			return &schema{Type: "integer", Minimum: new(1.0), Maximum: new(float64(maxMinutes))}
		}
		return &schema{Type: "integer", Minimum: new(1.0), Maximum: new(float64(Format))}
	case reflect.TypeFor[Percent]():
		return &schema{Type: "string", Pattern: `^[0-9.]+ ?%$`}
	case reflect.TypeFor[float64]():
		if f.form == "number" {
			return &schema{Type: "number", Minimum: new(-maxNumber), Maximum: new(maxNumber)}
		}
		return &schema{Type: "number", Minimum: new(0.0), Maximum: new(maxPoints)}
	case reflect.TypeFor[time.Duration]():
		return &schema{Type: "string", Pattern: `^([0-9.]+(ns|us|µs|ms|s|m|h))+$`}
	case reflect.TypeFor[Exit]():
		words := &schema{}
		for _, word := range exitWords[ExitNonzero:] {
			words.Enum = append(words.Enum, word)
		}
		return &schema{AnyOf: []*schema{{Type: "integer", Minimum: new(0.0), Maximum: new(255.0)}, words}}
	case reflect.TypeFor[[]Capture]():
		return &schema{Type: "object", PropertyNames: textSchema("variable"), AdditionalProperties: textSchema("")}
	case reflect.TypeFor[map[string]bool]():
		return &schema{
			Type: "object", PropertyNames: textSchema("gate"), AdditionalProperties: &schema{Type: "boolean"},
		}
	case reflect.TypeFor[Image]():
		return &schema{AnyOf: []*schema{textSchema("image"), defs.object(t)}}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return defs.of(t.Elem(), f)
	case reflect.Slice:
		list := &schema{Type: "array", Items: defs.of(t.Elem(), f)}
		if needsItems(f) || isWays(f.typ) && !isWays(t) {
			list.MinItems = new(1)
		}
		if takesOne(t.Elem()) {
			return &schema{AnyOf: []*schema{defs.of(t.Elem(), f), list}}
		}
		return list
	}
	name := strings.ToLower(t.Name())
	if defs[name] == nil {
		defs[name] = defs.object(t)
	}
	return &schema{Ref: "#/definitions/" + name}
}

// textSchema takes numbers and booleans too, which Parse reads as they are written.
func textSchema(formName string) *schema {
	s := &schema{Types: []string{"string", "number", "boolean"}}
	if form, ok := forms[formName]; ok {
		s.Pattern = form.pattern().String()
	}
	if formName != "verbatim" {
		s.MinLength = new(1)
	}
	return s
}
