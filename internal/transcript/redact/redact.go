// Package redact takes a cluster's credentials out of text: private keys, tokens
// and kubeadm's certificate key, plain or encoded. Its cost is in step with the text's size.
package redact

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"unicode/utf8"
)

// What stands where a credential was.
const (
	Key   = "[redacted private key]"
	Token = "[redacted token]"
)

// Text returns text as valid UTF-8, without the credentials that can be told from what
// is next to them. So it gives the same for a lab's command as for an older transcript's copy of it.
func Text(text string) string { return (&Redactor{forgetful: true}).Text(text, 0) }

// A Redactor redacts the texts of one session in order. It knows a short
// credential again once it has met it, even with nothing round it.
type Redactor struct {
	known   map[string]bool    // by digest
	met     []string           // the digests that Met has yet to return
	holders map[string]Subject // the variables and files in which commands have left a credential

	forgetful bool // it learns nothing

	// clean has long texts that held no credential. A line's output is often just
	// its call's, and a check that is tried again prints the same.
	clean map[searched]bool
}

// What a Redactor remembers as clean: texts between these sizes, and so many at most.
const (
	minClean, maxClean = 256, 128 << 10
	maxCleanTexts      = 64
)

// searched is all that decides what a search finds.
type searched struct {
	text    string
	subject Subject
	known   int // how many credentials had been met
}

// Text is the function Text for what a command with that subject printed.
func (r *Redactor) Text(text string, subject Subject) string {
	if text == "" {
		return ""
	}
	if !utf8.ValidString(text) { // which is many times quicker than mending it
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	this := searched{text, subject, len(r.known)}
	if len(text) >= minClean && r.clean[this] {
		return text
	}
	s := search{Redactor: r, text: text, subject: subject}
	s.run()
	if len(s.found) == 0 {
		r.rememberClean(this)
		return text
	}
	slices.SortStableFunc(s.found, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for _, found := range s.found {
		if found.from >= done {
			out.WriteString(text[done:found.from])
			out.WriteString(found.with)
		}
		done = max(done, found.to)
	}
	out.WriteString(text[done:])
	return out.String()
}

func (r *Redactor) rememberClean(s searched) {
	if len(s.text) < minClean || len(s.text) > maxClean {
		return
	}
	if r.clean == nil || len(r.clean) == maxCleanTexts {
		r.clean = map[searched]bool{}
	}
	r.clean[s] = true
}

// Met returns a digest of each short credential that was first met since the last call.
// They have 82 random bits or more, so a digest does not give one away.
func (r *Redactor) Met() []string {
	met := r.met
	r.met = nil
	return met
}

// Recall takes what Met returned in an earlier process.
func (r *Redactor) Recall(digests ...string) {
	for _, d := range digests {
		if r.known == nil {
			r.known = map[string]bool{}
		}
		r.known[d] = true
	}
}

func (r *Redactor) learn(credential string) {
	if d := digest(credential); !r.known[d] && !r.forgetful {
		r.Recall(d)
		r.met = append(r.met, d)
	}
}

func (r *Redactor) knows(word string) bool { return len(r.known) > 0 && r.known[digest(word)] }

func digest(credential string) string {
	sum := sha256.Sum256([]byte(credential))
	return hex.EncodeToString(sum[:8])
}

// A span is a part of a text that is to be replaced.
type span struct {
	from, to int
	with     string
}

// A search finds the credentials in one text.
type search struct {
	*Redactor
	text    string
	subject Subject
	depth   int // how many times the text has been decoded
	found   []span
}

// textClues has the clues of all the rules that go by one.
var textClues = sieveOf([]string{pemClue, asn1Clue}, numberClues, tokenClues())

func (s *search) run() {
	hasClue := textClues.catches(s.text)
	if hasClue || s.subject.has(keyAsNumbers) {
		s.pemKeys()
		s.keyNumbers()
		s.parsedKeys()
	}
	s.binaryKey()
	if hasClue {
		s.bearerTokens()
	}
	words := longWords(s.text)
	s.shortCredentials(words)
	if s.depth < maxDepth {
		s.wideBlocks(words)
		s.narrowBlocks()
		s.hexDumps()
	}
}

func (s *search) add(from, to int, with string) { s.found = append(s.found, span{from, to, with}) }
