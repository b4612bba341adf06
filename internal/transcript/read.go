package transcript

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/lab/internal/fault"
	"example.com/lab/internal/transcript/redact"
)

// Limits on a transcript. A Writer stays inside them and Read refuses what does not.
const (
	MaxSize    = 256 << 20 // bytes in a file
	MaxLine    = 32 << 20  // bytes in one record
	MaxRecords = 500_000
	MaxCalls   = 1_000_000
)

// ErrForeign marks a file that does not begin as a transcript does.
var ErrForeign = errors.New("not a lab transcript")

var errTooLarge = fmt.Errorf("larger than %d MiB, the limit for a transcript", MaxSize>>20)

// The values of a record's "type".
const (
	typeHeader  = "header"
	typeCommand = "command"
	typeEvent   = "event"
	typeEnd     = "end"
)

// ReadFile is Read of the file at path. Its errors start with the path.
func ReadFile(path string) (*Transcript, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fault.Input(err)
	}
	defer f.Close()
	var t *Transcript
	switch info, statErr := f.Stat(); {
	case statErr != nil:
		return nil, fault.Input(statErr)
	case info.IsDir():
		err = errors.New("a folder, not a transcript")
	case info.Size() > MaxSize:
		err = errTooLarge
	default:
		t, err = Read(f)
	}
	if err != nil {
		return nil, fault.Inputf("%s: %w", path, err)
	}
	return t, nil
}

// Read parses a transcript, whatever its line endings or byte-order mark. A
// half-written last line is left out, and so are credentials.
// Every error is marked as bad input.
func Read(r io.Reader) (*Transcript, error) {
	var p parser
	if err := p.parse(r); err != nil {
		return nil, fault.Input(err)
	}
	p.transcript.redact(new(redact.Redactor))
	return &p.transcript, nil
}

// A parser builds a Transcript a line at a time.
type parser struct {
	transcript Transcript
	whole      int // the number of the last line that held a whole record
	excess     excess
	calls      int
}

func (p *parser) parse(r io.Reader) error {
	limited := &io.LimitedReader{R: r, N: MaxSize + 1}
	decoded := transform.NewReader(bufio.NewReaderSize(limited, 32<<10), unicode.BOMOverride(transform.Nop))
	lines := bufio.NewScanner(decoded)
	lines.Buffer(make([]byte, 32<<10), MaxLine+len("\r\n"))
	lines.Split(splitLines())
	var torn error // forgiven if no line follows
	n := 1
	for ; lines.Scan(); n++ {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if torn != nil {
			return torn
		}
		err := p.add(line)
		if err == nil {
			p.whole = n
			continue
		}
		err = fmt.Errorf("line %d: %w", n, err)
		whole := jsontext.Value(line).IsValid(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
		if p.whole == 0 || p.finished() || whole {
			return err
		}
		torn = err
	}
	switch err := lines.Err(); {
	case limited.N == 0:
		return errTooLarge
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d: longer than %d MiB, the limit for a record", n, MaxLine>>20)
	case err != nil:
		return err
	case p.whole == 0:
		return fmt.Errorf("%w: the file is empty", ErrForeign)
	}
	return nil
}

// splitLines is bufio.ScanLines, but does not search a long line again from its start after each read.
func splitLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

func (p *parser) finished() bool {
	return p.transcript.End != nil && p.transcript.End.Outcome == Finished
}

// anyRecord has the fields of every record after the header, so that a line is decoded once.
type anyRecord struct {
	Type string `json:"type"`
	Command
	End
	Kind     EventKind `json:"kind"`
	Question string    `json:"question"`
}

func (p *parser) add(line []byte) error {
	t := &p.transcript
	excess, err := p.excess.plus(line)
	if err != nil {
		return err
	}
	p.excess = excess
	if t.Header.Format == 0 {
		return p.addHeader(line)
	}
	var r anyRecord
	err = json.Unmarshal(line, &r, jsontext.AllowInvalidUTF8(true))
	switch {
	case r.Type == typeHeader:
		return errors.New("a second header: the file holds more than one transcript")
	case p.finished():
		return errors.New("text after the end record")
	case err != nil:
		return damaged(err)
	case len(t.Records) >= MaxRecords && r.Type != typeEnd:
		return fmt.Errorf("more than %d records, the limit for a transcript", MaxRecords)
	case p.calls+len(r.Calls) > MaxCalls:
		return fmt.Errorf("more than %d calls, the limit for a transcript", MaxCalls)
	}
	p.calls += len(r.Calls)
	// An attempt that was interrupted may be taken up again.
	t.End = nil
	switch r.Type {
	case typeCommand:
		t.Records = append(t.Records, Record{Command: &r.Command})
		badRole := oneOf("role", r.Role, Setup, Do, Verify, Teardown, Probe, CatchUp, Observe)
		badEnding := oneOf("ended", r.Ended, Exited, TimedOut, Started, Running, Stopped, Lost, Rebooted, Unanswered)
		return errors.Join(badRole, badEnding)
	case typeEvent:
		t.Records = append(t.Records, Record{Event: &Event{r.Kind, r.Step, r.Question, r.Text, r.Time}})
		return nil
	case typeEnd:
		t.End = &r.End
		return oneOf("outcome", r.Outcome, Finished, Interrupted, Faulted)
	}
	return oneOf("type", r.Type)
}

func (p *parser) addHeader(line []byte) error {
	// A newer format may change any other field, so these two are read first.
	var lead struct {
		Type   string `json:"type"`
		Format int    `json:"format"`
	}
	err := json.Unmarshal(line, &lead, jsontext.AllowInvalidUTF8(true))
	switch {
	case lead.Type == typeHeader && err != nil && bytes.Contains(line, []byte("\r{")):
		return fault.WithHint(errors.New("its lines end in a carriage return alone"),
			"save it with LF or CRLF line ends")
	case bytes.HasPrefix(line, []byte("{\x00")) || bytes.HasPrefix(line, []byte("\x00{")):
		return fault.WithHint(errors.New("it is UTF-16 with no byte-order mark"), "save it as UTF-8")
	case lead.Type == typeHeader && err != nil:
		return damaged(err)
	case lead.Type == typeCommand || lead.Type == typeEvent || lead.Type == typeEnd:
		return errors.New("the header is missing")
	case bytes.HasPrefix(line, []byte(`[{"type"`)) || string(line) == "[":
		return fault.WithHint(fmt.Errorf("%w: it is a JSON list, not one record a line", ErrForeign),
			"if its records were gathered into one, `jq -c '.[]' FILE` undoes that")
	case string(line) == "{":
		return fault.WithHint(fmt.Errorf("%w: a record must be on one line", ErrForeign),
			"if it was pretty-printed, `jq -c . FILE` undoes that")
	case lead.Type != typeHeader || lead.Format < 1:
		return fmt.Errorf("%w: it does not start with a header record", ErrForeign)
	case lead.Format > Format:
		err := fmt.Errorf("transcript format %d is newer than format %d, which this program reads", lead.Format, Format)
		return fault.WithHint(err, "upgrade lab")
	}
	if err := json.Unmarshal(line, &p.transcript.Header, jsontext.AllowInvalidUTF8(true)); err != nil {
		return damaged(err)
	}
	return oneOf("mode", p.transcript.Header.Mode, Scripted, Person)
}

func oneOf[T ~string](field string, value T, known ...T) error {
	if slices.Contains(known, value) {
		return nil
	}
	return fmt.Errorf("damaged record: unknown %s %.40q", field, value)
}

// damaged words a decoding error without the Go types that the decoder names.
func damaged(err error) error {
	if e, ok := errors.AsType[*json.SemanticError](err); ok && e.JSONPointer != "" {
		return fmt.Errorf("damaged record: a bad value for %.40q", e.JSONPointer.LastToken())
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("damaged record: not valid JSON at byte %d", e.ByteOffset+1)
	}
	return errors.New("damaged record: not a JSON object")
}
