package reply

import (
	"slices"
	"strconv"
	"strings"

	"example.com/lab/internal/kinds"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
)

// Labelled returns the choices as they are shown: each after its letter, unless a letter could be taken for a choice.
func Labelled(choices []string) []string {
	if !takesLetters(choices) {
		return choices
	}
	var labelled []string
	for i, choice := range choices {
		labelled = append(labelled, string(rune('a'+i))+") "+choice)
	}
	return labelled
}

func takesLetters(choices []string) bool {
	return !slices.ContainsFunc(choices, func(choice string) bool { return isLetter(strings.ToLower(choice)) })
}

func isLetter(word string) bool { return len(word) == 1 && word >= "a" && word <= "z" }

// Choice returns the place in choices of the one that a reply names: by its text, whatever the case, spacing,
// hyphens, articles or plural, or by its letter or number in the list. A choice that the reply denies is not named.
// Its error is ErrNoChoice or ErrSeveralChoices.
func Choice(reply, prompt string, choices []string) (int, error) {
	reply = text.OneLine(plain(reply))
	for _, whole := range []string{reply, unwrapped(reply)} {
		isWhole := func(choice string) bool { return strings.EqualFold(plain(choice), whole) }
		if i := slices.IndexFunc(choices, isWhole); i >= 0 {
			return i, nil
		}
	}
	keys := make([]string, len(choices))
	for i, choice := range choices {
		keys[i] = keyOf(choiceWords(plain(choice)))
	}
	words := choiceWords(withoutShrugs(reply))
	mentions := mentionsOf(keys, words)
	if len(mentions) == 0 {
		words = withLongKinds(words)
		mentions = mentionsOf(keys, words)
	}
	echoes := echoesOf(prompt, keys)
	mentions = withoutEchoes(affirmed(mentions, words), words, echoes)
	named := byPlace(reply, choices)
	if len(mentions) == 1 && echoes[mentions[0].choice] != nil { // the answer may be elsewhere in the sentence
		mentions = append(mentions, halfNamed(choices, words, vocabularyOf(prompt))...)
	}
	for _, m := range mentions {
		named = append(named, m.choice)
	}
	switch named = distinct(named); len(named) {
	case 0:
		return 0, ErrNoChoice
	case 1:
		return named[0], nil
	}
	return 0, ErrSeveralChoices
}

var choiceWord = lazyregexp.New(`[\pL\pN]+(?:\.\pN+)*(?:'\pL+)?|[,;.:!?()/]`)

func choiceWords(s string) []string {
	s = strings.NewReplacer("n't", " not", " - ", " , ").Replace(strings.ToLower(s))
	words := choiceWord().FindAllString(s, -1)
	for i, word := range words {
		words[i] = strings.TrimSuffix(word, "'s")
		if n, ok := cardinal(word); ok {
			words[i] = Digits(n)
		}
	}
	return words
}

// isSilent reports whether a word makes no difference to which choice is meant.
func isSilent(word string) bool { return text.Among(word, "a an the , ; . : ! ? ( ) /") }

// keyOf is the same for all the spellings of a choice.
func keyOf(words []string) string {
	return kinds.Singular(strings.Join(slices.DeleteFunc(slices.Clone(words), isSilent), ""))
}

func withLongKinds(words []string) []string {
	for i, word := range words {
		if kind, ok := kinds.Long(word); ok && !text.Among(word, "no limits") {
			words[i] = kind
		}
	}
	return words
}

// A mention is a choice, and the words from start up to end that name it.
type mention struct{ choice, start, end int }

// mentionsOf finds the choices among words. Of two that begin at one word, such as Pod and Pod template,
// the longer is meant.
func mentionsOf(keys, words []string) []mention {
	var found []mention
	for start := 0; start < len(words); start++ {
		longest := longestFrom(start, keys, words)
		found = append(found, longest...)
		if len(longest) > 0 {
			start = longest[0].end - 1
		}
	}
	return found
}

// longestFrom returns several mentions only if choices are spelt alike.
func longestFrom(start int, keys, words []string) []mention {
	var longest []mention
	joined := ""
	for end := start + 1; end <= len(words) && !isSilent(words[start]); end++ {
		if isSilent(words[end-1]) {
			continue
		}
		joined += words[end-1]
		var found []mention
		for choice, key := range keys {
			if key == kinds.Singular(joined) {
				found = append(found, mention{choice, start, end})
			}
		}
		if found != nil {
			longest = found
		}
		if !slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, joined) }) {
			break
		}
	}
	return longest
}

// affirmed leaves out what is denied, as in "not the Pod" and "the Pod does not".
func affirmed(mentions []mention, words []string) []mention {
	var kept []mention
	denied, at := false, 0
	for _, m := range mentions {
		for ; at < m.start; at++ {
			denied = denied && !endsClause(words, at) || denies(words, at) || words[at] == "no" && at+1 == m.start
		}
		at = m.end
		if !denied && !isDeniedBy(words[at:]) {
			kept = append(kept, m)
		}
	}
	return kept
}

// echoesOf returns, for each choice that the prompt itself names, the words beside it there.
func echoesOf(prompt string, keys []string) map[int][]string {
	echoes := map[int][]string{}
	words := choiceWords(plain(prompt))
	for _, m := range mentionsOf(keys, words) {
		echoes[m.choice] = append(echoes[m.choice], m.neighbours(words)...)
	}
	return echoes
}

// neighbours returns the stem of the nearest telling word on each side, or "" where there is none.
func (m mention) neighbours(words []string) []string {
	isIdle := func(word string) bool { return isSilent(word) || text.Among(word, fillers) }
	before := slices.DeleteFunc(slices.Clone(words[max(m.start-reach, 0):m.start]), isIdle)
	after := slices.DeleteFunc(slices.Clone(words[m.end:min(m.end+reach, len(words))]), isIdle)
	stem := func(word string) string { return strings.TrimRight(word, "eds") }
	return []string{stem(wordAt(before, len(before)-1)), stem(wordAt(after, 0))}
}

// reach is how many words away a neighbour may be.
const reach = 4

// halfNamed returns the choices of which words have only the last word, such as the "server" of "API server".
func halfNamed(choices, words []string, known vocabulary) []mention {
	ends := make([]string, len(choices))
	for i, choice := range choices {
		own := slices.DeleteFunc(choiceWords(plain(choice)), isSilent)
		if last := wordAt(own, len(own)-1); len(own) > 1 && !known.has(last) {
			ends[i] = kinds.Singular(last)
		}
	}
	return affirmed(mentionsOf(ends, words), words)
}

// withoutEchoes leaves out choices that a sentence only repeats from the prompt, as "the Job owns the pods" does.
func withoutEchoes(mentions []mention, words []string, echoes map[int][]string) []mention {
	for i := 1; i < len(mentions); i++ {
		between := words[min(mentions[i-1].end, mentions[i].start):mentions[i].start]
		isList := !slices.ContainsFunc(between, func(word string) bool { return !isSilent(word) })
		if isList || slices.ContainsFunc(between, func(word string) bool { return text.Among(word, "or and maybe") }) {
			return mentions
		}
	}
	own := slices.DeleteFunc(slices.Clone(mentions), func(m mention) bool {
		isRepeated := func(word string) bool { return word != "" && slices.Contains(echoes[m.choice], word) }
		return slices.ContainsFunc(m.neighbours(words), isRepeated)
	})
	if len(own) == 0 {
		return mentions
	}
	return own
}

// These match a reply's "b" or "2" where it is marked as a label, or offered beside another answer.
var (
	markedLabel = lazyregexp.New(`(?:^|[ (])([a-z]|\d+)\)|^([a-z]|\d+)(?:[.:] |,| - | or | and )`)
	addedLabel  = lazyregexp.New(`(?:\bor|\band|,) ?\b([a-z]|\d+)\W*$`)
)

// byPlace returns the choices that a reply names by their letters or numbers in the list.
func byPlace(reply string, choices []string) []int {
	reply = strings.ToLower(reply)
	isSign := func(word string) bool { return text.Among(word, ", ; . : ! ? ( )") }
	words := slices.DeleteFunc(choiceWords(reply), isSign)
	isFiller := func(word string) bool { return word != "a" && text.Among(word, fillers) }
	var given []string
	if last := len(words) - 1; last >= 0 && len(slices.DeleteFunc(slices.Clone(words[:last]), isFiller)) == 0 {
		given = append(given, words[last])
	}
	for _, m := range markedLabel().FindAllStringSubmatch(reply, -1) {
		given = append(given, m[1]+m[2])
	}
	if m := addedLabel().FindStringSubmatch(reply); m != nil {
		given = append(given, m[1])
	}
	isNumber := func(word string) bool { return word[0] >= '0' && word[0] <= '9' }
	holdsNumber := func(choice string) bool { return slices.ContainsFunc(choiceWords(choice), isNumber) }
	takesNumbers := !slices.ContainsFunc(choices, holdsNumber)
	var places []int
	for _, label := range given {
		place := -1
		if number, err := strconv.Atoi(label); err == nil && takesNumbers {
			place = number - 1
		} else if isLetter(label) && takesLetters(choices) {
			place = int(label[0] - 'a')
		}
		if place >= 0 && place < len(choices) {
			places = append(places, place)
		}
	}
	return places
}
