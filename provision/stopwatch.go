//go:build linux

package provision

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/procfs"
)

// Limits on a guest are in running time: the time that passes, less that for which the host
// keeps the guest's QEMU waiting for a processor or a disk.

const (
	// lapTime is how often QEMU's threads are looked at.
	lapTime = 250 * time.Millisecond
	// Limits suit a host on which a guest boots within usualBoot. They are as many times
	// longer as its boot was, up to maxSlowness.
	usualBoot   = 15 * time.Second
	maxSlowness = 20
)

// WithTimeout is like context.WithTimeout, but counts the guest's running time, and gives a
// slow host longer. When the limit is reached, the context's cause is context.DeadlineExceeded.
func (g *Guest) WithTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	limit = g.record().stretch(limit)
	go func() {
		// Most waits are over before the host could have made a difference.
		if !pause(ctx, min(limit/10, lapTime)) {
			return
		}
		left := limit - min(limit/10, lapTime)
		for watch := g.startStopwatch(); watch.total < left; watch.lap() {
			if !pause(ctx, min(lapTime, left-watch.total+time.Millisecond)) {
				return
			}
		}
		cancel(context.DeadlineExceeded)
	}()
	return ctx, func() { cancel(nil) }
}

// stretch lengthens a limit by as much as the guest was slow to boot.
func (c contents) stretch(limit time.Duration) time.Duration {
	slowness := min(max(float64(c.BootTime)/float64(usualBoot), 1), maxSlowness)
	return time.Duration(float64(limit) * slowness)
}

// A stopwatch adds up a guest's running time. With no QEMU to look at, all time counts.
type stopwatch struct {
	qemu    func() (pid int)
	total   time.Duration
	lastLap time.Time
	threads map[int]threadTime
}

// A threadTime is how long a thread has run, and how long it has waited for a processor.
type threadTime struct{ ran, waited time.Duration }

func (g *Guest) startStopwatch() *stopwatch { return startStopwatch(g.qemuPid) }

func startStopwatch(qemu func() int) *stopwatch {
	threads, _ := readThreads(qemu())
	return &stopwatch{qemu: qemu, lastLap: time.Now(), threads: threads}
}

// lap adds the running time since the last lap to the total.
func (w *stopwatch) lap() {
	threads, blocked := readThreads(w.qemu())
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
}

// runningTime is what a guest had of the time that passed. It had all the time for which it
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
			threads[thread.PID] = threadTime{time.Duration(times.RunningNanoseconds), time.Duration(times.WaitingNanoseconds)}
		}
		if stat, err := thread.Stat(); err == nil && stat.State == "D" {
			blocked = true
		}
	}
	return threads, blocked
}

// qemuPid is 0 if the guest's QEMU is not running, or cannot be seen.
func (g *Guest) qemuPid() int {
	rec := g.record()
	if rec.Tenancy == nil {
		d := g.daemon()
		return livePid(d.qemuPidFile(), d.dir)
	}
	if known, err := procfs.NewProc(int(g.lastQEMU.Load())); err == nil && runsDomain(known, rec.Machine.UUID) {
		return known.PID
	}
	pid := findQEMU(rec.Machine.UUID)
	g.lastQEMU.Store(int64(pid))
	return pid
}

func runsDomain(process procfs.Proc, uuid string) bool {
	args, _ := process.CmdLine() // it may have ended
	return slices.Contains(args, uuid)
}

// findQEMU looks for the process of a domain, which an existing libvirt does not name. It is 0 if none is seen.
func findQEMU(uuid string) int {
	all, _ := procfs.AllProcs() // without them, all time counts
	i := slices.IndexFunc(all, func(process procfs.Proc) bool { return runsDomain(process, uuid) })
	if i < 0 {
		return 0
	}
	return all[i].PID
}
