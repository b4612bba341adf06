package redact

import (
	"strings"

	"example.com/lab/internal/lazyregexp"
)

const (
	asn1Clue = " hl="
	pemClue  = "PRIVATE KEY"
	pemBegin = `-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----`
	pemEnd   = `-----END [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----`
	gap      = `(?:\s|\\+[nr])+` // between lines, perhaps inside a JSON string
	pemLine  = `[A-Za-z0-9+/]{16,}=*`
)

var (
	wholeKey = lazyregexp.New(`(?s)` + pemBegin + `.*?` + pemEnd)
	// What head, tail or a cut in the output leaves of a key.
	partOfKey = lazyregexp.New(pemBegin + `(?:` + gap + pemLine + `)*|` +
		`(?:(?:` + pemLine + gap + `)+(?:[A-Za-z0-9+/]+=*` + gap + `)?)?` + pemEnd)
)

func (s *search) pemKeys() {
	if !strings.Contains(s.text, pemClue) {
		return
	}
	done := 0
	for _, m := range wholeKey().FindAllStringIndex(s.text, -1) {
		s.partsOfKeys(word{done, m[0]})
		s.add(m[0], m[1], Key)
		done = m[1]
	}
	s.partsOfKeys(word{done, len(s.text)})
}

func (s *search) partsOfKeys(between word) {
	text := between.in(s.text)
	if !strings.Contains(text, pemClue) {
		return
	}
	for _, m := range partOfKey().FindAllStringIndex(text, -1) {
		s.add(between.from+m[0], between.from+m[1], Key)
	}
}

var (
	// keyNumber is a number as `openssl pkey -text` prints it, after its label if that is there.
	keyNumber = lazyregexp.New(`(?:([A-Za-z][\w-]{2,}):` + gap + `)?` +
		`((?:[0-9a-f]{2}:){3}(?:[0-9a-f]{2}:(?:` + gap + `)?)*[0-9a-f]{2}\b:?)`)
	privateLabel = lazyregexp.New(`(?:priv|private-key|privateExponent|prime\d+|exponent\d+|coefficient\d*|seed|dk)$`)
	plainNumber  = lazyregexp.New(`[0-9a-f]{60,}`)
	numberClues  = []string{"priv:", "private-key:", "privateExponent:", "prime1:", "prime2:", "coefficient:"}
)

// keyNumbers finds the private numbers in what `openssl pkey -text` and its kin print. The public ones stay.
func (s *search) keyNumbers() {
	bare := s.subject.has(keyAsNumbers)
	if !bare && !containsAny(s.text, numberClues...) {
		return
	}
	for _, m := range keyNumber().FindAllStringSubmatchIndex(s.text, -1) {
		if m[2] < 0 && bare || m[2] >= 0 && privateLabel().MatchString(s.text[m[2]:m[3]]) {
			s.add(m[4], m[5], Key)
		}
	}
	if !bare {
		return
	}
	for _, m := range plainNumber().FindAllStringIndex(s.text, -1) {
		if !s.isDigest(word{m[0], m[1]}) {
			s.add(m[0], m[1], Key)
		}
	}
}

// keyVersion is the first field of a private key. A certificate, a request and a public key start otherwise.
var keyVersion = lazyregexp.New(`^ *[234]:d=1 +hl=2 +l= +1 prim: +INTEGER +:0[01]\s*$`)

// parsedKeys finds the numbers of a private key in what `openssl asn1parse` prints.
func (s *search) parsedKeys() {
	inKey := s.subject.has(keyAsNumbers)
	for line := range linesWith(s.text, asn1Clue) {
		text := strings.TrimRight(line.in(s.text), " \r")
		number := word{hexDigits.start(text, len(text)), len(text)}
		switch {
		case strings.Contains(text, ":d=0 "):
			inKey = false
		case keyVersion().MatchString(text):
			inKey = true
		case inKey && number.size() >= 2*minWord:
			s.add(line.from+number.from, line.from+number.to, Key)
		}
	}
}

// binaryKey takes the whole text if it is a key's bytes, or what is left of them as text.
func (s *search) binaryKey() {
	if s.depth == 0 && s.subject.has(keyAsBytes) && strings.Contains(s.text, "\uFFFD") ||
		s.depth > 0 && (holdsDERKey(s.text) || strings.HasPrefix(s.text, "openssh-key-v1\x00")) {
		s.add(0, len(s.text), Key)
	}
}

// The tags of DER that a private key starts with.
const (
	derInteger  = 0x02
	derOctets   = 0x04
	derOID      = 0x06
	derSequence = 0x30
)

// holdsDERKey reports whether the start of a private key is anywhere in data: a
// sequence whose first field is a version, and whose next are as PKCS #1, PKCS #8 or SEC 1 has them.
func holdsDERKey(data string) bool {
	for {
		before, after, found := strings.Cut(data, "\x02\x01") // an integer of one byte
		if !found || len(after) < minWord {
			return false
		}
		data = after
		if !endsInSequenceHeader(before) {
			continue
		}
		version, tag, size := after[0], after[1], int(after[2])
		switch {
		case version <= 1 && tag == derInteger && size > 0x40:
			return true
		case version == 1 && tag == derOctets && size >= 28 && size <= 66:
			return true
		case version == 0 && tag == derSequence && after[3] == derOID &&
			3+size < len(after) && after[3+size] == derOctets:
			return true
		}
	}
}

func endsInSequenceHeader(data string) bool {
	n := len(data)
	return n >= 2 && data[n-2] == derSequence ||
		n >= 3 && data[n-3] == derSequence && data[n-2] == 0x81 ||
		n >= 4 && data[n-4] == derSequence && data[n-3] == 0x82
}
