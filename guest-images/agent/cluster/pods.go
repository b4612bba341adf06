package cluster

import (
	"slices"
	"strings"
	"time"
)

const (
	// slack is how much longer than its settings say a thing may take on a slow guest.
	slack = 30 * time.Second
	// longestStart is how long a pod may take to be created, with no warning about it.
	longestStart = 5 * time.Minute
)

type podList struct{ Items []pod }

type pod struct {
	Metadata metadata
	Spec     struct {
		NodeName, RestartPolicy string
		Containers              []container
	}
	Status struct {
		Phase                                                                string
		Conditions                                                           conditions
		InitContainerStatuses, ContainerStatuses, EphemeralContainerStatuses []containerStatus
	}
}

type container struct {
	Name                                        string
	StartupProbe, ReadinessProbe, LivenessProbe *probe
}

type probe struct{ InitialDelaySeconds, PeriodSeconds, SuccessThreshold, FailureThreshold int }

// allows is how long the probe gives a container to come up.
func (p *probe) allows() time.Duration {
	if p == nil {
		return 0
	}
	tries := max(p.SuccessThreshold, p.FailureThreshold)
	return time.Duration(p.InitialDelaySeconds+p.PeriodSeconds*tries) * time.Second
}

type containerStatus struct {
	Name         string
	Ready        bool
	RestartCount int
	State        struct {
		Waiting    struct{ Reason, Message string }
		Running    *struct{ StartedAt time.Time }
		Terminated *struct{ ExitCode int }
	}
}

// observations leaves out a container that waits with no message, as one does
// while it is being created.
func (l podList) observations() []observation {
	var found []observation
	for _, pod := range l.Items {
		s := pod.Status
		for _, c := range slices.Concat(s.InitContainerStatuses, s.ContainerStatuses, s.EphemeralContainerStatuses) {
			if w := c.State.Waiting; w.Message != "" {
				found = append(found, observation{
					Kind: "waiting", UID: pod.Metadata.UID, Object: pod.Metadata.path("pod"),
					Source: "kubelet", Reason: w.Reason, Message: w.Message,
				})
			}
		}
	}
	return found
}

// workload names what made the pod, or else the pod itself.
func (p pod) workload() string {
	owner := p.Metadata.owner()
	switch owner.Kind {
	case "ReplicaSet":
		if name, ok := strings.CutSuffix(owner.Name, "-"+p.Metadata.Labels["pod-template-hash"]); ok {
			owner.Kind, owner.Name = "Deployment", name
		}
	case "", "Node":
		return p.Metadata.path("pod")
	}
	return owner.path(owner.Kind)
}

// sign says what the pod is doing, given the reasons of the warnings about it. It has no state if the pod is at rest.
func (p pod) sign(now time.Time, warnings []string) sign {
	if found := p.Metadata.deletion(now); found.State != "" {
		return found
	}
	if p.Status.Phase == "Succeeded" || p.Status.Phase == "Failed" {
		return sign{}
	}
	age := now.Sub(p.Metadata.CreationTimestamp)
	if p.Spec.NodeName == "" {
		if reason := p.Status.Conditions.find("PodScheduled").Reason; reason != "" {
			return sign{State: retrying, Reason: reason}
		}
		return movingFor(age, slack, "Starting", "NotScheduled")
	}
	if found := p.failure(); found.State != "" {
		return found
	}
	if found := p.startUp(now); found.State != "" {
		return found
	}
	if p.Status.Phase != "Running" || p.Status.Conditions.find("Ready").Status != "True" {
		if i := slices.IndexFunc(warnings, keepsFromStarting); i >= 0 && p.Status.Phase == "Pending" {
			return sign{State: retrying, Reason: warnings[i]}
		}
		return movingFor(age, longestStart, "Starting", "NotReady")
	}
	if p.mayChange() {
		return sign{State: timed, Reason: "Running"}
	}
	return sign{}
}

// movingFor is the sign of something that is taken to be on its way until it has lasted longer than limit.
func movingFor(lasted, limit time.Duration, reason, lateReason string) sign {
	if lasted > limit {
		return sign{State: retrying, Reason: lateReason}
	}
	return sign{State: moving, Reason: reason}
}

func keepsFromStarting(warning string) bool {
	return slices.Contains([]string{"FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"}, warning)
}

// failure is the sign of the first container that cannot be started, or does not stay up.
func (p pod) failure() sign {
	for i, c := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		switch reason := c.State.Waiting.Reason; reason {
		case "", "ContainerCreating", "PodInitializing":
		case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull":
			return sign{State: stuck, Reason: reason}
		default:
			return sign{State: retrying, Reason: reason}
		}
		ended := c.State.Terminated
		meantToEnd := i < len(p.Status.InitContainerStatuses) || p.Spec.RestartPolicy != "Always"
		if ended != nil && p.Spec.RestartPolicy != "Never" && (ended.ExitCode != 0 || !meantToEnd) {
			return sign{State: retrying, Reason: "CrashLoopBackOff"}
		}
	}
	return sign{}
}

// startUp is the sign of the first container that runs, and that the pod is waiting for.
func (p pod) startUp(now time.Time) sign {
	for _, c := range p.Status.InitContainerStatuses {
		if c.State.Running != nil && !c.Ready {
			return movingFor(now.Sub(c.State.Running.StartedAt), slack, "Starting", "Initializing")
		}
	}
	for _, c := range p.Status.ContainerStatuses {
		i := slices.IndexFunc(p.Spec.Containers, func(spec container) bool { return spec.Name == c.Name })
		if c.State.Running == nil || c.Ready || i < 0 {
			continue
		}
		spec := p.Spec.Containers[i]
		limit := max(spec.StartupProbe.allows()+spec.ReadinessProbe.allows(), slack)
		return movingFor(now.Sub(c.State.Running.StartedAt), limit, "Starting", "NotReady")
	}
	return sign{}
}

// mayChange reports whether a ready pod is one that runs to an end, has ended before, or may fail a probe.
func (p pod) mayChange() bool {
	restarted := func(c containerStatus) bool { return c.RestartCount > 0 }
	probed := func(c container) bool { return c.LivenessProbe != nil || c.ReadinessProbe != nil }
	return p.Spec.RestartPolicy != "Always" || slices.ContainsFunc(p.Status.ContainerStatuses, restarted) ||
		slices.ContainsFunc(p.Spec.Containers, probed)
}
