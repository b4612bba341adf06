package class

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/lab/internal/class/handin"
	"example.com/lab/internal/class/naming"
	"example.com/lab/internal/class/roster"
)

// A canvasUser is the files that are one user's, if it was Canvas that named them.
// A class that was told to hand in lab_3_STUDENTID_NAME.jsonl looks like one user called lab.
type canvasUser struct {
	owner       handin.Owner
	transcripts []*Entry
}

func ownerKey(o handin.Owner) string { return o.System + " " + o.ID + " " + o.Name }

// notCanvas returns, by ownerKey, the names that only look like Canvas's. The value
// is a flag, or empty if the evidence leaves no doubt.
func (c *Class) notCanvas(entries []*Entry) map[string]string {
	all := map[string]*canvasUser{}
	total := 0
	for _, e := range entries {
		if e.Owner.System != handin.Canvas {
			continue
		}
		key := ownerKey(e.Owner)
		if all[key] == nil {
			all[key] = &canvasUser{owner: e.Owner}
		}
		if e.Result != nil {
			all[key].transcripts = append(all[key].transcripts, e)
			total++
		}
	}
	// If the roster bears out one name, the files are a download from Canvas.
	download := false
	for key, u := range all {
		if c.Roster != nil && c.Roster.Knows(u.owner) {
			download = true
			delete(all, key)
		}
	}
	found := map[string]string{}
	for key, u := range all {
		switch {
		case c.OneSubmitter || u.namesTask(c.Lab.Lab):
			found[key] = ""
		case download:
		case c.Roster != nil && u.namesOthers(c.Roster):
			found[key] = ""
		case u.seemsSeveral(total):
			found[key] = fmt.Sprintf("%d files are named as if one Canvas user, %s, had handed them in, "+
				"and nothing bears that out; --roster would settle it", len(u.transcripts), u.owner.Name)
		}
	}
	return found
}

// namesTask reports whether the user's name is a word for a piece of work.
func (u *canvasUser) namesTask(lab string) bool {
	tasks := []string{
		"assignment", "ex", "exercise", "homework", "hw", "k8s", "kubernetes", "lab", "labs", "module",
		"practical", "project", "task", "transcript", "unit", "week", "worksheet",
	}
	isTask := func(word string) bool { return slices.Contains(tasks, strings.ToLower(word)) }
	return naming.Key(u.owner.Name) == naming.Key(lab) || slices.ContainsFunc(naming.Words(u.owner.Name), isTask)
}

// namesOthers reports whether the roster says that one of the files is someone else's.
func (u *canvasUser) namesOthers(r *roster.Roster) bool {
	return slices.ContainsFunc(u.transcripts, func(e *Entry) bool { return r.Contradicts(e.clues()) })
}

// seemsSeveral reports whether the transcripts are signed by different learners or,
// with no name to go by, are too large a part of the total to be one learner's.
func (u *canvasUser) seemsSeveral(total int) bool {
	signers := map[string]bool{} // whether each is like the user's name
	clusters := map[string]bool{}
	unsigned, renamed := false, false
	for _, e := range u.transcripts {
		isLike := naming.Resembles(u.owner.Name, e.signed())
		if e.signed() == "" || naming.IsPlaceholder(e.signed()) && !isLike {
			unsigned = true
		} else {
			signers[naming.IDKey(e.signed())] = isLike
		}
		clusters[e.Traces.Cluster] = true
		renamed = renamed || !stamp().MatchString(e.Short)
	}
	n := len(u.transcripts)
	most := n > 1 && n == total || n > 2 && 2*n > total
	like := slices.Collect(maps.Values(signers))
	if slices.Contains(like, true) { // which may be chance, as "analysis" holds "ana"
		return most && slices.Contains(like, false)
	}
	return len(signers) > 1 || unsigned && most && (renamed || n > 3 || len(clusters) > 1)
}
