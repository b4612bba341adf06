// Package kinds knows the names by which kubectl calls the kinds of object.
package kinds

import (
	"slices"
	"strings"
)

var shortNames = map[string]string{
	"cj": "cronjob", "cm": "configmap", "crd": "customresourcedefinition", "cs": "componentstatus",
	"csr": "certificatesigningrequest", "deploy": "deployment", "ds": "daemonset", "ep": "endpoints", "ev": "event",
	"hpa": "horizontalpodautoscaler", "ing": "ingress", "limits": "limitrange", "netpol": "networkpolicy",
	"no": "node", "ns": "namespace", "pc": "priorityclass", "pdb": "poddisruptionbudget", "po": "pod",
	"pv": "persistentvolume", "pvc": "persistentvolumeclaim", "quota": "resourcequota",
	"rc": "replicationcontroller", "rs": "replicaset", "sa": "serviceaccount", "sc": "storageclass",
	"sts": "statefulset", "svc": "service",
}

// Long returns the kind, in lower case, for which name is short.
func Long(name string) (kind string, ok bool) {
	kind, ok = shortNames[name]
	return kind, ok
}

// Singular returns the same lower-case word for a noun and for its plural.
func Singular(noun string) string {
	noun = strings.ToLower(noun)
	endsIn := func(ending string) bool { return strings.HasSuffix(noun, ending) }
	switch {
	case len(noun) < 4 || endsIn("ss") || endsIn("us"):
		return noun
	case endsIn("ies"):
		return strings.TrimSuffix(noun, "ies") + "y"
	case slices.ContainsFunc([]string{"sses", "tuses", "xes", "tches", "shes"}, endsIn):
		return strings.TrimSuffix(noun, "es")
	}
	return strings.TrimSuffix(noun, "s")
}

// Of returns one name for all the spellings of a kind: deploy, Deployments and deployment.apps give deployment.
func Of(spelling string) string {
	name, _, _ := strings.Cut(strings.ToLower(spelling), ".")
	if kind, ok := Long(name); ok {
		name = kind
	}
	return Singular(name)
}

// IsWorkload reports whether objects of a kind, as Of names it, are pods or make them.
func IsWorkload(kind string) bool {
	return slices.Contains([]string{
		"pod", "replicaset", "deployment", "statefulset", "daemonset", "job", "cronjob", "replicationcontroller",
	}, kind)
}
