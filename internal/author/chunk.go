package author

import (
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"

	"example.com/lab/internal/lazyregexp"
)

// A chunk is the Markdown of one step, or of what stands before the first.
type chunk struct {
	title  string
	number int // as written, or 0
	text   []string
	// marked means that the writer set it out as a step, whether or not it has a command.
	marked bool
	fenced bool // it has a block of commands
}

func (c *chunk) markdown() string { return tidyEnds(strings.Join(c.text, "")) }

var numberedTitle = lazyregexp.New(`^(\d+)[.):]\s+`)

// stepMark reads a heading or run-in label such as "Step 2: Scale" or "2. Scale".
func (p page) stepMark(n ast.Node) (c *chunk, ok bool) {
	var label, rest string
	switch n.Kind() {
	case ast.KindHeading:
		label = p.passage(n).words
	case ast.KindParagraph:
		text := p.text(n)
		m := runInLabel().FindStringSubmatch(text)
		if m == nil {
			return nil, false
		}
		label, rest = m[1], text[len(m[0]):]
	}
	m := stepLabel().FindStringSubmatch(label)
	if m == nil {
		m = numberedTitle().FindStringSubmatch(label)
	}
	if m == nil {
		return nil, false
	}
	number, _ := strconv.Atoi(m[1]) // too large a number is as good as none
	return &chunk{title: label[len(m[0]):], number: number, text: []string{rest}, marked: true}, true
}

// splitSteps cuts a section at what its writer used to set steps apart: "Step N"
// marks, or else headings and numbered items, or else the blocks of commands.
// The first chunk is what comes before any of them.
func splitSteps(s section) []*chunk {
	p := parsePage(s.text)
	var top []ast.Node
	for n := p.root.FirstChild(); n != nil; n = n.NextSibling() {
		top = append(top, n)
	}
	labelled := slices.ContainsFunc(top, func(n ast.Node) bool { _, ok := p.stepMark(n); return ok })

	chunks := []*chunk{{}}
	headed, markLevel := false, 0
	for _, n := range top {
		last := chunks[len(chunks)-1]
		heading, _ := n.(*ast.Heading)
		list, _ := n.(*ast.List)
		if c, ok := p.stepMark(n); ok {
			chunks, markLevel = append(chunks, c), runInLevel
			if heading != nil {
				markLevel = heading.Level
			}
			continue
		}
		switch {
		case heading != nil && (!last.marked || !labelled || heading.Level <= markLevel) &&
			!goesOn(p.passage(n).words):
			chunks, headed = append(chunks, &chunk{title: p.passage(n).words}), true
			continue
		case !labelled && list != nil && list.IsOrdered() &&
			(s.role == doing ||
				slices.ContainsFunc(p.blocks(n), holdsCommand) || stub().MatchString(p.text(n))):
			number := list.Start
			for item := list.FirstChild(); item != nil; item = item.NextSibling() {
				chunks = append(chunks,
					&chunk{number: number, text: []string{p.itemText(item.(*ast.ListItem))}, marked: true})
				number++
			}
			continue
		case !headed && !last.marked && last.fenced && n.Kind() == ast.KindParagraph && !goesOn(p.passage(n).words):
			last = &chunk{}
			chunks = append(chunks, last)
		}
		if n.Kind() == ast.KindParagraph && saysOr(p.passage(n).words) {
			last.fenced = false // the other way has yet to come to its commands
		}
		last.text = append(last.text, p.text(n))
		last.fenced = last.fenced || slices.ContainsFunc(p.blocks(n), block.isCommands) ||
			stub().MatchString(p.text(n))
	}
	return chunks
}

var outputIntro = lazyregexp.New(`(?i)^(?:expect|(?:sample |example )?(?:output|result)\b)|(?:\boutput\b|` +
	`\byou(?:'ll| will| should)? (?:see|get)\b|\b(?:prints|returns|shows|responds)\b)[^.]*:$`)

// saysOutput reports whether a passage introduces what the command before it printed.
func saysOutput(words string) bool { return outputIntro().MatchString(strings.TrimSpace(words)) }

// goesOn reports whether a passage belongs with the commands before it, and so starts no step.
func goesOn(words string) bool { return saysOutput(words) || saysOr(words) || namesWay(words) }

func holdsCommand(b block) bool {
	return b.isCommands() || slices.ContainsFunc(b.spans, span.isCommand)
}
