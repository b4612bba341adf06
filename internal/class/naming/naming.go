// Package naming compares the names and ids of people, however a roster, a file's name or a learner spells them.
package naming

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"example.com/lab/internal/text"
)

// Digits are those of an id.
const Digits = "0123456789"

// An Index finds things by a key that several may share.
type Index[T comparable] map[string][]T

// Add files value under key, unless the key is empty or that is its last value already.
func (x Index[T]) Add(key string, value T) {
	if list := x[key]; key != "" && (len(list) == 0 || list[len(list)-1] != value) {
		x[key] = append(list, value)
	}
}

// IDKey is the same for an id however it is capitalised, and after a spreadsheet has taken it for a number.
func IDKey(id string) string {
	id = strings.ToLower(norm.NFKC.String(strings.Join(strings.Fields(id), " ")))
	whole, part, _ := strings.Cut(strings.Replace(id, ",", ".", 1), ".")
	if IsNumber(whole) && strings.Trim(part, "0") == "" {
		return cmp.Or(strings.TrimLeft(whole, "0"), whole)
	}
	return id
}

// IsNumber reports whether text is all digits.
func IsNumber(text string) bool { return text != "" && strings.Trim(text, Digits) == "" }

// Key is the same for "Núñez, Ana" as for the "nunezana" of a file name.
func Key(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) && r > 0x36f {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKD.String(name))
}

// Words parts a name or a path at all that is not a letter or a digit.
func Words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
	})
}

// Parts returns the Key of each part of a name that spaces, hyphens or underscores set apart.
func Parts(name string) []string {
	var parts []string
	for part := range strings.FieldsSeq(strings.NewReplacer("-", " ", "_", " ").Replace(name)) {
		if key := Key(part); key != "" {
			parts = append(parts, key)
		}
	}
	return parts
}

// Resembles reports whether a name holds a word of what a learner signed, as "nunezana" holds "ana".
func Resembles(name, signed string) bool {
	signed, _, _ = strings.Cut(signed, "@")
	name = Key(name)
	return name != "" && slices.ContainsFunc(Words(signed), func(word string) bool {
		word = Key(word)
		return word == name || len(word) > 2 && strings.Contains(name, word)
	})
}

// IsPlaceholder knows what several learners may copy from an example: the manual's name, and the like.
func IsPlaceholder(signed string) bool {
	examples := []string{"ada", "id", "learner", "me", "name", "student", "user", "yourid", "yourname"}
	return slices.Contains(examples, Key(signed))
}

// FileName makes the start of a file's name from a learner's. With a word after
// it, it is safe in a shell and on any file system: it has no dots and no capitals.
func FileName(learner string) string {
	words := Words(strings.ToLower(norm.NFKC.String(learner)))
	return cmp.Or(text.Head(strings.Join(words, "-"), 50), "learner")
}
