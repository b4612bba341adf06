package transcript

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"example.com/lab/internal/fault"
)

const sample = `{"type":"header","format":1,"id":"a","mode":"scripted","lab":"demo"}
{"type":"event","kind":"begin","step":"one","time":"2027-01-02T10:00:00Z"}
{"type":"command","step":"one","role":"do","attempt":1,"text":"echo é","stdout":"é\n","exit":0,"ended":"exit"}
{"type":"end","outcome":"finished","time":"2027-01-02T10:00:01Z"}
`

func must[T any](t *testing.T) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func read(t *testing.T, text string) *Transcript {
	t.Helper()
	return must[*Transcript](t)(Read(strings.NewReader(text)))
}

func create(t *testing.T) *Writer {
	t.Helper()
	w := must[*Writer](t)(Create(filepath.Join(t.TempDir(), "t.jsonl"), Header{Lab: "demo"}))
	t.Cleanup(func() { w.Close() })
	return w
}

func agrees(t *testing.T, w *Writer) *Transcript {
	t.Helper()
	got := must[*Transcript](t)(ReadFile(w.Path()))
	if !reflect.DeepEqual(got, w.Transcript()) {
		t.Fatal("the file and the writer hold different transcripts")
	}
	return got
}

func TestWriterAgreesWithItsFile(t *testing.T) {
	w := create(t)
	c := &Command{
		Step: "one", Role: Do, Try: 1, Text: "cat /bin/x", Ended: Exited, Start: time.Now(), Finish: time.Now(),
		Output: Output{Stdout: "a\xff\xfeb\x00\x1b[0m\u2028", Stderr: "Authorization: Bearer abc.def"},
		Calls: []Call{
			{
				Program: "kubectl", Args: []string{"--token", "hunter2", "\xff"},
				Files: []File{{"kubeconfig", "token: 0123456789abcdefXYZ"}},
			},
		},
	}
	if err := errors.Join(w.Event(Event{Kind: Begin, Step: "one"}), w.Command(c)); err != nil {
		t.Fatal(err)
	}
	before := agrees(t, w)
	if got := before.Records[1].Command; got.Output != c.Output ||
		!reflect.DeepEqual(got.Calls[0].Args, c.Calls[0].Args) {
		t.Errorf("the caller holds %+v, but the file %+v", c, got)
	}
	if err := w.End(Finished, ""); err != nil {
		t.Fatal(err)
	}
	if got := agrees(t, w); got.End == nil || got.Header.ID == "" || got.Header.Format != Format ||
		got.Header.Started.IsZero() {
		t.Errorf("got %+v", got)
	}
	data := string(must[[]byte](t)(os.ReadFile(w.Path())))
	for _, secret := range []string{"abc.def", "hunter2", "abcdefXYZ"} {
		if strings.Contains(data, secret) {
			t.Errorf("the file holds %q", secret)
		}
	}
	if err := w.Event(Event{Kind: Done}); err == nil {
		t.Error("wrote after the end")
	}
}

func TestCreate(t *testing.T) {
	t.Chdir(t.TempDir())
	var paths []string
	for range 2 {
		w := must[*Writer](t)(Create("", Header{Lab: "../demo"}))
		w.Close()
		paths = append(paths, w.Path())
	}
	if paths[0] == paths[1] || filepath.Dir(paths[0]) != DefaultDir {
		t.Errorf("paths %q", paths)
	}
	if info := must[os.FileInfo](t)(os.Stat(paths[0])); info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("mode %v", info.Mode())
	}
	if _, err := Create(paths[0], Header{}); !fault.IsInput(err) {
		t.Errorf("overwriting gave %v", err)
	}
}

func TestWriterRefusesWhatCouldNotBeRead(t *testing.T) {
	w := create(t)
	if err := w.Command(&Command{Role: "typo", Ended: Exited}); err == nil {
		t.Error("wrote an unknown role")
	}
	if got := agrees(t, w); len(got.Records) != 0 {
		t.Errorf("records %v", got.Records)
	}
}

func TestWriterCutsOutputToFit(t *testing.T) {
	w := create(t)
	w.size = MaxSize - 4000 // as if the file were nearly full
	c := &Command{Role: Do, Ended: Exited, Output: Output{Stdout: "first" + strings.Repeat("\x01é", 5000) + "last"}}
	if err := w.Command(c); err != nil {
		t.Fatal(err)
	}
	got := w.Transcript().Records[0].Command
	if w.size > MaxSize-3000 || got.Output != c.Output || !got.Truncated || !strings.HasPrefix(got.Stdout, "first") ||
		!strings.HasSuffix(got.Stdout, "last") {
		t.Errorf("truncated %t, %d bytes", got.Truncated, len(got.Stdout))
	}
}

func TestAppend(t *testing.T) {
	open := sample[:strings.Index(sample, `{"type":"end"`)]
	for name, text := range map[string]string{
		"whole":       open,
		"no newline":  strings.TrimSpace(open),
		"half a line": open + `{"type":"command","step":"one","stdout":"` + strings.Repeat("x", 500),
		"zeroes":      open + "\x00\x00\x00\n",
		"windows":     "\ufeff" + strings.ReplaceAll(open, "\n", "\r\n"),
		"interrupted": strings.Replace(sample, "finished", "interrupted", 1),
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "t")
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			w := must[*Writer](t)(Append(path))
			if err := errors.Join(w.Event(Event{Kind: Done, Step: "one"}), w.Close()); err != nil {
				t.Fatal(err)
			}
			if got := agrees(t, w); len(got.Records) != 3 || got.End != nil {
				t.Errorf("%d records, end %v", len(got.Records), got.End)
			}
		})
	}
	w := create(t)
	if err := w.End(Finished, ""); err != nil {
		t.Fatal(err)
	}
	if _, err := Append(w.Path()); err == nil {
		t.Error("went on with a finished attempt")
	}
}

func TestReadAsPeopleSaveIt(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		return must[string](t)(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(sample))
	}
	for name, text := range map[string]string{
		"CRLF":        strings.ReplaceAll(sample, "\n", "\r\n"),
		"BOM":         "\ufeff" + sample,
		"blank lines": "\n" + strings.ReplaceAll(sample, "\n", "\n \n"),
		"no newline":  strings.TrimSpace(sample),
		"UTF-16LE":    utf16(unicode.LittleEndian),
		"UTF-16BE":    utf16(unicode.BigEndian),
		"new field":   strings.ReplaceAll(sample, `{"type"`, `{"later":[1],"type"`),
	} {
		if !reflect.DeepEqual(read(t, text), read(t, sample)) {
			t.Errorf("%s reads differently", name)
		}
	}
}

func TestReadCutAnywhere(t *testing.T) {
	for n := strings.Index(sample, "\n"); n < len(sample)-1; n++ {
		got := read(t, sample[:n])
		if want := strings.Count(sample[:n+1], "\n") - 1; len(got.Records) != want || got.End != nil {
			t.Fatalf("cut at %d: %d records, want %d; end %v", n, len(got.Records), want, got.End)
		}
	}
}

func TestReadRefuses(t *testing.T) {
	_, body, _ := strings.Cut(sample, "\n")
	for text, want := range map[string]string{
		"":                 "not a lab transcript: the file is empty",
		"%PDF-1.7\n\xff":   "line 1: not a lab transcript",
		`{"a":1}`:          "line 1: not a lab transcript",
		"{\n\"type\":1\n}": "must be on one line",
		body:               "line 1: the header is missing",
		sample + sample:    "line 5: a second header",
		sample + "Regards": "line 5: text after the end record",
		strings.Replace(sample, `"format":1`, `"format":2`, 1): "line 1: transcript format 2 is newer",
		strings.Replace(sample, `"exit":0,`, `"exit":0`, 1):    "line 3: damaged record: not valid JSON",
		strings.Replace(sample, `"exit":0`, `"exit":"0"`, 1):   `line 3: damaged record: a bad value for "exit"`,
		strings.Replace(sample, `"do"`, `"did"`, 1):            `line 3: damaged record: unknown role "did"`,
		strings.Replace(sample, `"finished"`, `"passed"`, 1):   `line 4: damaged record: unknown outcome`,
	} {
		if _, err := Read(strings.NewReader(text)); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	long := io.MultiReader(strings.NewReader(sample[:strings.Index(sample, "\n")+1]),
		bytes.NewReader(make([]byte, MaxLine+3)))
	if _, err := Read(long); err == nil || !strings.Contains(err.Error(), "line 2: longer than") {
		t.Errorf("a long line gave %v", err)
	}
	w := create(t)
	if err := os.Truncate(w.Path(), MaxSize+1); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadFile(w.Path()); !errors.Is(err, errTooLarge) {
		t.Errorf("a large file gave %v", err)
	}
}

func TestCounted(t *testing.T) {
	var all Transcript
	for _, word := range strings.Fields("a:1 b:2 c:3 <b b:4 c:5 <c <z c:6") {
		step, text, _ := strings.Cut(word, ":")
		e := &Event{Kind: Hint, Step: step, Text: text}
		if step[0] == '<' {
			e = &Event{Kind: Rewind, Step: step[1:]}
		}
		all.Records = append(all.Records, Record{Event: e})
	}
	got := ""
	for _, r := range all.Counted() {
		got += r.Event.Text
	}
	if got != "146" {
		t.Errorf("kept %s, want 146", got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte("\xff\xfe{\x00"))
	f.Add([]byte(strings.Replace(sample, "begin", "rewind", 1)))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := Read(bytes.NewReader(data))
		if err != nil {
			if !fault.IsInput(err) {
				t.Fatalf("not marked as bad input: %v", err)
			}
			return
		}
		if got.Header.Format != Format || len(got.Counted()) > len(got.Records) {
			t.Fatalf("accepted %+v", got)
		}
		for _, r := range got.Records {
			if (r.Command == nil) == (r.Event == nil) {
				t.Fatalf("record %+v", r)
			}
		}
	})
}
