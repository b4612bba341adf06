package redact

import (
	"strings"
	"testing"
)

func FuzzSieveAgreesWithAPlainSearch(f *testing.F) {
	sieves := []*sieve{textClues, commandClues}
	for _, s := range sieves {
		for _, clue := range s.clues {
			for _, before := range []string{"", "x", "xx", clue[:3]} {
				f.Add(before + clue)
				f.Add(before + clue + "x")
				f.Add(before + clue[:len(clue)-1])
			}
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range sieves {
			if got, want := s.catches(text), containsAny(text, s.clues...); got != want {
				t.Errorf("catches(%q) = %v", text, got)
			}
		}
	})
}

// A Writer's Redactor lasts as long as its attempt.
func TestFewCleanTextsAreRemembered(t *testing.T) {
	var r Redactor
	r.Text(strings.Repeat("-", maxClean+1), 0)
	if len(r.clean) != 0 {
		t.Error("a huge text was remembered")
	}
	for i := range 3 * maxCleanTexts {
		r.Text(strings.Repeat("-", minClean+i), 0)
		if n := len(r.clean); n == 0 || n > maxCleanTexts {
			t.Fatalf("%d texts are remembered", n)
		}
	}
}
