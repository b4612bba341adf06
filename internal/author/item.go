package author

import (
	"slices"
	"strings"
)

// An item is one thing that a step's text shows, on its way to becoming an action, a claim or a todo.
type item struct {
	kind itemKind
	opening
	text   string   // a command, or a todo
	output []string // what the text shows a command printing
	code   block    // of what is shown, or expected
	prompt string
	mark   mark
	inline bool     // it is a command in running prose
	todo   []string // for the command's action
}

type itemKind int

const (
	typed     itemKind = iota // a command
	printed                   // output, of the command before
	shown                     // other code: a file, or output
	expected                  // a paragraph that says what to expect
	mentioned                 // what may not be meant to be run: a command that prose names, or a doubtful line of code
	blocked                   // what cannot be done in a lab
)

func (it item) isTyped() bool { return it.kind == typed }

// An opening is what stands between an item and the one before.
type opening struct {
	intro string // the last paragraph or comment
	gap   gap
	or    bool // it says that another way to do the same follows
}

// A gap is how firmly two items are set apart.
type gap int

const (
	noGap gap = iota
	afterComment
	afterProse
	afterWayLabel // such as "Method 2"
)

var (
	isOnlyOr = lazyMatcher(`(?i)^\W*or\W*$`)
	saysOr   = lazyMatcher(`(?i)^\W*(?:or\b|alternative(?:ly)?\b|(?:another|the other) (?:way|option|method|` +
		`approach)|` +
		`(?:as|in) an alternative|equivalently|you (?:can|could) (?:also|instead) (?:use|do|run|write)\b)|\bor:?$`)
	namesWay      = lazyMatcher(`(?i)^\W*(?:option|method|approach|way|solution|alternative|variant) (?:#?\d|[a-d]\b)`)
	namesFirstWay = lazyMatcher(`(?i)^\W*\w+ (?:#?1|a\b)`)
)

// lead adds a paragraph, a comment or a blank line to what stands before an item.
func (o *opening) lead(words string, g gap) {
	switch {
	case namesWay(words):
		g, o.or = afterWayLabel, !namesFirstWay(words)
	case saysOr(words):
		o.or = true
	case g == afterProse && o.gap != afterWayLabel:
		o.or = false // an earlier paragraph's "or" was about something else
	}
	o.gap = max(o.gap, g)
	if words != "" {
		o.intro = words
	}
}

// itemsOf lists what some blocks show, in reading order. Inline says that commands in running prose
// are meant to be run. Otherwise only those are that are marked, called for, or a whole hidden solution.
func itemsOf(blocks []block, inline bool) []item {
	r := itemReader{inline: inline, fenced: map[string]bool{}}
	listed := make([][]item, len(blocks))
	for i, b := range blocks {
		if !b.mayHoldCommands() || isScriptFile(b, blocks[max(i-1, 0)].words) {
			continue
		}
		listed[i] = b.items()
		for _, it := range listed[i] {
			if it.isTyped() {
				r.fenced[it.text] = true
				r.foldHasCode = r.foldHasCode || b.folded
			}
		}
	}
	for i, b := range blocks {
		switch {
		case b.lines == nil && saysExpect(b.words):
			r.add(item{kind: expected, code: b})
			r.next.lead(b.words, afterProse)
		case b.lines == nil:
			r.readProse(b)
		case slices.ContainsFunc(listed[i], item.isTyped):
			r.add(listed[i]...)
		case b.firstLine() != "":
			r.add(item{kind: shown, code: b})
		}
	}
	return r.items
}

// isScriptFile reports whether code is a script that the text has the reader save under a name.
func isScriptFile(b block, intro string) bool {
	return strings.HasPrefix(b.lines[0], "#!") && !b.mark.runs() && fileName().MatchString(b.info+" "+intro)
}

var saysExpect = lazyMatcher(`(?i)^expect(?:ed)?(?: output| result)?\s*[:—–-]`)

type itemReader struct {
	inline      bool
	fenced      map[string]bool // the commands of the blocks of code
	foldHasCode bool            // some of those are in a hidden solution
	items       []item
	next        opening
}

// add takes the items of one block. The first has both the prose above the block and its own comments before it.
func (r *itemReader) add(items ...item) {
	own := items[0].opening
	items[0].opening = r.next
	items[0].gap = max(r.next.gap, own.gap, afterComment)
	items[0].or = r.next.or || own.or
	items[0].intro = strings.TrimSpace(r.next.intro + "\n" + own.intro)
	r.items, r.next = append(r.items, items...), opening{}
}

var callsFor = lazyMatcher(`(?i)\b(?:run|running|execute|type|enter)(?: the command)?:? $`)

func (r *itemReader) readProse(b block) {
	r.next.lead(b.words, afterProse)
	end := 0 // of the last command
	for _, s := range b.spans {
		command := strings.TrimPrefix(strings.TrimSpace(s.code), "$ ")
		if !s.isCommand() || command == "" || !s.mark.runs() && r.fenced[command] {
			continue
		}
		before := b.words[max(end, s.at-40):s.at]
		isMeant := r.inline || b.folded && !r.foldHasCode || len(r.fenced) == 0 && (callsFor(before) ||
			b.words == s.code)
		if !s.mark.runs() && (!isMeant || negated(b.passage, s) || r.isPartOfFenced(command)) {
			r.items = append(r.items, item{kind: mentioned, text: command})
			continue
		}
		r.next.or = r.next.or && end == 0 && !strings.HasSuffix(b.words, "or") || end > 0 && isOnlyOr(before)
		r.add(item{kind: typed, text: command, mark: s.mark, inline: !s.mark.runs()})
		end = s.at + len(s.code)
	}
	if end > 0 {
		r.next.intro = b.words
	}
	for _, command := range b.bareCommands() {
		r.items = append(r.items, item{kind: mentioned, text: command})
	}
}

// bareCommands returns those that a passage has outside inline code.
func (p passage) bareCommands() []string {
	var commands []string
	from := 0
	for _, s := range append(slices.Clip(p.spans), span{at: len(p.words)}) {
		words := p.words[min(from, s.at):s.at]
		for _, at := range commandsInProse(words) {
			commands = append(commands, words[at[0]:at[1]])
		}
		from = s.at + len(s.code)
	}
	return commands
}

func (r *itemReader) isPartOfFenced(command string) bool {
	const most = 200 // past which the search would cost the square of a step's size
	if len(r.fenced) > most {
		return false
	}
	for whole := range r.fenced {
		if strings.Contains(whole, command) {
			return true
		}
	}
	return false
}
