package labs

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"

	"example.com/lab/internal/text"
)

// DraftKey marks, in any mapping, something that an author has yet to settle.
// A lab that holds one is refused.
const DraftKey = "todo"

// A value costs its length and nodeCost, each time that an alias repeats it.
const nodeCost = 16

// maxCost is what the values of a file of that many bytes may cost in all.
func maxCost(size int) int { return min(2<<20+10*size, 4*MaxSize) }

// maxProblems is how many of a file's faults are listed.
const maxProblems = 1000

// A parser reads one file. It walks yaml's nodes itself, because yaml's decoder
// lets nulls, tags and nested unknown keys pass and expands aliases without end.
type parser struct {
	file      string
	lines     [][]rune
	room      int // what is left of maxCost
	patterns  Patterns
	problems  Problems
	inHandout bool // the lab is one, and so has lost some of its checks
	jobs      map[string]job
	// checkHasPoints says whether a check of the step that is being read was given `points`, even 0.
	checkHasPoints bool
}

// Parse reads a lab file. Its error is Problems, with every fault of the file.
// The lab is never nil: with an error it holds what could be read, so that its
// CEL can be checked too, and it must not be run.
func Parse(file string, data []byte) (*Lab, error) {
	lab := &Lab{File: file, Format: Format}
	text, err := PlainText(file, data)
	if err != nil {
		return lab, err
	}
	lab.source = trimSource(text)
	lab.Digest = digestOf([]byte(lab.source))

	// An editor may drop the last newline, which a final block of text would lose.
	text = readable(strings.TrimSuffix(text, "\n") + "\n")
	p := &parser{file: file, room: maxCost(len(text)), jobs: map[string]job{}}
	// These end a line for yaml too, and its positions must fit p.lines.
	breaks := strings.NewReplacer("\u0085", "\n", "\u2028", "\n", "\u2029", "\n")
	for line := range strings.SplitSeq(breaks.Replace(text), "\n") {
		p.lines = append(p.lines, []rune(line))
	}
	if root := p.document(text); root != nil {
		for pair := range slices.Chunk(root.Content, 2) {
			p.inHandout = p.inHandout || pair[0].Value == "handout"
		}
		p.value(root, field{key: "lab"}, reflect.ValueOf(lab).Elem())
	}
	if p.room < 0 {
		message := fmt.Sprintf("the file's aliases expand to too much text: over %d MiB, the limit for its size",
			maxCost(len(text))>>20)
		return &Lab{File: file, ID: lab.ID}, Problems{{file, 1, message, "repeat less, or split it into several labs"}}
	}
	if len(p.problems) > 0 {
		return lab, p.problems.Sorted()
	}
	return lab, nil
}

// trimSource ends a lab's text in one newline, as all that is digested does.
func trimSource(text string) string { return strings.TrimRight(text, "\n") + "\n" }

func (p *parser) report(line int, hint, format string, args ...any) {
	switch {
	case len(p.problems) < maxProblems:
		p.problems = append(p.problems, Problem{p.file, line, fmt.Sprintf(format, args...), hint})
	case len(p.problems) == maxProblems:
		p.problems = append(p.problems, Problem{p.file, line, "too many problems: no more are listed", ""})
	}
}

// document returns the file's one YAML document, or nil.
func (p *parser) document(text string) *yaml.Node {
	var root *yaml.Node
	dec := yaml.NewDecoder(strings.NewReader(text))
	for {
		var doc yaml.Node
		err := dec.Decode(&doc)
		switch {
		case errors.Is(err, io.EOF):
			if root == nil {
				p.report(1, "`lab new` writes a small lab to start from", "the file holds no lab")
			}
			return root
		case err != nil:
			p.syntax(text, err)
			return nil
		case isNull(doc.Content[0]):
		case root == nil:
			root = doc.Content[0]
		default:
			p.report(doc.Line, "a file holds one lab; indent a `---` that belongs to a manifest",
				"a second YAML document starts here")
			return root
		}
	}
}

// resolve follows an alias, and returns nil for a node that cannot be a value.
func (p *parser) resolve(n *yaml.Node, key string) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	p.room -= nodeCost + len(n.Value)
	switch {
	case p.room < 0:
	case p.tagged(n):
		p.report(n.Line, tagHint, "`%s` has a YAML tag", key)
	case isNull(n):
		p.report(n.Line, "give it a value or remove it; the words null and ~ need quotes", "`%s` has no value", key)
	default:
		return n
	}
	return nil
}

// tagged reports whether n has a tag that may have been meant as text. It looks
// at the source as well, as yaml keeps no trace of the bare tag in `! x`.
func (p *parser) tagged(n *yaml.Node) bool {
	if n.Style&yaml.TaggedStyle != 0 {
		return !isStandardTag(n.Tag)
	}
	if n.Kind != yaml.ScalarNode || n.Line > len(p.lines) {
		return false
	}
	line := p.lines[n.Line-1]
	at := n.Column - 1
	if n.Anchor != "" && at < len(line) && line[at] == '&' {
		at += 1 + len(n.Anchor)
		for at < len(line) && unicode.IsSpace(line[at]) {
			at++
		}
	}
	return at < len(line) && line[at] == '!'
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// An entry is one key of a mapping with its value.
type entry struct {
	key   string
	line  int
	value *yaml.Node
}

// entries lists a mapping without the keys that no mapping may have, and then
// what its `<<` adds. Into are the mappings that are merging this one.
func (p *parser) entries(n *yaml.Node, into ...*yaml.Node) []entry {
	var entries, merged []entry
	seen := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		p.room -= nodeCost + len(key.Value)
		if p.room < 0 {
			break
		}
		switch first, twice := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode || p.tagged(key):
			p.report(key.Line, "text that starts with `{`, `[`, `*` or `!` needs quotes", "a key must be a plain word")
		case key.ShortTag() == "!!merge":
			merged = append(merged, p.merge(pair[1], append(into, n))...)
		case twice:
			p.report(key.Line, "keep one; for several values write a list", "%s is given twice, first on line %d",
				quote(key.Value), first)
		default:
			seen[key.Value] = key.Line
			entries = append(entries, entry{key.Value, key.Line, pair[1]})
		}
	}
	for _, e := range merged {
		p.room -= nodeCost + len(e.key)
		if _, given := seen[e.key]; !given {
			seen[e.key] = e.line
			entries = append(entries, e)
		}
	}
	return entries
}

// merge lists what the value of a `<<` holds: a mapping, or a list of them.
func (p *parser) merge(value *yaml.Node, into []*yaml.Node) []entry {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	var entries []entry
	for _, source := range sources {
		p.room -= len(into)
		switch n := p.resolve(source, "<<"); {
		case n == nil:
		case n.Kind != yaml.MappingNode || slices.Contains(into, n):
			p.report(source.Line, "write `<<: *NAME`, where `&NAME` marks an earlier mapping",
				"`<<` can merge only another mapping")
		default:
			entries = append(entries, p.entries(n, into...)...)
		}
	}
	return entries
}

// A mapping is where a struct was written and the line of each key it was given.
type mapping struct {
	line int
	keys map[string]int
	// doubtful means that a key was not understood, so a missing one is no news.
	doubtful bool
}

func (m mapping) has(key string) bool { return m.keys[key] != 0 }

// object fills the struct v from a mapping and applies the struct's rules.
func (p *parser) object(n *yaml.Node, key string, v reflect.Value) bool {
	fields := fieldsOf(v.Type())
	if n.Kind != yaml.MappingNode {
		p.report(n.Line, mappingHint(v.Type()), "%s must be a mapping, not %s", subject(key, v.Type()), describe(n))
		return false
	}
	before := len(p.problems)
	entries := p.entries(n)
	m := mapping{line: n.Line, keys: map[string]int{}, doubtful: len(p.problems) > before}
	for _, e := range entries {
		if e.key == DraftKey {
			p.draft(e)
			m.doubtful = true
			continue
		}
		f, known := fieldNamed(fields, e.key)
		if !known {
			meant, hint := suggestKey(e.key, v.Type())
			if meant == "" && e.value.Anchor != "" {
				hint += "; an anchor goes on the first place where its value is used"
			}
			p.report(e.line, hint, "unknown key %s in %s", quote(e.key), subject(key, v.Type()))
			// Reading it as the key that was meant finds the problems inside it too.
			f, known = fieldNamed(fields, meant)
			if !known || m.has(meant) {
				m.doubtful = true
				continue
			}
		}
		m.keys[f.key] = e.line
		p.value(e.value, f, v.FieldByIndex(f.index))
	}
	for _, f := range fields {
		if f.required && !m.has(f.key) && !m.doubtful {
			p.report(n.Line, "add `"+f.key+"`. "+f.doc, "%s has no `%s`", subject(key, v.Type()), f.key)
		}
	}
	if line := v.FieldByName("Line"); line.IsValid() {
		line.SetInt(int64(n.Line))
	}
	p.complete(v.Addr().Interface(), key, m)
	return true
}

func (p *parser) draft(e entry) {
	notes := []*yaml.Node{e.value}
	if e.value.Kind == yaml.SequenceNode && len(e.value.Content) > 0 {
		notes = e.value.Content
	}
	for _, note := range notes {
		p.room -= nodeCost + len(note.Value)
		if p.room < 0 {
			return
		}
		p.report(note.Line, "settle it, then remove this `"+DraftKey+"`", "still a draft: %s",
			text.SafeLine(note.Value))
	}
}
