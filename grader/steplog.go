package grader

import (
	"slices"
	"time"

	"example.com/lab/internal/transcript"
)

// A stepLog is what a transcript holds on one step. Setup and teardown share the one with no id.
type stepLog struct {
	commands    map[transcript.Role][]*transcript.Command
	answers     map[string]string
	unaided     map[string]string // answers, as they stood before the solution was run
	done        bool
	reached     bool
	setupFailed bool
	// These count undone tries too.
	hints   []string
	replies map[string][]string // by question
	rewinds int
	solved  bool // the solution was run for them
	// shown means that the solution was shown to them, and sawSolution that they tried again after that.
	shown       bool
	sawSolution bool
	spent       time.Duration
}

func (r *grading) log(step string) *stepLog {
	if r.logs[step] == nil {
		r.logs[step] = &stepLog{commands: map[transcript.Role][]*transcript.Command{}, replies: map[string][]string{}}
	}
	return r.logs[step]
}

func (l *stepLog) caughtUp() bool { return len(l.commands[transcript.CatchUp]) > 0 }

func (l *stepLog) lost() bool {
	return slices.ContainsFunc(slices.Concat(l.commands[transcript.Do], l.commands[transcript.Verify]),
		func(c *transcript.Command) bool { return c.Ended == transcript.Lost })
}

func (l *stepLog) add(record transcript.Record) {
	l.reached = true
	if c := record.Command; c != nil {
		role := c.Role
		// Once the solution has run, nothing more in the step is the learner's work.
		if l.caughtUp() && role == transcript.Verify {
			role = transcript.CatchUp
		}
		if !l.caughtUp() || role != transcript.Do {
			l.commands[role] = append(l.commands[role], c)
		}
		return
	}
	switch e := record.Event; e.Kind {
	case transcript.Done:
		l.done = true
	case transcript.SetupFailed:
		l.setupFailed = true
	case transcript.Answer:
		if l.answers == nil {
			l.answers, l.unaided = map[string]string{}, map[string]string{}
		}
		l.answers[e.Question] = e.Text
		if !l.caughtUp() {
			l.unaided[e.Question] = e.Text
		}
	}
}

// tally counts each step's time, hints and rewinds.
func (r *grading) tally() {
	var current *stepLog
	var clock time.Time
	given := map[[2]string]bool{} // a hint that is shown again counts once
	for _, record := range r.transcript.Records {
		log := r.log(record.Step())
		e, c := record.Event, record.Command
		now := timeOf(record)
		switch {
		case e != nil && e.Kind == transcript.Begin:
			log.sawSolution = log.shown
			current, clock = log, now
		case e != nil && e.Kind == transcript.Rewind:
			log.rewinds++
			current, clock = log, now
		case e != nil && e.Kind == transcript.Hint && !given[[2]string{e.Step, e.Text}]:
			given[[2]string{e.Step, e.Text}] = true
			log.hints = append(log.hints, e.Text)
		case e != nil && e.Kind == transcript.Solution:
			log.shown = true
		case e != nil && e.Kind == transcript.Answer:
			log.replies[e.Question] = append(log.replies[e.Question], e.Text)
		case c != nil && c.Role == transcript.CatchUp:
			log.solved = true
			current = nil
		}
		if log == current && now.After(clock) && !clock.IsZero() {
			log.spent += now.Sub(clock)
			clock = now
		}
		if e != nil && e.Kind == transcript.Done {
			current = nil
		}
	}
}

func timeOf(record transcript.Record) time.Time {
	if record.Event != nil {
		return record.Event.Time
	}
	return record.Command.Finish
}

func seconds(d time.Duration) float64 { return float64(max(d, 0).Milliseconds()) / 1000 }
