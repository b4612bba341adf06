package htmlreport

import (
	"fmt"
	"testing"

	"example.com/lab/internal/transcript"
)

func TestThePageShowsEachPartOfALineAndOnlyTheSolutionsLastTry(t *testing.T) {
	tr := &transcript.Transcript{Header: transcript.Header{Mode: transcript.Person}}
	for _, c := range []transcript.Command{
		{Role: transcript.Do, Text: "watch &", Try: 1},
		{Role: transcript.Do, Text: "ls", Try: 1},
		{Role: transcript.Do, Text: "watch &", Try: 2},
		{Role: transcript.CatchUp, Text: "poll", Try: 1},
		{Role: transcript.CatchUp, Text: "poll", Try: 2},
	} {
		tr.Records = append(tr.Records, transcript.Record{Command: &c})
	}
	got := ""
	for _, c := range shownCommands(tr) {
		got += fmt.Sprintf("%s %d; ", c.Text, c.Try)
	}
	if want := "watch & 1; watch & 2; ls 1; poll 2; "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
