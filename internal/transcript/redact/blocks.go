package redact

import "strings"

const (
	// A block between these widths is followed past what grep or `cat -n` puts round each line.
	minDecorated, maxDecorated = 40, 128
	// maxDecoration is how much they can put there.
	maxDecoration = 128
)

// A block is base64 or hex, in one piece or wrapped into several of one width and a shorter last.
type block struct {
	word      // from the first piece to the last, with its padding
	letters   string
	width     int
	pieces    int
	decorated bool
}

// wideBlocks looks inside the blocks that start with one of the words.
func (s *search) wideBlocks(words []word) {
	done := 0
	for _, w := range words {
		if w.from >= done {
			b := s.blockAt(w)
			s.lookInside(b)
			done = b.to
		}
	}
}

// narrowBlocks looks inside the blocks whose lines are too short to be long words.
func (s *search) narrowBlocks() {
	for from := 0; from < len(s.text); from++ {
		from = afterBlanks(s.text, from)
		w := word{from, base64Letters.end(s.text, from)}
		if w.size() > 0 && w.size() < minWord && s.endsLine(w) {
			b := s.blockAt(w)
			s.lookInside(b)
			w = b.word
		}
		from = lineEnd(s.text, w.to)
	}
}

func (s *search) blockAt(first word) block {
	b := block{word: first, width: first.size(), pieces: 1}
	pieces, letters := []string{first.in(s.text)}, first.size()
	for more := true; more && padding.end(s.text, b.to) == b.to; {
		piece, decorated := s.nextPiece(b)
		more = piece.size() == b.width
		if more || s.isLastPiece(b, piece, letters) && (b.decorated || !decorated) {
			pieces, letters = append(pieces, piece.in(s.text)), letters+piece.size()
			b.to, b.pieces, b.decorated = piece.to, b.pieces+1, decorated
		}
	}
	b.to, b.letters = padding.end(s.text, b.to), strings.Join(pieces, "")
	return b
}

// nextPiece returns the word that may go on with b, and whether more than white space comes before it.
func (s *search) nextPiece(b block) (piece word, decorated bool) {
	from := afterGap(s.text, b.to)
	piece = word{from, base64Letters.end(s.text, from)}
	isWholeLine := piece.size() > 0 && s.endsLine(piece)
	if piece.size() == b.width || isWholeLine || b.width < minDecorated || b.width > maxDecorated {
		return piece, false
	}
	near := s.text[:min(len(s.text), b.to+b.width+maxDecoration)]
	newline := lineEnd(near, b.to)
	if newline == len(near) || newline > b.to+len("^M$") {
		return piece, false
	}
	line := strings.TrimRight(near[:lineEnd(near, newline+1)], "=\r$")
	return word{base64Letters.start(line, len(line)), len(line)}, true
}

// isLastPiece reports whether a piece that is not of b's width ends it, and is not the next thing printed.
func (s *search) isLastPiece(b block, piece word, letters int) bool {
	if piece.size() == 0 || piece.size() > b.width || b.pieces == 1 && b.width > maxDecorated || !s.endsLine(piece) {
		return false
	}
	padded := padding.end(s.text, piece.to) > piece.to
	text := piece.in(s.text)
	return padded || (letters+len(text))%2 == 0 && (strings.Trim(text, lower) != "" || hexDigits.spells(text))
}

// endsLine reports whether nothing but padding follows w on its line, or in its string.
func (s *search) endsLine(w word) bool {
	end := padding.end(s.text, w.to)
	return end == len(s.text) || strings.IndexByte("\r\n\"'\\$", s.text[end]) >= 0
}
