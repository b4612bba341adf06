//go:build linux

package attempt

import "context"

// View returns what the terminal is given for the current step, graded by what the transcript holds.
func (a *Attempt) View(ctx context.Context) (view View, err error) {
	err = a.withTranscript(ctx, nobody, func(t *txn) error {
		view = t.currentView()
		if step, _ := t.current(); step != nil {
			view = t.gradedView(step)
		}
		return nil
	})
	return view, err
}
