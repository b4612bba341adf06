package labs

import "testing"

func TestAStepsIDWinsOverANumber(t *testing.T) {
	lab := &Lab{Steps: []Step{{ID: "a"}, {ID: "1"}, {ID: "c"}}}
	for name, want := range map[string]int{"a": 0, "1": 1, "2": 1, "3": 2, "0": -1, "4": -1, "-1": -1, "": -1} {
		if got := lab.FindStep(name); got != want {
			t.Errorf("FindStep(%q) = %d, want %d", name, got, want)
		}
	}
	if got := lab.StepIndex("3"); got != -1 {
		t.Errorf("StepIndex took a number for step %d", got)
	}
}
