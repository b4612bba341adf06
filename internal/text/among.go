package text

import "strings"

// Among reports whether word is one of words, which spaces separate.
func Among(word, words string) bool {
	for w := range strings.FieldsSeq(words) {
		if w == word {
			return true
		}
	}
	return false
}
