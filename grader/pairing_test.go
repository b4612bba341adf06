package grader

import (
	"fmt"
	"slices"
	"testing"

	"example.com/lab/internal/transcript"
)

func TestGroupTries(t *testing.T) {
	const do, verify, running = transcript.Do, transcript.Verify, transcript.Running
	commands := []*transcript.Command{
		0: {Step: "a", Role: do, Text: "x", Try: 1},
		1: {Step: "a", Role: do, Text: "y", Try: 1},
		2: {Step: "a", Role: do, Text: "x", Try: 2}, // after another command, as a part of a person's line may be
		3: {Step: "a", Role: do, Text: "x", Try: 1},
		4: {Step: "a", Role: verify, Text: "x", Try: 2},
		5: {Step: "b", Role: do, Text: "x", Try: 2},
		6: {Step: "b", Role: do, Text: "stop j", Try: 1, Ended: running},
		7: {Step: "b", Role: do, Text: "stop j", Try: 1},
	}
	var groups [][]int
	for _, tries := range GroupTries(commands) {
		var places []int
		for _, c := range tries {
			places = append(places, slices.Index(commands, c))
		}
		groups = append(groups, places)
	}
	if got, want := fmt.Sprint(groups), "[[0 2] [1] [3] [4] [5] [6 7]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
