package grader

import (
	"slices"
	"strings"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
)

// maxMessage is how much of one message is kept, in bytes. The transcript has the rest.
const maxMessage = 8 << 10

// maxMessages is how many messages are read from one stream.
const maxMessages = 100_000

// A message is one error or warning in a stream, with the lines that belong to it.
type message struct {
	text    string
	origin  Origin
	warning bool
	// remark means that it speaks of no trouble, and is not why its command failed: progress, most likely.
	remark bool
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(s, p) })
}

func containsAny(s string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(p string) bool { return strings.Contains(s, p) })
}

// isFailure reports whether an exit status is that of a command which failed, and was not just ended by a person.
func isFailure(exit int) bool {
	const ctrlC, brokenPipe, killed, ctrlZ = 130, 141, 143, 148
	return !slices.Contains([]int{0, ctrlC, brokenPipe, killed, ctrlZ}, exit)
}

var troubleWords = lazyregexp.New(`(?i)\b(warn|err(or)?\b|errors\b|fail|fatal|panic|deprecat|unable|cannot|can't|` +
	`could ?n[o']t|denied|refused|invalid|not found|no such|timed out|unknown|ignor)`)

// stderrMessages returns all of stderr but known chatter. Text of no known
// form is an error if the command failed, and otherwise a warning.
func stderrMessages(stderr string, failed bool, from Origin) []message {
	messages := scanMessages(stderr, func(line string) (message, bool) {
		if m, ok := recognise(line); ok {
			return m, true
		}
		return message{origin: from, warning: !failed, remark: true}, false
	}, true)
	explained := !failed || slices.ContainsFunc(messages, func(m message) bool { return !m.remark && !m.warning })
	for i, m := range messages {
		messages[i].remark = m.remark && explained && !troubleWords().MatchString(m.text)
	}
	return messages
}

// mergedMessages returns the lines of known form from a stream that also holds ordinary output.
func mergedMessages(output string) []message { return scanMessages(output, recognise, false) }

func scanMessages(text string, classify func(string) (message, bool), keepUnknown bool) []message {
	var all []message
	var last []byte                 // the text of the last message, while it may go on
	var open, unknown, chatter bool // what the line before was
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line[strings.LastIndexByte(strings.TrimRight(line, "\r\n"), '\r')+1:], "\r\n")
		m, known := classify(line)
		switch {
		case strings.TrimSpace(line) == "":
			open = false
		case open && (continues(line, keepUnknown) || unknown && !known && !isChatter(line)):
			if len(last) < maxMessage {
				last = append(append(last, '\n'), line...)
			}
		case !known && (!keepUnknown || isChatter(line) || chatter && hasPrefix(line, " ", "\t")):
			open, chatter = false, true
		case len(all) == maxMessages:
			return closeLast(all, last)
		default:
			all = append(closeLast(all, last), m)
			last = append(last[:0], line...)
			open, unknown, chatter = true, !known, false
		}
	}
	return closeLast(all, last)
}

// closeLast gives the last of the messages its text.
func closeLast(all []message, last []byte) []message {
	if len(all) > 0 {
		all[len(all)-1].text = text.Clip(trimEnd(string(last)), maxMessage)
	}
	return all
}

// continues reports whether line goes on with the message before it.
func continues(line string, stderr bool) bool {
	return hasPrefix(line, "* ", "See 'kubectl", "ensure CRDs are installed") || stderr && hasPrefix(line, " ", "\t")
}

// klogLevel returns the letter with which a line like "W0102 09:20:36.000015 …" starts, or 0.
func klogLevel(line string) byte {
	if len(line) > 14 && line[5] == ' ' && line[8] == ':' && strings.Trim(line[1:5], "0123456789") == "" {
		return line[0]
	}
	return 0
}

// isChatter reports whether a line of stderr is progress or information.
func isChatter(line string) bool {
	return klogLevel(line) == 'I' || line == ">" || line == "<" ||
		containsAny(line, "level=info", "level=debug", `"level":"info"`, `"level":"debug"`, "[notice]", "--:--:--") ||
		hasPrefix(line, "No resources found", "Defaulted container", "If you don't see a command prompt",
			"All commands and output from this session", "Edit cancelled", "Found ", "+ ", "++ ", "* ", "> ", "< ",
			"{ [", "} [", "real\t", "user\t", "sys\t", "  % Total", "[lab: ", "INFO[", "INFO:", "[INFO]", "DEBU[")
}

// recognise knows the forms in which kubectl, bash and common tools start an error or a warning.
func recognise(line string) (message, bool) {
	is := func(origin Origin, warning bool) (message, bool) {
		return message{origin: origin, warning: warning}, true
	}
	switch level := klogLevel(line); {
	case hasPrefix(line, "Error from server"),
		hasPrefix(line, "The ") && containsAny(line, `" is invalid`, "request is invalid"):
		return is(FromServer, false)
	case hasPrefix(line, "The connection to the server", "Unable to connect to the server"):
		return is(FromClient, false)
	case hasPrefix(line, "error: ", "Error: "):
		return is(errorOrigin(line), false)
	case hasPrefix(line, "Warning: ", "warning: "):
		// The API server's warnings and kubectl's own look alike, but kubectl's speak of itself.
		if line[0] == 'w' || containsAny(line, "kubectl", "Immediate deletion", "cluster-scoped resources",
			"is not namespace scoped", "doesn't have a resource type") {
			return is(FromClient, true)
		}
		return is(FromServer, true)
	case hasPrefix(line, "Flag --", "Flag shorthand -", "Command \"") && strings.Contains(line, "deprecated"),
		level == 'W':
		return is(FromClient, true)
	case level == 'E' || level == 'F', hasPrefix(line, "curl: (", "wget: ", "FATA[", "ERRO["),
		hasPrefix(line, "command terminated with exit code", "error execution phase"),
		hasPrefix(line, "time=") && containsAny(line, "level=fatal", "level=error"):
		return is(FromClient, false)
	case hasPrefix(line, "bash: ", "-bash: ", "sh: ", "/bin/sh: ", "/bin/bash: ", "sudo: ", "jq: error",
		"parse error: "),
		isToolError(line):
		return is(FromShell, false)
	}
	return message{}, false
}

// isToolError accepts "cat: x: No such file or directory" and its kin.
func isToolError(line string) bool {
	tool, rest, ok := strings.Cut(line, ": ")
	return ok && tool != "" && !strings.ContainsAny(tool, " \t\"") &&
		slices.ContainsFunc(toolErrors, func(end string) bool { return strings.HasSuffix(rest, end) })
}

var toolErrors = []string{
	": command not found", ": No such file or directory", ": Permission denied", ": Is a directory",
	": Not a directory", ": File exists", ": Operation not permitted",
}

// errorOrigin tells apart what kubectl reports under its own "error:".
func errorOrigin(line string) Origin {
	switch {
	case strings.Contains(line, "exceeded its progress deadline"):
		return FromController
	case containsAny(line, " is forbidden", " is invalid", " already exists", "You must be logged in",
		"admission webhook", "exceeded quota", "Internal error occurred"):
		return FromServer
	}
	return FromClient
}
