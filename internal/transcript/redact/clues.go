package redact

import (
	"iter"
	"slices"
	"strings"
)

// A sieve looks for many clues in one pass. Every text of a transcript goes through one each
// time that it is graded, and nearly all hold no clue.
//
// It looks at every other place in a text, so it meets a clue at its first byte or at its second.
type sieve struct {
	clues []string
	near  [1 << hashBits]bool // by the hash of the three bytes at either of those places
}

const hashBits = 16

// hashOfThree mixes the first three bytes of text into hashBits bits.
func hashOfThree(text string) uint32 {
	const multiplier = 2654435761 // 2^32 over the golden ratio
	return (uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16) * multiplier >> (32 - hashBits)
}

// sieveOf panics if a clue has fewer than four bytes.
func sieveOf(clues ...[]string) *sieve {
	s := &sieve{clues: slices.Concat(clues...)}
	for _, clue := range s.clues {
		s.near[hashOfThree(clue)] = true
		s.near[hashOfThree(clue[1:])] = true
	}
	return s
}

// catches is containsAny for the sieve's clues.
func (s *sieve) catches(text string) bool {
	for i := 0; i < len(text)-2; i += 2 {
		if s.near[hashOfThree(text[i:i+3])] && (s.starts(text[i:]) || i > 0 && s.starts(text[i-1:])) {
			return true
		}
	}
	return false
}

func (s *sieve) starts(text string) bool {
	for _, clue := range s.clues {
		if text[0] == clue[0] && strings.HasPrefix(text, clue) { // the first test is much the quicker
			return true
		}
	}
	return false
}

func containsAny(text string, clues ...string) bool {
	return slices.ContainsFunc(clues, func(clue string) bool { return strings.Contains(text, clue) })
}

// linesWith yields each line of text that holds clue, without its newline.
func linesWith(text, clue string) iter.Seq[word] {
	return func(yield func(word) bool) {
		for done := 0; done < len(text); {
			i := strings.Index(text[done:], clue)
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
