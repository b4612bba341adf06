package class

import "example.com/lab/grader"

// applyPassMark gives the verdict on an exam whose score the overrides may have changed.
func (c *Class) applyPassMark(row *Row) {
	if c.Lab.PassMark == 0 || row.Score == nil {
		return
	}
	if row.Status == Partial && row.Result.Reason != "" { // it is incomplete, or the host failed
		return
	}
	switch {
	case grader.ReachesMark(*row.Score, c.MaxScore, c.Lab.PassMark):
		row.Verdict = grader.Pass
	case row.Status != Partial:
		row.Verdict = grader.Fail
	case *row.Score != row.Result.Score || c.MaxScore != row.Result.MaxScore:
		row.Verdict = grader.Error // what is still to be marked may decide it
	}
}
