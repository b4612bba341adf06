//go:build linux

package process

import (
	"os"
	"testing"
	"time"
)

func TestRunningTime(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		threads threadTime
		want    time.Duration
	}{
		"idle":                           {threadTime{}, 8 * s},
		"busy on a free host":            {threadTime{ran: 16 * s}, 8 * s},
		"a quarter of what it wanted":    {threadTime{ran: 4 * s, waited: 12 * s}, 2 * s},
		"mostly idle on a busy host":     {threadTime{ran: s, waited: s}, 7 * s},
		"never given a processor at all": {threadTime{waited: 8 * s}, 0},
	} {
		if got := runningTime(8*s, c.threads); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestThreadsOfARealProcessAreRead(t *testing.T) {
	threads, _ := readThreads(os.Getpid())
	if threads[os.Getpid()].ran <= 0 {
		t.Errorf("this process has not run: %v", threads)
	}
}
