package transcript

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/lab/internal/costtest"
)

const leastHeader = `{"type":"header","format":1,"mode":"person"}` + "\n"

func lineWithCalls(calls string) string {
	return `{"type":"command","role":"do","ended":"exit","calls":[` + calls + "{}]}\n"
}

func TestADenseTranscriptIsRefusedUndecoded(t *testing.T) {
	const calls, values = "more than 100000 calls", "more than 1000000 arguments"
	for name, tc := range map[string]struct{ text, want string }{
		"calls":     {lineWithCalls(strings.Repeat("{},", 2e6)), calls},
		"files":     {lineWithCalls(`{"files":[` + strings.Repeat("{},", 2e6) + `{}]},`), calls},
		"arguments": {lineWithCalls(`{"args":[` + strings.Repeat(`"",`, 2e6) + `""]},`), values},
		"nulls":     {lineWithCalls(strings.Repeat("null,", 1e6)), calls},
		"spread":    {strings.Repeat(lineWithCalls(strings.Repeat("{},", 1000)), 2000), calls},
	} {
		t.Run(name, func(t *testing.T) {
			costtest.AtMost(t, 64, func() {
				_, err := Read(strings.NewReader(leastHeader + tc.text))
				if err == nil || !strings.Contains(err.Error(), tc.want) {
					t.Errorf("got %v, want %s", err, tc.want)
				}
			})
		})
	}
}

func TestCallsAreLimitedOverAllRecords(t *testing.T) {
	p := parser{transcript: Transcript{Header: Header{Format: Format}}, calls: MaxCalls - 1}
	if err := p.add([]byte(lineWithCalls(""))); err != nil {
		t.Fatal(err)
	}
	if err := p.add([]byte(lineWithCalls(""))); err == nil || !strings.Contains(err.Error(), "1000000 calls") {
		t.Errorf("got %v", err)
	}
}

func TestWhatIsWrittenIsNeverTooDense(t *testing.T) {
	w, err := Create(filepath.Join(t.TempDir(), "run.jsonl"), Header{})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	for _, calls := range [][]Call{
		make([]Call, maxExtraObjects+1),
		{{Output: Output{Stdout: strings.Repeat("{},", maxExtraValues)}}},
		{{Args: slices.Repeat([]string{"a"}, 3*maxExtraValues)}},
	} {
		if err := w.Command(&Command{Role: Do, Ended: Exited, Calls: calls}); err != nil {
			t.Fatal(err)
		}
	}
	got, err := ReadFile(w.Path())
	if err != nil {
		t.Fatal(err)
	}
	first := func(record int) Call { return got.Records[record].Command.Calls[0] }
	if len(got.Records[0].Command.Calls) != maxExtraObjects+1 || first(1).Truncated || !first(2).Truncated {
		t.Error("the arguments, and nothing else, should be cut")
	}
}

func TestAnUnreadableFormIsNamed(t *testing.T) {
	text := leastHeader + lineWithCalls("")
	for want, saved := range map[string]string{
		"a JSON list":                    "[" + leastHeader + "]",
		"carriage return alone":          strings.ReplaceAll(text, "\n", "\r"),
		"UTF-16 with no byte-order mark": strings.Join(strings.Split(text, ""), "\x00") + "\x00",
	} {
		if _, err := Read(strings.NewReader(saved)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
