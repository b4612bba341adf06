package labs

import (
	"embed"
	"fmt"
	"slices"
)

// The first release of lab kept no copy of a bundled lab with an attempt, so its labs
// stay built in. These files never change, so the recorded transcripts of the tests are graded against them too.
//
//go:embed first/*.yaml
var firstRelease embed.FS

// FirstRelease returns the bundled lab of that id as the first release of lab had it.
func FirstRelease(id string) (*Lab, error) {
	data, err := firstRelease.ReadFile("first/" + id + ".yaml")
	if err != nil {
		return nil, fmt.Errorf("the first release had no lab %q", id)
	}
	return Parse(id+".yaml", data)
}

// IsBundled reports whether the lab is, to the letter, the one that is built in under its id.
func (lab *Lab) IsBundled() bool {
	if !slices.Contains(Bundled(), lab.ID) {
		return false
	}
	builtIn, err := Load(lab.ID)
	return err == nil && builtIn.Digest == lab.Digest
}

// Source returns the text that the lab was parsed from.
func (lab *Lab) Source() string { return lab.source }
