package changes

import (
	"slices"
	"strings"
)

// defaults are the values that the API gives to fields that were left out. It records them as the client's own.
var defaults = map[string][]string{
	"allocateLoadBalancerNodePorts": {"true"},
	"apiGroup":                      {"rbac.authorization.k8s.io"},
	"apiVersion":                    {"v1"},
	"backoffLimit":                  {"6"},
	"completionMode":                {"NonIndexed"},
	"completions":                   {"1"},
	"concurrencyPolicy":             {"Allow"},
	"defaultMode":                   {"420"},
	"dnsPolicy":                     {"ClusterFirst"},
	"enableServiceLinks":            {"true"},
	"externalTrafficPolicy":         {"Cluster"},
	"failedJobsHistoryLimit":        {"1"},
	"failureThreshold":              {"3"},
	"imagePullPolicy":               {"Always", "IfNotPresent"},
	"internalTrafficPolicy":         {"Cluster"},
	"manualSelector":                {"false"},
	"maxSurge":                      {"25%"},
	"maxUnavailable":                {"25%"},
	"parallelism":                   {"1"},
	"partition":                     {"0"},
	"periodSeconds":                 {"10"},
	"podManagementPolicy":           {"OrderedReady"},
	"podReplacementPolicy":          {"TerminatingOrFailed"},
	"progressDeadlineSeconds":       {"600"},
	"protocol":                      {"TCP"},
	"replicas":                      {"1"},
	"restartPolicy":                 {"Always"},
	"revisionHistoryLimit":          {"10"},
	"schedulerName":                 {"default-scheduler"},
	"scheme":                        {"HTTP"},
	"sessionAffinity":               {"None"},
	"successThreshold":              {"1"},
	"successfulJobsHistoryLimit":    {"3"},
	"suspend":                       {"false"},
	"terminationGracePeriodSeconds": {"30"},
	"terminationMessagePath":        {"/dev/termination-log"},
	"terminationMessagePolicy":      {"File"},
	"timeoutSeconds":                {"1"},
	"type":                          {"ClusterIP", "Opaque", "RollingUpdate", ""},
	"volumeMode":                    {"Filesystem"},
	"whenDeleted":                   {"Retain"},
	"whenScaled":                    {"Retain"},
}

func isDefault(at place, v value) bool {
	return !slices.Contains(userMaps, at.key(1)) && slices.Contains(defaults[at.key(0)], v.text())
}

// isFilledIn reports whether kubectl or the cluster keeps a field for its own ends.
func (c comparison) isFilledIn(at place, v value) bool {
	key := at.key(0)
	switch at.key(1) {
	case "labels", "matchLabels", "selector":
		// `kubectl run` and `kubectl create` label an object with its name.
		isOwnName := (key == "run" || key == "app") && v.text() == c.after.identity().name && c.onlySaid
		return isOwnName && c.after.identity().kind != "Service" || key == "kubernetes.io/metadata.name" ||
			strings.HasSuffix(key, "controller-uid") || strings.HasSuffix(key, "job-name")
	case "metadata":
		return key == "name" // of a template, which `kubectl create cronjob` gives one
	case "annotations":
		return strings.HasPrefix(key, "deployment.kubernetes.io/") || strings.HasPrefix(key, "deprecated.") ||
			key == "kubernetes.io/change-cause" && !c.said(v.text())
	}
	return key == "serviceAccount" || key == "nodePort" && !c.said(v.text())
}

// isFilledInItem reports whether the cluster adds an item to every pod, or to a node that is not well.
func (c comparison) isFilledInItem(item value) bool {
	_, name := nameOf(item)
	return strings.HasPrefix(name.text(), "kube-api-access-") || strings.HasPrefix(name.text(), "node.kubernetes.io/")
}
