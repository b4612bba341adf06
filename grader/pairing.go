package grader

import (
	"slices"

	"example.com/lab/internal/transcript"
)

// Tries are the records that one action made, in order: one, or several if it was polled.
// The parts of a person's command line are grouped in the same way. There is at least one.
type Tries []*transcript.Command

// Last returns the try that is judged.
func (t Tries) Last() *transcript.Command { return t[len(t)-1] }

// GroupTries gathers the records of each action, in the order that the actions began.
func GroupTries(commands []*transcript.Command) []Tries { return groupTries(commands, asRecorded) }

// A spelling rewrites a command's text, so that texts which are to count as the same are equal.
type spelling func(command string) string

func asRecorded(command string) string { return command }

func groupTries(commands []*transcript.Command, spell spelling) []Tries {
	type key struct {
		step, command string
		role          transcript.Role
	}
	var groups []Tries
	latest := map[key]int{} // places in groups
	for _, c := range commands {
		k := key{c.Step, spell(c.Text), c.Role}
		i, seen := latest[k]
		if seen && (c.Try > 1 || groups[i].Last().Ended == transcript.Running) {
			groups[i] = append(groups[i], c)
			continue
		}
		latest[k] = len(groups)
		groups = append(groups, Tries{c})
	}
	return groups
}

// pair finds the tries of each action that applies: the k-th action with a text has the k-th group with that text.
// With latest, the whole list may have been run many times, and the last time counts.
func (r *grading) pair(actions []*action, commands []*transcript.Command, latest bool) map[*action]Tries {
	actions = slices.DeleteFunc(slices.Clone(actions), func(a *action) bool { return !r.scope.applies(a) })
	paired := pairBy(asRecorded, actions, commands, latest)
	if len(paired) < len(actions) && len(commands) > 0 {
		// The lab's commands may have been laid out anew since they were recorded.
		return pairBy(plainScripts(), actions, commands, latest)
	}
	return paired
}

func pairBy(spell spelling, actions []*action, commands []*transcript.Command, latest bool) map[*action]Tries {
	recorded := map[string][]Tries{}
	for _, tries := range groupTries(commands, spell) {
		command := spell(tries[0].Text)
		recorded[command] = append(recorded[command], tries)
	}
	wanted := map[string][]*action{}
	for _, a := range actions {
		command := spell(a.text)
		wanted[command] = append(wanted[command], a)
	}
	paired := map[*action]Tries{}
	for command, groups := range recorded {
		alike := wanted[command]
		if latest && len(groups) > len(alike) {
			groups = groups[len(groups)-len(alike):]
		}
		for k := range min(len(alike), len(groups)) {
			paired[alike[k]] = groups[k]
		}
	}
	return paired
}
