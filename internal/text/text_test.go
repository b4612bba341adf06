package text

import (
	"strings"
	"testing"
	"time"
)

func TestWording(t *testing.T) {
	keys := []string{"run", "steps", "Timeout", "verify"}
	for i, c := range []struct{ got, want string }{
		{Safe("a\x1b[2J\r\n\tb\r\u009b\u202e\xffé"), `a\x1b[2J` + "\n\tb" + `\x0d\x9b\u202e` + "\uFFFDé"},
		{SafeLine(" a\n\x07  b\n"), `a \x07 b`},
		{WithoutControls("a\x1b\u202e\r\n\tb\x7f"), "a\n\tb"},

		{Clip("héllo", 6), "héllo"},
		{Clip("héllo", 2), "h…"},
		{Head("山田太郎", 2), "山田"},
		{Head("ab", 0), ""},
		{Shorten("山田\n 太郎", 5), "山田 太郎"},
		{Shorten("山田\n 太郎", 4), "山田 …"},
		{ShortenProse("one two three", 13), "one two three"},
		{ShortenProse("one two three", 12), "one two…"},
		{ShortenProse("unbroken", 3), "unb…"},

		{Count(0, "step"), "0 steps"},
		{Count(1, "step"), "1 step"},
		{Plural(2, "try", "tries"), "2 tries"},
		{List(nil, 3), ""},
		{List([]string{"a"}, 3), "a"},
		{List([]string{"a", "b", "c"}, 3), "a, b and c"},
		{List([]string{"a", "b", "c", "d"}, 2), "a, b and 2 more"},

		{Size(1023), "1023 B"},
		{Size(340 << 10), "340 KiB"},
		{Size(1<<20 - 1), "1 MiB"},
		{Size(1<<30 - 1), "1.0 GiB"},
		{Size(3 << 29), "1.5 GiB"},
		{Duration(400 * time.Millisecond), "0.4s"},
		{Duration(30 * time.Second), "30s"},
		{Seconds(59.96), "1m"},
		{Seconds(125), "2m5s"},
		{Duration(63 * time.Minute), "1h3m"},

		{Nearest("rnu", keys), "run"},
		{Nearest("TIMOUT", keys), "Timeout"},
		{Nearest("fun2", keys), "run"},
		{Nearest("cmd", keys), ""},
		{Nearest(strings.Repeat("a", 1<<20), []string{strings.Repeat("b", 1<<20)}), ""},
	} {
		if c.got != c.want {
			t.Errorf("case %d: got %q, want %q", i+1, c.got, c.want)
		}
	}
}
