//go:build linux

package process

import (
	"context"
	"time"

	"github.com/prometheus/procfs"

	"example.com/lab/internal/wait"
)

// A Stopwatch adds up a process's running time: the time that passes, less that for which the
// host keeps it waiting for a processor or a disk. With no process to look at, all time counts.
type Stopwatch struct {
	pid     func() int
	total   time.Duration
	lastLap time.Time
	threads map[int]threadTime
}

// A threadTime is how long a thread has run, and how long it has waited for a processor.
type threadTime struct{ ran, waited time.Duration }

// StartStopwatch follows whichever process pid names at each lap.
func StartStopwatch(pid func() int) *Stopwatch {
	threads, _ := readThreads(pid())
	return &Stopwatch{pid: pid, lastLap: time.Now(), threads: threads}
}

// Lap returns the running time so far.
func (w *Stopwatch) Lap() time.Duration {
	threads, blocked := readThreads(w.pid())
	passed := time.Since(w.lastLap)
	var all threadTime
	for id, now := range threads {
		all.ran += now.ran - w.threads[id].ran
		all.waited += now.waited - w.threads[id].waited
	}
	if !blocked {
		w.total += runningTime(passed, all)
	}
	w.lastLap, w.threads = w.lastLap.Add(passed), threads
	return w.total
}

// runningTime is what a process had of the time that passed. It had all the time for which it
// was idle, and of the rest the share in which its threads got the processors that they wanted.
func runningTime(passed time.Duration, all threadTime) time.Duration {
	wanted := all.ran + all.waited
	if wanted <= 0 {
		return passed
	}
	busy := min(passed, wanted)
	return passed - time.Duration(float64(busy)*float64(all.waited)/float64(wanted))
}

// readThreads also reports whether any of a process's threads is waiting for the host's disk.
// A thread that cannot be read has ended.
func readThreads(pid int) (threads map[int]threadTime, blocked bool) {
	all, _ := procfs.AllThreads(pid)
	threads = map[int]threadTime{}
	for _, thread := range all {
		if times, err := thread.Schedstat(); err == nil {
			threads[thread.PID] = threadTime{
				time.Duration(times.RunningNanoseconds), time.Duration(times.WaitingNanoseconds),
			}
		}
		if stat, err := thread.Stat(); err == nil && stat.State == "D" {
			blocked = true
		}
	}
	return threads, blocked
}

// lapTime is how often WithTimeout looks at the process's threads.
const lapTime = 250 * time.Millisecond

// WithTimeout is like context.WithTimeout, but counts a process's running time. When the limit
// is reached, the context's cause is context.DeadlineExceeded.
func WithTimeout(ctx context.Context, limit time.Duration, pid func() int) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		// Most waits are over before the host could have made a difference.
		head := min(limit/10, lapTime)
		if wait.Sleep(ctx, head) != nil {
			return
		}
		watch := StartStopwatch(pid)
		for left := limit - head; left > 0; left = limit - head - watch.Lap() {
			if wait.Sleep(ctx, min(lapTime, left+time.Millisecond)) != nil {
				return
			}
		}
		cancel(context.DeadlineExceeded)
	}()
	return ctx, func() { cancel(nil) }
}
