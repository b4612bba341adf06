package grader

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/lab/internal/bash"
	"example.com/lab/internal/kinds"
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
	name, plural string
	// declared means that a person makes such objects, and the cluster leaves what they wrote alone.
	declared bool
	// tracked means that a cluster's activity has a sign for whatever is about to change such objects.
	tracked bool
	global  bool // it is in no namespace
}

var knownKinds = []kind{
	{name: "deployment", plural: "deployments", declared: true, tracked: true},
	{name: "statefulset", plural: "statefulsets", declared: true, tracked: true},
	{name: "daemonset", plural: "daemonsets", declared: true, tracked: true},
	{name: "replicaset", plural: "replicasets", tracked: true},
	{name: "pod", plural: "pods", tracked: true},
	{name: "namespace", plural: "namespaces", declared: true, tracked: true, global: true},
	{name: "configmap", plural: "configmaps", declared: true},
	{name: "secret", plural: "secrets", declared: true},
	{name: "service", plural: "services", declared: true},
	{name: "serviceaccount", plural: "serviceaccounts", declared: true},
	{name: "cronjob", plural: "cronjobs", declared: true},
	{name: "ingress", plural: "ingresses", declared: true},
	{name: "networkpolicy", plural: "networkpolicies", declared: true},
	{name: "resourcequota", plural: "resourcequotas", declared: true},
	{name: "limitrange", plural: "limitranges", declared: true},
	{name: "horizontalpodautoscaler", plural: "horizontalpodautoscalers", declared: true},
	{name: "poddisruptionbudget", plural: "poddisruptionbudgets", declared: true},
	{name: "role", plural: "roles", declared: true},
	{name: "rolebinding", plural: "rolebindings", declared: true},
	{name: "clusterrole", plural: "clusterroles", declared: true, global: true},
	{name: "clusterrolebinding", plural: "clusterrolebindings", declared: true, global: true},
	{name: "storageclass", plural: "storageclasses", declared: true, global: true},
	{name: "priorityclass", plural: "priorityclasses", declared: true, global: true},
	{name: "job", plural: "jobs"},
	{name: "persistentvolumeclaim", plural: "persistentvolumeclaims"},
	{name: "persistentvolume", plural: "persistentvolumes", global: true},
	{name: "node", plural: "nodes", global: true},
	{name: "endpoints object", plural: "endpoints"},
}

// kindNamed takes any of kubectl's words for a kind, such as deploy or deployments.apps.
func kindNamed(word string) kind {
	word, _, _ = strings.Cut(strings.ToLower(word), ".")
	for _, k := range knownKinds {
		if word != "" && kinds.Of(word) == kinds.Of(k.plural) {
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
	q := a.lastRequest()
	verb, operands, flags := q.verb, q.operands, q.flags
	if verb != "get" && verb != "rollout history" {
		return nil
	}
	if len(operands) == 1 {
		operands = strings.Split(operands[0], "/")
	}
	isPlain := func(word string) bool { return word != "" && word != "all" && !strings.ContainsAny(word, "$,/") }
	if len(operands) == 0 || len(operands) > 2 || !isPlain(operands[0]) || !isPlain(operands[len(operands)-1]) {
		return nil
	}
	t := &target{
		kind: kindNamed(operands[0]), name: strings.Join(operands[1:], ""), history: verb != "get",
		namespace: cmp.Or(flags["--namespace"], "default"),
		selector:  flags["--selector"], output: flags["--output"],
	}
	if t.kind.global || strings.Contains(t.namespace, "$") || strings.Contains(a.Run, "KUBECONFIG") ||
		slices.ContainsFunc([]string{"--all-namespaces", "--kubeconfig", "--context"}, q.hasFlag) {
		t.namespace = ""
	}
	return t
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
	written := []string{"spec", "data", "metadata.labels", "metadata.annotations", "rules", "subjects", "roleRef"}
	return hasPrefix(field, written...) && !containsAny(field, "nodeName", "kubernetes.io/revision", "finalizers")
}
