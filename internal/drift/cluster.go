package drift

import (
	"slices"
	"strings"
)

// A clusterError is something that the cluster reported.
type clusterError struct {
	step, reason, text string
	expected           bool
}

// Two reasons stand for several of the cluster's own.
const (
	pullFailed = "ErrImagePull"
	// unanswered is a probe that met a container which was starting, ending or slow.
	unanswered = "Unanswered"
)

// maxPulls is how many messages of failed pulls are searched for the message of another.
const maxPulls = 100

// A clusterErrorSet is what the cluster reported in one run.
type clusterErrorSet struct {
	texts, reasons map[string]bool
	pulls          []string
}

func newClusterErrorSet(reported []clusterError) clusterErrorSet {
	set := clusterErrorSet{texts: map[string]bool{}, reasons: map[string]bool{}}
	for _, t := range reported {
		set.texts[t.text], set.reasons[t.reason] = true, true
		if t.reason == pullFailed && len(set.pulls) < maxPulls {
			set.pulls = append(set.pulls, t.text[:min(len(t.text), 4<<10)])
		}
	}
	return set
}

// has allows for the kubelet's habit of wrapping one failed pull in several messages.
func (s clusterErrorSet) has(t clusterError) bool {
	wraps := func(pull string) bool { return strings.Contains(pull, t.text) }
	return s.texts[t.text] || t.reason == pullFailed && slices.ContainsFunc(s.pulls, wraps)
}

// cluster compares what the cluster reported over whole runs, since the step
// in which an event lands is a matter of timing.
func (c *Comparison) cluster(a, b []clusterError) {
	type group struct{ step, reason string }
	var order []group
	lines := map[group]*[2][]string{}
	counts := map[group]bool{}
	for side, runs := range [2][2][]clusterError{{a, b}, {b, a}} {
		other := newClusterErrorSet(runs[1])
		for _, t := range runs[0] {
			if other.has(t) {
				continue
			}
			key := group{t.step, t.reason}
			if lines[key] == nil {
				lines[key], order = new([2][]string), append(order, key)
			}
			lines[key][side] = append(lines[key][side], t.text)
			// An error that the lab is about, and that the other run never met, is news.
			counts[key] = counts[key] || t.expected && !other.reasons[t.reason]
		}
	}
	for _, key := range order {
		list := &c.Timing
		if key.reason != unanswered && (counts[key] || len(lines[key][0]) > 0 && len(lines[key][1]) > 0) {
			list = &c.Differences
		}
		addDifference(list, key.step, ErrorString, "", lines[key][0], lines[key][1])
	}
}
