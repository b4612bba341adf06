package shard

import (
	"example.com/lab/grader"

	"errors"
	"slices"
	"strings"
)

// A Place is where an item of a shard stands in the whole list, so that Join can tell what is missing.
// It is part of the JSON that a shard writes.
type Place struct {
	// Batch is a digest of what all the shards were given. Runs have none.
	Batch  string `json:"batch,omitempty"`
	Number int    `json:"number"` // from 1
	// The whole list is either Files of a class, or Runs of labs.
	Files  int `json:"files,omitempty"`
	Runs   int `json:"runs,omitempty"`
	Shards int `json:"shards"`
}

// A Run is a result of lab run as a shard writes it, so that lab merge can tell if one is missing.
type Run struct {
	*grader.Result
	Share *Place `json:"share,omitempty"`
}

// PlaceOfRun returns the place among all runs of the share's run at position i, from 0.
func (s Shard) PlaceOfRun(i, runs int) *Place {
	return &Place{Number: i*s.Count + s.Index, Runs: runs, Shards: s.Count}
}

// maxItems bounds the list that a damaged place can make Join hold.
const maxItems = 100_000

// The errors of Join, beside MissingError.
var (
	ErrDamaged = errors.New("a shard's result is damaged")
	ErrMixed   = errors.New("the shards were not all given the same list")
)

// A MissingError names the shards of which some item is missing.
type MissingError []string

func (e MissingError) Error() string { return "missing or cut short: shard " + strings.Join(e, ", ") }

// Join puts the items of all shards, of which there must be some, back in the order of the
// whole list. Each is there once, so a shard that was run twice does no harm.
func Join[T any](items []*T, placeOf func(*T) *Place) ([]*T, error) {
	if slices.ContainsFunc(items, func(item *T) bool { return placeOf(item) == nil }) {
		return nil, ErrMixed
	}
	first := placeOf(items[0])
	total := max(first.Files, first.Runs)
	if total < 1 || total > maxItems || first.Shards < 1 {
		return nil, ErrDamaged
	}
	whole := make([]*T, total)
	for _, item := range items {
		p := placeOf(item)
		sameList := p.Batch == first.Batch && p.Files == first.Files && p.Runs == first.Runs
		if !sameList || p.Number < 1 || p.Number > total {
			return nil, ErrMixed
		}
		whole[p.Number-1] = item
	}
	var missing MissingError
	named := map[Shard]bool{}
	for i, item := range whole {
		if s := of(i, first.Shards); item == nil && !named[s] {
			named[s] = true
			missing = append(missing, s.String())
		}
	}
	if len(missing) > 0 {
		return nil, missing
	}
	return whole, nil
}
