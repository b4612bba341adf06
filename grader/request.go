package grader

import (
	"cmp"
	"slices"
	"strings"

	"example.com/lab/internal/kinds"
	"example.com/lab/internal/text"
)

// A request is a call with its arguments sorted out, as far as telling what it is for needs.
type request struct {
	signature
	args     []string          // all of them
	operands []string          // those after the verb that are not flags
	flags    map[string]string // kubectl's, under their long names
	command  []string          // what follows "--"
}

var longFlags = map[string]string{
	"-n": "--namespace", "-o": "--output", "-l": "--selector", "-A": "--all-namespaces", "-c": "--container",
	"-f": "--filename", "-k": "--filename", "-p": "--patch", "-L": "--label-columns", "-e": "--env", "-v": "--v",
}

// valuedFlags are kubectl's flags that may have their value as the next argument.
const valuedFlags = `--namespace --output --selector --container --filename --patch --label-columns --env --v
	--as --as-group --cluster --context --kubeconfig --user --token --server --request-timeout --field-selector
	--sort-by --template --raw --subresource --for --timeout --types --tail --since --revision --to-revision --type
	--image --replicas --port --target-port --name --labels --restart --from --from-file --from-literal --limits
	--requests --verb --resource --role --clusterrole --serviceaccount --schedule --min --max --grace-period
	--patch-file`

// requestOf reads a command, of which s is the signature.
func requestOf(s signature, words []string) request {
	q := request{signature: s, args: unwrap(words)[1:], flags: map[string]string{}}
	for rest := q.args; len(rest) > 0; rest = rest[1:] {
		if rest[0] == "--" {
			q.command = rest[1:]
			break
		}
		if !strings.HasPrefix(rest[0], "-") {
			q.operands = append(q.operands, rest[0])
			continue
		}
		name, value, joined := strings.Cut(rest[0], "=")
		if len(name) > 2 && longFlags[name[:2]] != "" { // as in -owide
			name, value, joined = name[:2], rest[0][2:], true
		}
		isSwitch := s.verb == "logs" && text.Among(name, "-f -p")
		name = cmp.Or(longFlags[name], name)
		if !joined && !isSwitch && len(rest) > 1 && text.Among(name, valuedFlags) {
			rest = rest[1:]
			value = rest[0]
		}
		q.flags[name] = value
	}
	q.operands = q.operands[min(len(strings.Fields(s.verb)), len(q.operands)):]
	return q
}

func (q request) hasFlag(name string) bool {
	_, given := q.flags[name]
	return given
}

func (q request) isDryRun() bool {
	return q.hasFlag("--dry-run") && !text.Among(q.flags["--dry-run"], "none false")
}

// lookingVerbs has, by program, the verbs that change nothing. A verb's first word stands for all that begin so.
var lookingVerbs = map[string][]string{
	kubectl: {
		"get", "describe", "events", "logs", "explain", "top", "wait", "diff", "version", "cluster-info", "kustomize",
		"api-resources", "api-versions", "proxy", "port-forward", "rollout status", "rollout history", "auth can-i",
		"auth whoami", "config view", "config current-context", "config get-contexts", "config get-clusters",
		"config get-users",
	},
	"kubeadm": {"version", "certs check-expiration", "token list", "upgrade plan", "config print"},
	"crictl":  {"ps", "pods", "images", "logs", "inspect", "inspectp", "inspecti", "info", "stats", "version"},
	"etcdctl": {"get", "endpoint", "member list", "snapshot status", "alarm list", "version"},
	"helm":    {"list", "status", "history", "get", "show", "search", "template", "lint", "repo list", "version"},
	"git":     {"status", "log", "diff", "show"},

	"systemctl": {"status", "is-active", "is-enabled", "is-failed", "show", "cat", "list-units", "list-unit-files"},
}

// readers are programs with no verb that only find things out.
const readers = "curl wget nslookup dig host ping journalctl ps pgrep ss netstat df du free id whoami hostname uname"

// looks reports whether the request only finds something out.
func (q request) looks() bool {
	group, _, _ := strings.Cut(q.verb, " ")
	verbs := lookingVerbs[q.program]
	switch {
	case q.help || q.isDryRun() || slices.Contains(verbs, q.verb) || slices.Contains(verbs, group):
		return true
	case q.program == "curl":
		return !slices.ContainsFunc(q.args, sendsData)
	case q.program != kubectl:
		return text.Among(q.program, readers)
	case q.verb == "exec":
		return onlyLooks(q.command)
	case q.verb == "run":
		return q.hasFlag("--rm")
	}
	return q.verb == "create" && slices.Index(q.operands, "token") == 0
}

func sendsData(curlArg string) bool {
	begins := func(start string) bool { return strings.HasPrefix(curlArg, start) }
	return slices.ContainsFunc([]string{"-X", "--request", "-d", "--data", "--json", "-F", "-T"}, begins)
}

// onlyLooks reports whether a command that is run in a container only finds something out.
func onlyLooks(words []string) bool {
	if len(words) == 3 && text.Among(words[0], "sh bash /bin/sh /bin/bash") && words[1] == "-c" {
		inner := parseScript(words[2], map[string]bool{})
		return inner.onlyLooks()
	}
	if s, isCall := signatureOf(words); isCall {
		return requestOf(s, words).looks()
	}
	return len(words) > 0 && isHarmless(words)
}

// harmless are the shell's words and the utilities that change nothing of their own accord.
const harmless = `: [ awk base64 cat cd column cut date diff echo egrep export false fgrep grep head jq less ls printenv
		printf pwd read sleep sort tail test tr true uniq wc which`

// isHarmless reports whether a command that is not a call leaves every file as it was.
func isHarmless(words []string) bool {
	words = unwrap(words)
	if len(words) == 0 || strings.HasPrefix(words[0], "*syntax.") { // an assignment, or a loop or the like
		return true
	}
	if text.Among(words[0], "sed yq") {
		return !slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "-i") })
	}
	return text.Among(words[0], harmless)

}

// onlyLooks reports whether the script leaves the guest as it was.
func (s *script) onlyLooks() bool {
	return len(s.requests)+len(s.others) > 0 && !s.savesOutput && len(s.changes()) == 0 &&
		!slices.ContainsFunc(s.others, func(c otherCommand) bool { return !isHarmless(c.words) })
}

// changes returns the script's calls that are not looks.
func (s *script) changes() []request {
	return slices.DeleteFunc(slices.Clone(s.requests), request.looks)
}

// editsAnything reports whether the request is a way to give any field of an object any value.
func (q request) editsAnything() bool {
	return q.program == kubectl && text.Among(q.verb, "apply create replace edit patch")
}

// edits reports whether the request makes or changes an object.
func (q request) edits() bool {
	group, _, _ := strings.Cut(q.verb, " ")
	isSpecial := text.Among(group, "run expose autoscale scale set label annotate taint cordon uncordon") ||
		slices.Contains([]string{"rollout undo", "rollout pause", "rollout resume", "rollout restart"}, q.verb)
	return !q.help && (q.editsAnything() || q.program == kubectl && isSpecial)
}

// An object is one in the cluster or, with no name, all of a kind.
type object struct{ kind, name string }

// objects returns those that a kubectl request names.
func (q request) objects() []object {
	isSetting := func(word string) bool { return strings.Contains(word, "=") }
	operands := slices.DeleteFunc(slices.Clone(q.operands), isSetting)
	switch {
	case q.program != kubectl:
		return nil
	case q.verb == "events":
		return []object{{kind: "event"}}
	case strings.HasPrefix(q.verb, "top "):
		operands = slices.Insert(operands, 0, strings.TrimPrefix(q.verb, "top "))
	case len(operands) == 0:
		return nil
	case q.verb == "create":
		return []object{{kinds.Of(operands[0]), operands[len(operands)-1]}}
	case strings.Contains(operands[0], "/"):
	case text.Among(q.verb, "logs exec run"):
		return []object{{"pod", operands[0]}}
	case text.Among(q.verb, "cordon uncordon"):
		return []object{{"node", operands[0]}}
	}
	var objects []object
	for _, operand := range operands {
		if kind, name, ok := strings.Cut(operand, "/"); ok {
			objects = append(objects, object{kinds.Of(kind), name})
		}
	}
	if len(objects) > 0 {
		return objects
	}
	for kind := range strings.SplitSeq(operands[0], ",") {
		o := object{kind: kinds.Of(kind)}
		if len(operands) > 1 {
			o.name = operands[1]
		}
		objects = append(objects, o)
	}
	return objects
}
