package author

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/lab/internal/lazyregexp"
)

// jobs follows the background jobs of a whole draft.
type jobs struct {
	started int
	running []string
	byPID   map[string]string // a variable that was set to $!, and its job
}

func (j jobs) clone() jobs { return jobs{j.started, slices.Clone(j.running), maps.Clone(j.byPID)} }

var (
	killsJob = lazyregexp.New(`^kill +(?:-\w+ +)?(?:%(\d*)|%%|\$!)(?: +2>\S+)?(?: +#.*)?$`)
	keepsPID = lazyregexp.New(`^(\w+)="?\$!"?$`)
	killsPID = lazyregexp.New(`^kill +(?:-\w+ +)?"?\$\{?(\w+)\}?"?(?: +2>\S+)?(?: +#.*)?$`)
	jobKind  = lazyregexp.New(`\b(?:proxy|port-forward|watch|logs)\b`)
)

// start returns the name of a new job.
func (j *jobs) start(command string) string {
	j.started++
	name := fmt.Sprintf("%s-%d", cmp.Or(jobKind().FindString(command), "job"), j.started)
	j.running = append(j.running, name)
	return name
}

// keepPID reports whether a command is `PID=$!`, which cannot reach a job: it is no child of the lab's shell.
func (j *jobs) keepPID(command string) bool {
	m := keepsPID().FindStringSubmatch(command)
	if m == nil || len(j.running) == 0 {
		return false
	}
	if j.byPID == nil {
		j.byPID = map[string]string{}
	}
	j.byPID[m[1]] = j.running[len(j.running)-1]
	return true
}

// kill returns the name of the job that a command ends, or "".
func (j *jobs) kill(command string) string {
	i := -1
	if m := killsPID().FindStringSubmatch(command); m != nil {
		i = slices.Index(j.running, j.byPID[m[1]])
	}
	if m := killsJob().FindStringSubmatch(command); m != nil {
		i = len(j.running) - 1
		if n, err := strconv.Atoi(m[1]); err == nil && n >= 1 && n <= i {
			i = n - 1
		}
	}
	if i < 0 {
		return ""
	}
	name := j.running[i]
	j.running = slices.Delete(j.running, i, i+1)
	return name
}

// A statement is a command, or a part of one, that is an action of its own.
type statement struct {
	command    string
	background bool
}

// statementsOf cuts a line such as `a & sleep 1; kill %1` into its parts. One that starts and ends no job stays whole.
func statementsOf(command string) []statement {
	whole := []statement{{command: command}}
	file, err := parseCommand(command)
	if err != nil || heredoc().MatchString(command) {
		return whole
	}
	var parts []statement
	for _, stmt := range file.Stmts {
		end := stmt.End()
		if stmt.Semicolon != (syntax.Pos{}) {
			end = stmt.Semicolon
		}
		text := command[stmt.Pos().Offset():min(int(end.Offset()), len(command))]
		parts = append(parts, statement{strings.TrimSpace(text), stmt.Background})
	}
	concernsJob := func(s statement) bool {
		return s.background || killsJob().MatchString(s.command) || killsPID().MatchString(s.command)
	}
	if !slices.ContainsFunc(parts, concernsJob) {
		return whole
	}
	return parts
}
