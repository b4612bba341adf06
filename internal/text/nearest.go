package text

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Comparing two words costs the product of their lengths, so longer ones get no suggestion.
const longestWord = 80

// Nearest returns the candidate that word is most likely a misspelling of, or "" if none is near.
// Letter case does not count, and a longer word may have more slips, up to three.
func Nearest(word string, candidates []string) string {
	if len(word) > longestWord {
		return ""
	}
	word = strings.ToLower(word)
	best, tooMany := "", min(len(word)/4+2, 4)
	for _, candidate := range candidates {
		if len(candidate) > longestWord {
			continue
		}
		if n := slips(word, strings.ToLower(candidate)); n < tooMany {
			best, tooMany = candidate, n
		}
	}
	return best
}

// slips counts the letters added, dropped or changed between two words. Two letters swapped are one slip.
func slips(a, b string) int {
	n := levenshtein.ComputeDistance(a, b)
	if n == 2 && slices.Equal(sortedLetters(a), sortedLetters(b)) {
		return 1
	}
	return n
}

func sortedLetters(word string) []rune { return slices.Sorted(slices.Values([]rune(word))) }
