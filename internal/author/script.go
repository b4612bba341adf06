package author

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
	"example.com/lab/labs"
)

// jobs follows the background jobs of a whole draft.
type jobs struct {
	started int
	running []string
	byPID   map[string]string // a variable that was set to $!, and its job
}

// A script gathers the actions of one step, or of a setup or teardown.
type script struct {
	name     string // for files that the text leaves unnamed
	jobs     *jobs
	actions  []labs.Action
	todo     []string
	nameless []string // files whose names were made up
}

// notef leaves something for the author to settle.
func (s *script) notef(format string, args ...any) {
	s.todo = append(s.todo, fmt.Sprintf(format, args...))
}

// read turns Markdown into actions, in reading order. Inline code counts only if inline is set.
func (s *script) read(blocks []block, inline bool) {
	var fenced []string
	for _, b := range blocks {
		if b.isCommands() {
			for _, t := range b.commands() {
				fenced = append(fenced, t.command)
			}
		}
	}
	shown := "\n" + strings.Join(fenced, "\n") + "\n"

	var before passage
	for _, b := range blocks {
		switch {
		case b.lines == nil && saysExpect().MatchString(b.words):
			s.expect([]block{b})
		case b.lines == nil && inline:
			s.readInline(b.passage, shown)
		case b.lines == nil:
		case b.isCommands():
			s.runAll(b)
		default:
			s.readCode(b, before)
		}
		before = b.passage
	}
	s.placeFiles()
	s.applyUnread()
}

var saysExpect = lazyregexp.New(`(?i)^expect(?:ed)?(?: output| result)?\s*[:—–-]`)

// readInline takes the commands in prose, except those that a block spells out anyway.
func (s *script) readInline(p passage, shown string) {
	for _, span := range p.spans {
		command := strings.TrimPrefix(strings.TrimSpace(span.code), "$ ")
		if !isWholeCommand(command) || strings.Contains(shown, "\n"+command+"\n") || negated(p, span) {
			continue
		}
		if strings.Contains(shown, command) {
			s.notef("The prose has %q, which was taken for a mention of a longer command. "+
				"Add it if it is to be run too.", command)
			continue
		}
		s.run(command)
		const check = "Some commands come from running prose. Check that each is meant to be run, " +
			"and that none is missing."
		if !slices.Contains(s.todo, check) {
			s.todo = append(s.todo, check)
		}
	}
}

var (
	killsJob = lazyregexp.New(`^kill +(?:-\w+ +)?(?:%(\d*)|%%|\$!)$`)
	keepsPID = lazyregexp.New(`^(\w+)="?\$!"?$`)
	killsPID = lazyregexp.New(`^kill +(?:-\w+ +)?"?\$\{?(\w+)\}?"?$`)
	jobKind  = lazyregexp.New(`\b(?:proxy|port-forward|watch|logs)\b`)
)

func (s *script) runAll(b block) {
	for _, t := range b.commands() {
		s.run(t.command)
		suggestShown(&s.actions[len(s.actions)-1], t.output)
	}
}

// followPID reads `PID=$!` and `kill $PID`, which cannot reach a job: it is no child of the lab's shell.
func (s *script) followPID(command string) bool {
	followsJob := len(s.actions) > 0 && s.actions[len(s.actions)-1].Background != ""
	if m := keepsPID().FindStringSubmatch(command); m != nil && followsJob {
		if s.jobs.byPID == nil {
			s.jobs.byPID = map[string]string{}
		}
		s.jobs.byPID[m[1]] = s.actions[len(s.actions)-1].Background
		return true
	}
	if m := killsPID().FindStringSubmatch(command); m != nil {
		if i := slices.Index(s.jobs.running, s.jobs.byPID[m[1]]); i >= 0 {
			s.stop(i)
			return true
		}
	}
	return false
}

// stop ends the i-th of the running jobs.
func (s *script) stop(i int) {
	s.actions = append(s.actions, labs.Action{Stop: s.jobs.running[i]})
	s.jobs.running = slices.Delete(s.jobs.running, i, i+1)
}

func (s *script) run(command string) {
	if s.followPID(command) {
		return
	}
	if m := killsJob().FindStringSubmatch(command); m != nil && len(s.jobs.running) > 0 {
		i := len(s.jobs.running) - 1
		if n, err := strconv.Atoi(m[1]); err == nil && n >= 1 && n <= i {
			i = n - 1
		}
		s.stop(i)
		return
	}
	command, background := cutBackground(command)
	a := labs.Action{Run: command, Todo: caveatsOf(command)}
	first, _, _ := strings.Cut(command, "\n")
	if !background && neverEnds(first) && !strings.HasPrefix(first, "timeout ") {
		background = true
		a.Todo = append(a.Todo,
			"This does not end by itself, so it is drafted as a job. Add a `stop` where the text ends it.")
	}
	if background {
		s.jobs.started++
		a.Background = fmt.Sprintf("%s-%d", cmp.Or(jobKind().FindString(first), "job"), s.jobs.started)
		s.jobs.running = append(s.jobs.running, a.Background)
	}
	s.actions = append(s.actions, a)
}

var (
	fileName = lazyregexp.New(
		`(?:~/|\./|/)?[\w][\w./-]*\.(?:ya?ml|json|sh|py|txt|conf|toml|env|html|properties)\b`)
	fileFlag        = lazyregexp.New(`(?:-f|--filename)[ =]([\w~./][\w./-]*)`)
	isManifest      = lazyMatcher(`(?m)^(?:apiVersion|kind): `)
	couldBeCommand  = lazyMatcher(`^(?:[a-z][a-z0-9_-]*(?: |$|\(\))|\w+=|/\w|[({] ?\w)`)
	isPlainLanguage = lazyMatcher(`^(?:|text|txt|plain|plaintext|none|output|console|json|sh|bash|shell)$`)
	saysSave        = lazyMatcher(`(?i)\b(?:save|create|write|put|named|called|file)\b`)
)

// readCode takes code that is not commands: a file to save, or what the last command printed.
func (s *script) readCode(b block, before passage) {
	content := strings.Join(b.lines, "\n") + "\n"
	name := fileName().FindString(b.info)
	if first := b.lines[0]; name == "" && isComment(first) && len(strings.Fields(first)) <= 3 {
		name = fileName().FindString(first)
	}
	yaml := b.language == "yaml" || b.language == "yml" || b.language == "" && isManifest(content)
	isFile := yaml || saysSave(before.words) && !saysOutput(before.words)
	if all := fileName().FindAllString(before.words, -1); name == "" && len(all) > 0 && isFile {
		name = all[len(all)-1]
	}
	var last *labs.Action
	if len(s.actions) > 0 && s.actions[len(s.actions)-1].Run != "" {
		last = &s.actions[len(s.actions)-1]
	}
	// It is plainly output if the text says so, or if it stands straight under the command.
	isOutput := last != nil && (saysOutput(before.words) ||
		before.words == "" && (!yaml || strings.Contains(last.Run, "yaml") && !fileFlag().MatchString(last.Run)))
	switch {
	case name == "" && isOutput:
		suggestShown(last, b.lines)
	case name == "" && !yaml && b.language == "" && couldBeCommand(b.lines[0]):
		s.runAll(b)
		s.notef("The code that starts %q was taken for commands. Check that it is.", text.ShortenProse(b.lines[0], 50))
	case name == "" && !yaml && last != nil && isPlainLanguage(b.language):
		suggestShown(last, b.lines)
		last.Todo = append(last.Todo, "The code that follows this command was taken for its output. Check that it is.")
	case name == "" && !yaml:
		s.notef("The code that starts %q is neither a command, a named file nor a command's output.",
			text.ShortenProse(b.lines[0], 50))
	default:
		a := labs.Action{Write: cmp.Or(strings.TrimPrefix(name, "~/"), unnamed), Content: content}
		if yaml && !isManifest(content) || strings.Contains(content, "\n...\n") {
			a.Todo = append(a.Todo,
				"This looks like part of a file. Write the whole file, or make the change with a command.")
		}
		s.actions = append(s.actions, a)
	}
}

// unnamed stands for a file's name until placeFiles has found one.
const unnamed = "?"

// placeFiles names the files that the text did not, and saves each file before
// a command that reads it, as in "apply this with `kubectl apply -f a.yaml`:".
func (s *script) placeFiles() {
	saved := map[string]bool{}
	for _, a := range s.actions {
		saved[a.Write] = true
	}
	var wanted []string
	for _, a := range s.actions {
		for _, m := range fileFlag().FindAllStringSubmatch(a.Run, -1) {
			if !saved[m[1]] && fileName().MatchString(m[1]) {
				saved[m[1]] = true
				wanted = append(wanted, m[1])
			}
		}
	}
	used, placed := names{}, map[string]bool{}
	for i, a := range s.actions {
		switch {
		case a.Write == "":
			continue
		case a.Write != unnamed:
		case len(wanted) > 0:
			a.Write, wanted = wanted[0], wanted[1:]
		default:
			a.Write = used.unique(s.name) + ".yaml"
			s.nameless = append(s.nameless, a.Write)
		}
		s.actions[i] = a
		reader := slices.IndexFunc(s.actions[:i], func(b labs.Action) bool {
			m := fileFlag().FindStringSubmatch(b.Run)
			return m != nil && m[1] == a.Write
		})
		if reader >= 0 && !placed[a.Write] {
			copy(s.actions[reader+1:i+1], s.actions[reader:i])
			s.actions[reader] = a
		}
		placed[a.Write] = true
	}
}

// applyUnread follows each manifest that the text shows, and no command names, with an apply.
func (s *script) applyUnread() {
	var actions []labs.Action
	for _, a := range s.actions {
		actions = append(actions, a)
		if len(s.nameless) == 0 || a.Write != s.nameless[0] {
			continue
		}
		s.nameless = s.nameless[1:]
		if isManifest(a.Content) {
			actions = append(actions, labs.Action{
				Run: "kubectl apply -f " + a.Write,
				Todo: []string{
					"The text shows this manifest with no name and no command. " +
						"Check that it is meant to be applied here.",
				},
			})
		}
	}
	s.actions = actions
}
