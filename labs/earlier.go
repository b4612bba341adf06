package labs

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
)

// maxSearched is how many bytes of guesses Earlier hashes for one lab, for each kind of addition.
const maxSearched = 64 << 20

func digestOf(source []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(source)) }

// Earlier returns a function that finds the lab whose file had a digest, or nil. It finds the bundled lab
// of the same id, as it is and as it was first released, and this lab as it was before comments, or else
// blank lines, were added. The digest proves what it finds.
func (lab *Lab) Earlier() func(digest string) *Lab {
	guesses := sync.OnceValue(lab.guessEarlier)
	builtIn, _ := bundled.ReadFile(lab.ID + ".yaml") // empty if the id is not bundled
	return func(digest string) *Lab {
		if first, err := FirstRelease(lab.ID); err == nil && first.Digest == digest {
			return first
		}
		source := builtIn
		if cuts, ok := guesses()[digest]; ok {
			source = appendWithout(nil, lab.source, cuts)
		}
		if digestOf(source) != digest {
			return nil
		}
		found, err := Parse(lab.File, source)
		if err != nil {
			return nil
		}
		return found
	}
}

// guessEarlier returns the parts that may have been added to the lab's file, by the digest that it had without them.
func (lab *Lab) guessEarlier() map[string][]byteRange {
	guesses := map[string][]byteRange{}
	var guess []byte
	for _, ranges := range [][]byteRange{comments(lab.source), blankLines(lab.source)} {
		tries := maxSearched / (len(lab.source) + 1<<10)
		for cuts := range choices(ranges) {
			if tries == 0 {
				break
			}
			tries--
			guess = appendWithout(guess[:0], lab.source, cuts)
			guesses[digestOf(guess)] = slices.Clone(cuts)
		}
	}
	return guesses
}

// A byteRange is the bytes of a text from start up to end.
type byteRange struct{ start, end int }

// comments returns, in order, whatever looks like a comment, and the blank lines next to those that fill a line.
func comments(source string) []byteRange {
	var found, run []byteRange
	commented := false // whether run, a run of blank lines and comments, has a comment
	start := 0
	for line := range strings.Lines(source) {
		end := start + len(line)
		if text := strings.TrimSpace(line); text == "" || text[0] == '#' {
			run = append(run, byteRange{start, end})
			commented = commented || text != ""
		} else {
			if commented {
				found = append(found, run...)
			}
			run, commented = nil, false
			if before, _, ok := strings.Cut(line, " #"); ok {
				found = append(found, byteRange{start + len(strings.TrimRight(before, " \t")), end - len("\n")})
			}
		}
		start = end
	}
	if commented {
		found = append(found, run...)
	}
	return found
}

func blankLines(source string) []byteRange {
	var found []byteRange
	start := 0
	for line := range strings.Lines(source) {
		if strings.TrimSpace(line) == "" {
			found = append(found, byteRange{start, start + len(line)})
		}
		start += len(line)
	}
	return found
}

// choices yields selections from ranges, the likeliest to have been added first:
// each alone, each unbroken run, and then any two, any three and so on.
func choices(ranges []byteRange) iter.Seq[[]byteRange] {
	return func(yield func([]byteRange) bool) {
		for size := 1; size <= len(ranges); size++ {
			for i := range len(ranges) - size + 1 {
				if !yield(ranges[i : i+size]) {
					return
				}
			}
		}
		for size := 2; size < len(ranges); size++ {
			if !extend(make([]byteRange, 0, size), ranges, yield) {
				return
			}
		}
	}
}

// extend yields each way to fill chosen to its capacity from rest, and reports whether to go on.
func extend(chosen, rest []byteRange, yield func([]byteRange) bool) bool {
	lacking := cap(chosen) - len(chosen)
	if lacking == 0 {
		return yield(chosen)
	}
	for i := range len(rest) - lacking + 1 {
		if !extend(append(chosen, rest[i]), rest[i+1:], yield) {
			return false
		}
	}
	return true
}

// appendWithout appends source less the cuts, ending in one newline as all that is digested does.
func appendWithout(out []byte, source string, cuts []byteRange) []byte {
	from := 0
	for _, cut := range cuts {
		out = append(out, source[from:cut.start]...)
		from = cut.end
	}
	out = append(out, source[from:]...)
	return append(bytes.TrimRight(out, "\n"), '\n')
}
