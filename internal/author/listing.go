package author

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	guestimages "example.com/lab/guest-images"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
)

var (
	// prompt is one that nothing else looks like: `$`, `me@box:~$`, `[me@box ~]#`, `box $`, `/ #`, `bash-5.2#`.
	prompt = lazyregexp.New(`^\s*(?:(?:\([\w.-]+\) )?\[?[\w.-]+@[\w.-]+(?:[: ][^$#\n]{0,80}?)?[$#%]|` +
		`[\w.-]+:[~/]\S* ?[$#]|` +
		`[$❯]|[~/][\w/.-]* [$#]|(?:ba)?sh-[\d.]+[$#]|(?:[\w.-]+ \S+ )?➜(?: +~\S*)?|PS [^>\n]{0,80}>)(?: +|$)`)
	// weakPrompt is one only if a command follows it.
	weakPrompt = lazyregexp.New(`^\s*(?:[%>] +|\$|[\w.-]+ ?[$>] +|[\w.-]+# +|[\w@.-]+ [^➜✖]{0,80}[➜✖] +)`)
	// arrowPrompt names a folder after its arrow.
	arrowPrompt = lazyregexp.New(`^➜ +\S+ +(?:git:\(\S+\) +)?(?:✗ +)?`)
)

// promptOf returns the prompt with which a line starts, if it has one.
func promptOf(line string) string {
	if p := arrowPrompt().FindString(line); p != "" && startsLikeCommand(line[len(p):]) &&
		!startsLikeCommand(strings.TrimPrefix(line, "➜")) {
		return p
	}
	if p := prompt().FindString(line); p != "" && !strings.HasPrefix(strings.TrimSpace(line), "ssh ") {
		return p
	}
	if p := weakPrompt().FindString(line); p != "" && !startsLikeCommand(line) && startsLikeCommand(line[len(p):]) {
		return p
	}
	return ""
}

// firstLine returns the first line of code that is no comment, or "".
func (b block) firstLine() string {
	if i := slices.IndexFunc(b.lines, func(line string) bool { return !isComment(line) }); i >= 0 {
		return b.lines[i]
	}
	return ""
}

// hasRootPrompts reports whether code's commands all follow a #, which is then no comment.
func (b block) hasRootPrompts() bool {
	afterHash := func(line string) bool { return strings.HasPrefix(line, "# ") && isWholeCommand(line[2:]) }
	bare := func(line string) bool { return promptOf(line) != "" || startsLikeCommand(line) && !isRow(line) }
	return !b.isYAML() && slices.ContainsFunc(b.lines, afterHash) && !slices.ContainsFunc(b.lines, bare)
}

// isSession reports whether code shows prompts, with each command's output below it.
func (b block) isSession() bool { return promptOf(b.firstLine()) != "" || b.hasRootPrompts() }

func (b block) isShell() bool {
	return text.Among(b.language, "sh bash shell zsh ksh shell-script shellscript")
}

func (b block) isYAML() bool { return b.language == "yaml" || b.language == "yml" }

// mayHoldCommands reports whether a block is worth reading as something typed at a shell.
// Writers put commands under any label, and output and manifests under `bash`.
func (b block) mayHoldCommands() bool {
	const lookAlikes = "python py dockerfile docker makefile make mermaid diff"
	switch {
	case b.lines == nil || text.Among(b.language, lookAlikes) && !b.mark.runs():
		return false
	case b.mark.runs(), b.isShell(), b.isSession(), startsLikeCommand(b.firstLine()) && !isRow(b.firstLine()):
		return true
	}
	isPlainlyCommand := func(line string) bool {
		p := promptOf(line)
		return callsKubectl(line) || p != "" && startsLikeCommand(line[len(p):]) && !b.isYAML()
	}
	return slices.ContainsFunc(b.lines, isPlainlyCommand) || b.language == "" && hasFlag(b.firstLine()) ||
		isPlainLanguage(b.language) && isShellOnly(b.firstLine()) && slices.ContainsFunc(b.lines, startsLikeCommand)
}

// isCommands reports whether a block has code to be typed at a shell.
func (b block) isCommands() bool {
	return b.mayHoldCommands() && slices.ContainsFunc(b.items(), item.isTyped)
}

var (
	callsKubectl = lazyMatcher(`^(?:sudo )?kubectl [a-z-]`)
	hasFlag      = lazyMatcher(`^\s*[a-z][\w.-]*(?: [\w./:=-]+){0,4} (?:--?[a-zA-Z]|\| |&& |>>? )`)
	// isShellOnly is what only a shell would be given: an assignment, a function, a path or a compound command.
	isShellOnly = lazyMatcher(`^\s*(?:[A-Za-z_]\w*=(?:\S*$|["'$(` + "`" +
		`]|\S* +[a-z])|[\w-]+ ?\(\) *\{?$|[\w-]+ ?\(\) \{|` +
		`function \w|(?:~|\.\.?|\$\w+)?/[\w./-]+(?: [^ ]|\.sh$)|[({] ?[a-z]+ |\[\[? |(?:if|while|until|case|` +
		`\.) [^ ].*[$\[/;]|` +
		`\$\{?\w+\}? [a-z-])`)
	isTableHeader = lazyMatcher(`^\s*[A-Z][A-Z()/%-]+(?: [A-Z]+)?(?:\s+[A-Z][A-Z()/% -]+)+$`)
	isRow         = lazyMatcher(`^\s*[\w./:-]+ {2,}[\w<][^#]*? {2,}[\w<]`)
	isLowerCase   = lazyMatcher(`^\s*[a-z][a-z0-9_-]*(?: |$)`)
	startsYAML    = lazyMatcher(`^\s*(?:---\s*$|(?:- )?[a-z][\w./-]*:(?: |$))`)
	continuesYAML = lazyMatcher(`^(?:\s|$|#|-|\.\.\.|[\w"'][\w./"'-]*:(?: |$))`)
	// isIndentedProse is an item of a list, or a sentence, that is not indented enough to be the text of a YAML key.
	isIndentedProse = lazyMatcher(`^ {1,3}(?:\d+[.)] |[•*] |\p{Lu}\S* \S+ )`)
	heredoc         = lazyregexp.New(`(?:^|[^<])<<-?\s*["'\\]?([A-Za-z_]\w*)`)
)

// A listing sorts the lines of a block of code into commands, their output and files.
type listing struct {
	block
	rest        []string
	session     bool
	rootPrompts bool
	inOutput    bool // the line before was output
	items       []item
	next        item // what is known so far of the next item
}

func (b block) items() []item {
	l := &listing{block: b, rest: slices.Clone(b.lines), session: b.isSession(), rootPrompts: b.hasRootPrompts()}
	for len(l.rest) > 0 {
		l.rest = l.rest[l.read(l.rest[0]):]
	}
	return l.items
}

// read takes what starts at this line, and returns how many lines that is.
func (l *listing) read(line string) int {
	p := promptOf(line)
	if l.rootPrompts && strings.HasPrefix(line, "# ") && (startsLikeCommand(line[2:]) || hasFlag(line[2:])) {
		p = "# "
	}
	comment := strings.TrimLeft(line, "#/ \t")
	switch {
	case p != "":
		l.rest[0] = line[len(p):]
		l.next.prompt = strings.TrimSpace(p)
		return l.readCommand()
	case isComment(line) || isOnlyOr(line) || strings.HasPrefix(line, "// "):
		l.inOutput = false
		l.next.lead(comment, afterComment)
		return 1
	case l.isCommand(line):
		return l.readCommand()
	case startsYAML(line) && !l.session && !l.inOutput && !isError(line):
		n := yamlLength(l.rest)
		code := strings.Split(dedent(strings.Join(l.rest[:n], "\n")), "\n")
		l.add(item{kind: shown, code: block{lines: code, language: "yaml", info: l.info, folded: l.folded}})
		return n
	}
	l.readOutput(line)
	return 1
}

// isCommand judges a line that has no prompt.
func (l *listing) isCommand(line string) bool {
	switch {
	case l.session:
		return callsKubectl(line) && !isSentence(line) && !strings.HasSuffix(line, ".")
	case isReply(line), isRow(line) && l.inOutput, (isRow(line) || isError(line)) && !startsLikeCommand(line):
		return false
	case startsLikeCommand(line):
		return !l.inOutput || strings.Contains(strings.TrimSpace(line), " ") || isExit(line)
	case l.inOutput || startsYAML(line) || isSentence(strings.TrimSpace(line)) && !isShellOnly(line):
		return false
	case l.mark.runs():
		return !isTableHeader(line)
	}
	program, _, _ := strings.Cut(strings.TrimSpace(line), " ")
	return isShellOnly(line) || hasFlag(line) || program != "yes" && guestimages.HasProgram(program)
}

func (l *listing) add(it item) {
	it.opening = l.next.opening
	it.prompt, it.mark = l.next.prompt, l.mark
	l.items, l.next, l.inOutput = append(l.items, it), item{}, false
}

func (l *listing) readCommand() int {
	n := commandLength(l.rest, l.session)
	command := strings.TrimSpace(strings.Join(l.rest[:n], "\n"))
	if isComment(command) {
		l.next.prompt = ""
		return n
	}
	// A page that wraps a long command may leave out the backslash.
	parts := []string{command}
	for ; n < len(l.rest) && isLoneFlag(l.rest[n]); n++ {
		parts = append(parts, strings.TrimSpace(l.rest[n]))
	}
	it := item{kind: typed, text: strings.Join(parts, " ")}
	if l.next.prompt != "" && !l.rootPrompts {
		_, l.rootPrompts = visitOf(it, false) // a container's prompt may be a bare #
	}
	l.add(it)
	return n
}

var isLoneFlag = lazyMatcher(`^\s*--[a-z][\w-]+(?:[= ]|$)`)

func (l *listing) readOutput(line string) {
	isSure := l.session || l.inOutput || !isLowerCase(line) || isRow(line) || isReply(line)
	if !isSure {
		l.items = append(l.items, item{kind: mentioned, text: strings.TrimSpace(line)})
		return
	}
	if last := len(l.items) - 1; last >= 0 && l.items[last].kind != mentioned && !l.items[last].code.isYAML() {
		l.items[last].output = append(l.items[last].output, line)
	} else {
		l.items = append(l.items, item{kind: printed, output: []string{line}})
	}
	l.inOutput = true
}

// yamlLength returns how many lines the YAML at the start takes, less the comments that follow it.
func yamlLength(lines []string) int {
	indent := lines[0][:len(lines[0])-len(strings.TrimLeft(lines[0], " "))]
	n := 1
	for ; n < len(lines); n++ {
		line := strings.TrimPrefix(lines[n], indent)
		if !continuesYAML(line) || strings.TrimSpace(lines[n-1]) == "" && isIndentedProse(line) {
			break
		}
	}
	for n > 1 && isComment(lines[n-1]) {
		n--
	}
	return n
}

// commandLength returns how many lines the first command takes. In a session it
// removes the continuation prompt from those lines.
func commandLength(lines []string, session bool) int {
	const mostTries = 200 // each one parses the command again
	terminator := ""
	for n, tries := 1, 0; n < len(lines) && tries < mostTries; n++ {
		line := lines[n-1]
		if strings.TrimSpace(line) == terminator {
			lines[n-1], terminator = terminator, "" // bash would not know it with a space beside it
		} else if m := heredoc().FindStringSubmatch(line); m != nil && terminator == "" {
			terminator = m[1]
		}
		if strings.HasSuffix(strings.TrimRight(line, " \t"), ` \`) && terminator == "" {
			lines[n-1] = strings.TrimRight(line, " \t")
		}
		if terminator == "" && !strings.HasSuffix(lines[n-1], `\`) {
			tries++
			if _, err := parseCommand(strings.Join(lines[:n], "\n")); !syntax.IsIncomplete(err) {
				return n
			}
			// `get pod <name>` looks like a redirection that has yet to be finished.
			if hasPlaceholder(line) && strings.HasSuffix(strings.TrimSpace(line), ">") {
				return n
			}
		}
		if rest, ok := strings.CutPrefix(lines[n], ">"); session && ok && (rest == "" || rest[0] == ' ') {
			lines[n] = strings.TrimPrefix(rest, " ")
		}
	}
	return len(lines)
}
