//go:build linux

package terminal

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"example.com/lab/guest-images/agent/wire"
)

const testPrefix = "\x1b]7717;nonce;"

// FuzzTerminalStream checks that the splitter loses and invents nothing, however
// the reads fall, and that no stream upsets the recorder behind it.
func FuzzTerminalStream(f *testing.F) {
	for _, stream := range []string{
		"$ ls\r\n" + testPrefix + "begin;0;1.1\a\x1b[1mfile\x1b[0m\r\n" + testPrefix + "end;2;1.2\a$ ",
		testPrefix + testPrefix + "begin;x;../..\a" + testPrefix + "end;;\a" + testPrefix + "\a",
		"\x1b\x1b]7717;other;end;0;1\a\x1b]77",
		testPrefix + strings.Repeat("x", maxMark) + "\a" + testPrefix + strings.Repeat("x", maxMark+1) + "\a",
	} {
		for size := range uint8(16) {
			f.Add([]byte(stream), size)
		}
	}
	files := f.TempDir()
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		split := func(size int) (rebuilt []byte, marks []string) {
			r := newRecorder(files+"/notes", func(l wire.Line, _ time.Time) {
				if bytes.ContainsAny(l.Stdout, "\x1b\r\a") {
					t.Errorf("a line was recorded with %q", l.Stdout)
				}
			})
			s := splitter{
				prefix: []byte(testPrefix),
				text:   func(p []byte) { rebuilt = append(rebuilt, p...); r.text(p) },
				mark: func(body string) {
					rebuilt, marks = append(rebuilt, testPrefix+body+"\a"...), append(marks, body)
					r.mark(body)
				},
			}
			for rest := stream; len(rest) > 0; rest = rest[min(size, len(rest)):] {
				_, _ = s.Write(rest[:min(size, len(rest))])
			}
			if len(s.held) > len(testPrefix)+maxMark {
				t.Errorf("%d bytes are held back", len(s.held))
			}
			return append(rebuilt, s.held...), marks
		}
		_, want := split(len(stream))
		rebuilt, marks := split(int(size) + 1)
		if !bytes.Equal(rebuilt, stream) || strings.Join(marks, "\a") != strings.Join(want, "\a") {
			t.Errorf("split, it gives %q with marks %q; whole, marks %q", rebuilt, marks, want)
		}
	})
}

func TestSpoolKeepsLinesUntilTheHostIsPastThem(t *testing.T) {
	s := spool{epoch: "now"}
	for _, text := range []string{"a", "b", "c"} {
		s.add(wire.Line{Text: text}, time.Now())
	}
	for _, c := range []struct {
		from  wire.Cursor
		first int64
		want  string
	}{
		{wire.Cursor{Epoch: "before a reboot", Line: 2}, 0, "abc"},
		{wire.Cursor{Epoch: "now", Line: 1}, 1, "bc"},
		{wire.Cursor{Epoch: "now", Line: 1}, 1, "bc"},
		{wire.Cursor{Epoch: "now", Line: 99}, 3, ""},
	} {
		reply, got := s.from(c.from), ""
		for _, l := range reply.Lines {
			got += l.Text
		}
		if got != c.want || *reply.Cursor != (wire.Cursor{Epoch: "now", Line: c.first}) {
			t.Errorf("from %v: %q at %v", c.from, got, reply.Cursor)
		}
	}
}
