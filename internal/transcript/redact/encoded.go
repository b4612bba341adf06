package redact

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/hex"
	"io"
	"slices"
	"strings"
)

const (
	// maxDepth is how many encodings deep a credential is looked for. A kubeconfig
	// in a Secret in what etcdctl prints has its key three deep.
	maxDepth = 4
	// maxInflation bounds what is read of gzip, as a multiple of its size.
	maxInflation = 16
	// minEncoded is the length of the shortest credential in base64.
	minEncoded = len("MDEyMzQ1Njc4OWFiY2RlZg")
	// pemWidth is the width of the lines of a PEM file.
	pemWidth = 64
)

// lookInside takes a block whole if what it encodes holds a credential.
func (s *search) lookInside(b block) {
	if len(b.letters) < minEncoded {
		return
	}
	if hexDigits.spells(b.letters) {
		data, _ := hex.DecodeString(b.letters) // an odd last digit is left out
		s.lookAt(b.word, string(data))
		return
	}
	data, isText := decodeBase64(b.letters)
	if !isText && s.isKeyBody(b, data) {
		s.add(b.from, b.to, Key)
		return
	}
	s.lookAt(b.word, data)
}

// lookAt takes a part of the text if data, which that part encodes, holds a credential.
func (s *search) lookAt(part word, data string) {
	if s.depth == 0 && strings.HasPrefix(data, "\x1f\x8b") {
		data = inflate(data)
	}
	inner := search{Redactor: s.Redactor, text: data, subject: s.subject & (keyFile | kubeconfig), depth: s.depth + 1}
	inner.run()
	if len(inner.found) > 0 {
		s.add(part.from, part.to, inner.found[0].with)
	}
}

func inflate(data string) string {
	r, err := gzip.NewReader(strings.NewReader(data))
	if err != nil {
		return data
	}
	var inflated strings.Builder
	_, _ = io.CopyN(&inflated, r, int64(maxInflation*len(data))) // what was cut is read as far as it goes
	return inflated.String()
}

// decodeBase64 decodes letters that may have lost their start and their end. If
// they are text from one of their first four on, it starts there.
func decodeBase64(letters string) (data string, isText bool) {
	middle := len(letters) / 8 * 4
	middle = max(0, min(middle, (len(letters)-64)/4*4))
	for skip := range 4 {
		sample := letters[middle+skip : min(middle+skip+64, len(letters))]
		if encodesText(sample) {
			return decodeFrom(letters[skip:]), true
		}
	}
	return decodeFrom(letters), false
}

func decodeFrom(letters string) string {
	data, _ := base64.RawStdEncoding.DecodeString(letters) // a lone last letter is left out
	return string(data)
}

// encodesText reports whether a few letters of base64 stand for plain ASCII.
func encodesText(letters string) bool {
	data, _ := base64.RawStdEncoding.AppendDecode(make([]byte, 0, 64), []byte(letters)) // as in decodeFrom
	return !slices.ContainsFunc(data, func(b byte) bool { return b > '~' || b < ' ' && !blanks[b] })
}

// isKeyBody reports whether b is lines from the middle of a PEM private key. They
// are random, so it goes by the lines round them, or else by the subject.
func (s *search) isKeyBody(b block, data string) bool {
	if b.width != pemWidth {
		return false
	}
	// Each of these reaches over the rest of the block's line and into its neighbour.
	before, after := s.text[max(0, b.from-maxDecoration):b.from], s.text[b.to:min(len(s.text), b.to+maxDecoration)]
	if begin := strings.LastIndex(before, "-----BEGIN "); begin >= 0 && !strings.Contains(before[begin:], "-----END ") {
		return strings.Contains(before[begin:], pemClue)
	}
	if between, end, found := strings.Cut(after, "-----END "); found && !strings.Contains(between, "-----BEGIN ") {
		kind, _, _ := strings.Cut(end, "-----")
		return strings.Contains(kind, pemClue)
	}
	isWholeLine := b.pieces > 1 || b.from == 0 || s.text[b.from-1] == '\n'
	isPublic := strings.HasPrefix(data, "\x30\x82") // a private key that starts so is known by what follows
	return isWholeLine && !isPublic && (s.subject.has(keyFile) || s.depth > 1 && s.subject.has(kubeconfig))
}

// dumpWidth is how many bytes a line of a hex dump shows.
const dumpWidth = 16

// hexDumps looks inside what hexdump, od, xxd and `kubectl -v=8` print.
func (s *search) hexDumps() {
	var dump word
	var data []byte
	for from := 0; from <= len(s.text)+1; {
		// The last turn is for an empty line, which ends a dump at the end of the text.
		start := min(from, len(s.text))
		line := word{start, lineEnd(s.text, start)}
		from = max(from, line.to) + 1
		size := len(data)
		data = appendDumped(data, line.in(s.text))
		if size == 0 {
			dump.from = line.from
		}
		if len(data) > size {
			dump.to = line.to
		}
		if len(data) == size+dumpWidth {
			continue
		}
		if len(data) >= dumpWidth {
			s.lookAt(dump, string(data))
			s.lookAt(dump, swapPairs(data))
		}
		data = data[:0]
	}
}

// appendDumped adds the bytes that a line shows, in ones or twos after any offset.
func appendDumped(data []byte, line string) []byte {
	full := len(data) + dumpWidth
	for from, first := 0, true; len(data) < full; first = false {
		from = afterBlanks(line, from)
		group := word{from, hexDigits.end(line, from)}
		from = group.to
		switch size := group.size(); {
		case first && size >= 6 && size <= 8:
			from += len(line[from:]) - len(strings.TrimPrefix(line[from:], ":"))
		case (size == 2 || size == 4) && (from == len(line) || blanks[line[from]]):
			data, _ = hex.AppendDecode(data, []byte(group.in(line))) // they are hex digits
		default:
			return data
		}
	}
	return data
}

// swapPairs undoes the order in which hexdump shows bytes by default.
func swapPairs(data []byte) string {
	for i := 0; i+1 < len(data); i += 2 {
		data[i], data[i+1] = data[i+1], data[i]
	}
	return string(data)
}
