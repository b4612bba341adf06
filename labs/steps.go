package labs

import (
	"slices"
	"strconv"
)

// StepIndex returns the place in Steps of the step with that id, or -1.
func (lab *Lab) StepIndex(id string) int {
	return slices.IndexFunc(lab.Steps, func(s Step) bool { return s.ID == id })
}

// FindStep is StepIndex for what a user types: an id or, if no step has that id, a number from 1.
func (lab *Lab) FindStep(idOrNumber string) int {
	if i := lab.StepIndex(idOrNumber); i >= 0 {
		return i
	}
	number, err := strconv.Atoi(idOrNumber)
	if err != nil || number < 1 || number > len(lab.Steps) {
		return -1
	}
	return number - 1
}
