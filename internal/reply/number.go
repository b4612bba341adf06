package reply

import (
	"math"
	"slices"
	"strings"

	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
)

var (
	asksForCount = lazyregexp.New(`(?i)\bhow (?:many|much|long|often)\b|\bnumber of\b|\b(?:count|total)\b`)
	asksForLeast = lazyregexp.New(`(?i)\b(?:must|needs?|needed|require[sd]?|least|fewest|lowest|smallest|min)`)
	asksHowMany  = lazyregexp.New(`(?i)\bhow many\b`)
	asksForShare = lazyregexp.New(`(?i)\bper ?cent`)
	asksForUnit  = lazyregexp.New(`(?i)\b(?:many|in) (seconds|minutes|hours)\b`)
)

// Number returns the one number that a reply gives, in digits or in words. Digits inside a name are no number,
// nor is one that the reply denies, and of a sum only the result counts. Its error is ErrNoNumber or
// ErrSeveralNumbers.
func Number(reply, prompt string) (float64, error) {
	r := numberReader{known: vocabularyOf(prompt), counts: asksForCount().MatchString(prompt)}
	r.least = asksForLeast().MatchString(prompt)
	r.things = asksHowMany().MatchString(prompt) && !asksForShare().MatchString(prompt)
	if m := asksForUnit().FindStringSubmatch(prompt); m != nil {
		r.unit = seconds(strings.ToLower(m[1]))
	}
	words := numberWords(withoutShrugs(plain(reply)), r.known)
	start := 0
	for i := range len(words) + 1 {
		if i == len(words) || endsClause(words, i) {
			clause := words[start:i]
			isWorking := len(r.found) > 0 && wordAt(words, start-1) == "(" && isSum(clause) // as in "5 (4 + 1)"
			if !isWorking || slices.Contains(clause, "or") || slices.Contains(clause, "=") {
				r.readClause(result(clause))
			}
			start = min(i+1, len(words))
		}
	}
	found := distinct(r.found)
	if len(found) == 0 {
		found = distinct(r.faint)
	}
	switch {
	case len(found) > 1 || len(r.found) > 1 && found[0] != 0 && !r.restates(words):
		return 0, ErrSeveralNumbers
	case len(found) == 0 || r.open || math.IsInf(found[0], 0):
		return 0, ErrNoNumber
	}
	return found[0], nil
}

// beforePronoun are the words after which "one" is not a number, as in "the old one".
const beforePronoun = "the this that each every no any single old last same other latest previous " + ordinals

// A numberReader gathers the numbers of one reply.
type numberReader struct {
	known  vocabulary
	counts bool    // the prompt asks for an amount, which "revision 3" and "the third" are not
	least  bool    // it asks for a minimum, which "at least 2" is
	things bool    // it asks how many, which "25%" does not say
	unit   float64 // the unit of time that the prompt asks for, in seconds, or 0

	found []float64
	faint []float64 // words that are numbers only in a reply with no other, such as "first"
	spelt []string  // how each numeral among those found was written
	open  bool      // a number is only a rate or a bound, as in "1 each" and "more than 2"
}

// restates reports whether equal numbers are one that is said again, as in "2 (two)", and not "1 here and 1 there".
func (r *numberReader) restates(words []string) bool {
	adds := func(word string) bool { return text.Among(word, "and + plus another then also") }
	return len(distinct(r.spelt)) == len(r.spelt) && !slices.ContainsFunc(words, adds)
}

// result returns the side of an equation that has no working, or else the whole clause.
func result(clause []string) []string {
	equals := -1
	for i, word := range clause {
		if text.Among(word, "= equals") || text.Among(word, "is makes gives") && isSum(clause[max(i-8, 0):i]) {
			equals = i
		}
	}
	if equals < 0 || slices.Contains(clause, "or") {
		return clause
	}
	left, right := clause[:equals], clause[equals+1:]
	switch {
	case isSum(left) && !isSum(right):
		return right
	case isSum(right) && !isSum(left):
		return left
	}
	return clause
}

// isSum reports whether words hold two numbers with an operator between them.
func isSum(words []string) bool {
	var hasNumber, hasOperator bool
	for i, word := range words {
		_, length := numeral(words[i:min(i+1, len(words))])
		switch {
		case length > 0 && hasNumber && (hasOperator || strings.HasPrefix(word, "-")):
			return true
		case length > 0:
			hasNumber = true
		case hasNumber && text.Among(word, "+ - * x / % plus minus times"):
			hasOperator = true
		}
	}
	return false
}

func (r *numberReader) readClause(words []string) {
	denied := false
	for i := 0; i < len(words); i++ {
		value, length := numeral(words[i:])
		switch {
		case denies(words, i):
			denied = true
		case text.Among(words[i], "just only") && wordAt(words, i-1) != "not":
			denied = false
		case length > 0:
			r.readNumeral(value, words[:i], words[i:i+length], words[i+length:], denied)
			i += length - 1
		default:
			r.readWord(words[:i], words[i], words[i+1:], denied)
		}
	}
}

// readNumeral notes a number, given the words of its clause before it, in it and after it.
func (r *numberReader) readNumeral(value float64, before, own, after []string, denied bool) {
	previous, next := wordAt(before, len(before)-1), wordAt(after, 0)
	isOne := slices.Equal(own, []string{"one"})
	isBound := text.Among(previous, "than over above under below beyond exceed exceeds < >") &&
		!text.Among(wordAt(before, len(before)-2), "rather other")
	isLimit := isBound && (denied || wordAt(before, len(before)-3) == "no") // as in "never more than 4"
	isLabel := text.Among(next, "st nd rd th") ||
		text.Among(previous, "# revision rev version generation step line port code") && !isPlural(next)
	switch {
	case isOne && text.Among(previous, beforePronoun):
		return
	case isOne && denied && !isBound && isMaking(before):
		r.found = append(r.found, 0)
		return
	case isOne && previous == "new" && wordAt(before, len(before)-2) == "the",
		isDeniedBy(after), denied && !isLimit, isLabel && r.counts:
		return
	case isBound && !isLimit, next == "+" && len(after) == 1,
		next == "or" && text.Among(wordAt(after, 1), "more less fewer higher lower above below"),
		previous == "least" && !r.least, r.things && text.Among(next, "% percent"), r.isRate(before, after):
		r.open = true
	case text.Among(previous, "minus negative") && len(before) == 1:
		value = -value
	case r.unit > 0 && seconds(next) > 0:
		value *= seconds(next) / r.unit
	}
	r.found, r.spelt = append(r.found, value), append(r.spelt, strings.Join(own, " "))
}

// readWord notes a number that is told without a numeral.
func (r *numberReader) readWord(before []string, word string, after []string, denied bool) {
	switch {
	case denied:
		isNew := text.Among(word, "a an") && isMaking(before) && r.namesWhatIsCounted(after) ||
			isMaking([]string{word}) && r.namesWhatIsCounted(after)
		if isNew || text.Among(word, "any anything single") {
			r.found = append(r.found, 0)
		}
	case text.Among(word, "none nil nought naught zilch"), word == "no" && r.namesWhatIsCounted(after):
		r.found = append(r.found, 0)
	case word == "half":
		r.found = append(r.found, 0.5)
	case word == "single":
		r.found = append(r.found, 1)
	case word == "twice":
		r.found = append(r.found, 2)
	case word == "nothing":
		r.faint = append(r.faint, 0)
	case word == "once" && len(after) == 0 && wordAt(before, len(before)-1) != "at":
		r.faint = append(r.faint, 1)
	case text.Among(word, ordinals) && !r.counts:
		r.faint = append(r.faint, float64(1+placeIn(ordinals, word)))
	}
}

// namesWhatIsCounted reports whether words begin as they do after the "no" of "no new revisions".
func (r *numberReader) namesWhatIsCounted(words []string) bool {
	for i, word := range words {
		if !text.Among(word, "new more extra additional further other old") {
			isFunctionWord := len(word) < 3 || text.Among(word, fillers+" how many did does what there less thanks")
			isGeneral := isPlural(word) || word == "change" || word == "one" && i > 0
			return !isFunctionWord && (r.known.has(word) || isGeneral)
		}
	}
	return false
}

func isPlural(word string) bool {
	return len(word) > 3 && strings.HasSuffix(word, "s") && !text.Among(word, "this does exists")
}

// isRate reports whether the words round a number make it one for each of something, which was not asked.
func (r *numberReader) isRate(before, after []string) bool {
	near := slices.Concat(before[max(len(before)-5, 0):], after[:min(len(after), 4)])
	isEach := func(word string) bool { return text.Among(word, "each per apiece every") }
	return slices.ContainsFunc(near, isEach) && !r.known.has("each") && !r.known.has("per") && !r.known.has("every")
}

// isMaking reports whether words end as "did not add" and "does not create a new" do.
func isMaking(words []string) bool {
	return slices.ContainsFunc(words[max(len(words)-3, 0):], func(word string) bool {
		return text.Among(word, "add create make adds creates makes added created made")
	})
}
