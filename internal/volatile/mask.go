package volatile

import (
	"net/netip"
	"regexp"
	"strings"

	"example.com/lab/internal/lazyregexp"
)

// A phrase is volatile text that spans words.
type phrase struct {
	clue    string // text without it cannot match
	pattern func() *regexp.Regexp
	with    string
}

const month = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)`

var phrases = []phrase{
	{"<time>", lazyregexp.New(`\b([IWEF])\d{4} <time> +\d+ ([\w.-]+):\d+\]`), "$1<time> $2]"},
	{"<time>", lazyregexp.New(`(?:[A-Z][a-z]{2},? )?(?:\d\d? ` + month + ` \d{4} |` + month + ` +\d\d? |<time> )?` +
		`<time>(?: [-+]\d{4})?(?: (?:UTC|GMT))?(?: \d{4}\b)?`), "<time>"},
	{"<age> ago)", lazyregexp.New(` \(<age> ago\)`), ""},
	{" over <age>)", lazyregexp.New(` \(x\d+ over <age>\)`), ""},
	{"line ", lazyregexp.New(`(sh: (?:eval: |-c: )?)line \d+: `), "$1"},
	{"port ", lazyregexp.New(`\bport \d+`), "port <port>"},
	{" ms", lazyregexp.New(`\b\d+ (?:ms|milliseconds)\b`), "<age>"},
	{"/TCP", lazyregexp.New(`:3\d{4}/TCP`), ":<port>/TCP"},
	{"esourceVersion", lazyregexp.New(`(esourceVersion\W{1,5})\d+`), "$1<n>"},
	{"/tmp/", lazyregexp.New(`(/tmp/(?:tmp\.|kubectl-edit-))[\w<>]+`), "$1<id>"},
}

var (
	timeWord = lazyregexp.New(`^(?:\d{4}-\d\d-\d\d(?:T[\d:.]+(?:Z|[-+][\d:]+)?)?|\d\d:\d\d:\d\d(?:\.\d+)?)$`)
	ageWord  = lazyregexp.New(`^(?:\d+(?:\.\d+)?(?:ms|[smhdy]))+$`)
)

// Mask replaces what differs between two runs of one lab with placeholders:
// hashes, generated names, UIDs, addresses, ports, times and ages.
func Mask(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	for line := range strings.Lines(text) {
		out.WriteString(maskLine(line))
	}
	return out.String()
}

func inWord(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' ||
		b == '.' || b == ':' || b == '-' || b == '+'
}

// maskLine goes word by word, as patterns over whole lines would cost more than all the rest of grading.
func maskLine(line string) string {
	out := make([]byte, 0, len(line))
	quantities := strings.Contains(line, "cpu") // 200m is then not minutes
	for i := 0; i < len(line); {
		end := i
		for end < len(line) && inWord(line[end]) {
			end++
		}
		word := strings.TrimRight(line[i:end], ".:")
		if word == "" {
			out = append(out, line[i])
			i++
			continue
		}
		switch {
		case !strings.ContainsFunc(word, func(r rune) bool { return r == '-' || '0' <= r && r <= '9' }):
			out = append(out, word...)
		case i > 0 && line[i-1] == ']' && word[0] == ':' && only(word[1:], digits):
			out = append(out, ":<port>"...)
		case i > 0 && line[i-1] == '\\' && strings.HasPrefix(word, "u003e"): // JSON's ">", as in a->b
			out = append(append(out, "u003e"...), maskWord(word[5:], quantities)...)
		default:
			out = append(out, maskWord(word, quantities)...)
		}
		i += len(word)
	}
	line = string(out)
	for _, p := range phrases {
		if strings.Contains(line, p.clue) {
			line = p.pattern().ReplaceAllString(line, p.with)
		}
	}
	return line
}

func maskWord(word string, quantities bool) string {
	if trimmed, ok := strings.CutSuffix(word, "-"); ok {
		return maskWord(strings.TrimRight(trimmed, "-"), quantities) + word[len(strings.TrimRight(trimmed, "-")):]
	}
	if word == "" {
		return ""
	}
	if only(word[:1], digits) {
		if timeWord().MatchString(word) {
			return "<time>"
		}
		if !quantities && ageWord().MatchString(word) {
			return "<age>"
		}
	}
	if only(word, hexDigits+".:") {
		if _, err := netip.ParseAddr(word); err == nil {
			return "<ip>"
		}
		if len(word) == 17 && strings.Count(word, ":") == 5 {
			return "<mac>"
		}
	}
	if at := strings.LastIndexByte(word, ':'); at >= 0 {
		host, rest := maskName(word[:at]), word[at+1:]
		if _, err := netip.ParseAddr(word[:at]); err == nil {
			host = "<ip>"
		}
		if (host == "<ip>" || host == "localhost") && only(rest, digits) {
			return host + ":<port>"
		}
		return host + ":" + maskName(rest)
	}
	return maskName(word)
}

// maskName masks the generated parts of a name such as web-5c5f8cc7f-4dfzb.18a2b3c4d5e6f708.
func maskName(name string) string {
	labels := strings.Split(name, ".")
	for l, label := range labels {
		parts := strings.Split(label, "-")
		masked := parts[:0]
		for i := 0; i < len(parts); i++ {
			part := parts[i]
			switch {
			case isUID(parts[i:]):
				part = part[:len(part)-8] + "<uid>"
				i += 4
			case len(part) >= 12 && only(part, hexDigits),
				len(part) >= 6 && len(part) <= 10 && only(part, hashAlphabet) && (i > 0 || len(part) >= 7),
				i > 0 && len(part) >= 8 && only(part, digits):
				part = "<hash>"
			case i > 0 && parts[0] != "" && len(part) == 5 && only(part, suffixAlphabet) && part != "https":
				part = "<id>"
			}
			masked = append(masked, part)
		}
		labels[l] = strings.Join(masked, "-")
	}
	return strings.Join(labels, ".")
}

// isUID reports whether parts start with a UUID, perhaps after a prefix such as "pod".
func isUID(parts []string) bool {
	if len(parts) < 5 || len(parts[0]) < 8 || !only(parts[0][len(parts[0])-8:], hexDigits) {
		return false
	}
	for i, n := range [...]int{4, 4, 4, 12} {
		if len(parts[i+1]) != n || !only(parts[i+1], hexDigits) {
			return false
		}
	}
	return true
}
