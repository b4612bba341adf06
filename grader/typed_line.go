package grader

import (
	"example.com/lab/internal/transcript"
	"example.com/lab/labs"
)

// MetByLine is Met for a try that was typed at a terminal, which merges the streams of all but the recorded programs.
func (s *Scope) MetByLine(a *labs.Action, line *transcript.Command) bool {
	e := s.grader.action(a).lineEvidence(line)
	try := transcript.Command{Output: e.Output, Exit: line.Exit, Ended: line.Ended}
	if s.Met(a, &try) {
		return true
	}
	try.Stdout, try.Stderr = "", e.both()
	return len(line.Calls) == 0 && a.Expect != nil && a.Expect.Stderr != nil && s.Met(a, &try)
}
