// Package classtest generates a class from real transcripts, for tests and benchmarks.
package classtest

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

// Lab and Sources are a lab and people's real transcripts of it, from the root of the checkout.
// The first two pass, and the third fails steps 5, 7 and 10.
const Lab = "labs/first/deployment-rollback.yaml"

// Sources returns the transcripts, given the path to the root of the checkout.
func Sources(root string) ([][]byte, error) {
	var sources [][]byte
	for _, name := range []string{"exact", "sloppy", "wrong"} {
		data, err := os.ReadFile(filepath.Join(root, "grader/testdata/walks", name+".jsonl"))
		if err != nil {
			return nil, err
		}
		sources = append(sources, data)
	}
	return sources, nil
}

// Name is the learner at position i of a generated class.
func Name(i int) string { return fmt.Sprintf("generated-%05d", i+1) }

var (
	identity = regexp.MustCompile(`"id":"[^"]*"(.*)"learner":"[^"]*"`)
	// What no two attempts share: the first group of a UID, and the end of a start time.
	unique = regexp.MustCompile(`\b([0-9a-f]{8})-[0-9a-f]{4}-4|"start":"[^".]*\.\d{3}(\d{5,6})Z`)
)

// A Source makes copies of a transcript that look like separate attempts.
type Source struct {
	header, rest []byte
	spots        [][]int
}

// NewSource prepares a transcript for copying.
func NewSource(transcript []byte) Source {
	header, rest, _ := bytes.Cut(transcript, []byte("\n"))
	return Source{header, rest, unique.FindAllSubmatchIndex(rest, -1)}
}

// Copy returns the transcript under another name, with an attempt id, UIDs and times of its own.
func (s Source) Copy(learner string) []byte {
	rest := bytes.Clone(s.rest)
	for _, spot := range s.spots {
		if spot[2] >= 0 {
			sum := sha256.Sum256(append([]byte(learner), rest[spot[2]:spot[3]]...))
			hex.Encode(rest[spot[2]:spot[3]], sum[:4])
			continue
		}
		sum := sha256.Sum256(append([]byte(learner), rest[spot[0]:spot[1]]...))
		for i := spot[4]; i < spot[5]; i++ {
			rest[i] = '0' + sum[i-spot[4]]%10
		}
	}
	id := sha256.Sum256([]byte(learner))
	header := identity.ReplaceAllFunc(s.header, func(old []byte) []byte {
		return fmt.Appendf(nil, `"id":"%x"%s"learner":%q`, id[:13], identity.FindSubmatch(old)[1], learner)
	})
	return append(append(header, '\n'), rest...)
}

// Write generates n transcripts in dir, from each of the Sources in turn.
func Write(root, dir string, n int) error {
	transcripts, err := Sources(root)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for first, transcript := range transcripts {
		source := NewSource(transcript)
		for i := first; i < n; i += len(transcripts) {
			if err := os.WriteFile(filepath.Join(dir, Name(i)+".jsonl"), source.Copy(Name(i)), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}
