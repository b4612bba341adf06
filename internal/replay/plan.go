//go:build linux

package replay

import (
	"slices"
	"strings"
	"time"

	"example.com/lab/internal/transcript"
)

const (
	// Records of one line agree on its start to within sameStart. The host
	// works that out from an age, so it is late by a round trip.
	sameStart = 2 * time.Second
	// overlap is how much earlier than another a line must start to have been running beside it.
	overlap = 250 * time.Millisecond
	// lookBack bounds the search for a line's earlier parts.
	lookBack = 500
)

// A move is one thing for a replay to do. One of its pointers is set.
type move struct {
	step       string
	at         time.Time
	start, end *typedLine
	event      *transcript.Event
	catchUp    *transcript.Command // the first record of the solution that was run for them
	check      *transcript.Command // the last record of the step's verify
}

// plan puts the work that counts in the order that it was begun. The transcript
// has it in the order that it ended.
func plan(t *transcript.Transcript) []move {
	records := t.Counted()
	caughtUp, lastCheck := map[string]*transcript.Command{}, map[string]*transcript.Command{}
	for _, r := range records {
		if c := r.Command; c != nil && c.Role == transcript.CatchUp && caughtUp[c.Step] == nil {
			caughtUp[c.Step] = c
		} else if c != nil && c.Role == transcript.Verify {
			lastCheck[c.Step] = c
		}
	}
	var moves []move
	for _, r := range records {
		switch c := r.Command; {
		case c == nil:
			moves = append(moves, move{step: r.Event.Step, at: r.Event.Time, event: r.Event})
		case c == caughtUp[c.Step]:
			moves = append(moves, move{step: c.Step, at: c.Start, catchUp: c})
		case caughtUp[c.Step] != nil: // the guest went back to the start of that step
		case c == lastCheck[c.Step]:
			moves = append(moves, move{step: c.Step, at: c.Start, check: c})
		case c.Role == transcript.Do && c.Step != "":
			moves = addRecord(moves, c)
		}
	}
	return moves
}

// addRecord adds a record of a typed line, which may be a later part of one that moves has.
func addRecord(moves []move, c *transcript.Command) []move {
	for i := len(moves) - 1; i >= max(len(moves)-lookBack, 0); i-- {
		l := moves[i].end
		if l == nil || l.Text != c.Text || l.Start.Sub(c.Start).Abs() > sameStart {
			continue
		}
		switch {
		case l.Ended == transcript.Running:
			l.Calls = append(l.Calls, c.Calls...)
			l.Stdout, l.Ended, l.Exit, l.Finish = c.Stdout, c.Ended, c.Exit, c.Finish
			l.beside = l.beside || i < len(moves)-1
			return append(slices.Delete(moves, i, i+1), move{step: c.Step, at: c.Finish, end: l})
		case c.Stdout == "" && len(c.Calls) > 0 && l.parse().startsJob():
			l.Calls = append(l.Calls, c.Calls...) // a job of that line has ended
			return moves
		}
	}
	return addLine(moves, c)
}

// addLine adds a new line's end, and puts its start before whatever was done while it ran.
func addLine(moves []move, c *transcript.Command) []move {
	l := &typedLine{Command: *c}
	l.Calls = slices.Clip(l.Calls) // later parts add to a copy
	whileItRan := func(m move) bool { return m.at.After(c.Start.Add(overlap)) && m.at.Before(c.Finish) }
	at, step := len(moves), c.Step
	for at > max(len(moves)-lookBack, 0) && whileItRan(moves[at-1]) {
		at--
		l.beside, step = true, moves[at].step
	}
	if l.beside && isCallOfAnotherLine(c) {
		return moves
	}
	moves = slices.Insert(moves, at, move{step: step, at: c.Start, start: l})
	return append(moves, move{step: c.Step, at: c.Finish, end: l})
}

// isCallOfAnotherLine knows the call of a job that was slow to start, which is recorded under whichever line came next.
func isCallOfAnotherLine(c *transcript.Command) bool {
	inLine := func(arg string) bool { return len(arg) > 2 && strings.Contains(c.Text, arg) }
	return c.Stdout == "" && len(c.Calls) == 1 && !slices.ContainsFunc(c.Calls[0].Args, inLine)
}
