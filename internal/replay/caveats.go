//go:build linux

package replay

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/lab/grader"
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// guestCaveats are ways in which the learner's guest was not like that of the replay, whose result is again.
func guestCaveats(lab *labs.Lab, t *transcript.Transcript, again *grader.Result) []caveat {
	var caveats []caveat
	add := func(format string, args ...any) { caveats = append(caveats, caveat{why: fmt.Sprintf(format, args...)}) }
	h := t.Header
	switch {
	case strings.Contains(h.Network, "online"):
		add("the work was done online, and a replay has no network")
	case strings.Contains(h.Network, "bridge"):
		add("the work was done on a bridge to the host, and a replay has no network")
	}
	if h.Kubernetes != again.Kubernetes {
		add("the work was done on Kubernetes %.20s, and replayed on %s", h.Kubernetes, again.Kubernetes)
	}
	if files, _ := lab.ReadFiles(); h.Files != labs.FilesDigest(files) { // the replay has just read them
		add("the lab's files are not those that the work was done with")
	}
	if image := usedAndOnlyIn(again.StandIns, h.StandIns, lab, t); image != "" {
		add("%s was a stand-in in the replay, and not when the work was done", quote(image))
	}
	if image := usedAndOnlyIn(h.StandIns, again.StandIns, lab, t); image != "" {
		add("%s was a stand-in when the work was done, and not in the replay", quote(image))
	}
	return caveats
}

// maxImageSearches bounds how often a transcript is searched for the images that its own header lists.
const maxImageSearches = 32

// usedAndOnlyIn returns an image of these that others lacks and that the work may have used, or "".
func usedAndOnlyIn(these, others []string, lab *labs.Lab, t *transcript.Transcript) string {
	shared := map[string]bool{}
	for _, image := range others {
		shared[image] = true
	}
	searched := map[string]bool{}
	for _, image := range these {
		// A pod may name docker.io/library/nginx:latest as just nginx.
		name, _, _ := strings.Cut(path.Base(strings.ReplaceAll(image, "@", ":")), ":")
		if shared[image] || searched[name] {
			continue
		}
		searched[name] = true
		if len(searched) > maxImageSearches || labNames(lab, name) || transcriptNames(t, name) {
			return image
		}
	}
	return ""
}

func labNames(lab *labs.Lab, name string) bool {
	inImage := func(i labs.Image) bool { return strings.Contains(i.Name, name) }
	inAction := func(a labs.Action) bool { return strings.Contains(a.Run, name) || strings.Contains(a.Content, name) }
	inStep := func(s labs.Step) bool { return slices.ContainsFunc(slices.Concat(s.Setup, s.Do), inAction) }
	inFile := func(f labs.File) bool { return bytes.Contains(f.Content, []byte(name)) }
	files, _ := lab.ReadFiles() // the replay has just read them
	return slices.ContainsFunc(lab.Images, inImage) || slices.ContainsFunc(lab.Setup, inAction) ||
		slices.ContainsFunc(lab.Steps, inStep) || slices.ContainsFunc(files, inFile)
}

func transcriptNames(t *transcript.Transcript, name string) bool {
	inFile := func(f transcript.File) bool { return strings.Contains(f.Content, name) }
	return slices.ContainsFunc(t.Records, func(r transcript.Record) bool {
		c := r.Command
		return c != nil && (strings.Contains(c.Text, name) || slices.ContainsFunc(filesRead(c), inFile))
	})
}
