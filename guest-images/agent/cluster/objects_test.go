package cluster

import (
	"fmt"
	"reflect"
	"testing"

	"example.com/lab/internal/transcript"
)

func TestAnObservationHasTheTranscriptsFields(t *testing.T) {
	ours := reflect.VisibleFields(reflect.TypeFor[observation]())
	theirs := reflect.VisibleFields(reflect.TypeFor[transcript.Observation]())
	if !reflect.DeepEqual(ours, theirs) {
		t.Errorf("the agent writes %v, and a transcript reads %v", ours, theirs)
	}
}

func TestAnActivityHasTheTranscriptsFields(t *testing.T) {
	tags := func(structs ...reflect.Type) (all []reflect.StructTag) {
		for _, s := range structs {
			for _, field := range reflect.VisibleFields(s) {
				all = append(all, field.Tag)
			}
		}
		return all
	}
	ours := tags(reflect.TypeFor[activity](), reflect.TypeFor[sign]())
	theirs := tags(reflect.TypeFor[transcript.Activity](), reflect.TypeFor[transcript.Sign]())
	if !reflect.DeepEqual(ours, theirs) {
		t.Errorf("the agent writes %v, and a transcript reads %v", ours, theirs)
	}
	known := []transcript.SignState{transcript.Moving, transcript.Retrying, transcript.Timed, transcript.Stuck}
	if fmt.Sprint(states) != fmt.Sprint(known) {
		t.Errorf("the agent's states are %v, and a transcript's %v", states, known)
	}
}
