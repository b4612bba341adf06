package author

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/lab/internal/lazyregexp"
)

// programs tell a command from other code where the text does not say which it is.
const programs = `alias apt apt-get awk base64 bash cat cd chmod chown cp crictl ctr curl date diff dig docker echo
	env etcdctl export find git grep head helm ip iptables journalctl jq k kill kubeadm kubectl kustomize ln ls
	minikube mkdir mv nano nft nslookup openssl pgrep pkill printf ps python python3 rm sed set sh sleep sort source ss
	sudo systemctl tail tar tee test time timeout touch unset vi vim wait watch wc wget xargs`

var (
	commandStart = lazyregexp.New(`^(?:(?:` + strings.Join(strings.Fields(programs), "|") +
		`)(?:\s|$)|\./\w|for \w+ in |(?:while|until|if) .*; *(?:do|then)\b|\w+=\$\()`)
	assignment = lazyregexp.New(`^[A-Z_][A-Z0-9_]*=\S*(?:\s+|$)`)
	prompt     = lazyregexp.New(`^\s*(?:(?:\[?[\w.-]+@[\w.-]+[: ][^$#\n]{0,80}?[$#])|[$❯])(?: +|$)`)
	heredoc    = lazyregexp.New(`(?:^|[^<])<<-?\s*["'\\]?([A-Za-z_]\w*)`)
	// mention is a program or a kubectl verb that prose names and does not mean to have run.
	mention = lazyregexp.New(`^(?:sudo )?(?:\S+|(?:set|env|time|test|wait|find|source|export) [a-z]+|kubeadm \w+|` +
		`(?:kubectl|k) (?:(?:rollout|set|create|config|auth|top) )?[a-z-]+(?: -\S+)*(?: -[fo] ?\w*)?)$`)
	standsAlone = lazyregexp.New(`^(?:\./\S+|sudo kubeadm \w+|(?:kubectl|k) (?:version|cluster-info|api-resources|` +
		`api-versions|events|proxy -|top \w|config (?:view|get-|current-)|auth whoami).*)$`)
)

func startsLikeCommand(line string) bool {
	line = strings.TrimSpace(line)
	return commandStart().MatchString(line) || commandStart().MatchString(line[len(assignment().FindString(line)):])
}

// isWholeCommand reports whether inline code is a command that could be run as it stands.
func isWholeCommand(code string) bool {
	code = strings.TrimPrefix(strings.TrimSpace(code), "$ ")
	return startsLikeCommand(code) && (standsAlone().MatchString(code) || !mention().MatchString(code))
}

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// isSession reports whether code shows prompts, with each command's output below it.
func (b block) isSession() bool {
	i := slices.IndexFunc(b.lines, func(line string) bool { return !isComment(line) })
	return i >= 0 && prompt().MatchString(b.lines[i])
}

// isCommands reports whether a block is code to be typed at a shell.
func (b block) isCommands() bool {
	i := slices.IndexFunc(b.lines, func(line string) bool { return !isComment(line) })
	switch {
	case i < 0:
		return false
	case b.isSession():
		return true
	}
	switch b.language {
	case "sh", "bash", "shell", "zsh":
		// Writers label output as shell too.
		return !tableHeader().MatchString(b.lines[i]) && !kubectlReply().MatchString(b.lines[i])
	case "", "console", "shell-session", "terminal":
		return startsLikeCommand(b.lines[i]) || slices.ContainsFunc(b.lines, callsKubectl)
	}
	return false
}

var (
	callsKubectl = lazyMatcher(`^(?:sudo )?kubectl [a-z-]`)
	tableHeader  = lazyregexp.New(`^[A-Z][A-Z()/-]+(?: [A-Z]+)?(?: {2,}[A-Z][A-Z()/ -]+)+$`)
	kubectlReply = lazyregexp.New(`^(?:[a-z][\w.]*/[\w.-]+ (?:created|configured|unchanged|scaled|patched|exposed|` +
		`labeled|annotated)$|Error from server|error: )`)
)

// A shownCommand is one command line, with what the text shows it printing.
type shownCommand struct {
	command string
	output  []string
}

// commands cuts a block of commands where a shell would have run what it had read.
func (b block) commands() []shownCommand {
	session := b.isSession()
	lines := slices.Clone(b.lines)
	var all []shownCommand
	for len(lines) > 0 {
		if session && !prompt().MatchString(lines[0]) || !session && isComment(lines[0]) {
			if session && len(all) > 0 && !strings.HasPrefix(lines[0], "# ") {
				all[len(all)-1].output = append(all[len(all)-1].output, lines[0])
			}
			lines = lines[1:]
			continue
		}
		if session {
			lines[0] = lines[0][len(prompt().FindString(lines[0])):]
		}
		n := commandLength(lines, session)
		if command := strings.TrimSpace(strings.Join(lines[:n], "\n")); !isComment(command) {
			all = append(all, shownCommand{command: command})
		}
		lines = lines[n:]
	}
	return all
}

// commandLength returns how many lines the first command takes. In a session it
// removes the continuation prompt from those lines.
func commandLength(lines []string, session bool) int {
	const mostTries = 200 // each one parses the command again
	terminator := ""
	for n, tries := 1, 0; n < len(lines) && tries < mostTries; n++ {
		line := lines[n-1]
		if strings.TrimSpace(line) == terminator {
			terminator = ""
		} else if m := heredoc().FindStringSubmatch(line); m != nil && terminator == "" {
			terminator = m[1]
		}
		if terminator == "" && !strings.HasSuffix(line, `\`) {
			tries++
			if _, err := parseBash(strings.Join(lines[:n], "\n")); !syntax.IsIncomplete(err) {
				return n
			}
			// `get pod <name>` looks like a redirection that has yet to be finished.
			if n == 1 && hasPlaceholder(line) && strings.HasSuffix(line, ">") {
				return n
			}
		}
		if rest, ok := strings.CutPrefix(lines[n], ">"); session && ok && (rest == "" || rest[0] == ' ') {
			lines[n] = strings.TrimPrefix(rest, " ")
		}
	}
	return len(lines)
}

func parseBash(command string) (*syntax.File, error) {
	return syntax.NewParser().Parse(strings.NewReader(command+"\n"), "")
}

// cutBackground returns a command that ends in & without it.
func cutBackground(command string) (string, bool) {
	file, err := parseBash(command)
	if err != nil || len(file.Stmts) != 1 || !file.Stmts[0].Background {
		return command, false
	}
	at := int(file.Stmts[0].Semicolon.Offset())
	if rest := command[min(at+1, len(command)):]; !isComment(rest) || strings.Contains(rest, "\n") {
		return command, false
	}
	return strings.TrimSpace(command[:at]), true
}

var hasPlaceholder = lazyMatcher(`<[A-Za-z][\w -]*\w>|…|\s\.\.\.(?:\s|$)`)

// A caveat is a reason why a command may not work unattended.
type caveat struct {
	applies func(string) bool
	todo    string
}

// lazyMatcher returns a function that reports whether a text matches the pattern.
func lazyMatcher(pattern string) func(string) bool {
	re := lazyregexp.New(pattern)
	return func(s string) bool { return re().MatchString(s) }
}

var (
	neverEnds = lazyMatcher(`^watch |\b(?:kubectl|k) [^|;&]*(?:\b(?:proxy|port-forward)(?: |$)| (?:-w|--watch)(?: |` +
		`$)|\blogs [^|;&]*(?:-f|--follow)\b)|\b(?:tail|journalctl) [^|;&]*-f\b`)
	caveats = []caveat{
		{hasPlaceholder,
			"This has a placeholder. Put the real value in, or look it up with $(…)."},
		{hasGeneratedName,
			"This names an object whose name will differ. Look it up with $(…) or select it by label."},
		{lazyMatcher(`^(?:sudo )?(?:vi|vim|nano|less) |\b(?:kubectl|k) [^|;&]*(?:\bedit | -(?:it|ti) )`),
			"This wants a terminal. Add `tty: true` and `send`, or use a command that needs none."},
		{lazyMatcher(`^sleep \d\S*$`),
			"Wait for a condition instead: put `within` on the check that follows."},
		{lazyMatcher(`^(?:sudo )?(?:apt|apt-get|helm|minikube|docker|git clone|pip3?) | -f https?://`),
			"The guest is offline and may lack this program. Do without it, or `write` what it would fetch."},
	}
)

// caveatsOf says what an author must look at before the command can be run.
func caveatsOf(command string) []string {
	first, _, _ := strings.Cut(command, "\n")
	var todo []string
	for _, d := range caveats {
		if d.applies(first) {
			todo = append(todo, d.todo)
		}
	}
	if _, err := parseBash(command); err != nil && len(todo) == 0 {
		todo = append(todo, "This is not whole bash: "+err.Error())
	}
	return todo
}
