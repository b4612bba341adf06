package author

import (
	"html"
	"slices"
	"strings"

	"example.com/lab/internal/lazyregexp"
)

// A mark is what Killercoda puts after code to make it a button: the "exec" of {{exec}}.
type mark string

const markPattern = `\{\{((?:exec|execute|copy|open)\b[^{}\n]{0,30}|)\}\}`

var (
	markAtStart = lazyregexp.New(`^` + markPattern)
	markOnFence = lazyregexp.New(` ` + markPattern + `$`)
	anyMark     = lazyregexp.New("(?m)(`)" + markPattern + "|((?:```|~~~).*) " + markPattern + "$")
)

// runs reports whether the code is typed into a terminal when it is clicked.
func (m mark) runs() bool { return strings.HasPrefix(string(m), "exec") }

// runsElsewhere reports whether that terminal is another host's.
func (m mark) runsElsewhere() bool { return strings.Contains(string(m), "HOST2") }

func withoutMarks(markdown string) string { return anyMark().ReplaceAllString(markdown, "$1$3") }

// A translator rewrites what tutorials add to Markdown, and a parser would misread: a mark after a
// closing fence moves to the opening one, <pre> becomes a fence, and each fold gives way to a stub.
type translator struct {
	rest  string   // what is still to be read
	later string   // the end of a line whose start has been dealt with
	shown []string // the lines outside any fold
	folds folds
	open  []*fold // innermost last

	inLabel  bool // within a <summary>
	inHTML   bool // the paragraph began with a tag, so a fence would be taken for part of it
	level    int  // of the last heading outside any fold
	unclosed bool // some <details> has no end
}

func translate(markdown string) (string, folds) {
	t := &translator{rest: markdown}
	t.unclosed = strings.Count(markdown, "<details") > strings.Count(markdown, "</details")
	for t.rest != "" {
		t.read(t.nextLine())
		if later := t.later; strings.TrimSpace(later) != "" {
			t.later = ""
			t.readProse(later)
		}
	}
	return strings.Join(t.shown, "\n") + "\n", t.folds
}

func (t *translator) nextLine() (line string) {
	line, t.rest, _ = strings.Cut(t.rest, "\n")
	return line
}

// through returns the text from the start of line up to end, and reads on from there.
func (t *translator) through(line, end string) string {
	var taken strings.Builder
	for {
		before, after, found := strings.Cut(line, end)
		taken.WriteString(before)
		if found || t.rest == "" {
			t.later = after
			return taken.String()
		}
		taken.WriteByte('\n')
		line = t.nextLine()
	}
}

func (t *translator) emit(lines ...string) {
	if len(t.open) == 0 {
		t.shown = append(t.shown, lines...)
		return
	}
	f := t.open[len(t.open)-1]
	f.lines = append(f.lines, lines...)
}

var (
	openingFence = lazyregexp.New("^([ \t>]*(?:[-*+] +|\\d+[.)] +)?)(`{3,}|~{3,})[^`]*$")
	closingFence = lazyregexp.New("^(.*?)(`{3,}|~{3,})[ \t]*(" + markPattern + ")?[ \t]*(<.*)?$")
	listMarker   = lazyregexp.New(`[^ \t>]`)
	openingPre   = lazyregexp.New(`^\s*<pre\b([^>]*)>\s*(?:<code\b[^>]*>)?`)
	atxHeading   = lazyregexp.New(`^(#{1,6})[ \t]+(.*)`)
	foldHeading  = lazyMatcher(`(?i)^\W*(?:solutions?|answers?|hints?)\W*$`)
)

func (t *translator) read(line string) {
	if m := openingFence().FindStringSubmatch(line); m != nil {
		t.readFence(line, listMarker().ReplaceAllString(m[1], " "), m[2])
		return
	}
	if m := openingPre().FindStringSubmatch(line); m != nil {
		code := strings.TrimSuffix(strings.TrimSpace(t.through(line[len(m[0]):], "</pre>")), "</code>")
		t.emit("", "```` "+fileName().FindString(m[1]), html.UnescapeString(code), "````", "")
		return
	}
	if strings.HasPrefix(strings.TrimSpace(line), "<!--") {
		t.through(line, "-->")
		return
	}
	if m := atxHeading().FindStringSubmatch(line); m != nil && t.readHeading(len(m[1]), m[2]) {
		return
	}
	t.readProse(line)
}

func (t *translator) readFence(opening, indent, fence string) {
	if t.inHTML {
		t.emit("")
		t.inHTML = false
	}
	var code []string
	for t.rest != "" {
		line := t.nextLine()
		m := closingFence().FindStringSubmatch(line)
		standsAlone := m != nil && strings.Trim(m[1], " \t>") == ""
		if m == nil || !strings.HasPrefix(m[2], fence) || !standsAlone && m[3] == "" {
			code = append(code, line)
			continue
		}
		if !standsAlone {
			code = append(code, m[1])
		}
		if m[3] != "" {
			opening = strings.TrimRight(opening, " \t") + " " + m[3]
		}
		t.later = m[5]
		break
	}
	t.emit(opening)
	t.emit(indented(code, indent)...)
	t.emit(indent + fence)
}

// indented moves code that stands to the left of its fence, and so would end the list item that the fence is in.
func indented(code []string, indent string) []string {
	isOutside := func(line string) bool { return strings.Trim(line, " \t>") != "" && !strings.HasPrefix(line, indent) }
	if !slices.ContainsFunc(code, isOutside) || len(indent) > 64 {
		return code
	}
	lines := strings.Split(dedent(strings.Join(code, "\n")), "\n")
	for i, line := range lines {
		lines[i] = indent + line
	}
	return lines
}

// readHeading ends the folds that a heading ends. It reports whether the heading opens one.
func (t *translator) readHeading(level int, words string) bool {
	for len(t.open) > 0 {
		f := t.open[len(t.open)-1]
		if level > f.level && (f.level > 0 || !t.unclosed || level > t.level) {
			break
		}
		t.closeFold()
	}
	if foldHeading(words) {
		t.openFold("", &fold{level: level})
		t.labelFold(words)
		return true
	}
	if len(t.open) == 0 {
		t.level = level
	}
	return false
}

var (
	// foldTag also matches inline code, so that a tag in there is passed over.
	foldTag   = lazyregexp.New("(?i)`[^`]*`|</?(?:details|summary)\\b[^>]*>")
	layoutTag = lazyregexp.New(`(?i)^(\s*)(?:</?(?:p|br)\s*/?>\s*)+|(?:\s*</?(?:p|br)\s*/?>)+\s*$`)
	codeTag   = lazyregexp.New("<code>([^<`]+)</code>")
	anyTag    = lazyregexp.New(`</?[a-zA-Z][^>]*>`)
)

func (t *translator) readProse(line string) {
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	from := 0
	for _, at := range foldTag().FindAllStringIndex(line, -1) {
		tag := strings.ToLower(line[at[0]:at[1]])
		if tag[0] == '`' {
			continue
		}
		if before := line[from:at[0]]; strings.Trim(before, " \t>") != "" {
			t.readWords(before)
		}
		from = at[1]
		switch {
		case strings.HasPrefix(tag, "<details"):
			t.openFold(indent, &fold{})
		case strings.HasPrefix(tag, "</details"):
			t.closeDetails()
		default:
			t.inLabel = tag[1] != '/' && len(t.open) > 0
		}
	}
	if from == 0 || strings.TrimSpace(line[from:]) != "" {
		t.readWords(line[from:])
	}
}

func (t *translator) readWords(words string) {
	if t.inLabel {
		t.labelFold(anyTag().ReplaceAllString(words, ""))
		return
	}
	words = layoutTag().ReplaceAllString(words, "$1")
	words = codeTag().ReplaceAllStringFunc(words, func(code string) string {
		return "`" + html.UnescapeString(anyTag().ReplaceAllString(code, "")) + "`"
	})
	trimmed := strings.TrimSpace(words)
	t.inHTML = trimmed != "" && (t.inHTML || trimmed[0] == '<')
	t.emit(words)
}

func (t *translator) openFold(indent string, f *fold) {
	t.shown = append(t.shown, indent+stubOf(len(t.folds)))
	t.folds, t.open = append(t.folds, f), append(t.open, f)
}

// labelFold adds to the label of the innermost fold. A hint inside a solution is part of the solution.
func (t *translator) labelFold(words string) {
	const longest = 1000
	f := t.open[len(t.open)-1]
	if len(f.label) > longest {
		t.emit(words)
		return
	}
	f.label = strings.TrimSpace(f.label + " " + strings.TrimSpace(words))
	inSolution := len(t.open) > 1 && !t.open[len(t.open)-2].isHint
	f.isHint = saysHint(f.label) && !saysSolution(f.label) && !inSolution
}

// closeDetails ends the innermost <details>, and what headings have opened within it.
func (t *translator) closeDetails() {
	for len(t.open) > 0 {
		if t.closeFold().level == 0 {
			return
		}
	}
}

// closeFold ends the innermost fold. What follows of an outer one is a fold of its own, so that all keep their order.
func (t *translator) closeFold() *fold {
	closed := t.open[len(t.open)-1]
	t.open, t.inLabel = t.open[:len(t.open)-1], false
	if n := len(t.open); n > 0 {
		outer := t.open[n-1]
		t.open = t.open[:n-1]
		t.openFold("", &fold{isHint: outer.isHint, level: outer.level})
	}
	return closed
}
