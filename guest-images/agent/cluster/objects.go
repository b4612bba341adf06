package cluster

import (
	"cmp"
	"strings"
	"time"
)

type reference struct{ UID, Kind, Namespace, Name string }

func (r reference) path(kind string) string {
	return strings.TrimPrefix(r.Namespace+"/"+strings.ToLower(kind)+"/"+r.Name, "/")
}

type metadata struct {
	reference
	Generation                           int
	CreationTimestamp, DeletionTimestamp time.Time
	Labels                               map[string]string
	OwnerReferences                      []reference
}

// owner has no kind if there is none.
func (m metadata) owner() reference {
	if len(m.OwnerReferences) == 0 {
		return reference{}
	}
	owner := m.OwnerReferences[0]
	owner.Namespace = m.Namespace
	return owner
}

// deletion is the sign of an object that is being deleted. Its timestamp is the end of its grace period.
func (m metadata) deletion(now time.Time) sign {
	if m.DeletionTimestamp.IsZero() {
		return sign{}
	}
	return movingFor(now.Sub(m.DeletionTimestamp), 2*slack, "Terminating", "NotDeleted")
}

type condition struct {
	Type, Status, Reason string
	LastUpdateTime       time.Time
}

type conditions []condition

// find returns the zero condition if there is none of that type.
func (all conditions) find(kind string) condition {
	for _, c := range all {
		if c.Type == kind {
			return c
		}
	}
	return condition{}
}

type eventList struct {
	Items []struct {
		Metadata           reference
		InvolvedObject     reference
		Reason, Message    string
		Source             struct{ Component string }
		ReportingComponent string
	}
}

func (l eventList) observations() []observation {
	var found []observation
	for _, e := range l.Items {
		found = append(found, observation{
			Kind:    "event",
			UID:     e.Metadata.UID,
			Object:  e.InvolvedObject.path(e.InvolvedObject.Kind),
			Source:  cmp.Or(e.Source.Component, e.ReportingComponent),
			Reason:  e.Reason,
			Message: e.Message,
		})
	}
	return found
}

// reasonsByObject has the events' reasons under the UIDs of the objects that they are about.
func (l eventList) reasonsByObject() map[string][]string {
	reasons := map[string][]string{}
	for _, e := range l.Items {
		reasons[e.InvolvedObject.UID] = append(reasons[e.InvolvedObject.UID], e.Reason)
	}
	return reasons
}
