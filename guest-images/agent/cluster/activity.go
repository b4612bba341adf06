package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// An activity is the last line of output. It and sign have the fields of transcript.Activity and transcript.Sign,
// which say what they mean. A test holds them together.
type activity struct {
	Kind  string   `json:"kind"`
	Nodes []string `json:"nodes,omitempty"`
	Signs []sign   `json:"signs,omitempty"`
}

type sign struct {
	Object  string `json:"object"`
	State   string `json:"state"`
	Reason  string `json:"reason"`
	Detail  string `json:"detail,omitempty"`
	Seconds int    `json:"seconds,omitempty"`
}

// The states of a sign, the most telling first.
const (
	moving   = "moving"
	retrying = "retrying"
	timed    = "timed"
	stuck    = "stuck"
)

var states = []string{moving, retrying, timed, stuck}

// maxSigns bounds the line. Those that are left out are the least telling.
const maxSigns = 200

// contents is all that is read of a cluster.
type contents struct {
	events                                             eventList
	pods                                               podList
	deployments, replicaSets, statefulSets, daemonSets workloadList
	autoscalers, cronJobs, namespaces                  workloadList
}

// A request is the path of a list, and where it goes.
type request struct {
	path string
	list any
}

// cached lets the API server answer from memory.
const cached = "?resourceVersion=0"

func (c *contents) errorRequests() []request {
	return []request{{"/api/v1/events?fieldSelector=type%3DWarning", &c.events}, {"/api/v1/pods" + cached, &c.pods}}
}

func (c *contents) activityRequests() []request {
	return append(c.errorRequests(),
		request{"/apis/apps/v1/deployments" + cached, &c.deployments},
		request{"/apis/apps/v1/replicasets" + cached, &c.replicaSets},
		request{"/apis/apps/v1/statefulsets" + cached, &c.statefulSets},
		request{"/apis/apps/v1/daemonsets" + cached, &c.daemonSets},
		request{"/apis/autoscaling/v1/horizontalpodautoscalers" + cached, &c.autoscalers},
		request{"/apis/batch/v1/cronjobs" + cached, &c.cronJobs},
		request{"/api/v1/namespaces" + cached, &c.namespaces},
	)
}

// A survey gathers the signs of one instant.
type survey struct {
	now   time.Time
	signs []sign
	// held has the workloads whose own trouble, or a pod's, explains why they are unfinished.
	held map[string]bool
}

func (s *survey) add(found sign) {
	if found.State == "" {
		return
	}
	if found.State == stuck || found.State == retrying {
		s.held[found.Object] = true
	}
	s.signs = append(s.signs, found)
}

func (c *contents) activity(now time.Time) activity {
	s := survey{now: now, held: map[string]bool{}}
	warnings := c.events.reasonsByObject()
	var nodes []string
	for _, p := range c.pods.Items {
		found := p.sign(now, warnings[p.Metadata.UID])
		found.Object, found.Detail = p.workload(), p.Metadata.Name
		s.add(found)
		if p.Spec.NodeName != "" {
			nodes = append(nodes, p.Spec.NodeName)
		}
	}
	for _, w := range c.replicaSets.Items {
		s.replicaSet(w)
	}
	s.orphans(c)
	for _, w := range c.deployments.Items {
		s.deployment(w)
	}
	for _, w := range c.statefulSets.Items {
		s.statefulSet(w)
	}
	for _, w := range c.daemonSets.Items {
		s.daemonSet(w)
	}
	for _, w := range c.autoscalers.Items {
		s.add(sign{Object: w.Metadata.path("horizontalpodautoscaler"), State: timed, Reason: "Autoscaler"})
	}
	for _, w := range c.cronJobs.Items {
		if !w.Spec.Suspend {
			s.add(sign{Object: w.Metadata.path("cronjob"), State: timed, Reason: "Schedule"})
		}
	}
	for _, w := range c.namespaces.Items {
		found := w.Metadata.deletion(now)
		found.Object = w.Metadata.path("namespace")
		s.add(found)
	}
	slices.SortFunc(s.signs, func(a, b sign) int {
		return cmp.Or(slices.Index(states, a.State)-slices.Index(states, b.State),
			strings.Compare(a.Object, b.Object), strings.Compare(a.Reason, b.Reason),
			strings.Compare(a.Detail, b.Detail))
	})
	slices.Sort(nodes)
	return activity{Kind: "activity", Nodes: slices.Compact(nodes), Signs: s.signs[:min(len(s.signs), maxSigns)]}
}

// orphans notes the pods and ReplicaSets whose workload has been deleted, and which are about to follow it.
func (s *survey) orphans(c *contents) {
	exists := map[string]bool{}
	owners := slices.Concat(c.deployments.Items, c.replicaSets.Items, c.statefulSets.Items, c.daemonSets.Items)
	for _, w := range owners {
		exists[w.Metadata.UID] = true
	}
	note := func(m metadata) {
		owner := m.owner()
		listed := slices.Contains([]string{"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"}, owner.Kind)
		if listed && !exists[owner.UID] && m.DeletionTimestamp.IsZero() {
			s.add(sign{Object: owner.path(owner.Kind), State: moving, Reason: "Terminating", Detail: m.Name})
		}
	}
	for _, w := range c.replicaSets.Items {
		note(w.Metadata)
	}
	for _, p := range c.pods.Items {
		note(p.Metadata)
	}
}
