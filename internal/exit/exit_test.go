package exit

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"example.com/lab/grader"
	"example.com/lab/internal/fault"
)

func TestReport(t *testing.T) {
	for _, c := range []struct {
		err     error
		status  Status
		printed string
	}{
		{errors.New("no \x1b[2Jguest"), 3, "lab: no \\x1b[2Jguest\n"},
		{fault.WithHint(fault.Inputf("bad"), "mend \a"), 2, "lab: bad\nhint: mend \\x07\n"},
		{fmt.Errorf("wrapped: %w", Failed), 1, ""},
	} {
		var out strings.Builder
		if status := Report(&out, c.err); status != c.status || out.String() != c.printed {
			t.Errorf("%q: status %d, printed %q", c.err, status, out.String())
		}
	}
}

func TestForResult(t *testing.T) {
	for result, want := range map[*grader.Result]Status{
		{Verdict: grader.Pass}:                   0,
		{Verdict: grader.Fail}:                   1,
		{Verdict: grader.Error}:                  1,
		{Verdict: grader.Incomplete}:             1,
		{Verdict: grader.Error, HostFault: true}: 3,
	} {
		if got := ForResult(result); got != want {
			t.Errorf("%s, host fault %t: status %d, want %d", result.Verdict, result.HostFault, got, want)
		}
	}
}
