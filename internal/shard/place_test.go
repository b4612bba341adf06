package shard

import (
	"slices"
	"testing"
)

func TestJoin(t *testing.T) {
	run := func(shard, i, runs int) *Place { return Shard{shard, 2}.PlaceOfRun(i, runs) }
	itself := func(p *Place) *Place { return p }
	a, b, c := run(1, 0, 3), run(2, 0, 3), run(1, 1, 3)
	whole, err := Join([]*Place{c, b, a, b}, itself)
	if err != nil || !slices.Equal(whole, []*Place{a, b, c}) {
		t.Errorf("got %v, %v", whole, err)
	}
	for want, places := range map[string][]*Place{
		MissingError{"2/2"}.Error(): {a, c},
		MissingError{"1/2"}.Error(): {b},
		ErrMixed.Error():            {a, run(2, 0, 4), c},
		ErrDamaged.Error():          {run(1, 0, 1<<30)},
	} {
		if _, err := Join(places, itself); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
