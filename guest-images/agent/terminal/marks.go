package terminal

import "bytes"

// maxMark is the longest body that a mark can have.
const maxMark = 64

// A splitter parts a terminal's output into the marks that hooks.bash writes and
// everything else, wherever the reads split it. A mark is prefix, a body and BEL.
type splitter struct {
	prefix []byte // starts with its only ESC
	text   func([]byte)
	mark   func(body string)

	held []byte // what may be the start of a mark
}

func (s *splitter) Write(p []byte) (int, error) {
	size := len(p)
	if len(s.held) > 0 {
		p, s.held = append(s.held, p...), nil
	}
	for len(p) > 0 {
		start := bytes.Index(p, s.prefix)
		if start < 0 {
			start = s.partial(p)
		}
		s.emit(p[:start])
		p = p[start:]
		body := p[min(len(s.prefix), len(p)):]
		end := bytes.IndexByte(body[:min(len(body), maxMark+1)], '\a')
		switch {
		case end >= 0:
			s.mark(string(body[:end]))
			p = body[end+1:]
		case len(body) > maxMark:
			s.emit(s.prefix)
			p = body
		default:
			s.held, p = bytes.Clone(p), nil
		}
	}
	return size, nil
}

// partial returns where p ends in the first bytes of the prefix, or len(p).
func (s *splitter) partial(p []byte) int {
	from := max(0, len(p)-len(s.prefix))
	if i := bytes.LastIndexByte(p[from:], s.prefix[0]); i >= 0 && bytes.HasPrefix(s.prefix, p[from+i:]) {
		return from + i
	}
	return len(p)
}

func (s *splitter) emit(p []byte) {
	if len(p) > 0 {
		s.text(p)
	}
}
