package capture

import (
	"encoding/binary"
	"io"
	"math/bits"
)

const (
	bell   = 0x07
	cancel = 0x18
	escape = 0x1b
	del    = 0x7f

	// maxSequence is longer than any real escape sequence. Without it one stray
	// byte of a binary file would swallow all that is printed afterwards.
	maxSequence = 4096
)

type parserState int

const (
	inText     parserState = iota
	inEscape               // after ESC
	inControl              // after ESC [
	inString               // after ESC ] and its kin, until BEL or ESC \
	inSelector             // after ESC ( and its kin
)

// Plain removes a terminal's escape sequences and control characters, wherever
// the writes split them, and passes the remaining text to W.
type Plain struct {
	W io.Writer
	// SkipFullScreen replaces what is drawn on the alternate screen, by vi or
	// less for instance, with one line that says so.
	SkipFullScreen bool

	state      parserState
	sequence   []byte
	fullScreen bool
	text       []byte
}

// FullScreenNote stands for a full-screen program's output.
const FullScreenNote = "[lab: full-screen output not recorded]\n"

func (t *Plain) Write(p []byte) (int, error) {
	t.text = t.text[:0]
	for rest := p; len(rest) > 0; rest = rest[1:] {
		if t.state == inText {
			n := printable(rest)
			if !t.fullScreen {
				t.text = append(t.text, rest[:n]...)
			}
			rest = rest[n:]
			if len(rest) == 0 {
				break
			}
		}
		switch b := rest[0]; {
		case b == escape:
			t.state, t.sequence = inEscape, t.sequence[:0]
		case t.state != inText:
			t.advance(b)
		case !t.fullScreen && (b == '\n' || b == '\t'):
			t.text = append(t.text, b)
		}
	}
	_, err := t.W.Write(t.text)
	return len(p), err
}

// printable counts the bytes before p's first control character. It looks at
// eight at a time, since every byte that a terminal shows passes through here.
func printable(p []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	n := 0
	for ; n+8 <= len(p); n += 8 {
		w := binary.LittleEndian.Uint64(p[n:])
		d := w ^ (ones * del)
		if found := ((w-ones*' ')&^w | (d-ones)&^d) & highs; found != 0 {
			return n + bits.TrailingZeros64(found)/8
		}
	}
	for n < len(p) && p[n] >= ' ' && p[n] != del {
		n++
	}
	return n
}

// advance takes the next byte of an escape sequence.
func (t *Plain) advance(b byte) {
	t.sequence = append(t.sequence, b)
	switch {
	case b == cancel, len(t.sequence) > maxSequence:
		t.state = inText
	case b == '\n':
		t.state = inText
		if !t.fullScreen {
			t.text = append(t.text, b)
		}
	case t.state == inEscape && b == '[':
		t.state = inControl
	case t.state == inEscape && (b == ']' || b == 'P' || b == 'X' || b == '^' || b == '_'):
		t.state = inString
	case t.state == inString:
		if b == bell {
			t.state = inText
		}
	case t.state == inControl:
		if b >= '@' {
			t.state = inText
			t.control(string(t.sequence[1:]))
		}
	case b >= ' ' && b < '0':
		t.state = inSelector
	default:
		t.state = inText
	}
}

func (t *Plain) control(sequence string) {
	switch sequence {
	case "?1049h", "?1047h", "?47h":
		if t.SkipFullScreen && !t.fullScreen {
			t.fullScreen = true
			t.text = append(t.text, FullScreenNote...)
		}
	case "?1049l", "?1047l", "?47l":
		t.fullScreen = false
	}
}
