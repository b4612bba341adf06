package redact

import "strings"

// minWord is the length of the shortest credential, a bootstrap token's secret.
const minWord = 16

// An alphabet is a set of bytes.
type alphabet [256]bool

func alphabetOf(letters string) *alphabet {
	var a alphabet
	for i := range len(letters) {
		a[letters[i]] = true
	}
	return &a
}

const (
	digits = "0123456789"
	lower  = "abcdefghijklmnopqrstuvwxyz"
	upper  = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

var (
	base64Letters = alphabetOf(upper + lower + digits + "+/")
	alphanumerics = alphabetOf(upper + lower + digits)
	tokenLetters  = alphabetOf(lower + digits)
	hexDigits     = alphabetOf(digits + "abcdefABCDEF")
	blanks        = alphabetOf(" \t\r\n")
	padding       = alphabetOf("=")
)

// end returns where the run of a's bytes that starts at from ends.
func (a *alphabet) end(text string, from int) int {
	for from < len(text) && a[text[from]] {
		from++
	}
	return from
}

// start returns where the run of a's bytes that ends at to starts.
func (a *alphabet) start(text string, to int) int {
	for to > 0 && a[text[to-1]] {
		to--
	}
	return to
}

func (a *alphabet) spells(text string) bool { return a.end(text, 0) == len(text) }

// A word is a run of letters in a text.
type word struct{ from, to int }

func (w word) size() int             { return w.to - w.from }
func (w word) in(text string) string { return text[w.from:w.to] }

// wordAt returns the run of a's bytes round text[i], less the end of an escape such as \n before it.
func (a *alphabet) wordAt(text string, i int) word {
	w := word{a.start(text, i), a.end(text, i)}
	if w.from == 0 || text[w.from-1] != '\\' || w.size() == 0 {
		return w
	}
	switch text[w.from] {
	case 'n', 'r', 't':
		w.from++
	case 'u':
		w.from = min(w.from+len("u0000"), w.to)
	}
	return w
}

// longWords returns each run of minWord or more of base64's letters. It does not
// look at most bytes of ordinary text, which has few of them.
func longWords(text string) []word {
	var words []word
	for i := minWord - 1; i < len(text); i += minWord {
		if !base64Letters[text[i]] {
			continue
		}
		w := base64Letters.wordAt(text, i)
		if w.size() >= minWord {
			words = append(words, w)
		}
		i = w.to
	}
	return words
}

// afterBlanks skips white space. Much of what kubectl prints is indentation.
func afterBlanks(text string, i int) int {
	const indent = "    "
	for strings.HasPrefix(text[i:], indent) {
		i += len(indent)
	}
	return blanks.end(text, i)
}

// afterGap skips white space, which inside a JSON string is escaped.
func afterGap(text string, i int) int {
	for {
		i = blanks.end(text, i)
		rest := strings.TrimLeft(text[i:min(i+8, len(text))], `\`)
		slashes := min(8, len(text)-i) - len(rest)
		if slashes == 0 || rest == "" || !strings.Contains("nrt", rest[:1]) {
			return i
		}
		i += slashes + 1
	}
}

func lineEnd(text string, from int) int {
	if i := strings.IndexByte(text[from:], '\n'); i >= 0 {
		return from + i
	}
	return len(text)
}
