package class

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/lab/internal/class/handin"
)

// A lookalike is the files whose names, if Canvas gave them, say that they are one user's.
// A class that was told to hand in lab_3_STUDENTID_NAME.jsonl looks like one user called lab.
type lookalike struct {
	owner       handin.Owner
	transcripts []*Entry
}

func ownerKey(o handin.Owner) string { return o.System + " " + o.ID + " " + o.Name }

// notCanvas returns, by ownerKey, the names that only look like Canvas's. The value
// is a doubt to flag, or empty if the evidence leaves none.
func (c *Class) notCanvas(entries []*Entry) map[string]string {
	all := map[string]*lookalike{}
	total := 0
	for _, e := range entries {
		if e.Owner.System != handin.Canvas {
			continue
		}
		key := ownerKey(e.Owner)
		if all[key] == nil {
			all[key] = &lookalike{owner: e.Owner}
		}
		if e.Result != nil {
			all[key].transcripts = append(all[key].transcripts, e)
			total++
		}
	}
	// If the roster bears out one name, the files are a download from Canvas.
	download := false
	for key, l := range all {
		if c.Roster != nil && (len(c.Roster.confirmed(l.owner)) > 0 || len(c.Roster.groups[nameKey(l.owner.Name)]) > 0) {
			download = true
			delete(all, key)
		}
	}
	found := map[string]string{}
	for key, l := range all {
		switch {
		case c.OneSubmitter || l.namesTask(c.Lab.Lab):
			found[key] = ""
		case download:
		case c.Roster != nil && l.namesOthers(c.Roster):
			found[key] = ""
		case !l.namesSigner() && l.seemsSeveral(total):
			found[key] = fmt.Sprintf("%d files are named as if one Canvas user, %s, had handed them in, "+
				"and nothing bears that out; --roster would settle it", len(l.transcripts), l.owner.Name)
		}
	}
	return found
}

// namesTask reports whether the user's name is a word for a piece of work.
func (l *lookalike) namesTask(lab string) bool {
	tasks := []string{
		"assignment", "ex", "exercise", "homework", "hw", "k8s", "kubernetes", "lab", "labs", "module",
		"practical", "project", "task", "transcript", "unit", "week", "worksheet",
	}
	return nameKey(l.owner.Name) == nameKey(lab) || slices.ContainsFunc(wordsOf(l.owner.Name), func(word string) bool {
		return slices.Contains(tasks, strings.ToLower(word))
	})
}

// namesSigner reports whether the user's name is like that in one of the headers.
func (l *lookalike) namesSigner() bool {
	return slices.ContainsFunc(l.transcripts, func(e *Entry) bool { return resembles(l.owner.Name, e.signed()) })
}

// namesOthers reports whether the rest of the evidence points to someone on the roster whom the user's id does not.
func (l *lookalike) namesOthers(r *Roster) bool {
	holders := r.byLMS[handin.Canvas+idKey(l.owner.ID)]
	other := func(p *Person) bool { return !slices.Contains(holders, p) }
	return slices.ContainsFunc(l.transcripts, func(e *Entry) bool {
		if len(holders) == 0 || !r.columns.fromCanvas {
			return slices.ContainsFunc(r.byOwnWords(e).people, other)
		}
		// A group's file has one member's id and may name another,
		// but neither the group's name nor the upload's number is anyone's.
		_, rest, _ := strings.Cut(path.Base(e.Short), "_"+l.owner.ID+"_")
		upload, _, _ := strings.Cut(rest, "_")
		return slices.ContainsFunc(r.namedIn(l.owner.Name+"_"+upload), other)
	})
}

// seemsSeveral reports whether the transcripts are signed by different learners or,
// with no name to go by, are too large a part of the total to be one learner's.
func (l *lookalike) seemsSeveral(total int) bool {
	signers := map[string]bool{}
	unsigned, renamed := false, false
	for _, e := range l.transcripts {
		if e.signed() == "" || isPlaceholder(e.signed()) {
			unsigned = true
		} else {
			signers[idKey(e.signed())] = true
		}
		renamed = renamed || !stamp().MatchString(e.Short)
	}
	n := len(l.transcripts)
	most := n > 1 && n == total || n > 2 && 2*n > total
	return len(signers) > 1 || unsigned && most && (renamed || n > 3)
}
