//go:build linux

package replay

import (
	"path"
	"slices"
	"strings"

	"example.com/lab/grader"
	"example.com/lab/internal/text"
)

// A script is the commands of a line, as bash reads it.
type script []grader.LineCommand

// parse takes a line that it cannot read for one command of which nothing is known.
func parse(line string) script {
	commands, ok := grader.CommandsOf(line)
	if !ok {
		return script{{}}
	}
	return commands
}

// runs reports whether a command's program is one of programs, which have spaces between.
func runs(c grader.LineCommand, programs string) bool {
	return text.Among(c.Program, programs)
}

func operands(c grader.LineCommand) []string {
	return slices.DeleteFunc(slices.Clone(c.Args), func(arg string) bool {
		return strings.HasPrefix(arg, "-") || strings.HasPrefix(arg, "+")
	})
}

// hasFlag reports whether words have one of the long flags, or one of the letters among their short flags.
func hasFlag(words []string, letters string, long ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		if strings.HasPrefix(name, "--") {
			return slices.Contains(long, name)
		}
		return strings.HasPrefix(name, "-") && strings.ContainsAny(name, letters)
	})
}

func (s script) startsJob() bool {
	return slices.ContainsFunc(s, func(c grader.LineCommand) bool { return c.Background })
}

// watches reports whether the line redraws the screen until it is ended.
func (s script) watches() bool {
	return slices.ContainsFunc(s, func(c grader.LineCommand) bool {
		return c.Program == "top" || slices.Contains(c.Wrappers, "watch")
	})
}

func (s script) reboots() bool {
	return slices.ContainsFunc(s, func(c grader.LineCommand) bool {
		return runs(c, "reboot poweroff shutdown") ||
			c.Program == "systemctl" && (c.Verb == "reboot" || c.Verb == "poweroff")
	})
}

// changesInPlace reports whether the line changes a file in a way that would show if it were done twice.
func (s script) changesInPlace() bool {
	return slices.ContainsFunc(s, func(c grader.LineCommand) bool {
		return c.Appends ||
			c.Program == "sed" && hasFlag(c.Args, "i", "--in-place") ||
			c.Program == "tee" && hasFlag(c.Args, "a", "--append")
	})
}

const editors = "vi vim nano editor emacs"

// edited returns the names of the files that the line opens in an editor, with "" for one unnamed.
func (s script) edited() []string {
	var names []string
	for _, c := range s {
		if !runs(c, editors) {
			continue
		}
		files := operands(c)
		if len(files) == 0 {
			names = append(names, "")
		}
		for _, file := range files {
			names = append(names, path.Base(file))
		}
	}
	return names
}

// isNoWork reports whether the line is empty, leaves the shell, or only speaks to lab.
func (s script) isNoWork() bool {
	if len(s) == 0 {
		return true
	}
	standsAlone := func(c grader.LineCommand) bool { return !c.HasInput }
	return runs(s[0], "lab exit logout") && !slices.ContainsFunc(s[1:], standsAlone)
}

// opensShell reports whether the line ends by starting another shell for the person to type at.
func (s script) opensShell() bool {
	c := s[len(s)-1]
	switch {
	case c.HasInput || hasFlag(c.Args, "c", "--command", "--help", "--version"):
		return false
	case c.Program == "su" || c.Program == "bash" && len(operands(c)) == 0:
		return true
	case !slices.Contains(c.Wrappers, "sudo") || !hasFlag(c.Wrappers, "is", "--login", "--shell"):
		return false
	}
	// In `sudo -iu root`, the last word is a user and not a program.
	namesUser := len(c.Args) == 0 && strings.HasSuffix(c.Wrappers[len(c.Wrappers)-1], "u")
	return c.Program == "" || namesUser
}

// takesKeys reports whether the line waits for keystrokes, which are never recorded.
func (s script) takesKeys() bool {
	if slices.ContainsFunc(s, opensShellInContainer) {
		return true
	}
	c := s[0]
	if len(s) > 1 || c.HasInput {
		return false
	}
	return runs(c, editors) && len(c.Wrappers) > 0 || // sudo does not see the prelude's functions
		runs(c, "sh python python3") && len(c.Args) == 0 ||
		c.Program == "cat" && c.Writes && len(operands(c)) == 0 ||
		c.Program == "tee"
}

func opensShellInContainer(c grader.LineCommand) bool {
	if c.HasInput || len(c.Args) == 0 {
		return false
	}
	enters := func(arg string) bool { return slices.Contains([]string{"exec", "run", "debug", "attach"}, arg) }
	last := path.Base(c.Args[len(c.Args)-1])
	return slices.ContainsFunc(c.Args, enters) && (last == "sh" || last == "bash") &&
		hasFlag(c.Args, "i", "--stdin") && hasFlag(c.Args, "t", "--tty")
}

// onlyLooks reports whether the line can be run again without changing anything.
func (s script) onlyLooks() bool {
	return !slices.ContainsFunc(s, func(c grader.LineCommand) bool { return c.Writes || c.Background || !looks(c) })
}

func looks(c grader.LineCommand) bool {
	switch c.Program {
	case "kubectl":
		return slices.Contains([]string{"get", "describe", "logs", "events", "rollout history"}, c.Verb)
	case "curl":
		return !slices.ContainsFunc(c.Args, func(arg string) bool {
			return strings.HasPrefix(arg, "-") && strings.Trim(arg[1:], "sSfLiv") != ""
		})
	}
	return c.HasInput && runs(c, "awk base64 cat column cut egrep grep head jq less more sed sort tail tr uniq wc yq")
}
