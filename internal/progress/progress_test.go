package progress

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// A timedLog keeps each write with the second at which it came.
type timedLog struct {
	start time.Time
	lines []string
}

func (l *timedLog) Write(p []byte) (int, error) {
	line := strings.TrimSuffix(string(p), "\n")
	l.lines = append(l.lines, fmt.Sprintf("%.0f %s", time.Since(l.start).Seconds(), line))
	return len(p), nil
}

// logOf returns what use writes to a plain log, under a clock that costs no time.
func logOf(t *testing.T, use func(*Log)) (lines []string) {
	synctest.Test(t, func(*testing.T) {
		w := &timedLog{start: time.Now()}
		use(New(w))
		time.Sleep(time.Minute)
		lines = w.lines
	})
	return lines
}

// work runs a stage that ends just after a tick.
func work(log *Log, name string, estimate, takes time.Duration) {
	end := log.Start(name, estimate)
	time.Sleep(takes + time.Millisecond)
	end("done")
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestAQuickStageTakesOneLine(t *testing.T) {
	expect(t, logOf(t, func(log *Log) { work(log, "Boot", 0, 2*time.Second) }), "2 Boot: done in 2.0s")
}

func TestASlowStageAnnouncesItselfAndGivesSignsOfLife(t *testing.T) {
	expect(t, logOf(t, func(log *Log) { work(log.For("a"), "Boot", 0, 14*time.Second) }),
		"3 a: Boot ...", "8 a: Boot 8s ...", "13 a: Boot 13s ...", "14 a: Boot: done in 14.0s")
}

func TestALongStageSpeaksLessOften(t *testing.T) {
	lines := logOf(t, func(log *Log) { work(log, "Compile", 0, 90*time.Second) })
	expect(t, lines[len(lines)-4:],
		"58 Compile 58s ...", "73 Compile 1m13s ...", "88 Compile 1m28s ...", "90 Compile: done in 90.0s")
}

func TestAnEstimateIsWithdrawnOnceItIsPassed(t *testing.T) {
	expect(t, logOf(t, func(log *Log) { work(log, "Install", 2*time.Second, 11*time.Second) }),
		"0 Install (usually under 6s) ...", "5 Install 5s (usually under 6s) ...",
		"10 Install 10s (longer than usual) ...", "11 Install: done in 11.0s")
}

func TestStagesShareOneSignOfLife(t *testing.T) {
	expect(t, logOf(t, func(log *Log) {
		end := log.Start("Set up", 0)
		work(log, "Boot", 0, 9*time.Second)
		end("")
	}), "3 Set up ...", "3 Boot ...", "8 Set up 8s; Boot 8s ...", "9 Boot: done in 9.0s")
}
