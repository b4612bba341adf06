package cluster

import (
	"fmt"
	"time"
)

type workloadList struct{ Items []workload }

// A workload has what is read of any of the objects that make pods.
type workload struct {
	Metadata metadata
	Spec     struct {
		Replicas, ProgressDeadlineSeconds int
		Paused, Suspend                   bool
		UpdateStrategy                    struct {
			Type          string
			RollingUpdate struct{ Partition int }
		}
	}
	Status struct {
		ObservedGeneration                                              int
		Replicas, UpdatedReplicas, ReadyReplicas, AvailableReplicas     int
		DesiredNumberScheduled, UpdatedNumberScheduled, NumberAvailable int
		Conditions                                                      conditions
	}
}

// unseen reports whether the workload's controller has yet to act on its latest change.
func (w workload) unseen() bool { return w.Status.ObservedGeneration < w.Metadata.Generation }

// rollout notes a workload that is on its way: one that has been changed, or is unfinished with nothing to hold it up.
func (s *survey) rollout(object string, w workload, unfinished bool) {
	// Ready pods become available once they have been so for minReadySeconds, whatever the others do.
	ripening := w.Status.ReadyReplicas > w.Status.AvailableReplicas
	if w.unseen() || ripening || unfinished && !s.held[object] {
		c := w.Status
		detail := fmt.Sprintf("generation %d, %d updated, %d available", c.ObservedGeneration,
			c.UpdatedReplicas+c.UpdatedNumberScheduled, c.AvailableReplicas+c.NumberAvailable)
		s.add(sign{Object: object, State: moving, Reason: "RollingOut", Detail: detail})
	}
}

func (s *survey) replicaSet(w workload) {
	object := w.Metadata.path("replicaset")
	if owner := w.Metadata.owner(); owner.Kind != "" {
		object = owner.path(owner.Kind)
	}
	if failure := w.Status.Conditions.find("ReplicaFailure"); failure.Status == "True" {
		s.add(sign{Object: object, State: retrying, Reason: failure.Reason})
	} else if w.Status.Replicas != w.Spec.Replicas {
		s.add(sign{Object: object, State: moving, Reason: "RollingOut", Detail: w.Metadata.Name})
	}
	s.rollout(object, w, w.Status.AvailableReplicas != w.Spec.Replicas)
}

func (s *survey) deployment(w workload) {
	object, wanted := w.Metadata.path("deployment"), w.Spec.Replicas
	outdated := w.Status.UpdatedReplicas != wanted || w.Status.Replicas != wanted
	unfinished := outdated || w.Status.AvailableReplicas != wanted
	progress := w.Status.Conditions.find("Progressing")
	switch {
	case !unfinished || w.unseen():
	case w.Spec.Paused && outdated:
		s.add(sign{Object: object, State: stuck, Reason: "Paused"})
	case progress.Reason == "ProgressDeadlineExceeded":
		s.add(sign{Object: object, State: stuck, Reason: progress.Reason})
	case progress.Status == "True" && progress.Reason != "NewReplicaSetAvailable":
		deadline := progress.LastUpdateTime.Add(time.Duration(w.Spec.ProgressDeadlineSeconds) * time.Second)
		left := max(int(deadline.Sub(s.now).Seconds()), 0)
		s.add(sign{Object: object, State: timed, Reason: "ProgressDeadline", Seconds: left})
	}
	s.rollout(object, w, unfinished)
}

func (s *survey) statefulSet(w workload) {
	strategy, wanted := w.Spec.UpdateStrategy, w.Spec.Replicas
	outdated := strategy.Type != "OnDelete" && w.Status.UpdatedReplicas < wanted-strategy.RollingUpdate.Partition
	unfinished := outdated || w.Status.Replicas != wanted || w.Status.AvailableReplicas != wanted
	s.rollout(w.Metadata.path("statefulset"), w, unfinished)
}

func (s *survey) daemonSet(w workload) {
	wanted := w.Status.DesiredNumberScheduled
	outdated := w.Spec.UpdateStrategy.Type != "OnDelete" && w.Status.UpdatedNumberScheduled < wanted
	s.rollout(w.Metadata.path("daemonset"), w, outdated || w.Status.NumberAvailable != wanted)
}
