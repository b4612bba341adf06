// Package reply reads what a person wrote in answer to a question, in English: the one number, choice or value in it.
// It is never told the right answer, so what it says of a reply gives nothing away.
package reply

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"example.com/lab/internal/kinds"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
)

// Why a reply cannot be marked.
var (
	ErrNoNumber       = errors.New("it gives no number")
	ErrSeveralNumbers = errors.New("it gives more than one number")
	ErrNoChoice       = errors.New("it names none of the choices")
	ErrSeveralChoices = errors.New("it names more than one of the choices")
)

// plain respells what keyboards and word processors write in several ways.
func plain(reply string) string {
	reply = text.WithoutControls(norm.NFKC.String(reply))
	return strings.NewReplacer(
		"’", "'", "‘", "'", "“", `"`, "”", `"`, "−", "-", "–", "-", "‐", "-", "—", " , ", "...", " , ",
		"×", "*", "≠", " not ", "!=", " not ", "\n", " , ", "\u200b", "", "\ufeff", "",
	).Replace(reply)
}

// denies reports whether words[i] rules out what follows it in its clause.
func denies(words []string, i int) bool {
	word := words[i]
	return strings.HasSuffix(word, "n't") ||
		text.Among(word, "not never neither nor cannot except without instead rather unlike "+
			"isnt arent wasnt werent dont doesnt didnt wont cant hasnt havent") ||
		word == "but" && wordAt(words, i-1) == "anything" || word == "than" && wordAt(words, i-1) == "other"
}

// isDeniedBy reports whether words begin by ruling out what stands before them, as "is wrong" does.
func isDeniedBy(words []string) bool {
	return text.Among(wordAt(words, 0), "is was does") && text.Among(wordAt(words, 1), "not wrong incorrect")
}

// endsClause reports whether words[i] begins a new thought, which an earlier denial does not reach.
func endsClause(words []string, i int) bool {
	return text.Among(words[i], ", ; . : ! ? ( ) but so because since as hence therefore though although which") &&
		!denies(words, i)
}

// wordAt is words[i], or "" past either end.
func wordAt(words []string, i int) string {
	if i < 0 || i >= len(words) {
		return ""
	}
	return words[i]
}

// shrug matches the ways of not knowing, whose "no" and "not" say nothing of the answer.
var shrug = lazyregexp.New(`(?i)\b(?:` +
	`(?:no|zero|(?:not|n'?t) (?:have |got )?(?:any|an?|the)) (?:\w+ )?(?:ideas?|clues?|answers?|opinion|comment)` +
	`|(?:do ?n[o']?t|do not) (?:\w+ )?(?:know|remember|understand)(?: any\w*)?` +
	`|none of (?:this|that|it)|nothing (?:\w+ )?(?:works?|worked|working|makes sense|comes to mind)` +
	`|I (?:did|have) (?:not (?:do|done) any\w*|(?:done )?nothing)|not (?:\w+ )?(?:sure|certain))\b`)

func withoutShrugs(reply string) string {
	return shrug().ReplaceAllString(strings.ReplaceAll(reply, "n't", " not"), " , ")
}

var promptWord = lazyregexp.New(`[\pL\pN]+(?:[-.:/][\pL\pN]+)*`)

// A vocabulary is the words of a prompt, which a reply may repeat without meaning anything by it.
type vocabulary map[string]bool

func vocabularyOf(prompt string) vocabulary {
	v := vocabulary{}
	for _, word := range promptWord().FindAllString(prompt, -1) {
		v[kinds.Singular(word)] = true
	}
	return v
}

func (v vocabulary) has(word string) bool { return v[kinds.Singular(word)] }

// fillers carry nothing in a short answer.
const fillers = "a an the it it's its is was are they they're i think guess believe say would be that that's this " +
	"on in at to of by called named answer option choice letter number my probably maybe just"

// Values returns what a reply may mean where a value is asked for, such as a name. First comes the reply itself,
// less any quotes and full stop. Then come the one word that is neither a filler nor from the prompt, and the
// one number, if it has those.
func Values(reply, prompt string) []string {
	reply = strings.TrimSpace(reply)
	values := []string{unwrapped(reply), reply}
	known := vocabularyOf(prompt)
	var own []string
	for word := range strings.FieldsSeq(plain(reply)) {
		word = unwrapped(strings.TrimRight(word, ",:"))
		if lower := strings.ToLower(word); word != "" && !text.Among(lower, fillers) && !known.has(lower) {
			own = append(own, word)
		}
	}
	if len(own) == 1 && !slices.ContainsFunc(strings.Fields(strings.ToLower(reply)), hedges) {
		values = append(values, own[0], strings.ToLower(own[0]))
	}
	if number, err := Number(reply, prompt); err == nil {
		values = append(values, Digits(number))
	}
	return distinct(values)
}

func hedges(word string) bool { return word == "or" || denies([]string{word}, 0) }

func unwrapped(s string) string {
	s = strings.TrimRight(s, ".!?")
	for _, quote := range []string{"`", `"`, "'"} {
		if len(s) > 2 && strings.HasPrefix(s, quote) && strings.HasSuffix(s, quote) {
			return s[1 : len(s)-1]
		}
	}
	return s
}

// distinct returns each of items once, in order.
func distinct[T comparable](items []T) []T {
	var once []T
	seen := map[T]bool{}
	for _, item := range items {
		if !seen[item] {
			seen[item] = true
			once = append(once, item)
		}
	}
	return once
}
