package redact

import (
	"regexp"
	"slices"
	"strings"

	"example.com/lab/internal/lazyregexp"
)

// A tokenPattern's first group is a token. It is tried only on the lines that hold its clue.
type tokenPattern struct {
	clue    string
	pattern func() *regexp.Regexp
	// sure means that it is no learner's own value, even inside the base64 of a Secret.
	sure bool
}

const tokenLetter = `[\w.~+/-]`

var tokenPatterns = []tokenPattern{
	{".eyJ", lazyregexp.New(`(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)`), true},
	{"ZXlKaGJHY2lP", lazyregexp.New(`(ZXlKaGJHY2lP[A-Za-z0-9+/]{40,}=*)`), true}, // the start of one of those in base64
	{"token-secret", lazyregexp.New(`token-secret([a-z0-9]{16})`), true},         // as a terminal shows what etcd holds
	{"Bearer ", lazyregexp.New(authorization), false},
	{"bearer ", lazyregexp.New(authorization), false},
	{"Bearer ", lazyregexp.New(bearer), false},
	{"bearer ", lazyregexp.New(bearer), false},
	{"--token", lazyregexp.New(`--token[= ]["']?(\w` + tokenLetter + `{5,}=*)`), false},
	{"token:", lazyregexp.New(tokenValue), false},
	{`token":`, lazyregexp.New(tokenValue), false},
}

const (
	authorization = `(?i:authorization)\W{1,5}[Bb]earer +(` + tokenLetter + `+=*)`
	bearer        = `[Bb]earer +(` + tokenLetter + `{16,}=*)`
	tokenValue    = `(?:^|[\s{,]|id-|refresh-|access[-_])"?token"?: *"?(` + tokenLetter + `{16,}=*)`
)

func tokenClues() (clues []string) {
	for _, p := range tokenPatterns {
		clues = append(clues, p.clue)
	}
	return clues
}

func (s *search) bearerTokens() {
	for _, p := range tokenPatterns {
		if s.depth > 0 && !p.sure {
			continue
		}
		for line := range linesWith(s.text, p.clue) {
			for _, m := range p.pattern().FindAllStringSubmatchIndex(line.in(s.text), -1) {
				s.add(line.from+m[2], line.from+m[3], Token)
			}
		}
	}
}

// The sizes of a bootstrap token's halves, and of a certificate key in hex.
const (
	idSize             = 6
	secretSize         = 16
	certificateKeySize = 64
)

// shortCredentials finds bootstrap tokens and certificate keys. They look like
// any random word, so it goes by their labels, the subject and what it has met.
func (s *search) shortCredentials(runs []word) {
	if len(runs) == 0 {
		return
	}
	// Such a Secret's values can be listed without its name or its keys.
	listed := s.subject.has(anySecret) && containsAny(s.text, "system:bootstrappers", "c3lzdGVtOmJvb3RzdHJhcHBlcnM")
	var doubtful []word
	for _, run := range runs {
		for from := run.from; from < run.to; {
			w := word{from, alphanumerics.end(s.text, from)}
			from = w.to + 1
			if w.size() >= minWord && !s.bootstrapToken(w) && !s.tokenSecret(w, listed) && !s.certificateKey(w) {
				doubtful = append(doubtful, w)
			}
		}
	}
	for _, w := range doubtful {
		if s.knows(w.in(s.text)) {
			s.add(w.from, w.to, Token)
		}
	}
}

// bootstrapToken takes the token, if w is the second half of one.
func (s *search) bootstrapToken(w word) bool {
	secret := w.in(s.text)
	if len(secret) != secretSize || !tokenLetters.spells(secret) || w.from <= idSize || s.text[w.from-1] != '.' {
		return false
	}
	id := alphanumerics.wordAt(s.text, w.from-1)
	token := word{id.from, w.to}
	if id.size() != idSize || !tokenLetters.spells(id.in(s.text)) || !s.standsAlone(token) {
		return false
	}
	// An event's name ends in the time, in hex, and a name such as `config.persistentvolume` has no digit.
	isName := secret[0] == '1' && hexDigits.spells(secret) || !strings.ContainsAny(token.in(s.text), digits)
	if isName && !s.labelled(token, "token") {
		return false
	}
	s.learn(secret)
	s.add(token.from, token.to, Token)
	return true
}

// tokenSecret takes w if it is the token-secret of a Secret, in base64 or not.
func (s *search) tokenSecret(w word, listed bool) bool {
	value := w.in(s.text)
	if !tokenLetters.spells(value) {
		if len(value) < minEncoded {
			return false
		}
		value = strings.TrimSuffix(decodeFrom(value), "\n") // what is not base64 has the wrong shape
		w.to = padding.end(s.text, w.to)
	}
	if len(value) == idSize+secretSize {
		value = value[idSize:]
	}
	if len(value) != secretSize || !tokenLetters.spells(value) {
		return false
	}
	bare := s.subject.has(bootstrapSecret) || listed && !s.hasLabel(w)
	if !s.labelled(w, "tokensecret", "tokensecretvalue") && (!bare || !s.standsAlone(w)) {
		return false
	}
	s.learn(value)
	s.add(w.from, w.to, Token)
	return true
}

// certificateKey takes w if it is the key with which kubeadm encrypts the certificates that it uploads.
func (s *search) certificateKey(w word) bool {
	key := w.in(s.text)
	if len(key) < certificateKeySize/2 || !hexDigits.spells(key) {
		return false
	}
	bare := s.subject.has(certificateKey) && len(key) == certificateKeySize && !s.isDigest(w)
	if !bare && !s.labelled(w, "certificatekey", "certkey") {
		return false
	}
	s.learn(key)
	s.add(w.from, w.to, Token)
	return true
}

// isDigest reports whether a hex word is set out as the programs that print digests do it.
func (s *search) isDigest(w word) bool {
	before := s.text[:w.from]
	return strings.HasSuffix(before, "sha256:") || strings.HasSuffix(before, ")= ") || strings.HasSuffix(before, "/") ||
		strings.HasPrefix(s.text[w.to:], "  ")
}

// standsAlone reports whether w is not part of a longer name, such as a pod's or a host's.
func (s *search) standsAlone(w word) bool {
	joins := func(mark, beyond int) bool {
		return beyond >= 0 && beyond < len(s.text) && strings.IndexByte("-./_", s.text[mark]) >= 0 &&
			alphanumerics[s.text[beyond]]
	}
	afterID := w.from > idSize && s.text[w.from-1] == '.' && s.subject.has(bootstrapSecret)
	return (afterID || !joins(w.from-1, w.from-2)) && !joins(w.to, w.to+1)
}

// labelReach is how far before a value its label can start, indentation included.
const labelReach = 64

var escapes = strings.NewReplacer(`\n`, "", `\r`, "", `\t`, "", `\u`, "")

// labelled reports whether the letters before w end in one of the labels, whatever their case and punctuation.
func (s *search) labelled(w word, labels ...string) bool {
	var letters []byte
	for _, b := range []byte(escapes.Replace(s.text[max(0, w.from-labelReach):w.from])) {
		if b |= 'a' - 'A'; 'a' <= b && b <= 'z' {
			letters = append(letters, b)
		}
	}
	return slices.ContainsFunc(labels, func(label string) bool { return strings.HasSuffix(string(letters), label) })
}

// hasLabel reports whether w is the value of some key.
func (s *search) hasLabel(w word) bool {
	before := strings.TrimRight(s.text[max(0, w.from-labelReach):w.from], ` "'\`)
	return strings.HasSuffix(before, ":") || strings.HasSuffix(before, "=") && !strings.HasSuffix(s.text[:w.from], "= ")
}
