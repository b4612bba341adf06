// Package bash parses bash text that comes from other people, at a cost in step with its size.
package bash

import (
	"errors"
	"io"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Limits on the bash text that is parsed. The parser and what walks its tree both recurse, at kilobytes a level.
const (
	MaxSize      = 64 << 10 // bytes
	maxOperators = 2000     // | and & characters, each of which may add a level to the tree
	maxFrames    = 2000     // on the stack while parsing, which is some 300 levels of nesting
)

var errTooComplex = errors.New("too long or too deeply nested to parse")

// Parse refuses text that is past the limits.
func Parse(text string) (*syntax.File, error) {
	if len(text) > MaxSize || strings.Count(text, "|")+strings.Count(text, "&") > maxOperators {
		return nil, errTooComplex
	}
	return syntax.NewParser().Parse(&shallowReader{in: strings.NewReader(text)}, "")
}

// A shallowReader fails once its caller has recursed too far. The parser has no limit of its own,
// but asks for more text after each kilobyte.
type shallowReader struct {
	in   io.Reader
	read int
}

func (r *shallowReader) Read(p []byte) (int, error) {
	const shortest = 256 // bytes that could nest so deeply; it spares most commands a look at the stack
	if r.read > shortest && runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errTooComplex
	}
	n, err := r.in.Read(p)
	r.read += n
	return n, err
}
