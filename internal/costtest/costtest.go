// Package costtest measures cost in a way that does not depend on the machine's speed.
package costtest

import (
	"runtime"
	"testing"
)

// AtMost fails the test if work allocates more than so many MiB in all. The test must not be a parallel one.
func AtMost(t *testing.T, mebibytes uint64, work func()) {
	t.Helper()
	if raceDetector { // it empties pools at random, so only a plain run's count means anything
		work()
		return
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	if used := (after.TotalAlloc - before.TotalAlloc) >> 20; used > mebibytes {
		t.Errorf("allocated %d MiB, want at most %d", used, mebibytes)
	}
}
