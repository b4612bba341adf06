package author

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/lab/labs"
)

// A walk is what carries on from one step of a draft to the next.
type walk struct {
	jobs  jobs
	visit visit
	said  vocabulary // of the commands and files so far
	root  bool       // commands run as root
	// judged means that the text comes with checks of its own, so that a run will settle any doubt.
	judged bool
}

// A script gathers the actions of one step, or of a setup or teardown.
type script struct {
	*walk
	name     string // for files that the text leaves unnamed
	actions  []labs.Action
	also     [][]labs.Action
	todo     []string
	leftOut  []string // what may be a command, and is not among the actions
	nameless []string // files whose names were made up
	// isBlocked means that the text has commands that a lab cannot run.
	isBlocked bool
}

// notef leaves something for the author to settle.
func (s *script) notef(format string, args ...any) {
	const recent = 20
	note := fmt.Sprintf(format, args...)
	if !slices.Contains(s.todo[max(0, len(s.todo)-recent):], note) {
		s.todo = append(s.todo, note)
	}
}

// doubtf asks the author to check a guess.
func (s *script) doubtf(format string, args ...any) {
	if !s.judged {
		s.notef(format, args...)
	}
}

// doubt asks the author to check a guess about one action.
func (s *script) doubt(a *labs.Action, todo string) {
	if !s.judged {
		a.Todo = append(a.Todo, todo)
	}
}

// read turns Markdown into actions, in reading order. Inline says that commands in prose are meant to be run.
func (s *script) read(blocks []block, inline bool) {
	const mostWays = 8
	main, detours := splitWays(itemsOf(blocks, inline))
	before := *s.walk
	before.jobs = s.jobs.clone()
	s.play(main)
	for i, d := range detours {
		if i >= mostWays || !s.addWay(before, d.whole(main)) {
			s.noteLeftOut(d)
		}
	}
	if len(s.also) > 0 {
		s.doubtf("The text gives several ways. Check that `do` and each `also` is a whole one.")
	}
}

// addWay adds an `also`, unless it would need more work than `do`, or has jobs, which other steps may rely on.
func (s *script) addWay(from walk, items []item) bool {
	from.jobs = from.jobs.clone()
	from.judged = true
	other := script{walk: &from, name: s.name}
	other.play(items)
	isAwkward := func(a labs.Action) bool { return len(a.Todo) > 0 || a.Background != "" || a.Stop != "" }
	if len(other.todo) > 0 || len(other.actions) == 0 || slices.ContainsFunc(other.actions, isAwkward) {
		return false
	}
	s.also = append(s.also, other.actions)
	s.leftOut = append(s.leftOut, other.leftOut...)
	return true
}

func (s *script) noteLeftOut(d detour) {
	var commands []string
	for _, it := range d.items {
		commands = append(commands, it.text+it.code.firstLine())
	}
	s.doubtf("The text has another way, which was left out:\n%s", tidyEnds(strings.Join(commands, "\n")))
}

// play turns one way through a step into actions.
func (s *script) play(items []item) {
	for _, it := range s.settleVisits(items) {
		if len(s.actions) > maxDrafted {
			return // the draft will be refused
		}
		switch it.kind {
		case typed:
			s.runItem(it)
		case printed:
			s.claimShown(s.last(), it.output)
		case shown:
			s.readCode(it)
		case expected:
			s.expect([]block{it.code})
		case mentioned:
			s.leftOut = append(s.leftOut, it.text)
		case blocked:
			s.isBlocked = true
			s.notef("%s", it.text)
		}
	}
	s.placeFiles()
	s.applyUnread()
}

// notes returns all that is left to the author.
func (s *script) notes() []string {
	if s.judged || len(s.leftOut) == 0 {
		return s.todo
	}
	return append(s.todo, leftOutNote(s.leftOut))
}

func leftOutNote(commands []string) string {
	seen := map[string]bool{}
	lines := []string{"These may be commands, and were not taken as actions. Add any that is to be run:"}
	for _, command := range commands {
		if !seen[command] {
			seen[command] = true
			lines = append(lines, command)
		}
	}
	return strings.Join(lines, "\n")
}

// last returns the latest action if it runs a command, or nil.
func (s *script) last() *labs.Action {
	if len(s.actions) == 0 || s.actions[len(s.actions)-1].Run == "" {
		return nil
	}
	return &s.actions[len(s.actions)-1]
}

func (s *script) runItem(it item) {
	if isExit(it.text) {
		s.leftOut = append(s.leftOut, it.text) // it would leave no shell but the lab's own
		return
	}
	for _, part := range statementsOf(it.text) {
		s.run(part)
	}
	if last := s.last(); last != nil {
		last.Todo = slices.Compact(append(last.Todo, it.todo...))
		s.claimShown(last, it.output)
	}
	if it.inline {
		s.doubtf("Some commands come from running prose. Check that each is meant to be run, and that none is missing.")
	}
}

// patience is how long a drafted action waits for the cluster, as a person would by being slower.
const patience = time.Minute

func (s *script) run(part statement) {
	if s.jobs.keepPID(part.command) {
		return
	}
	if job := s.jobs.kill(part.command); job != "" {
		s.actions = append(s.actions, labs.Action{Stop: job})
		return
	}
	s.said.add(part.command)
	a := labs.Action{Run: part.command, Todo: caveatsOf(part.command)}
	switch {
	case part.background:
		a.Background = s.jobs.start(a.Run)
	case neverEnds(a.Run):
		a.Background = s.jobs.start(a.Run)
		s.doubt(&a, "This does not end by itself, so it is drafted as a job. Add a `stop` where the text ends it.")
	case anyCall(a.Run, call.usesPod) && !anyCall(a.Run, call.changesCluster):
		a.Within = patience
	}
	s.actions = append(s.actions, a)
}
