package author

import (
	_ "embed"
	"path"
	"slices"
	"strings"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/needs"
	"example.com/lab/labs"
)

// asRoot is the program through which a scenario's scripts and commands run.
//
//go:embed as-root.sh
var asRoot string

const adminConfig = "/etc/kubernetes/admin.conf"

// rootSetup installs as-root, and gives a learner's `sudo -i` what the scenario's scripts leave in the shell.
func rootSetup() []labs.Action {
	return []labs.Action{
		{Write: "/tmp/as-root", Content: asRoot},
		{Run: "sudo install /tmp/as-root /usr/local/bin/as-root"},
		{Run: heredocTo("sudo as-root", "[ -e .kube/config ] || install -D -m 600 "+adminConfig+" .kube/config\n"+
			"touch .scenario-shell\necho '. /root/.scenario-shell' >>.bashrc")},
	}
}

// heredocTo returns a command that is given a script as its input. What ends it is in no line of the script.
func heredocTo(command, script string) string { return heredocOf(command, needs.ScriptMark, script) }

func heredocOf(command, end, text string) string {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for slices.Contains(lines, end) {
		end += "_"
	}
	command, otherwise, _ := strings.Cut(command, " ||")
	if otherwise != "" {
		otherwise = " ||" + otherwise
	}
	return command + " <<'" + end + "'" + otherwise + "\n" + strings.Join(lines, "\n") + "\n" + end
}

// Killercoda takes no notice of how a script or a typed command ends: only a verify is judged.
const (
	runAsScript = "sudo as-root || true"
	runAsTyped  = "sudo as-root --typed || true"
	awaitPods   = "await_pods"
)

// typedAsRoot rewrites a solution to run at root's terminal. Neighbours that need no more work become one action.
func typedAsRoot(actions []labs.Action, judged bool) []labs.Action {
	runner := runAsTyped
	if !judged {
		runner = strings.TrimSuffix(runner, " || true")
	}
	var done []labs.Action
	var lines []string
	flush := func() {
		if len(lines) > 0 {
			done, lines = append(done, labs.Action{Run: heredocTo(runner, strings.Join(lines, "\n"))}), nil
		}
	}
	changed := false // since pods were last waited for
	for _, a := range actions {
		command := a.Run
		if a.Write != "" {
			command = writeCommand(a.Write, a.Content)
		}
		if changed && anyCall(command, call.usesPod) {
			lines, changed = append(lines, awaitPods), false
		}
		changed = changed || anyCall(command, call.changesCluster)
		if a.Stop == "" && a.Background == "" && len(a.Todo) == 0 {
			lines = append(lines, command)
			if !judged {
				flush() // so that each has a status
			}
			continue
		}
		flush()
		if a.Stop == "" {
			a = labs.Action{Run: heredocTo(runner, command), Background: a.Background, Todo: a.Todo}
		}
		done = append(done, a)
	}
	if changed && judged {
		lines = append(lines, awaitPods)
	}
	flush()
	return done
}

func writeCommand(file, content string) string {
	file = strings.TrimPrefix(inRootsHome(file), "./")
	command := heredocOf("cat > "+shellWordOf(file), "EOF", content)
	if dir := path.Dir(file); dir != "." {
		return "mkdir -p " + shellWordOf(dir) + "\n" + command
	}
	return command
}

func inRootsHome(file string) string {
	if file == "~" || strings.HasPrefix(file, "~/") {
		return "/root" + file[1:]
	}
	return file
}

var isPlainWord = lazyMatcher(`^[\w./+,=-]+$`)

func shellWordOf(text string) string {
	if isPlainWord(text) {
		return text
	}
	return wire.Quote(text)
}
