package redact

import (
	"iter"
	"slices"
	"strings"
)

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

// commonness ranks the bytes of a cluster's usual output. The rarest have 0.
var commonness = func() (rank [256]int) {
	for i, b := range []byte(`xwvkyfb-ghup:"mdclrsnioate `) {
		rank[b] = i + 1
	}
	return rank
}()

// index is strings.Index, but skips ahead by the clue's rarest byte and not its first.
// All of every transcript is searched for some twenty clues each time that it is graded.
func index(text, clue string) int {
	rare := 0
	for i := range len(clue) {
		if commonness[clue[i]] < commonness[clue[rare]] {
			rare = i
		}
	}
	for from := 0; from+len(clue) <= len(text); from++ {
		i := strings.IndexByte(text[from+rare:], clue[rare])
		if i < 0 {
			break
		}
		from += i
		if strings.HasPrefix(text[from:], clue) {
			return from
		}
	}
	return -1
}

func containsAny(text string, clues ...string) bool {
	return slices.ContainsFunc(clues, func(clue string) bool { return index(text, clue) >= 0 })
}

// linesWith yields each line of text that holds clue, without its newline.
func linesWith(text, clue string) iter.Seq[word] {
	return func(yield func(word) bool) {
		for done := 0; done < len(text); {
			i := index(text[done:], clue)
			if i < 0 {
				return
			}
			line := word{done + strings.LastIndexByte(text[done:done+i], '\n') + 1, lineEnd(text, done+i)}
			if !yield(line) {
				return
			}
			done = line.to
		}
	}
}

func lineEnd(text string, from int) int {
	if i := strings.IndexByte(text[from:], '\n'); i >= 0 {
		return from + i
	}
	return len(text)
}
