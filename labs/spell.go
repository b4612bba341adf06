package labs

import (
	"fmt"
	"strings"
)

// Solution writes each action of the step's solution for a reader.
func (s *Step) Solution() []string {
	var spelled []string
	for i := range s.Do {
		spelled = append(spelled, s.Do[i].Spell())
	}
	return spelled
}

// Spell writes an action for a reader: a command as it is, and the rest as comments.
func (a *Action) Spell() string {
	switch {
	case a.Write != "":
		return fmt.Sprintf("# save as %s:\n%s", a.Write, strings.TrimSuffix(a.Content, "\n"))
	case a.Stop != "":
		return "# stop the job " + a.Stop
	case a.Background != "":
		return fmt.Sprintf("# in the background, as the job %s:\n%s", a.Background, strings.TrimSuffix(a.Run, "\n"))
	}
	return strings.TrimSuffix(a.Run, "\n")
}
