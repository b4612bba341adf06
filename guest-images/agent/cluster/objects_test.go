package cluster

import (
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
