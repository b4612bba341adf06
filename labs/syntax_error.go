package labs

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"gopkg.in/yaml.v3"
)

const (
	tagHint     = "YAML reads a leading `!` as a tag and drops it: put the whole value in quotes"
	commentHint = "a comment starts with `#`, not `//`"
)

// syntax reports yaml's own error at the line that causes it.
func (p *parser) syntax(text string, err error) {
	line, message := splitSyntaxError(err)
	line = faultyLine(text, line, message)
	source := string(p.lines[line-1])
	hint := "check the indentation and quotes here; text with `: ` or ` #` in it needs quotes or a `|` block"
	// Unlike a terminal, yaml has nothing against the marks that reorder text.
	control := slices.IndexFunc(p.lines[line-1], func(r rune) bool { return unicode.IsControl(r) && r != '\t' })
	switch indent := source[:len(source)-len(strings.TrimLeftFunc(source, unicode.IsSpace))]; {
	case strings.Contains(source, "\x1b["):
		hint = "this line has a terminal's colour codes: write the file without colour"
	case control >= 0:
		hint = fmt.Sprintf(`remove the character %U, or write it as an escape inside double quotes, such as "\e"`,
			p.lines[line-1][control])
	case indent == source && strings.Contains(indent, "\t"):
		hint = "this line looks empty, but has a tab: remove it"
	case strings.Trim(indent, " ") != "":
		hint = "indent with plain spaces, not tabs or no-break spaces"
	case strings.HasPrefix(source, "%"):
		hint = "the directive must be `%YAML 1.1` or `%YAML 1.2`, with a line of `---` after it"
	case strings.HasPrefix(source[len(indent):], "//"):
		hint = commentHint
	case strings.HasPrefix(source, "<<<<<<<"):
		hint = "this is the marker of a merge conflict: resolve it"
	case strings.HasPrefix(source, "```"):
		hint = "remove the Markdown fence around the lab"
	case strings.Contains(string(p.lines[max(line, 2)-2])+source, "\u00a0"):
		hint = "there is a no-break space on this line or the one above: type a plain one"
	case strings.Contains(source, ": !") || strings.Contains(source, "- !") || strings.Contains(source, "[!"):
		hint = tagHint
	case strings.Contains(message, "escape"):
		hint = "put a regular expression in single quotes, where a backslash is plain text"
	}
	p.report(line, hint, "not valid YAML: %s", message)
}

func splitSyntaxError(err error) (line int, message string) {
	message = strings.TrimPrefix(err.Error(), "yaml: ")
	where, rest, _ := strings.Cut(message, ": ")
	if line, err := strconv.Atoi(strings.TrimPrefix(where, "line ")); err == nil {
		return line, rest
	}
	return 1, message
}

// faultyLine finds the line with which the text first gives the error. yaml
// names the line where the enclosing block began, or none, which can be far off.
func faultyLine(text string, from int, message string) int {
	var ends []int
	end := 0
	for line := range strings.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	skip := min(from, len(ends)) - 1
	i, _ := slices.BinarySearchFunc(ends[skip:len(ends)-1], message, func(end int, message string) int {
		if err := yaml.Unmarshal([]byte(text[:end]), new(yaml.Node)); err != nil {
			if line, got := splitSyntaxError(err); line == from && got == message {
				return 1
			}
		}
		return -1
	})
	return skip + i + 1
}
