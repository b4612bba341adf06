package transcript

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/transcript/redact"
)

// DefaultDir holds the transcripts for which no path was given.
const DefaultDir = "transcripts"

// A Writer adds records to a transcript file, each as soon as it is given.
// It is safe for concurrent use.
type Writer struct {
	mu     sync.Mutex
	path   string
	file   *os.File // nil once closed
	size   int64
	parser parser // has read every line written, so it agrees with the file

	redactor redact.Redactor
}

// Create starts a transcript in a new file that only its owner can read. An
// empty path means a new name under DefaultDir. It fills in the header's
// Format, ID, Mode and Started where they are unset.
func Create(path string, h Header) (*Writer, error) {
	if h.Format == 0 {
		h.Format = Format
	}
	if h.ID == "" {
		h.ID = strings.ToLower(rand.Text())
	}
	if h.Mode == "" {
		h.Mode = Scripted
	}
	h.Started = orNow(h.Started)
	if path == "" {
		stamp, random := h.Started.Format("20060102-150405"), strings.ToLower(rand.Text()[:6])
		name := fmt.Sprintf("%s-%s-%s.jsonl", filepath.Base(h.Lab), stamp, random)
		path = filepath.Join(DefaultDir, name)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, cannotCreate(path, err)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, taken(path)
	}
	if err != nil {
		return nil, cannotCreate(path, err)
	}
	w := &Writer{path: path, file: f}
	if err := w.write(struct {
		Type string `json:"type"`
		Header
	}{typeHeader, h}); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

// Append goes on with a transcript that has not finished, first dropping a
// half-written last line.
func Append(path string) (*Writer, error) {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, fault.Input(err)
	}
	w := &Writer{path: path, file: f}
	if err := w.resume(); err != nil {
		f.Close()
		return nil, fault.Inputf("%s: %w", path, err)
	}
	return w, nil
}

func (w *Writer) resume() error {
	var data bytes.Buffer
	if err := w.parser.parse(io.TeeReader(w.file, &data)); err != nil {
		return err
	}
	if w.parser.finished() {
		return errors.New("the attempt has finished, so nothing can be added")
	}
	if !bytes.Contains(data.Bytes(), []byte(typeHeader)) {
		return errors.New("saved again as UTF-16, so nothing can be added")
	}
	w.parser.transcript.redact(&w.redactor)
	rest := data.Bytes()
	for range w.parser.whole {
		var line []byte
		line, rest, _ = bytes.Cut(rest, []byte("\n"))
		w.size += int64(len(line)) + 1
	}
	// The last whole record may lack only its newline.
	if _, err := w.file.WriteAt([]byte("\n"), w.size-1); err != nil {
		return err
	}
	return w.file.Truncate(w.size)
}

// Path is the transcript's file, as it was named.
func (w *Writer) Path() string { return w.path }

// Transcript returns what reading the file now would give. Later writes do not change it.
func (w *Writer) Transcript() *Transcript {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := w.parser.transcript
	t.Records = slices.Clip(t.Records)
	return &t
}

// Command records c. It first changes c, in place, to what is kept: secrets
// redacted, text made valid UTF-8, and output cut if the file has no room for it.
func (w *Writer) Command(c *Command) error {
	record := struct {
		Type string `json:"type"`
		*Command
	}{typeCommand, c}

	w.mu.Lock()
	defer w.mu.Unlock()
	c.redact(&w.redactor, w.parser.transcript.Header.Mode)
	c.Redacted = w.redactor.Met()
	// Taking a quarter of what is left always leaves room for more records.
	room := int(min(MaxLine, (MaxSize-w.size)/4))
	for keep := room; ; keep /= 2 {
		line, err := encode(record)
		if err != nil {
			return err
		}
		_, tooDense := w.parser.excess.plus(line)
		if len(line) <= room && tooDense == nil || keep == 0 {
			return w.writeLine(line)
		}
		c.cut(keep)
	}
}

// Event records e, at the present time if it has none.
func (w *Writer) Event(e Event) error {
	e.Text, e.Time = w.Redact(e.Text), orNow(e.Time)
	return w.write(struct {
		Type string `json:"type"`
		Event
	}{typeEvent, e})
}

// Copy writes a record of another transcript.
func (w *Writer) Copy(r Record) error {
	if r.Command != nil {
		return w.Command(r.Command)
	}
	return w.Event(*r.Event)
}

// End writes the last record and closes the file.
func (w *Writer) End(outcome Outcome, reason string) error {
	err := w.write(struct {
		Type string `json:"type"`
		End
	}{typeEnd, End{outcome, w.Redact(reason), time.Now().UTC()}})
	return errors.Join(err, w.Close())
}

// Close leaves the transcript as it is, for Append. It can be called twice.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	f := w.file
	if f == nil {
		return nil
	}
	w.file = nil
	syncErr := f.Sync()
	closeErr := f.Close()
	return errors.Join(syncErr, closeErr)
}

func (w *Writer) write(record any) error {
	line, err := encode(record)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.writeLine(line)
}

func encode(record any) ([]byte, error) {
	line, err := json.Marshal(record, jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	return append(line, '\n'), err
}

// writeLine adds line to the file and to the parser, or to neither.
func (w *Writer) writeLine(line []byte) error {
	if w.file == nil {
		return fmt.Errorf("write %s: %w", w.path, fs.ErrClosed)
	}
	if len(line) > MaxLine || w.size+int64(len(line)) > MaxSize {
		return fmt.Errorf("write %s: no room for a record of %d bytes", w.path, len(line))
	}
	next := w.parser
	if err := next.add(line); err != nil {
		return fmt.Errorf("write %s: %w", w.path, err)
	}
	if _, err := w.file.WriteAt(line, w.size); err != nil {
		return errors.Join(err, w.file.Truncate(w.size))
	}
	w.parser = next
	w.size += int64(len(line))
	// A script can be run again; a person's work must survive a crash.
	if next.transcript.Header.Mode == Person {
		return w.file.Sync()
	}
	return nil
}

func orNow(t time.Time) time.Time {
	if t.IsZero() {
		return time.Now().UTC()
	}
	return t
}

// fewestArgs is how many of a call's arguments are always kept: enough to show its verb.
const fewestArgs = 8

// cut shortens each stream of c and of its calls to about keep bytes, and drops larger files
// and the end of a longer list of arguments.
func (c *Command) cut(keep int) {
	c.Output.cut(keep)
	for i := range c.Calls {
		call := &c.Calls[i]
		call.cut(keep)
		if most := max(keep/bytesPerValue, fewestArgs); len(call.Args) > most {
			call.Args, call.Truncated = call.Args[:most], true
		}
		call.Files = slices.DeleteFunc(call.Files, func(f File) bool { return len(f.Content) > keep })
	}
}

func (o *Output) cut(keep int) {
	for _, s := range []*string{&o.Stdout, &o.Stderr} {
		if len(*s) > keep {
			head, tail := (*s)[:keep/2], (*s)[len(*s)-keep/2:]
			*s = strings.ToValidUTF8(head+"\n[lab: cut here to fit the transcript]\n"+tail, "")
			o.Truncated = true
		}
	}
}
