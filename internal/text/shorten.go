package text

import (
	"fmt"
	"strings"
)

// Clip keeps at most limit bytes of s, in whole characters, and adds "…" if there was more.
// It bounds what is stored; Shorten fits text into a message.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}

// Head returns the first n characters of s, with no sign that there were more.
func Head(s string, n int) string {
	for i := range s {
		if n == 0 {
			return s[:i]
		}
		n--
	}
	return s
}

// Shorten makes one line of s, of at most limit characters. The last of them is "…" if there was more.
func Shorten(s string, limit int) string {
	s = OneLine(s)
	if Head(s, limit) == s {
		return s
	}
	return Head(s, limit-1) + "…"
}

// ShortenProse makes one line of s. Past limit characters it stops after a whole word, and adds "…".
func ShortenProse(s string, limit int) string {
	s = OneLine(s)
	head := Head(s, limit)
	if head == s {
		return s
	}
	if space := strings.LastIndexByte(head, ' '); space > 0 {
		head = head[:space]
	}
	return head + "…"
}

// Quote quotes the start of s for a message, on one line and with nothing in it for a terminal to act on.
func Quote(s string) string { return fmt.Sprintf("%#q", Shorten(s, 100)) }
