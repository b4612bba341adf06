// Package text prepares text for people to read. It makes untrusted text harmless, shortens it, puts counts, sizes
// and durations into words, and finds the word that a misspelling meant.
package text

import (
	"fmt"
	"strings"
	"unicode"
)

// IsControl reports whether a terminal would act on r, or reorder the text around it, instead of showing it.
// Newlines and tabs do not count.
func IsControl(r rune) bool {
	if r > unicode.MaxLatin1 {
		return unicode.Is(unicode.Bidi_Control, r)
	}
	return unicode.IsControl(r) && r != '\n' && r != '\t'
}

// Safe returns s as valid UTF-8 with Unix line endings, and with each control character written out, as in \x1b.
func Safe(s string) string {
	s = strings.ToValidUTF8(strings.ReplaceAll(s, "\r\n", "\n"), "\uFFFD")
	if !strings.ContainsFunc(s, IsControl) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		switch {
		case !IsControl(r):
			out.WriteRune(r)
		case r <= unicode.MaxLatin1:
			fmt.Fprintf(&out, `\x%02x`, r)
		default:
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

// SafeLine is Safe for text that must stay on one line.
func SafeLine(s string) string { return OneLine(Safe(s)) }

// OneLine trims s, and turns each run of white space in it into one space.
func OneLine(s string) string { return strings.Join(strings.Fields(s), " ") }

// WithoutControls drops the control characters from s, for where writing them out would be noise.
func WithoutControls(s string) string {
	return strings.Map(func(r rune) rune {
		if IsControl(r) {
			return -1
		}
		return r
	}, s)
}
