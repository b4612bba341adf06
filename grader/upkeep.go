package grader

import (
	"slices"
	"strings"

	"example.com/lab/internal/transcript"
)

// systemPods start the names of the pods that a cluster is made of.
var systemPods = []string{
	"etcd-", "kube-apiserver-", "kube-controller-manager-", "kube-scheduler-", "kube-proxy-", "coredns-",
}

func isSystemPod(object string) bool {
	pod, inSystem := strings.CutPrefix(object, "kube-system/pod/")
	return inSystem && slices.ContainsFunc(systemPods, func(start string) bool { return strings.HasPrefix(pod, start) })
}

// isUpkeep reports whether o is what a sound cluster says of itself when it is busy or has just booted.
func isUpkeep(o transcript.Observation, afterReboot bool) bool {
	if !afterReboot {
		return o.Reason == "Unhealthy" && isSystemPod(o.Object)
	}
	// The kubelet starts pods before it has heard from the API server.
	early := o.Reason == "NodeNotReady" ||
		o.Reason == "FailedMount" && containsAny(o.Message, "cache: timed out", "not registered")
	return early || isSystemPod(o.Object) || strings.HasPrefix(o.Object, "node/")
}

// followsReboot reports whether an observe record is in the step in which the cluster reported
// a reboot, or in the next one, into which a quick learner takes its effects.
func (c *collector) followsReboot(command *transcript.Command) bool {
	s := c.stepByID[command.Step]
	if s == nil {
		return false
	}
	for line := range strings.SplitSeq(command.Stdout, "\n") {
		if strings.Contains(line, `"reason":"Rebooted"`) && !c.reported[line] {
			c.rebooted = s
		}
	}
	return c.rebooted != nil && (s == c.rebooted || s.index == c.rebooted.index+1)
}
