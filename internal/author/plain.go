package author

import (
	"slices"
	"strings"

	"example.com/lab/internal/lazyregexp"
)

// hasMarkup reports whether a text has any of the marks by which Markdown sets code apart.
var hasMarkup = lazyMatcher("(?m)`[^`\n]+`|^[ \t>]*(?:```|~~~)|<pre\\b|<details\\b")

var (
	sectionLabel = lazyregexp.New(`^([A-Z][a-z]+(?: [a-z]+)?)(?: [—–-] |: |:?$)`)
	bullet       = lazyregexp.New(`^(\s*)[•◦▪] `)
	// isTitle is a short line that is no sentence, list item or markup.
	isTitle = lazyMatcher(`^\p{Lu}[^.!?]{0,70}[\p{L}\d)]$`)
	// joinedLine is where copying from a web page has lost a line's end: before a command or a comment.
	joinedLine = lazyregexp.New(`([\w.])(kubectl [a-z]|# )`)
)

// markUp turns plain text, such as is copied from a web page, into Markdown.
func markUp(text string) string {
	lines := strings.Split(text, "\n")
	var out []string
	isBlank := func(i int) bool { return i < 0 || i >= len(lines) || strings.TrimSpace(lines[i]) == "" }
	for i := 0; i < len(lines); {
		line := lines[i]
		if n, language := codeAt(lines[i:]); n > 0 {
			indent := line[:len(line)-len(strings.TrimLeft(line, " "))]
			code := strings.Join(lines[i:i+n], "\n")
			if language == "sh" {
				code = joinedLine().ReplaceAllString(code, "$1\n$2")
			}
			out = append(out, indent+"```"+language, code, indent+"```")
			i += n
			continue
		}
		m := sectionLabel().FindStringSubmatch(line)
		switch {
		case m != nil && isBlank(i-1) && roleOf(m[1]) != prose:
			line = "**" + m[1] + "** " + quoteCommands(line[len(m[0]):])
		case i == 0 && isBlank(1) && isTitle(line):
			line = "# " + line
		case isBlank(i-1) && isBlank(i+1) && isTitle(line):
			line = "## " + line
		case !isIndentedCode(line):
			line = quoteCommands(bullet().ReplaceAllString(line, "$1- "))
		case isSentence(strings.TrimSpace(line)):
			line = "   " + quoteCommands(strings.TrimSpace(line))
		}
		out = append(out, line)
		i++
	}
	return strings.Join(out, "\n")
}

// isIndentedCode reports whether Markdown would take a line for code as it stands.
func isIndentedCode(line string) bool {
	return strings.HasPrefix(line, "    ") || strings.HasPrefix(line, "\t")
}

// codeAt returns how many of the first lines are code, and its language.
func codeAt(lines []string) (n int, language string) {
	if isIndentedCode(lines[0]) {
		return 0, ""
	}
	first := strings.TrimSpace(lines[0])
	switch {
	case isManifest(first):
		return yamlLength(lines), "yaml"
	case startsPlainCommands(first):
	case strings.HasPrefix(first, "# ") && len(lines) > 1 && startsPlainCommands(lines[1]):
	default:
		return 0, ""
	}
	for n < len(lines) && strings.TrimSpace(lines[n]) != "" {
		if heredoc().MatchString(lines[n]) {
			n += commandLength(slices.Clone(lines[n:min(len(lines), n+1000)]), false)
		} else {
			n++
		}
	}
	return n, "sh"
}

func startsPlainCommands(line string) bool {
	line, _, _ = strings.Cut(joinedLine().ReplaceAllString(line, "$1\n$2"), "\n")
	return promptOf(line) != "" || startsLikeCommand(line) && commandInProse(line) == strings.TrimSpace(line)
}

var (
	commandName = lazyregexp.New(`(?:^|[ (])((?:sudo )?(?:(?:kubectl|k) (?:-\w|annotate|apply|auth|autoscale|config|` +
		`cordon|cp|create|debug|delete|describe|diff|drain|edit|exec|explain|expose|get|label|logs|patch|` +
		`port-forward|` +
		`proxy|replace|rollout|run|scale|set|taint|top|uncordon|wait)\b|(?:curl|mkdir) (?:-|\S*/)|` +
		`(?:kubeadm|crictl|etcdctl|helm|kustomize|systemctl) \S+ \S))`)
	shellWord = lazyregexp.New(`^ *(?:'[^']*'|"[^"]*"|[^ '"])+`)
)

// quoteCommands puts in backticks the commands that a line of prose has in its sentences.
func quoteCommands(line string) string {
	var out strings.Builder
	from := 0
	for _, at := range commandsInProse(line) {
		out.WriteString(line[from:at[0]] + "`" + line[at[0]:at[1]] + "`")
		from = at[1]
	}
	return out.String() + line[from:]
}

// commandsInProse returns where each whole command in some sentences starts and ends.
func commandsInProse(words string) [][2]int {
	var found [][2]int
	end := 0
	for _, at := range commandName().FindAllStringSubmatchIndex(words, -1) {
		if at[2] < end {
			continue
		}
		command := commandInProse(words[at[2]:])
		end = at[2] + len(command)
		if isWholeCommand(command) {
			found = append(found, [2]int{at[2], end})
		}
	}
	return found
}

// commandInProse returns as much of the start of a sentence as is a command: up to a comma,
// a full stop, a dash or a word of English.
func commandInProse(sentence string) string {
	sentence = strings.TrimSpace(sentence)
	end := 0
	for {
		spaced := shellWord().FindString(sentence[end:])
		word := strings.TrimSpace(spaced)
		bare := strings.TrimRight(word, ",.:?")
		switch {
		case word == "#" || word == "--" || word == "echo" && end == 0:
			return sentence
		case word == "" || word == "—" || word == "–" || end > 0 && isEnglish(bare):
			return sentence[:end]
		case bare != word && bare != "":
			return sentence[:end+len(spaced)-len(word)+len(bare)]
		}
		end += len(spaced)
	}
}
