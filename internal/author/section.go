package author

import (
	"strings"

	"github.com/yuin/goldmark/ast"

	"example.com/lab/internal/lazyregexp"
)

// A role is what a section of an exercise is for.
type role int

const (
	prose role = iota // a tutorial's steps are in here
	reading
	topology
	setup
	doing
	expecting
	teardown
)

// roleOf knows a section by its label or heading.
func roleOf(words string) role {
	words = strings.ToLower(strings.Trim(words, " \t.:—–-0123456789"))
	switch words {
	case "do", "do this", "steps", "tasks", "procedure", "instructions", "walkthrough":
		return doing
	case "expect", "expected", "expectations", "expected results", "expected outcome", "what to expect":
		return expecting
	case "topology", "environment":
		return topology
	case "setup", "set up", "set-up", "preparation", "prerequisites", "before you begin":
		return setup
	case "teardown", "tear down", "cleanup", "clean up", "clean-up", "cleaning up":
		return teardown
	case "read on", "further reading", "next steps", "what's next", "what’s next", "see also", "references":
		return reading
	}
	return prose
}

// A section is a labelled part of an exercise, or what lies between such parts.
type section struct {
	role role
	text string // Markdown, without the label if the role is not prose
}

// A label is a heading or a bold run-in label.
type label struct {
	words      string
	level      int // of a heading; runInLevel for a run-in label
	start, end int
}

const runInLevel = 7

var (
	runInLabel = lazyregexp.New(`^(?:\*\*|__)([^*_\n]{1,60})(?:\*\*|__)[ \t]*(?:[—–:.]|--? )?[ \t]*`)
	// stepLabel is "Step 3", "Task 3:" and so on.
	stepLabel   = lazyregexp.New(`(?i)^(?:step|task|exercise|part)\s+(\d+)\b[\s.:)—–-]*`)
	asideLabel  = lazyregexp.New(`(?i)^(?:note|tip|hint|warning|caution|important|why|steps?\s+\d)`)
	frontMatter = lazyregexp.New(`(?s)\A---\n(\w+:.*?\n)---\n`)
	titleKey    = lazyregexp.New(`(?m)^title: *["']?(.+?)["']?$`)
)

func (p page) labels() []label {
	var labels []label
	var find func(ast.Node)
	find = func(n ast.Node) {
		top := n.Parent() == p.root
		switch n := n.(type) {
		case *ast.Heading:
			if top {
				labels = append(labels, label{p.passage(n).words, n.Level, p.lineStart(n), p.end(n)})
			}
		case *ast.Paragraph, *ast.TextBlock:
			// With no blank line above it, a label is part of the paragraph or list item before.
			for i := range n.Lines().Len() {
				line := n.Lines().At(i)
				m := runInLabel().FindSubmatch(line.Value(p.source))
				atMargin := line.Start == 0 || p.source[line.Start-1] == '\n'
				if m != nil && atMargin && (top && i == 0 || roleOf(string(m[1])) != prose) {
					labels = append(labels, label{string(m[1]), runInLevel, line.Start, line.Start + len(m[0])})
				}
			}
		default:
			for child := n.FirstChild(); child != nil; child = child.NextSibling() {
				find(child)
			}
		}
	}
	find(p.root)
	return labels
}

// numbersGoOn reports whether some Markdown takes up a numbered list that began before it.
func numbersGoOn(markdown string) bool {
	for n := parsePage(markdown).root.FirstChild(); n != nil; n = n.NextSibling() {
		if list, ok := n.(*ast.List); ok && list.IsOrdered() && list.Start > 1 {
			return true
		}
	}
	return false
}

// splitSections returns a document's title and the rest of it in sections.
func splitSections(markdown string) (title string, sections []section) {
	if m := frontMatter().FindStringSubmatch(markdown); m != nil {
		markdown = markdown[len(m[0]):]
		if t := titleKey().FindStringSubmatch(m[1]); t != nil {
			title = t[1]
		}
	}
	labels := parsePage(markdown).labels()
	from := 0
	if len(labels) > 0 && labels[0].level == 1 && roleOf(labels[0].words) == prose &&
		!stepLabel().MatchString(labels[0].words) {
		sections = append(sections, section{prose, markdown[:labels[0].start]})
		title, from, labels = labels[0].words, labels[0].end, labels[1:]
	}
	lastExpect := -1
	for i, m := range labels {
		if roleOf(m.words) == expecting {
			lastExpect = i
		}
	}
	current, level := prose, 0
	for i, m := range labels {
		next := roleOf(m.words)
		if next == prose {
			// A label of no known role ends a section only if it ranks with that section's own.
			within := m.level > level || m.level == runInLevel && asideLabel().MatchString(m.words)
			if current == prose || within ||
				current == doing && level == runInLevel && m.level == runInLevel && i < lastExpect {
				continue
			}
			end := len(markdown)
			if i+1 < len(labels) {
				end = labels[i+1].start
			}
			if current == doing && numbersGoOn(markdown[m.start:end]) {
				continue
			}
			m.end = m.start
		}
		sections = append(sections, section{current, markdown[from:m.start]})
		current, level, from = next, m.level, m.end
	}
	return title, append(sections, section{current, markdown[from:]})
}
