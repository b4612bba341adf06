package author

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/lab/grader"
	"example.com/lab/internal/bash"
	"example.com/lab/internal/kubectl"
	"example.com/lab/internal/lazyregexp"
	"example.com/lab/internal/text"
)

// programs tell a command from other code where the text does not say which it is.
// They are what tutorials type, whether or not a guest has them.
const programs = `alias apk apt apt-get argocd awk aws az base64 bash brew buildah cat cd chmod chown cp
	crictl ctr curl date diff dig dnf docker echo eksctl env envsubst etcdctl etcdutl exit export find
	gcloud git grep head helm ip iptables istioctl journalctl jq k kill kubeadm kubectl kustomize ln logout
	ls microk8s minikube mkdir mv nano nc nft nslookup oc openssl pgrep ping pip pip3 pkill podman printenv
	printf ps pwd python python3 rm scp sed set sh sleep sort source ss ssh su sudo systemctl tail tar tee
	terraform test time timeout touch unset vi vim wait watch wc wget whoami xargs yq yum`

var (
	commandStart = lazyregexp.New(`^(?:(?:` + strings.Join(strings.Fields(programs), "|") +
		`)(?:\s|$)|\./\w|for \w+ in |for \(\(|(?:while|until|if) .*; *(?:do|then)\b|\w+=\$\()`)
	assignment = lazyregexp.New(`^[A-Z_][A-Z0-9_]*=\S*(?:\s+|$)`)
	// mention is a program or a kubectl verb that prose names and does not mean to have run.
	mention = lazyregexp.New(`^(?:sudo )?(?:\S+|(?:set|env|time|test|wait|find|source|export|helm|docker|git) [a-z]+|` +
		`kubeadm \w+|ssh \S+|(?:kubectl|k) (?:(?:rollout|set|create|config|auth|` +
		`top) )?[a-z-]+(?: -\S+)*(?: -[fo] ?\w*)?)$`)
	standsAlone = lazyregexp.New(`^(?:\./\S+|sudo kubeadm \w+|(?:kubectl|k) (?:version|cluster-info|api-resources|` +
		`api-versions|events|proxy -|top \w|config (?:view|get-|current-)|auth whoami).*)$`)
	// isEnglish is a word that is common in sentences, and rare in commands.
	isEnglish = lazyMatcher(`^(?:an|and|are|as|at|because|before|but|by|can|command|commands|does|for|from|has|if|in|` +
		`into|is|it|its|no|not|now|of|on|once|or|should|shows|still|sure|that|the|then|this|to|until|was|when|` +
		`which|will|` +
		`with|would|you|your)$`)
	isKeyword = lazyMatcher(`^(?:echo|printf|for|while|until|if)$`)
)

func startsLikeCommand(line string) bool {
	line = strings.TrimSpace(line)
	starts := commandStart().MatchString(line) || commandStart().MatchString(line[len(assignment().FindString(line)):])
	return starts && !isSentence(line)
}

// isSentence tells "wait for the pod" from a command that starts with the same word.
func isSentence(line string) bool {
	words := strings.SplitN(line, " ", 30)
	if len(words) < 3 || isKeyword(words[0]) {
		return false
	}
	return isEnglish(words[1]) || words[2] == "the" || endsLikeSentence(line) && slices.ContainsFunc(words, isEnglish)
}

var endsLikeSentence = lazyMatcher(`^[^#'"|]*[a-z][.?!]$`)

// isWholeCommand reports whether inline code is a command that could be run as it stands.
func isWholeCommand(code string) bool {
	code = strings.TrimPrefix(strings.TrimSpace(code), "$ ")
	return startsLikeCommand(code) && (standsAlone().MatchString(code) || !mention().MatchString(code))
}

func (s span) isCommand() bool { return s.mark.runs() || isWholeCommand(s.code) }

func isComment(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

// lazyMatcher returns a function that reports whether a text matches the pattern.
func lazyMatcher(pattern string) func(string) bool {
	re := lazyregexp.New(pattern)
	return func(s string) bool { return re().MatchString(s) }
}

func parseCommand(command string) (*syntax.File, error) { return bash.Parse(command + "\n") }

// A call is one run of a program within a command.
type call struct {
	grader.LineCommand
	args kubectl.Args // as kubectl would read them
}

// callsOf returns none for a command that does not parse.
func callsOf(command string) []call {
	commands, _ := grader.CommandsOf(command + "\n")
	var calls []call
	for _, c := range commands {
		if c.Program != "" || len(c.Wrappers) > 0 {
			calls = append(calls, call{c, kubectl.Parse(c.Args)})
		}
	}
	return calls
}

// anyCall reports whether some call of a command is of a sort.
func anyCall(command string, is func(call) bool) bool {
	return slices.ContainsFunc(callsOf(command), is)
}

// is reports whether c runs one of the programs, which spaces separate.
func (c call) is(programs string) bool { return text.Among(c.Program, programs) }

// isKubectl reports whether c is kubectl with one of these verbs, each of which is one word.
func (c call) isKubectl(verbs string) bool {
	return c.is("kubectl") && text.Among(c.args.Operand(0), verbs)
}

func (c call) usesCluster() bool { return c.is("kubectl helm") }

func (c call) changesCluster() bool {
	changes := c.isKubectl("annotate apply autoscale cordon create delete drain edit expose label patch replace run "+
		"scale set taint uncordon") || c.isKubectl("rollout") && !text.Among(c.args.Operand(1), "status history")
	changesRelease := c.is("helm") && text.Among(c.Verb, "install upgrade rollback uninstall")
	return changes && !c.args.Has("--dry-run") || changesRelease
}

// usesPod reports whether c fails until some pod has started.
func (c call) usesPod() bool {
	return c.isKubectl("exec logs cp top port-forward") || c.is("curl wget")
}

func (c call) looks() bool { return c.isKubectl("get describe events") }

func (c call) isEditor() bool { return c.is("vi vim nano emacs code") }

func (c call) wantsTerminal() bool {
	return c.isEditor() || c.is("less more top htop k9s tmux") && !c.HasInput || c.isKubectl("edit attach")
}

// runsOn reports whether c goes on until it is interrupted.
func (c call) runsOn() bool {
	switch {
	case c.Background || slices.Contains(c.Wrappers, "timeout"):
		return false
	case slices.Contains(c.Wrappers, "watch"), c.isKubectl("proxy port-forward"):
		return true
	case c.isKubectl("logs"), c.is("tail journalctl"):
		return c.args.Has("-f", "--follow", "-fu")
	case c.is("ping"):
		return !slices.ContainsFunc(c.Args, func(arg string) bool { return strings.HasPrefix(arg, "-c") })
	}
	return c.looks() && c.args.Has("-w", "--watch", "--watch-only")
}

var isEndlessLoop = lazyMatcher(`^while (?:true|:|sleep \S+) *[;\n]`)

func neverEnds(command string) bool {
	calls := callsOf(command)
	endsIt := func(c call) bool { return c.is("head break exit") || c.is("grep") && c.args.Has("-q", "-m", "-m1") }
	return (isEndlessLoop(command) || slices.ContainsFunc(calls, call.runsOn)) && !slices.ContainsFunc(calls, endsIt)
}

var hasPlaceholder = lazyMatcher(`<[A-Za-z][\w -]*\w>(?:[^<]*$|\s)|…|\s\.\.\.(?:\s|$)|\s\[[a-zA-Z][\w -]+\](?:\s|$)|` +
	`[ /=@](?:YOUR_\w+|(?:POD|NODE|CONTAINER|SERVICE)[_-](?:NAME|ID)|(?:[A-Z]+_)*IP)(?:\s|:\d|$)|-x{4,}\b`)

var quoted = lazyregexp.New(`'[^']*'|"[^"]*"|\s#.*`)

// caveatsOf says what an author must mend before the command can be run unattended.
func caveatsOf(command string) []string {
	first, _, _ := strings.Cut(strings.ReplaceAll(command, "\\\n", " "), "\n")
	unquoted := quoted().ReplaceAllString(first, "")
	var todo []string
	if hasPlaceholder(unquoted) {
		todo = append(todo, "This has a placeholder. Put the real value in, or look it up with $(…).")
	}
	if hasGeneratedName(unquoted) {
		todo = append(todo,
			"This names a pod or an address that will differ. Look it up with $(…), or select by label.")
	}
	if anyCall(command, call.wantsTerminal) {
		todo = append(todo, "This wants a terminal. Add `tty: true` and `send`, or use a command that needs none.")
	}
	if _, err := parseCommand(command); err != nil && len(todo) == 0 {
		todo = append(todo, "This is not whole bash: "+err.Error())
	}
	return todo
}
