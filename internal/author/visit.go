package author

import (
	"path"
	"slices"
	"strings"

	"example.com/lab/guest-images/agent/wire"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/needs"
	"example.com/lab/internal/text"
)

// A visit is a stay in a shell other than the lab's own. What is typed there must not run in the lab's.
type visit struct {
	place  place
	entry  string // the command that began it
	prompt string // at which that was typed
	// runner takes a script as one more word, and runs it in that place. It is empty if nothing can.
	runner string
}

type place int

const (
	ownShell place = iota // no visit, or one that leads back to the same user and node
	rootShell
	inPod
	otherHost
)

var (
	isExit        = lazyMatcher(`^\s*(?:exit|logout|quit|\\q)(?: \d+)?;?\s*(?:#.*)?$`)
	isShellName   = lazyMatcher(`^(?:ba|a|z|da)?sh$`)
	isPromptName  = lazyMatcher(`^(?:psql|mysql|redis-cli|mongo|mongosh|python3?|node)$`)
	isRootShell   = lazyMatcher(`^(?:sudo (?:-[is]|bash|su(?: -l?)?(?: root)?)|su(?: -l?)?(?: root)?)$`)
	lineComment   = lazyregexp.New(`\s+#.*$`)
	terminalFlag  = lazyregexp.New(` (?:-it|-ti|-i|-t|--stdin|--tty)(?:=true)?\b`)
	trailingShell = lazyregexp.New(`(?: +--)? +(?:/\S+/)?(?:ba|a|z|da)?sh(?: -[il])?$`)
)

// visitOf returns the visit that a command begins. Root means that the lab's own shell is root's.
func visitOf(it item, root bool) (v visit, ok bool) {
	entry := lineComment().ReplaceAllString(strings.ReplaceAll(it.text, "\\\n", " "), "")
	v = visit{entry: entry, prompt: it.prompt}
	if isRootShell(entry) {
		if saysOtherNode(it.intro) || isOtherNodePrompt(it.prompt) {
			v.place = otherHost
		} else if !root {
			v.place, v.runner = rootShell, "sudo -H bash -c"
		}
		return v, true
	}
	calls := slices.DeleteFunc(callsOf(entry), call.looks) // those find the pod's name
	if !it.isTyped() || len(calls) == 0 {
		return v, false
	}
	c := calls[len(calls)-1]
	if calls[0].isKubectl("exec run debug") {
		c = calls[0]
	}
	switch {
	case c.HasInput:
	case c.is("ssh"):
		host := needs.SSHHost(c.Args)
		if !needs.IsOwnNode(host) {
			v.place = otherHost
		}
		return v, host != "" && strings.HasSuffix(entry, host)
	case c.is("minikube vagrant multipass") && text.Among(c.args.Operand(0), "ssh shell"):
		v.place = otherHost
		return v, len(c.args.Operands) <= 2 && c.args.Command == nil
	case !c.args.Has("-it", "-ti", "-i", "--stdin"):
	case c.is("docker podman crictl nerdctl"):
		v.place = inPod
		return v, trailingShell().MatchString(entry)
	case c.isKubectl("exec run debug attach"):
		return podVisit(v, c, c.Program == calls[0].Program)
	}
	return v, false
}

// podVisit is for a kubectl command that passes on its input. First means that no other program comes before it.
func podVisit(v visit, c call, first bool) (visit, bool) {
	v.place = inPod
	command := c.args.Command
	if command == nil && len(c.args.Operands) > 2 {
		command = c.args.Operands[2:]
	}
	switch {
	case len(command) > 0 && isPromptName(path.Base(command[0])):
		return v, !slices.ContainsFunc(command, func(word string) bool { return text.Among(word, "-c -e --eval") }) &&
			(len(command) == 1 || strings.HasPrefix(command[1], "-"))
	case len(command) > 0 && !trailingShell().MatchString(v.entry), len(command) > 2:
		return v, false
	case c.isKubectl("attach") || !first:
		return v, true
	}
	shell := "sh"
	if len(command) > 0 && isShellName(path.Base(command[0])) {
		shell = command[0]
	}
	v.runner = terminalFlag().ReplaceAllString(trailingShell().ReplaceAllString(v.entry, ""), "")
	if !c.isKubectl("exec") {
		v.runner += " -i" // which waits for the pod, and shows its output
	}
	if c.isKubectl("run") && !c.args.Has("--restart") {
		v.runner += " --restart=Never"
	}
	v.runner += " -- " + shell + " -c"
	return v, true
}

// settleVisits replaces what is typed in other shells with a command that runs it there, or with a todo.
// A visit that the text does not end goes on in the next step.
func (s *script) settleVisits(items []item) []item {
	var settled []item
	for len(items) > 0 {
		carried := s.visit.place != ownShell
		if !carried {
			v, begins := visitOf(items[0], s.root)
			if !begins {
				settled, items = append(settled, placed(items[0], settled)), items[1:]
				continue
			}
			s.visit, items = v, items[1:]
		}
		v := s.visit
		inside, rest, ended := v.split(items, carried, s.root)
		if ended {
			s.visit = visit{}
		}
		settled, items = append(settled, v.settle(inside, carried)...), rest
	}
	return settled
}

// split cuts items where the visit ends: at an exit or, failing that, where the text is plainly back.
func (v visit) split(items []item, carried, root bool) (inside, rest []item, ended bool) {
	limit := len(items)
	for i, it := range items {
		if it.isTyped() && isExit(it.text) {
			leftAlready := carried && v.place == inPod && usesCluster(items[:i])
			if !leftAlready {
				return items[:i], v.afterExit(items[i+1:]), true
			}
		}
		// A visit within this one, such as sudo -i on another host, is a part of it.
		if next, begins := visitOf(it, root); begins && next.place > rootShell {
			limit = i
			break
		}
	}
	promptChanged := false
	for i, it := range items[:limit] {
		isBack := promptChanged && it.prompt == v.prompt && it.isTyped() ||
			usesCluster(items[i:i+1]) && (v.place == inPod || v.place == otherHost && carried)
		if isBack {
			return items[:i], items[i:], true
		}
		promptChanged = promptChanged || it.isTyped() && it.prompt != v.prompt
	}
	return items[:limit], items[limit:], limit < len(items)
}

// afterExit drops a second exit, which ends a shell within the visit's own.
func (v visit) afterExit(items []item) []item {
	if len(items) > 0 && items[0].isTyped() && isExit(items[0].text) {
		return items[1:]
	}
	return items
}

func usesCluster(items []item) bool {
	return slices.ContainsFunc(items, func(it item) bool { return it.isTyped() && anyCall(it.text, call.usesCluster) })
}

// settle returns what takes the place of the items typed during a visit.
func (v visit) settle(inside []item, carried bool) []item {
	if v.place <= rootShell {
		becomesRoot := func(it item) bool { return it.isTyped() && isRootShell(it.text) }
		inside = slices.DeleteFunc(allPlaced(inside), becomesRoot)
	}
	if v.place == ownShell {
		return inside
	}
	joined := item{kind: typed}
	var commands []string
	var others []item
	for _, it := range inside {
		switch {
		case it.isTyped():
			commands = append(commands, it.text)
			joined.output, joined.todo = it.output, append(joined.todo, caveatsOf(it.text)...)
			if neverEnds(it.text) {
				joined.todo = append(joined.todo, "`"+it.text+"` does not end by itself. Put `timeout` before it.")
			}
		case v.runner == "" && it.kind == shown:
			commands = append(commands, strings.Join(it.code.lines, "\n"))
		default:
			others = append(others, it)
		}
	}
	script := strings.Join(commands, "\n")
	switch {
	case script == "" && carried:
		return others
	case v.place == otherHost:
		joined = blockedItem("A lab has one node, so this was left out", v.entry+"\n"+script)
	case script == "":
		joined = item{kind: mentioned, text: v.entry}
	case v.runner == "":
		joined = blockedItem("This is typed at a prompt in a container. Pass it in with one command",
			v.entry+"\n"+script)
	default:
		joined.text = v.runner + " " + wire.Quote(script)
		if carried && v.place == inPod {
			joined.todo = append(joined.todo,
				"The text never left the shell of `"+v.entry+"`. Check that this is for it.")
		}
	}
	return append([]item{joined}, others...)
}

func blockedItem(why, commands string) item {
	return item{kind: blocked, text: why + ":\n" + text.Head(strings.TrimSpace(commands), 4000)}
}

var (
	saysOtherNode = lazyMatcher(`(?i)\b(?:on|from|in|into|enter|(?:ssh|log ?in|connect|switch) to) (?:the |` +
		`each |all |every |both |your |a )?` +
		`(?:(?:other|second|new) nodes?|workers?\b|(?:node|worker)-?0?[1-9]\b)`)
	saysInPod = lazyMatcher(`(?i)\b(?:inside|within|in) (?:of )?(?:the|that|this|your) (?:[\w-]+ )?(?:pod|` +
		`container)(?:'s shell)?` +
		`(?:,| run\b| execute\b|:?$)`)
	saysBack          = lazyMatcher(`(?i)\b(?:back|master|control[ -]?plane|solo)\b`)
	isOtherNodePrompt = lazyMatcher(`(?:^|@|\[)[\w-]*(?:node|worker)-?\d`)
	isPodPrompt       = lazyMatcher(`^/\S* [#$]$|@[\w-]+:/#$`)
)

func allPlaced(items []item) []item {
	var all []item
	for _, it := range items {
		all = append(all, placed(it, all))
	}
	return all
}

// placed turns a command into a todo if its prompt or its introduction says that it is not for the lab's node.
// Those that follow it go the same way: in a pod until a gap, and on a node until the text is back.
func placed(it item, before []item) item {
	const (
		otherNode = "This is for another node, and a lab has one node, so it was left out"
		pod       = "This is for a shell in a pod. Add it with `kubectl exec`"
	)
	if !it.isTyped() {
		return it
	}
	follows := func(why string) bool {
		staysThere := it.gap == noGap || why == otherNode && !saysBack(it.intro)
		return staysThere && it.prompt == "" && len(before) > 0 && strings.HasPrefix(before[len(before)-1].text, why)
	}
	isLocal := anyCall(it.text, func(c call) bool { return c.usesCluster() || c.is("ssh scp") || c.isEditor() }) ||
		isManifest(it.text)
	isOnOtherNode := isOtherNodePrompt(it.prompt) || saysOtherNode(it.intro) || follows(otherNode)
	switch {
	case it.mark.runsElsewhere(), !isLocal && isOnOtherNode:
		return blockedItem(otherNode, it.text)
	case !isLocal && (isPodPrompt(it.prompt) || saysInPod(it.intro) || follows(pod)):
		return blockedItem(pod, it.text)
	}
	return it
}
