package class

import (
	"path"
	"strings"

	"example.com/lab/internal/class/naming"
	"example.com/lab/internal/class/roster"
	"example.com/lab/internal/lazyregexp"
)

// maxSigned is how many bytes of the name in a header are looked at, and shown.
const maxSigned = 256

// signed is the name that was given to `lab start --learner`, which is in the transcript's header.
func (e *Entry) signed() string {
	if e.Result == nil {
		return ""
	}
	name := strings.TrimSpace(e.Result.Learner)
	return strings.ToValidUTF8(name[:min(len(name), maxSigned)], "")
}

func (e *Entry) stem() string { return strings.TrimSuffix(e.Short, path.Ext(e.Short)) }

// stamp matches the time and the random letters with which `lab start` ends a transcript's name.
var stamp = lazyregexp.New(`-\d{8}-\d{6}(?:-[a-z2-7]{6}\b)?`)

// chosenName is what a person chose of the file's path: all but the extension and the name that `lab start` gave.
func (e *Entry) chosenName() string {
	name := e.stem()
	at := stamp().FindStringIndex(name)
	if at == nil {
		return name
	}
	before := name[:at[0]]
	if e.Result != nil {
		before = strings.TrimSuffix(before, e.Result.Lab)
	}
	return before + name[at[1]:]
}

// isNamedAsSigned reports whether the file, or its outermost folder, has just the name in its header.
func (e *Entry) isNamedAsSigned() bool {
	outermost, _, _ := strings.Cut(e.chosenName(), "/")
	return naming.Key(outermost) == naming.Key(e.signed())
}

// versionWords matches what people add to their name to tell their attempts apart, as a naming.Key.
var versionWords = lazyregexp.New(`^(?:\d|v|try|attempt|first|second|final|old|new|copy)*$`)

// label is what the file's path says of its learner beyond what its header does. The name that
// `lab start` gave says nothing, nor does the header's name with a version, as in ana-try2.jsonl.
func (e *Entry) label() string {
	var label strings.Builder
	for part := range strings.SplitSeq(e.chosenName(), "/") {
		rest, ok := strings.CutPrefix(naming.Key(part), naming.Key(e.signed()))
		if !ok || naming.IsPlaceholder(e.signed()) || !versionWords().MatchString(rest) {
			label.WriteString(naming.Key(part))
		}
	}
	return label.String()
}

func (e *Entry) clues() roster.Clues {
	return roster.Clues{File: e.Short, Owner: e.Owner, Signed: e.signed(), ChosenName: e.chosenName()}
}
