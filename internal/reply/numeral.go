package reply

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
)

// Digits writes a number plainly.
func Digits(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }

var (
	// A chunk is a word, a number or a name such as nginx:1.25, or else one sign.
	chunk        = lazyregexp.New(`-?\.?[\pL\pN]+(?:[-._:/',@][\pL\pN]+)*|\S`)
	digitsSuffix = lazyregexp.New(`^(-?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?|-?\.\d+)([a-z]*)$`)
	joinedDigits = lazyregexp.New(`^\d+(?:\.\d+)?(?:[-/:x]\d+(?:\.\d+)?)+$`)
	joint        = lazyregexp.New(`[-/:x]`)
	setting      = lazyregexp.New(`^(?:\w+\.)*([A-Za-z]+):(\d+)$`)
	spacedGroup  = lazyregexp.New(`(\d) (000)\b`)
)

// numberWords splits a reply into lower-case words and signs, in which each number stands alone and no name is cut up.
func numberWords(reply string, known vocabulary) []string {
	var words []string
	for _, c := range chunk().FindAllString(spacedGroup().ReplaceAllString(reply, "$1,$2"), -1) {
		if digitsSuffix().MatchString(strings.ToLower(c)) {
			words = append(words, splitChunk(c, known)...)
			continue
		}
		for i, part := range strings.Split(c, ",") {
			if i > 0 {
				words = append(words, ",")
			}
			if part != "" {
				words = append(words, splitChunk(part, known)...)
			}
		}
	}
	return words
}

func splitChunk(c string, known vocabulary) []string {
	lower := strings.ToLower(c)
	if m := digitsSuffix().FindStringSubmatch(lower); m != nil && m[2] == "xx" { // 4xx is no one number
		return m[2:]
	} else if m != nil && m[2] != "" {
		return m[1:]
	}
	if ready, wanted, ok := strings.Cut(lower, "/"); ok && ready == wanted { // as in READY 3/3
		return []string{ready}
	}
	if joinedDigits().MatchString(lower) {
		return strings.Fields(joint().ReplaceAllString(lower, " $0 "))
	}
	if m := setting().FindStringSubmatch(c); m != nil && isSetting(m[1], known) {
		return []string{strings.ToLower(m[1]), ":", m[2]}
	}
	if tens, units, ok := strings.Cut(lower, "-"); ok && isCardinal(tens) && isCardinal(units) {
		return []string{tens, units}
	}
	return []string{lower}
}

// isSetting tells the key of replicas:3 from the image of redis:7.
func isSetting(key string, known vocabulary) bool {
	return strings.ContainsFunc(key[1:], unicode.IsUpper) || known.has(key) ||
		text.Among(strings.ToLower(key), "answer replicas total count limit max min port")
}

const (
	belowTwenty = "zero one two three four five six seven eight nine ten " +
		"eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
	tensWords = "twenty thirty forty fifty sixty seventy eighty ninety"
	ordinals  = "first second third fourth fifth sixth seventh eighth ninth tenth"
)

var scales = map[string]float64{"dozen": 12, "hundred": 100, "thousand": 1e3, "k": 1e3, "million": 1e6}

func placeIn(words, word string) int { return slices.Index(strings.Fields(words), word) }

// cardinal is the value of one word below a hundred.
func cardinal(word string) (float64, bool) {
	switch {
	case text.Among(word, belowTwenty):
		return float64(placeIn(belowTwenty, word)), true
	case text.Among(word, tensWords):
		return float64(20 + 10*placeIn(tensWords, word)), true
	}
	return 0, false
}

func isCardinal(word string) bool {
	_, ok := cardinal(word)
	return ok
}

// numeral reads the number with which words begin, and says how many of them it takes: none, if there is no number.
func numeral(words []string) (value float64, length int) {
	if m := digitsSuffix().FindStringSubmatch(words[0]); m != nil {
		value, _ = strconv.ParseFloat(strings.ReplaceAll(m[1], ",", ""), 64) // digits, so at worst infinite
		if scale, ok := scales[wordAt(words, 1)]; ok {
			return value * scale, 2
		}
		return value, 1
	}
	total, group := 0.0, 0.0
	room := 100.0 // the next word must be worth less: "twenty one" is a number, and "one two" is two of them
	for ; length < len(words); length++ {
		word := words[length]
		n, isSmall := cardinal(word)
		scale, isScale := scales[word]
		switch {
		case isSmall && n < room && (n > 0 || length == 0):
			group += n
			room = 0
			if n >= 20 {
				room = 10
			}
		case isScale && word != "k" && scale < 1000:
			group, room = max(group, 1)*scale, 100
		case isScale && word != "k":
			total, group, room = total+max(group, 1)*scale, 0, 100
		case word == "and" && length > 0 && room == 100 && isCardinal(wordAt(words, length+1)):
		default:
			return total + group, length
		}
	}
	return total + group, length
}

// seconds is how long a unit of time is, or 0 for any other word.
func seconds(unit string) float64 {
	switch {
	case text.Among(unit, "s sec secs second seconds"):
		return 1
	case text.Among(unit, "m min mins minute minutes"):
		return 60
	case text.Among(unit, "h hr hrs hour hours"):
		return 3600
	}
	return 0
}
