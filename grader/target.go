package grader

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/lab/internal/bash"
)

// A target is what a probe reads, if the probe is one plain `kubectl get` or `kubectl rollout history`.
type target struct {
	kind      kind
	name      string // empty for a list
	namespace string // empty if it may be any
	selector  string
	output    string // the value of -o
	history   bool
}

// A kind is a kind of Kubernetes object.
type kind struct {
	name, plural, short string
	// declared means that a person makes such objects, and the cluster leaves what they wrote alone.
	declared bool
	// tracked means that a cluster's activity has a sign for whatever is about to change such objects.
	tracked bool
	global  bool // it is in no namespace
}

var kinds = []kind{
	{name: "deployment", plural: "deployments", short: "deploy", declared: true, tracked: true},
	{name: "statefulset", plural: "statefulsets", short: "sts", declared: true, tracked: true},
	{name: "daemonset", plural: "daemonsets", short: "ds", declared: true, tracked: true},
	{name: "replicaset", plural: "replicasets", short: "rs", tracked: true},
	{name: "pod", plural: "pods", short: "po", tracked: true},
	{name: "namespace", plural: "namespaces", short: "ns", declared: true, tracked: true, global: true},
	{name: "configmap", plural: "configmaps", short: "cm", declared: true},
	{name: "secret", plural: "secrets", declared: true},
	{name: "service", plural: "services", short: "svc", declared: true},
	{name: "serviceaccount", plural: "serviceaccounts", short: "sa", declared: true},
	{name: "cronjob", plural: "cronjobs", short: "cj", declared: true},
	{name: "ingress", plural: "ingresses", short: "ing", declared: true},
	{name: "networkpolicy", plural: "networkpolicies", short: "netpol", declared: true},
	{name: "resourcequota", plural: "resourcequotas", short: "quota", declared: true},
	{name: "limitrange", plural: "limitranges", short: "limits", declared: true},
	{name: "horizontalpodautoscaler", plural: "horizontalpodautoscalers", short: "hpa", declared: true},
	{name: "poddisruptionbudget", plural: "poddisruptionbudgets", short: "pdb", declared: true},
	{name: "role", plural: "roles", declared: true},
	{name: "rolebinding", plural: "rolebindings", declared: true},
	{name: "clusterrole", plural: "clusterroles", declared: true, global: true},
	{name: "clusterrolebinding", plural: "clusterrolebindings", declared: true, global: true},
	{name: "storageclass", plural: "storageclasses", short: "sc", declared: true, global: true},
	{name: "priorityclass", plural: "priorityclasses", short: "pc", declared: true, global: true},
	{name: "job", plural: "jobs"},
	{name: "persistentvolumeclaim", plural: "persistentvolumeclaims", short: "pvc"},
	{name: "persistentvolume", plural: "persistentvolumes", short: "pv", global: true},
	{name: "node", plural: "nodes", short: "no", global: true},
	{name: "endpoints object", plural: "endpoints", short: "ep"},
}

// kindNamed takes any of kubectl's words for a kind, such as deploy or deployments.apps.
func kindNamed(word string) kind {
	word, _, _ = strings.Cut(strings.ToLower(word), ".")
	for _, k := range kinds {
		if word != "" && (word == k.name || word == k.plural || word == k.short) {
			return k
		}
	}
	singular := strings.TrimSuffix(word, "s")
	return kind{name: singular, plural: singular + "s"}
}

// words returns those of a probe that is one command, and otherwise nil.
func (a *action) words() []string {
	file, err := bash.Parse(a.Run)
	if err != nil || len(file.Stmts) != 1 || file.Stmts[0].Negated {
		return nil
	}
	command, ok := file.Stmts[0].Cmd.(*syntax.CallExpr)
	if !ok {
		return nil
	}
	return unwrap(wordsOf(command))
}

// target returns nil for any other probe.
func (a *action) target() *target {
	if !a.script.simple || a.script.calls[0].program != kubectl {
		return nil
	}
	verb, words := a.script.calls[0].verb, a.words()
	if verb != "get" && verb != "rollout history" || len(words) == 0 {
		return nil
	}
	operands, flags := splitFlags(words[1:])
	operands = operands[min(len(strings.Fields(verb)), len(operands)):]
	if len(operands) == 1 {
		operands = strings.Split(operands[0], "/")
	}
	isPlain := func(word string) bool { return word != "" && word != "all" && !strings.ContainsAny(word, "$,/") }
	if len(operands) == 0 || len(operands) > 2 || !isPlain(operands[0]) || !isPlain(operands[len(operands)-1]) {
		return nil
	}
	t := &target{
		kind: kindNamed(operands[0]), name: strings.Join(operands[1:], ""), history: verb != "get",
		namespace: cmp.Or(flags["-n"], flags["--namespace"], "default"),
		selector:  cmp.Or(flags["-l"], flags["--selector"]), output: cmp.Or(flags["-o"], flags["--output"]),
	}
	widens := func(flag string) bool { return flags[flag] != "" }
	if t.kind.global || strings.Contains(t.namespace, "$") || strings.Contains(a.Run, "KUBECONFIG") ||
		slices.ContainsFunc([]string{"-A", "--all-namespaces", "--kubeconfig", "--context"}, widens) {
		t.namespace = ""
	}
	return t
}

// splitFlags parts the arguments of `kubectl get`. A switch has the value "true".
func splitFlags(args []string) (operands []string, flags map[string]string) {
	const valued = "-n --namespace -o --output -l --selector -L --label-columns --field-selector --sort-by " +
		"--template --subresource --revision --kubeconfig --context --as --as-group --request-timeout --raw -f"
	flags = map[string]string{}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case !strings.HasPrefix(arg, "-"):
			operands = append(operands, arg)
		case len(name) > 2 && has(valued, name[:2]):
			flags[arg[:2]] = arg[2:]
		case joined:
			flags[name] = value
		case has(valued, arg) && i+1 < len(args):
			i++
			flags[arg] = args[i]
		default:
			flags[arg] = "true"
		}
	}
	return operands, flags
}

// field returns the one field that a jsonpath prints, such as spec.replicas, or "".
func (t *target) field() string {
	path, opens := strings.CutPrefix(strings.TrimSuffix(t.output, `{"\n"}`), "jsonpath={.")
	path, closes := strings.CutSuffix(path, "}")
	if !opens || !closes || strings.ContainsAny(path, "{?") {
		return ""
	}
	return strings.ReplaceAll(path, `\.`, ".")
}

// isDeclared reports whether a field of the target stays as a person has written it.
func (t *target) isDeclared(field string) bool {
	if t == nil || t.name == "" || !t.kind.declared && t.kind.name != "pod" {
		return false
	}
	return hasPrefix(field, "spec", "data", "metadata.labels", "metadata.annotations", "rules", "subjects", "roleRef") &&
		!containsAny(field, "nodeName", "kubernetes.io/revision", "finalizers")
}
