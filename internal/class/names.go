package class

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

const digits = "0123456789"

// An index finds things by a key that several may share.
type index[T comparable] map[string][]T

func (x index[T]) add(key string, value T) {
	if list := x[key]; key != "" && (len(list) == 0 || list[len(list)-1] != value) {
		x[key] = append(list, value)
	}
}

// idKey is the same for an id however it is capitalised, and after a spreadsheet has taken it for a number.
func idKey(id string) string {
	id = strings.ToLower(norm.NFKC.String(strings.Join(strings.Fields(id), " ")))
	whole, part, _ := strings.Cut(strings.Replace(id, ",", ".", 1), ".")
	if isNumber(whole) && strings.Trim(part, "0") == "" {
		return cmp.Or(strings.TrimLeft(whole, "0"), whole)
	}
	return id
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, digits) == "" }

// nameKey is the same for "Núñez, Ana" as for the "nunezana" of a file name.
func nameKey(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) && r > 0x36f {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKD.String(name))
}

// wordsOf parts a name or a path at all that is not a letter or a digit.
func wordsOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
	})
}

// nameParts returns the nameKey of each part of a name that spaces, hyphens or underscores set apart.
func nameParts(name string) []string {
	var parts []string
	for part := range strings.FieldsSeq(strings.NewReplacer("-", " ", "_", " ").Replace(name)) {
		if key := nameKey(part); key != "" {
			parts = append(parts, key)
		}
	}
	return parts
}

// resembles reports whether a name holds a word of what a learner signed, as "nunezana" holds "ana".
func resembles(name, signed string) bool {
	signed, _, _ = strings.Cut(signed, "@")
	name = nameKey(name)
	return name != "" && slices.ContainsFunc(wordsOf(signed), func(word string) bool {
		word = nameKey(word)
		return word == name || len(word) > 2 && strings.Contains(name, word)
	})
}

// isPlaceholder knows what several learners may copy from an example: the manual's name, and the like.
func isPlaceholder(signed string) bool {
	examples := []string{"ada", "id", "learner", "me", "name", "student", "user", "yourid", "yourname"}
	return slices.Contains(examples, nameKey(signed))
}

// maxSigned is how many bytes of the name in a header are looked at, and shown.
const maxSigned = 256

// signed is the learner that the transcript's header names.
func (e *Entry) signed() string {
	if e.Result == nil {
		return ""
	}
	name := strings.TrimSpace(e.Result.Learner)
	return strings.ToValidUTF8(name[:min(len(name), maxSigned)], "")
}

func (e *Entry) stem() string { return strings.TrimSuffix(e.Short, path.Ext(e.Short)) }

// stamp matches the time and the random letters with which `lab start` ends a transcript's name.
var stamp = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-\d{8}-\d{6}(?:-[a-z2-7]{6}\b)?`) })

// chosenName is what a person chose of the file's path: all but the extension and the name that `lab start` gave.
func (e *Entry) chosenName() string {
	name := e.stem()
	at := stamp().FindStringIndex(name)
	if at == nil {
		return name
	}
	before := name[:at[0]]
	if e.Result != nil {
		before = strings.TrimSuffix(before, e.Result.Lab)
	}
	return before + name[at[1]:]
}

// isNamedAsSigned reports whether the file, or its outermost folder, has the name in its header and at most a number.
func (e *Entry) isNamedAsSigned() bool {
	outermost, _, _ := strings.Cut(e.chosenName(), "/")
	rest, ok := strings.CutPrefix(nameKey(outermost), nameKey(e.signed()))
	return ok && strings.Trim(rest, digits) == ""
}
