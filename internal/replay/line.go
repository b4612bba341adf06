//go:build linux

package replay

import (
	"path"
	"slices"
	"strings"
	"time"

	"example.com/lab/internal/transcript"
)

// A typedLine is one command line of a person, with all its records put together.
type typedLine struct {
	transcript.Command
	// beside means that it ran in a second terminal while other lines were typed.
	beside bool
	// restored has the paths of the files that were put back for it.
	restored []string
}

func (l *typedLine) parse() script { return parse(l.Text) }

func (l *typedLine) took() time.Duration { return max(l.Finish.Sub(l.Start), 0) }

// The keys that end a line.
const (
	ctrlC = "\x03"
	ctrlZ = "\x1a"
)

// endingKey is what the person pressed to end the line, or empty if it ended by itself.
func (l *typedLine) endingKey() string {
	const interrupted, suspended = 128 + 2, 128 + 20
	switch {
	case l.Exit == suspended:
		return ctrlZ
	case l.Exit == interrupted, l.Ended != transcript.Exited, strings.Contains(l.Stdout, "^C"), l.parse().watches():
		return ctrlC
	}
	return ""
}

// editsLive reports whether the line changed an object through kubectl edit.
func (l *typedLine) editsLive() bool {
	return slices.ContainsFunc(l.Calls, func(c transcript.Call) bool {
		return slices.Contains(c.Args, "edit") && c.Exit == 0 && !strings.Contains(c.Stdout+c.Stderr, "no changes made")
	})
}

// filesRead returns what a line's calls read from disk, as each file was first seen.
func filesRead(c *transcript.Command) []transcript.File {
	var all []transcript.File
	seen := map[string]bool{}
	for _, call := range c.Calls {
		for _, f := range call.Files {
			if path.IsAbs(f.Path) && !seen[f.Path] {
				seen[f.Path] = true
				all = append(all, f)
			}
		}
	}
	return all
}

// failures counts how many of a line and its calls failed.
func failures(c *transcript.Command) int {
	n := min(c.Exit, 1)
	for _, call := range c.Calls {
		n += min(call.Exit, 1)
	}
	return n
}
