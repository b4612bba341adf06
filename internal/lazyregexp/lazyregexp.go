// Package lazyregexp puts off compiling a regular expression until it is used.
// Compiling them all at start-up would slow down every command.
package lazyregexp

import (
	"regexp"
	"sync"
)

// New returns a function that gives the compiled pattern. The first call compiles it, and panics if it is invalid.
//
//	var digits = lazyregexp.New(`\d+`)
//
//	digits().FindString(line)
func New(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
