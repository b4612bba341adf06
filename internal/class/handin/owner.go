package handin

import (
	"strings"
	"time"

	"example.com/lab/internal/lazyregexp"
)

// The systems whose file names say who handed a file in.
const (
	Canvas = "canvas"
	Moodle = "moodle"
)

// An Owner is who handed a file in, if a learning management system chose the file's name. People choose
// names of the same form, so it is only evidence. It may be a group. The zero value is nobody.
type Owner struct {
	System string `json:"system"`
	Name   string `json:"name"`
	// ID is Canvas's user id, or Moodle's participant number for this assignment.
	// For a group, Canvas gives one member's id, and Moodle the group's.
	ID   string `json:"id"`
	Late bool   `json:"late,omitempty"`
}

var (
	// NAME[_LATE]_USER_UPLOAD_FILE, or NAME[_LATE]_USER_text.html for a text entry.
	canvasName = lazyregexp.New(`(?s)^(.*?)_((?i:late)_)?(\d+)_(?:(\d{3,})_.|(?:text|link)\.html$)`)
	// NAME_NUMBER_assignsubmission_PLUGIN, as a folder or before the file's own name. The default group has no number.
	moodleName = lazyregexp.New(`(?s)^(.*?)(?:_(\d+))?_assignsubmission_`)
)

// ownerOf reads a slash-separated path. The outermost name counts, and the first
// within a name, as all that follows was chosen by the learner.
func ownerOf(path string) Owner {
	for path != "" {
		part, rest, isFolder := strings.Cut(path, "/")
		path = rest
		if !strings.Contains(part, "_") {
			continue
		}
		moodle, canvas := moodleName().FindStringSubmatch(part), canvasName().FindStringSubmatch(part)
		fromCanvas := canvas != nil && !isFolder && !isTime(canvas[3], canvas[4])
		switch {
		case fromCanvas && (moodle == nil || len(canvas[1]) < len(moodle[1])):
			return Owner{Canvas, canvas[1], canvas[3], canvas[2] != ""}
		case moodle != nil:
			return Owner{System: Moodle, Name: moodle[1], ID: moodle[2]}
		}
	}
	return Owner{}
}

// isTime tells a name such as run_20270102_103917_x from one of Canvas's.
func isTime(day, clock string) bool {
	t, err := time.Parse("20060102 150405", day+" "+clock)
	return err == nil && t.Year()/100 == 20
}
