//go:build linux

package proc

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// termGrace is how long a process has between SIGTERM and SIGKILL.
	termGrace = 2 * time.Second
	// killGrace bounds the wait for one that is stuck in the kernel.
	killGrace = 5 * time.Second
	tick      = 10 * time.Millisecond // the unit of times in /proc
)

// A Moment is a place in the order in which processes start.
type Moment struct {
	ticks int64 // since boot, so setting the clock does not move it
	pid   int   // the newest process, for those that start within one tick
}

// Now returns the present.
func Now() Moment {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // every supported kernel has it
	load, _ := os.ReadFile("/proc/loadavg")
	pid, _ := strconv.Atoi(string(bytes.TrimSpace(load[bytes.LastIndexByte(load, ' ')+1:])))
	return Moment{now.Nano() / int64(tick), pid}
}

type entry struct {
	Moment
	parent, session int
}

func (m Moment) after(o Moment) bool { return m.ticks > o.ticks || m.ticks == o.ticks && m.pid > o.pid }

// stat describes a process that is still alive.
func stat(pid int) (entry, bool) {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if len(fields) < 20 || fields[0] == "Z" {
		return entry{}, false
	}
	e := entry{Moment: Moment{pid: pid}}
	e.parent, _ = strconv.Atoi(fields[1])
	e.session, _ = strconv.Atoi(fields[3])
	e.ticks, _ = strconv.ParseInt(fields[19], 10, 64)
	return e, true
}

// Ancestry lists a process, its parent, that one's parent, and so on.
func Ancestry(pid int) []int {
	pids := []int{pid}
	for {
		e, alive := stat(pids[len(pids)-1])
		if !alive || e.parent <= 1 || slices.Contains(pids, e.parent) {
			return pids
		}
		pids = append(pids, e.parent)
	}
}

// descendants lists the processes below the agent that root picks, each followed by all
// that are below it.
func descendants(root func(entry) bool) []entry {
	below := map[int][]entry{}
	names, _ := os.ReadDir("/proc")
	for _, name := range names {
		if pid, err := strconv.Atoi(name.Name()); err == nil {
			if e, ok := stat(pid); ok {
				below[e.parent] = append(below[e.parent], e)
			}
		}
	}
	var picked []entry
	var walk func(pid int, all bool)
	walk = func(pid int, all bool) {
		children := below[pid]
		delete(below, pid)
		for _, e := range children {
			pick := all || root(e)
			if pick {
				picked = append(picked, e)
			}
			walk(e.pid, pick)
		}
	}
	walk(os.Getpid(), false)
	return picked
}

// end asks the trees that root picks to stop, then kills what is left.
func end(root func(entry) bool) {
	victims := descendants(root)
	signalAll(victims, unix.SIGTERM)
	signalAll(victims, unix.SIGCONT)
	await(victims, termGrace)
	// A victim whose parent died first may no longer be in a tree that root picks.
	again := func(e entry) bool {
		return root(e) || slices.ContainsFunc(victims, func(v entry) bool { return v.Moment == e.Moment })
	}
	for deadline := time.Now().Add(killGrace); len(victims) > 0 && time.Now().Before(deadline); {
		victims = descendants(again)
		signalAll(victims, unix.SIGKILL)
		await(victims, time.Until(deadline))
	}
}

func signalAll(victims []entry, sig unix.Signal) {
	for _, e := range victims {
		_ = unix.Kill(e.pid, sig) // it may have ended already
	}
}

func await(victims []entry, limit time.Duration) {
	deadline := time.Now().Add(limit)
	for _, victim := range victims {
		for time.Now().Before(deadline) {
			if e, alive := stat(victim.pid); !alive || e.Moment != victim.Moment {
				break
			}
			time.Sleep(tick)
		}
	}
}

// EndCommand ends what the shell has started since that moment, and spares the
// shell and its older jobs. A daemon that has left its session and lost its
// parent since that moment is taken to be the command's.
func (r *Reaper) EndCommand(shell *Process, since Moment) {
	self := os.Getpid()
	end(func(e entry) bool {
		if e.pid == shell.PID || !e.after(since) {
			return false
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		return e.parent == shell.PID || e.parent == self && (e.session == shell.PID || r.children[e.session] == nil)
	})
}

// EndSession ends p and all that it started, even if p itself has exited.
func (r *Reaper) EndSession(p *Process) { end(func(e entry) bool { return e.session == p.PID }) }

// EndAll ends every process below the agent.
func (r *Reaper) EndAll() { end(func(entry) bool { return true }) }
