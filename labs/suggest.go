package labs

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"example.com/lab/internal/text"
)

// maxCandidates bounds the search for a misspelt name among an author's own.
const maxCandidates = 100

// synonyms maps each key to the words that other tools use for it.
var synonyms = [][]string{
	{"run", "cmd", "command", "script", "shell", "exec"},
	{"title", "name"},
	{"text", "description", "instructions"},
	{"do", "actions", "commands", "solution"},
	{"verify", "check", "checks"},
	{"ask", "questions"},
	{"prompt", "question"},
	{"choices", "options"},
	{"also", "alternatives"},
	{"level", "difficulty"},
	{"minutes", "time", "duration"},
	{"files", "assets"},
	{"goal", "title", "name", "description"},
	{"points", "score", "weight"},
	{"teardown", "cleanup"},
	{"write", "file", "path"},
	{"within", "retry", "eventually", "wait"},
	{"when", "if"},
	{"expect", "expected"},
	{"exit", "code", "status", "rc", "exit_code", "exitcode"},
	{"matches", "regex", "regexp", "pattern"},
	{"contains", "includes", "has"},
	{"lacks", "not_contains", "excludes", "not"},
}

// suggestKey says what to do about a key that struct t lacks. Meant is the key
// of t that it is a misspelling of, if any.
func suggestKey(key string, t reflect.Type) (meant, hint string) {
	keys := keysOf(t)
	if visible := strings.Map(dropInvisible, key); visible != key {
		return visible, "it holds an invisible character, such as a byte-order mark: type it again"
	}
	if strings.HasPrefix(key, "//") {
		return "", commentHint
	}
	var parents []string
	for _, f := range fieldsOf(t) {
		if inner := structOf(f.typ); inner != nil && slices.Contains(keysOf(inner), key) {
			parents = append(parents, f.key)
		}
	}
	meant = text.Nearest(key, keys)
	owner := outerWith(key)
	if meant != "" && len(parents) == 0 && owner == nil {
		return meant, "did you mean `" + meant + "`?"
	}
	for _, words := range synonyms {
		if slices.Contains(words[1:], key) && slices.Contains(keys, words[0]) {
			return "", "did you mean `" + words[0] + "`?"
		}
	}
	if len(parents) > 0 {
		return "", "it belongs under " + either(parents)
	}
	if owner != nil {
		return "", "it is a key of " + subject("expect", owner) + ": check the indentation"
	}
	return "", "use " + either(keys)
}

// outerWith returns the innermost of the main structs that has the key, or nil.
func outerWith(key string) reflect.Type {
	for _, outer := range []reflect.Type{
		reflect.TypeFor[Expect](), reflect.TypeFor[Action](), reflect.TypeFor[Step](), reflect.TypeFor[Lab](),
	} {
		if slices.Contains(keysOf(outer), key) {
			return outer
		}
	}
	return nil
}

func dropInvisible(r rune) rune {
	if unicode.Is(unicode.Cf, r) {
		return -1
	}
	return r
}

// structOf returns the struct that t is, points to or lists, or nil.
func structOf(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	return t
}

func mappingHint(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[Action]():
		return "write it as `- run: COMMAND`"
	case reflect.TypeFor[Text]():
		return "write it as {contains: TEXT} or {equals: TEXT}"
	case reflect.TypeFor[Answer]():
		return "write it as {number: N}, {choice: TEXT} or {equals: TEXT}"
	case reflect.TypeFor[Lab]():
		return "`lab new` writes a small lab to start from, and `lab import` drafts one from Markdown"
	}
	return "give it " + either(keysOf(t))
}

// subject names a struct that was written under key.
func subject(key string, t reflect.Type) string {
	switch t {
	case reflect.TypeFor[Lab]():
		return "the lab"
	case reflect.TypeFor[Step]():
		return "a step"
	case reflect.TypeFor[Action]():
		return "an action"
	case reflect.TypeFor[Question]():
		return "a question"
	case reflect.TypeFor[Image]():
		return "an image"
	}
	return "`" + key + "`"
}

func either(keys []string) string {
	last := len(keys) - 1
	if last == 0 {
		return "`" + keys[0] + "`"
	}
	return "`" + strings.Join(keys[:last], "`, `") + "` or `" + keys[last] + "`"
}

func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a mapping"
	case yaml.SequenceNode:
		return "a list"
	}
	return quote(n.Value)
}

// quote shows an author's text in a message: short, and with nothing that a terminal would obey.
func quote(s string) string {
	if head := text.Head(s, 60); head != s {
		s = head + "…"
	}
	return strconv.Quote(s)
}
