//go:build linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/lab/internal/program"
	"example.com/lab/internal/wait"
	"example.com/lab/provision"
)

// The crowd's target is for this many guests and as many busy loops, on two cores.
const crowdSize = 4

// crowdLimit is how long a guest that is up gets to answer kubectl.
const crowdLimit = 10 * time.Minute

// besideBusyLoops runs do while other programs want n processors for each two that there are.
func besideBusyLoops(ctx context.Context, n int, do func() error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for range max(n, n*runtime.NumCPU()/2) {
		loop := exec.CommandContext(ctx, "sh", "-c", "while :; do :; done")
		// The scheduler shares processors out between sessions first.
		loop.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
		if err := loop.Start(); err != nil {
			return err
		}
		go loop.Wait() //nolint:errcheck // it ends by being killed
	}
	return do()
}

// upTogether is how long it takes until that many guests, asked for at once, have all answered kubectl.
func (b *bench) upTogether(ctx context.Context, guests int) (time.Duration, error) {
	start := time.Now()
	var group errgroup.Group
	for i := range guests {
		name := fmt.Sprint("--name=crowd-", i)
		group.Go(func() error {
			if _, err := b.time(ctx, "up", name); err != nil {
				return err
			}
			// A starved API server gives up on a request, and may answer the next.
			asking := wait.Poll{What: "ask kubectl", Limit: crowdLimit, Gap: 100 * time.Millisecond}
			return asking.Until(ctx, func(ctx context.Context) error {
				_, err := b.time(ctx, "ssh", name, "--", "kubectl", "get", "nodes")
				return err
			})
		})
	}
	err := group.Wait()
	return time.Since(start), err
}

// noteClusters adds the installs that the guests come from to a set, and tears the guests down.
func (b *bench) noteClusters(ctx context.Context, clusters map[string]bool) error {
	status, err := program.Output(b.command(ctx, "status", "--format", "json"))
	if err != nil {
		return err
	}
	var guests []provision.Info
	if err := json.Unmarshal([]byte(status), &guests); err != nil {
		return err
	}
	for _, guest := range guests {
		clusters[guest.Cluster] = true
	}
	_, err = b.time(ctx, "teardown", "--all")
	return err
}

func benchCrowd(ctx context.Context, b *bench) error {
	clusters := map[string]bool{}
	round := func(guests int) (time.Duration, error) {
		took, err := b.upTogether(ctx, guests)
		if err != nil {
			return 0, err
		}
		return took, b.noteClusters(ctx, clusters)
	}
	if _, err := round(1); err != nil { // it may have to install
		return err
	}
	alone, err := median(3, func() (time.Duration, error) { return round(1) })
	if err != nil {
		return err
	}
	loops := 2*crowdSize - b.guests // a loop stands in for each guest that is left out
	var crowded time.Duration
	err = besideBusyLoops(ctx, loops, func() (err error) {
		crowded, err = round(b.guests)
		return err
	})
	if err != nil {
		return err
	}
	slower, reinstalls := ratio(crowded, alone), len(clusters)-1
	b.row(fmt.Sprintf("%d `lab up` at once beside %d busy loops, until all answer kubectl", b.guests, loops),
		fmt.Sprintf("%s, %.1fx, %d reinstalls", brief(crowded), slower, reinstalls),
		"one, on the idle host: "+brief(alone), "within 15x, no reinstall", slower <= 15 && reinstalls == 0)

	return besideBusyLoops(ctx, 2, func() error {
		took, err := b.time(ctx, "run", "deployment-rollback")
		if err == nil {
			b.row("`lab run deployment-rollback` beside 2 busy loops", "passed in "+brief(took), "", "passes", true)
		}
		return err
	})
}
