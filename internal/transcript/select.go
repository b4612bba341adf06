package transcript

import "slices"

// Step is the id of the step that the record belongs to, or empty.
func (r Record) Step() string {
	if r.Command != nil {
		return r.Command.Step
	}
	return r.Event.Step
}

// Counted returns the records that no later rewind has undone.
func (t *Transcript) Counted() []Record {
	kept := make([]Record, 0, len(t.Records))
	first := map[string]int{} // where in kept each step begins
	var order []string
	for _, r := range t.Records {
		step := r.Step()
		at, seen := first[step]
		if r.Event != nil && r.Event.Kind == Rewind {
			for seen && len(order) > 0 && first[order[len(order)-1]] >= at {
				delete(first, order[len(order)-1])
				order = order[:len(order)-1]
				kept = kept[:at]
			}
			continue
		}
		if !seen {
			first[step] = len(kept)
			order = append(order, step)
		}
		kept = append(kept, r)
	}
	return kept
}

// Commands returns the commands among records that have one of the roles.
func Commands(records []Record, roles ...Role) []*Command {
	var commands []*Command
	for _, r := range records {
		if r.Command != nil && slices.Contains(roles, r.Command.Role) {
			commands = append(commands, r.Command)
		}
	}
	return commands
}
