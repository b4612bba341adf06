package author

import (
	"cmp"
	"slices"
	"strings"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
	"example.com/lab/labs"
)

var (
	fileName = lazyregexp.New(
		`(?:~/|\./|/)?[\w][\w./-]*\.(?:ya?ml|json|sh|py|txt|conf|toml|env|html|properties)\b|\b(?:Docker|` +
			`Container)file\b`)
	fileFlag        = lazyregexp.New(`(?:-f|--filename)[ =]([\w~./][\w./-]*)`)
	isManifest      = lazyMatcher(`(?m)^(?:apiVersion|kind): `)
	isWholeManifest = lazyMatcher(`(?ms)^apiVersion: .*^kind: |^kind: .*^apiVersion: `)
	isElided        = lazyMatcher(`(?m)^\s*(?:# *)?(?:\.\.\.|…)|^apiVersion: \S+kind: `)
	isPlainLanguage = lazyMatcher(`^(?:|text|txt|plain|plaintext|none|output|console|json|sh|bash|shell)$`)
	saysSave        = lazyMatcher(`(?i)\b(?:save|create|write|put|named|called|file)\b`)
	printsYAML      = lazyMatcher(`(?:-o|--output)[ =]?yaml[^>]*$|^cat [^<>]*$|\bkustomize\b[^>]*$|config view`)
)

// readCode takes code that is not commands: a file to save, or what the last command printed.
func (s *script) readCode(it item) {
	b, last := it.code, s.last()
	content := strings.Join(b.lines, "\n") + "\n"
	isYAML := b.isYAML() || isPlainLanguage(b.language) && isManifest(content)
	name := nameOfFile(it, isYAML)
	// It is plainly output if the text says so, or if it stands straight under a command that prints the like.
	isOutput := last != nil && name == "" && (saysOutput(it.intro) || it.intro == "" && (!isYAML ||
		printsYAML(last.Run)))
	edited := s.fileInEditor()
	isPart := isYAML && isManifest(content) != isWholeManifest(content) || isElided(content) ||
		isYAML && !isManifest(content) && (name == "" || edited != "")
	mayBeCommand := !isYAML && isPlainLanguage(b.language) && isLowerCase(b.firstLine()) && !isReply(b.firstLine())
	start := text.ShortenProse(b.firstLine(), 50)
	switch {
	case isPart && (!isOutput || edited != ""):
		// Outside a solution, it is as likely to illustrate.
		if b.folded || !s.judged {
			s.notef("The code that starts %q looks like part of a file. Write the whole file, "+
				"or make the change with a command.", start)
		}
	case edited != "" && !saysOutput(it.intro):
		s.actions = s.actions[:len(s.actions)-1]
		s.write(edited, content)
	case isOutput && saysMaybe(it.intro):
	case isOutput:
		s.claimShown(last, b.lines)
		if mayBeCommand && !saysOutput(it.intro) {
			s.leftOut = append(s.leftOut, strings.TrimSpace(content))
		}
	case name != "" || isYAML:
		s.write(cmp.Or(name, unnamed), content)
	case mayBeCommand:
		s.leftOut = append(s.leftOut, strings.TrimSpace(content))
	default:
		s.doubtf("The code that starts %q is neither a command, a named file nor a command's output.", start)
	}
}

var saysMaybe = lazyMatcher(`(?i)\b(?:if|may|might|otherwise)\b`)

// nameOfFile returns the name that a fence, its first comment or the words before it give to some code.
func nameOfFile(it item, isYAML bool) string {
	name := fileName().FindString(it.code.info)
	if first := it.code.lines[0]; name == "" && isComment(first) && len(strings.Fields(first)) <= 3 {
		name = fileName().FindString(first)
	}
	isFile := (isYAML || saysSave(it.intro)) && !saysOutput(it.intro)
	if all := fileName().FindAllString(it.intro, -1); name == "" && len(all) > 0 && isFile {
		name = all[len(all)-1]
	}
	return name
}

// fileInEditor returns the file that the last action opens in an editor, or "".
func (s *script) fileInEditor() string {
	last := s.last()
	if last == nil {
		return ""
	}
	calls := callsOf(last.Run)
	if len(calls) != 1 || !calls[0].isEditor() || len(calls[0].Args) != 1 || len(calls[0].Wrappers) > 0 ||
		strings.Contains(calls[0].Args[0], "$") {
		return ""
	}
	return calls[0].Args[0]
}

func (s *script) write(name, content string) {
	s.said.add(content)
	s.actions = append(s.actions, labs.Action{Write: name, Content: content})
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
	used, moved := names{}, map[string]bool{}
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
		if reader >= 0 && !moved[a.Write] {
			copy(s.actions[reader+1:i+1], s.actions[reader:i])
			s.actions[reader] = a
		}
		moved[a.Write] = true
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
			apply := labs.Action{Run: "kubectl apply -f " + a.Write}
			s.doubt(&apply, "The text shows this manifest with no command. Check that it is meant to be applied.")
			actions = append(actions, apply)
		}
	}
	s.actions = actions
}
