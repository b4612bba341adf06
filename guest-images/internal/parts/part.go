// Package parts builds the parts of guest images, and keeps each in the cache under a digest of its inputs.
package parts

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"time"

	"example.com/lab/guest-images/internal/cachedir"
)

// A Part is a folder of the cache. It appears whole or not at all, and is never changed.
type Part struct {
	Name     string
	Title    string        // of the stage that builds it
	Estimate time.Duration // on two fast and idle cores, with nothing cached
	Costs    Costs
	Recipes  []File   // Build finds them in its work folder
	Inputs   []string // whatever else decides what is built
	Needs    []*Part
	Build    func(ctx context.Context, work, out string) error
	// Digest is filled in by ID, unless it is given.
	Digest string
}

// A File is a recipe: a script, a pin, source code or a configuration file.
type File struct {
	Path string
	Data []byte
}

// Costs are what building a part takes of the host. The sizes are a little under those
// measured, so that no build is refused that would have fitted.
type Costs struct {
	Programs []string
	Compiles bool  // it runs Go's compiler
	Root     bool  // it runs steps as root
	Disk     int64 // of the cache, at the most while it is built
	GoCaches int64 // what it adds to Go's caches when those are empty
}

// ID returns the name of the part's folder.
func (p *Part) ID() string {
	if p.Digest == "" {
		inputs := append([]string{p.Name}, p.Inputs...)
		for _, need := range p.Needs {
			inputs = append(inputs, need.ID())
		}
		p.Digest = DigestOf(p.Recipes, inputs...)
	}
	return p.Name + "-" + p.Digest[:16]
}

// DigestOf identifies recipes together with other inputs.
func DigestOf(recipes []File, inputs ...string) string {
	h := sha256.New()
	for _, f := range recipes {
		fmt.Fprintf(h, "%s %d\n%s", f.Path, len(f.Data), f.Data)
	}
	fmt.Fprintf(h, "%q", inputs)
	return hex.EncodeToString(h.Sum(nil))
}

// A Store holds the parts of one cache.
type Store struct{ Dir *cachedir.Dir }

// IDs lists the parts that are there.
func (s Store) IDs() []string { return s.Dir.Entries("parts") }

// Path returns the folder of the part with that id.
func (s Store) Path(id string) string { return filepath.Join(s.Dir.Path, "parts", id) }
