package transcript

import (
	"slices"
	"strings"

	"example.com/lab/internal/transcript/redact"
)

// Redact returns a lab's own text as a transcript keeps it: valid UTF-8, with no credentials.
func Redact(text string) string { return redact.Text(text) }

// Redact takes out of text what a record of this transcript would lose.
func (w *Writer) Redact(text string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.redactor.Text(text, 0)
}

// Unredacted returns t as its file has it, or nil if reading took nothing out. Earlier
// versions of lab recorded more credentials, and judged by them. It must never be shown.
func (t *Transcript) Unredacted() *Transcript {
	if len(t.unredacted) == 0 {
		return nil
	}
	whole := *t
	whole.Records, whole.unredacted = slices.Clone(t.Records), nil
	for i, record := range whole.Records {
		if original, changed := t.unredacted[record]; changed {
			whole.Records[i] = original
		}
	}
	return &whole
}

// redact takes the credentials out of a transcript that has been read.
func (t *Transcript) redact(r *redact.Redactor) {
	for _, record := range t.Records {
		var original Record
		if c := record.Command; c != nil {
			r.Recall(c.Redacted...)
			original.Command = c.redact(r, t.Header.Mode)
		} else if text := r.Text(record.Event.Text, 0); text != record.Event.Text {
			original.Event = new(*record.Event)
			record.Event.Text = text
		}
		if original == (Record{}) {
			continue
		}
		if t.unredacted == nil {
			t.unredacted = map[Record]Record{}
		}
		t.unredacted[record] = original
	}
	if t.End != nil {
		t.End.Reason = r.Text(t.End.Reason, 0)
	}
}

// redact changes c in place. It returns a copy of c as it was, or nil if it held no credential.
func (c *Command) redact(r *redact.Redactor, mode Mode) (original *Command) {
	set := func(field *string, text string) {
		if text != *field && original == nil {
			original = c.clone()
		}
		*field = text
	}
	clean := func(field *string, subject redact.Subject) { set(field, r.Text(*field, subject)) }

	// The calls come first, since they see a credential before any pipe takes its label off.
	for i := range c.Calls {
		call := &c.Calls[i]
		subject := redact.SubjectOf(call.Program + " " + strings.Join(call.Args, " "))
		for j := range call.Args {
			set(&call.Args[j], redactArgument(r, call.Args, j))
		}
		for j := range call.Files {
			clean(&call.Files[j].Content, 0)
		}
		clean(&call.Stdout, subject)
		clean(&call.Stderr, subject)
	}
	subject := r.Follow(c.Text)
	clean(&c.Stdout, subject)
	clean(&c.Stderr, subject)
	clean(&c.Dir, 0)
	if mode == Person && c.Role == Do {
		clean(&c.Text, 0)
	} else {
		set(&c.Text, Redact(c.Text)) // the grader finds an action's records by this
	}
	return original
}

// redactArgument reads args[i] together with the flag whose value it may be.
func redactArgument(r *redact.Redactor, args []string, i int) string {
	if i == 0 || !strings.HasPrefix(args[i-1], "--") || strings.Contains(args[i-1], "=") {
		return r.Text(args[i], 0)
	}
	flag := args[i-1]
	if flag == "--token" {
		return redact.Token
	}
	return strings.TrimPrefix(r.Text(flag+" "+args[i], 0), flag+" ")
}

func (c *Command) clone() *Command {
	twin := *c
	twin.Calls = slices.Clone(c.Calls)
	for i := range twin.Calls {
		call := &twin.Calls[i]
		call.Args, call.Files = slices.Clone(call.Args), slices.Clone(call.Files)
	}
	return &twin
}
