package grader

import (
	"path"
	"slices"
	"strings"
	"sync"

	"example.com/lab/internal/text"
)

const kubectl = "kubectl"

// A signature is what a person's call must share with the solution's.
type signature struct {
	program string
	verb    string // one or two words; empty for a program that has none
	help    bool
}

func (s signature) String() string { return strings.TrimSpace(s.program + " " + s.verb) }

// covers reports whether call is a use of s. With no verb, s covers every verb.
func (s signature) covers(call signature) bool {
	return s.program == call.program && s.help == call.help && (s.verb == "" || s.verb == call.verb)
}

// utilities are the commands whose calls are never matched or recorded: each can print whatever it is told to,
// or is the shell's own.
const utilities = `: . [ alias bg bind break builtin cd command compgen complete continue declare dirs disown echo eval
	exec exit export false fg getopts hash history jobs kill let local mapfile popd printf pushd pwd read readarray
	readonly return set shift shopt source test time trap true type ulimit umask unalias unset wait
	awk base64 basename bash cat chmod chown cmp column comm cp cut dash date dd diff dirname egrep env expr fgrep find
	fold gawk grep head jq less ln ls mawk mkdir mktemp more mv nano nice nl nohup od paste perl printenv python python3
	readlink realpath rev rm rmdir sed seq setsid sh sleep sort stdbuf stty su sudo tac tail tee timeout tmux touch tput
	tr tty uniq vi vim watch wc which xargs yes yq`

var isUtility = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(utilities) {
		set[name] = true
	}
	return set
})

// A grammar says how to find a program's verb among its flags.
type grammar struct {
	// A flag before the verb takes a value unless it is one of switches; if
	// valued is set, only those flags do.
	switches, valued string
	groups           string // verbs that take a second word
}

func grammarOf(program string) (grammar, bool) {
	switch program {
	case kubectl:
		return grammar{
			switches: "-h --help -A --all-namespaces --insecure-skip-tls-verify " +
				"--match-server-version --warnings-as-errors --disable-compression",
			groups: "auth certificate config kuberc plugin rollout set top",
		}, true
	case "kubeadm":
		return grammar{switches: "-h --help", groups: "certs config kubeconfig token upgrade"}, true
	case "crictl":
		return grammar{valued: "-c --config -i --image-endpoint -r --runtime-endpoint -t --timeout"}, true
	case "ctr":
		return grammar{valued: "-a --address -n --namespace --timeout"}, true
	case "etcdctl":
		return grammar{
			valued: "--cacert --cert --key --endpoints --user -w --write-out --command-timeout --dial-timeout",
			groups: "alarm auth endpoint lease member role snapshot user",
		}, true
	case "systemctl":
		return grammar{valued: "-n --lines -o --output -p --property -s --signal -t --type --state"}, true
	case "helm":
		return grammar{valued: "-n --namespace --kube-context --kubeconfig", groups: "get repo"}, true
	case "git", "openssl":
		return grammar{valued: "-C -c"}, true
	}
	return grammar{}, false
}

func (g grammar) takesValue(flag string) bool {
	if strings.Contains(flag, "=") || !strings.HasPrefix(flag, "--") && len(flag) > 2 {
		return false
	}
	if g.valued != "" {
		return text.Among(flag, g.valued)
	}
	return g.switches != "" && !text.Among(flag, g.switches)
}

// operands returns args from the first one that is not a flag or a flag's value.
func (g grammar) operands(args []string) []string {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		switch {
		case args[0] == "--":
			return args[1:]
		case g.takesValue(args[0]) && len(args) > 1:
			args = args[1:]
		}
		args = args[1:]
	}
	return args
}

// unwrap drops sudo, timeout and the like from the front of a command.
func unwrap(words []string) []string {
	for len(words) > 0 {
		var g grammar
		name := path.Base(words[0])
		switch name {
		case "sudo":
			g.valued = "-u --user -g --group -C -D -p -R -T"
		case "env":
			g.valued = "-u -C"
		case "timeout":
			g.valued = "-s --signal -k --kill-after"
		case "nice", "watch":
			g.valued = "-n --interval"
		case "xargs":
			g.valued = "-n -I -L -P -d -a"
		case "command":
			if slices.Contains(words[1:min(2, len(words))], "-v") {
				return words
			}
		case "exec", "nohup", "setsid", "stdbuf":
		default:
			return words
		}
		words = g.operands(words[1:])
		for len(words) > 0 && strings.Contains(words[0], "=") {
			words = words[1:]
		}
		if name == "timeout" && len(words) > 0 {
			words = words[1:]
		}
	}
	return nil
}

// signatureOf names the program and verb of a command, unless it is a utility,
// a script or a name that only the shell could work out.
func signatureOf(words []string) (signature, bool) {
	words = unwrap(words)
	if len(words) == 0 {
		return signature{}, false
	}
	dir, program := path.Split(words[0])
	if program == "k" {
		program = kubectl
	}
	installed := dir == "" || path.IsAbs(dir) && strings.HasSuffix(dir, "bin/")
	plain := program != "" && !strings.ContainsAny(program, "$*?{ \t\n")
	if program != kubectl && (!plain || !installed || isUtility()[program]) {
		return signature{}, false
	}
	s := signature{program: program}
	g, ok := grammarOf(program)
	if !ok {
		return s, true
	}
	own := words[1:]
	if end := slices.Index(own, "--"); end >= 0 {
		own = own[:end]
	}
	s.help = slices.Contains(own, "--help") || slices.Contains(own, "-h")
	if rest := g.operands(own); len(rest) > 0 {
		s.verb = usualVerb(program, rest[0])
		if second := g.operands(rest[1:]); len(second) > 0 && text.Among(s.verb, g.groups) {
			s.verb = usualVerb(program, s.verb+" "+second[0])
		}
	}
	return s, true
}

// verbAliases has, by program, the other names of each verb. Those of a word
// that is no part of the verb, as in `kubectl create ns`, need no entry.
var verbAliases = map[string]map[string][]string{
	kubectl: {
		"config use-context": {"config use"},
		"set serviceaccount": {"set sa"},
		"top node":           {"top no", "top nodes"},
		"top pod":            {"top po", "top pods"},
	},
	"kubeadm": {"certs": {"certificates"}},
	"crictl":  {"events": {"event"}, "images": {"image", "img"}},
	"ctr": {
		"containers": {"c", "container"},
		"events":     {"event"},
		"images":     {"i", "image"},
		"namespaces": {"ns", "namespace"},
		"plugins":    {"plugin"},
		"sandboxes":  {"s", "sb", "sandbox"},
		"snapshots":  {"snapshot"},
		"tasks":      {"t", "task"},
	},
	"helm": {
		"dependency":  {"dep", "dependencies"},
		"history":     {"hist"},
		"list":        {"ls"},
		"pull":        {"fetch"},
		"repo list":   {"repo ls"},
		"repo remove": {"repo rm"},
		"repo update": {"repo up"},
		"show":        {"inspect"},
		"uninstall":   {"un", "del", "delete"},
	},
}

func usualVerb(program, verb string) string {
	if strings.Contains(verb, "$") {
		return ""
	}
	for usual, aliases := range verbAliases[program] {
		if slices.Contains(aliases, verb) {
			return usual
		}
	}
	return verb
}
