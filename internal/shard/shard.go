// Package shard deals a list out among machines that do not talk to each other.
package shard

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A Shard is the Index-th of Count shares, from 1. The zero value is the whole.
// It is the value of a --shard flag.
type Shard struct{ Index, Count int }

// Set parses I/N.
func (s *Shard) Set(text string) error {
	i, n, _ := strings.Cut(text, "/")
	index, badIndex := strconv.Atoi(i)
	count, badCount := strconv.Atoi(n)
	if badIndex != nil || badCount != nil || index < 1 || index > count {
		return errors.New("want I/N with I from 1 to N, such as 1/4")
	}
	*s = Shard{index, count}
	return nil
}

func (s Shard) String() string {
	if s.Whole() {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

// Type names the flag's value in help.
func (Shard) Type() string { return "I/N" }

// Whole reports whether no share was asked for.
func (s Shard) Whole() bool { return s.Count == 0 }

// of returns the one of count shards that holds the item at position i, from 0.
func of(i, count int) Shard { return Shard{i%count + 1, count} }

// Holds reports whether the item at position i is in the share.
func (s Shard) Holds(i int) bool { return s.Whole() || of(i, s.Count) == s }

// Take returns the share of items.
func Take[T any](s Shard, items []T) []T {
	var share []T
	for i, item := range items {
		if s.Holds(i) {
			share = append(share, item)
		}
	}
	return share
}
