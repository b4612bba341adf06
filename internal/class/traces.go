package class

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/lab/internal/text"
	"example.com/lab/internal/transcript"
	"example.com/lab/internal/volatile"
)

// Traces are values in a transcript that two separate attempts would not share.
type Traces struct {
	Cluster string `json:"cluster"`
	// UIDs are those of objects made during the attempt, each with its time of
	// creation. Older objects are in every guest of one saved cluster.
	UIDs []string `json:"uids"`
	// Pods are generated names. The API server's generator is saved with a
	// cluster, so they say something only between different saved clusters.
	Pods []string `json:"pods"`
	// Times are the starts of the first commands, to the nanosecond.
	Times []string `json:"times"`
}

const (
	maxTraces = 32 // of one kind
	// fewestShared is how many names or times must be shared to rule out chance in a large class.
	fewestShared = 3
)

func tracesOf(t *transcript.Transcript) Traces {
	traces := Traces{Cluster: t.Header.Cluster}
	since := t.Header.Started.UTC().Format(time.RFC3339)
	for _, r := range t.Records {
		c := r.Command
		if c == nil || c.Role == transcript.Observe {
			continue
		}
		if c.Start.Nanosecond() != 0 {
			keep(&traces.Times, strconv.FormatInt(c.Start.UnixNano(), 36))
		}
		traces.scan(c.Stdout, since)
		for _, call := range c.Calls {
			if len(call.Stdout) != len(c.Stdout) { // or else the line showed it all
				traces.scan(call.Stdout, since)
			}
		}
	}
	return traces
}

func keep(list *[]string, value string) {
	if len(*list) < maxTraces && !slices.Contains(*list, value) {
		*list = append(*list, strings.Clone(value))
	}
}

// scan reads kubectl's tables, JSON and YAML, in which an object's uid follows
// its creationTimestamp at the same depth.
func (t *Traces) scan(output, since string) {
	created, depth := "", 0
	for line := range strings.Lines(output) {
		text := strings.TrimLeft(line, " ")
		indent := len(line) - len(text)
		if indent == 0 {
			name, _, _ := strings.Cut(strings.TrimSpace(text), " ")
			name = strings.TrimPrefix(name, "pod/")
			if volatile.IsPodName(name) {
				keep(&t.Pods, name)
			}
		}
		if indent < depth {
			created = ""
		}
		if value, ok := field(text, "creationTimestamp"); ok && (created == "" || indent == depth) {
			created, depth = value, indent
		} else if uid, ok := field(text, "uid"); ok && indent == depth && created > since && created != "null" {
			keep(&t.UIDs, uid+" "+created)
		}
	}
}

func field(line, name string) (string, bool) {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(line, `"`), name)
	if !ok || !strings.HasPrefix(strings.TrimPrefix(rest, `"`), ":") {
		return "", false
	}
	return strings.Trim(rest, "\":, \r\n"), true
}

// A similarityRule is a kind of trace, and how much of it is worth a flag.
type similarityRule struct {
	what   string
	fewest int
	values func(*Row) []string
	// innocent reports whether two honest attempts could share such values.
	innocent func(a, b *Row) bool
}

func similarityRules() []similarityRule {
	never := func(_, _ *Row) bool { return false }
	oneCluster := func(a, b *Row) bool { return a.Traces.Cluster == b.Traces.Cluster }
	return []similarityRule{
		{"the attempt id", 1, func(r *Row) []string { return strings.Fields(r.Result.Attempt) }, never},
		{"object UIDs", 1, func(r *Row) []string { return r.Traces.UIDs }, never},
		{"pod names", fewestShared, func(r *Row) []string { return r.Traces.Pods }, oneCluster},
		{"command times", fewestShared, func(r *Row) []string { return r.Traces.Times }, never},
	}
}

// flagShared flags learners whose transcripts have traces in common. Each is
// compared only with the first holder of a value, which keeps a class of copies linear.
func flagShared(rows []*Row) {
	shared := map[*Row]map[string][]string{} // by row, then by the other learner
	link := func(row, other *Row, what string) {
		if shared[row.counted] == nil {
			shared[row.counted] = map[string][]string{}
		}
		if kinds := shared[row.counted][other.Learner]; !slices.Contains(kinds, what) {
			shared[row.counted][other.Learner] = append(kinds, what)
		}
	}
	for _, rule := range similarityRules() {
		first := map[string]*Row{}
		for _, row := range rows {
			if row.Result == nil {
				continue
			}
			count := map[*Row]int{}
			for _, value := range rule.values(row) {
				other := cmp.Or(first[value], row)
				first[value] = other
				teammates := row.Group != "" && row.Group == other.Group
				if other.counted == row.counted || teammates || rule.innocent(row, other) {
					continue
				}
				count[other]++
				if count[other] == rule.fewest {
					link(row, other, rule.what)
					link(other, row, rule.what)
				}
			}
		}
	}
	for row, others := range shared {
		byKinds := map[string][]string{}
		for _, other := range slices.Sorted(maps.Keys(others)) {
			kinds := text.List(others[other], 4)
			byKinds[kinds] = append(byKinds[kinds], other)
		}
		for _, kinds := range slices.Sorted(maps.Keys(byKinds)) {
			row.Flags = append(row.Flags, fmt.Sprintf("shares %s with %s", kinds, text.List(byKinds[kinds], 8)))
		}
	}
}
