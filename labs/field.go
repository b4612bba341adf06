package labs

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/lab/guest-images/addons"
	"example.com/lab/internal/lazyregexp"
)

// A field is one key of a mapping, as a struct's tags define it.
type field struct {
	key      string
	form     string
	doc      string
	required bool
	negated  bool // the Go field holds the opposite of the key
	index    []int
	typ      reflect.Type
}

var fieldCache sync.Map // reflect.Type to []field

func fieldsOf(t reflect.Type) []field {
	if fields, ok := fieldCache.Load(t); ok {
		return fields.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if key, option, _ := strings.Cut(f.Tag.Get("key"), ","); key != "" {
			fields = append(fields, field{
				key: key, form: f.Tag.Get("form"), doc: f.Tag.Get("doc"),
				required: option == "required", negated: option == "negated",
				index: f.Index, typ: f.Type,
			})
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func fieldNamed(fields []field, key string) (field, bool) {
	if i := slices.IndexFunc(fields, func(f field) bool { return f.key == key }); i >= 0 {
		return fields[i], true
	}
	return field{}, false
}

func keysOf(t reflect.Type) []string {
	var keys []string
	for _, f := range fieldsOf(t) {
		keys = append(keys, f.key)
	}
	return keys
}

// takesOne reports whether a list of t may be written as its one item.
func takesOne(t reflect.Type) bool {
	return t.Kind() == reflect.String || t == reflect.TypeFor[Pattern]() || t == reflect.TypeFor[Expr]()
}

// A form is a kind of string. Its pattern means the same in RE2 and in JSON Schema.
type form struct {
	pattern func() *regexp.Regexp
	hint    string
}

// forms are named by the form tag. Three more take any text: "verbatim" even
// none, "keys" even white space, and "fragment" is sought in a command's output.
var forms = map[string]form{
	"name": {
		lazyregexp.New(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`),
		"use up to 64 of a-z, A-Z, 0-9, `-`, `_` and `.`, starting with a letter or digit",
	},
	"version": {
		lazyregexp.New(`^[0-9]+\.[0-9]+(\.[0-9]+)?$`),
		`give a minor version, such as "1.37"`,
	},
	"level": {
		lazyregexp.New(`^(beginner|intermediate|advanced)$`),
		"write beginner, intermediate or advanced",
	},
	"file": {
		lazyregexp.New(`^[^/~\\\x00-\x1f][^\\\x00-\x1f]*$`),
		"give a path from the lab file's folder, with `/` between its parts, such as manifests/web.yaml",
	},
	"image": {
		lazyregexp.New(`^[A-Za-z0-9][A-Za-z0-9._:/@-]{0,511}$`),
		"give an image reference, such as registry.k8s.io/pause:3.10",
	},
	"shell": {
		lazyregexp.New(`^[^\x00]*$`),
		"bash cannot take a NUL byte: use single quotes or a `|` block, where a backslash is plain text",
	},
	"variable": {
		lazyregexp.New(`^[A-Za-z_][A-Za-z0-9_]*$`),
		"CEL reads it as vars.NAME: use letters, digits and `_`, and start with a letter",
	},
	"addon": {
		lazyregexp.New(`^(` + strings.Join(addons.Names(), "|") + `)$`),
		addons.Offer(),
	},
	"gate": {
		lazyregexp.New(`^[A-Za-z][A-Za-z0-9]*$`),
		"a feature gate's name is letters and digits, such as InPlacePodVerticalScaling",
	},
}
